"""Turns PQ or HLG video into SDR, and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import numpy as np

from pictures import new_picture_parser, show
from playback import Still

WIDTH, HEIGHT = 640, 360
PEAK_NITS = 1000
BT709_TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]


def make_sunset() -> Still:
    """A sun of 1,000 nits over hills of about one, encoded as SMPTE ST 2084 says."""
    y, x = np.mgrid[:HEIGHT, :WIDTH][..., None] / HEIGHT
    distance = np.hypot(x - 1.15, y - 0.42)
    nits = (1 - y) ** 2 * [4, 14, 45] + y**2 * [110, 35, 8]
    nits += np.exp(-9 * distance) * [500, 260, 60] + (distance < 0.06) * [700, 700, 600]
    for ridge, light in enumerate(np.array([[7, 5, 7], [1.5, 2.2, 1.8], [0.2, 0.7, 0.2]])):
        is_hill = y > 0.62 + 0.12 * ridge + 0.05 * np.sin((4 + ridge) * x + 2 * ridge)
        nits = np.where(is_hill, light, nits)

    power = (np.minimum(nits @ np.transpose(BT709_TO_BT2020), PEAK_NITS) / 10000) ** (2610 / 16384)
    codes = ((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32)
    planes = np.rint(1023 * codes).astype("<u2").transpose(2, 0, 1)[[1, 2, 0]]
    caps = (
        f"video/x-raw,format=GBR_10LE,width={WIDTH},height={HEIGHT},colorimetry=(string)1:1:14:7,"
        f"content-light-level=(string){PEAK_NITS}:100"
    )
    return Still(caps, planes.tobytes())


if __name__ == "__main__":
    arguments = new_picture_parser("hdr", __doc__).parse_args()
    show(arguments, make_sunset(), before="read:hdr=keep|write:hwc,uint8")
