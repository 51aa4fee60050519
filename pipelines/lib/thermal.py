"""Shows a band of temperatures from a 16-bit thermal camera in colour, and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import numpy as np

from pictures import new_picture_parser, show
from playback import Still

WIDTH, HEIGHT = 160, 120
ZERO_CELSIUS = 273.15


def make_room(kelvin_per_count: float) -> Still:
    """A person and a warm cup in a room at 21 °C, with a sensor's noise and dead pixels."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    celsius = 22 - 2 * y / HEIGHT
    for centre_x, centre_y, radius_x, radius_y, warmth in (
        (60, 118, 38, 62, 29),
        (60, 36, 15, 20, 35),
        (126, 92, 9, 13, 42),
    ):
        distance = np.hypot((x - centre_x) / radius_x, (y - centre_y) / radius_y)
        cover = np.clip(6 * (1 - distance), 0, 1)
        celsius += cover * (warmth - 3 * distance**2 - celsius)

    random = np.random.default_rng(0)
    counts = (celsius + random.normal(0, 0.15, celsius.shape) + ZERO_CELSIUS) / kelvin_per_count
    counts[random.random(counts.shape) < 0.002] = 0
    caps = f"video/x-raw,format=GRAY16_LE,width={WIDTH},height={HEIGHT}"
    return Still(caps, np.rint(counts).clip(0, 65535).astype("<u2").tobytes())


def main() -> None:
    parser = new_picture_parser("thermal", __doc__)
    parser.add_argument(
        "--celsius", nargs=2, type=float, default=[18, 42], metavar=("LOW", "HIGH"), help="the band"
    )
    parser.add_argument("--kelvin-per-count", type=float, default=0.01, help="default: %(default)s")
    args = parser.parse_args()
    if args.kelvin_per_count <= 0 or args.celsius[0] >= args.celsius[1]:
        parser.error("--kelvin-per-count must be positive, and LOW below HIGH")

    low, high = ((celsius + ZERO_CELSIUS) / args.kelvin_per_count for celsius in args.celsius)
    show(args, make_room(args.kelvin_per_count), params=f"low={low},high={high}")


if __name__ == "__main__":
    main()
