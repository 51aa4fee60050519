"""Shows several files or cameras side by side as one video, and leaves its first picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import math
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import fkfuse
from command import new_parser
from joining import decoded, launch, print_stats, samples
from pictures import save_row

WIDTH, HEIGHT = 1920, 1080
PATTERNS = ("smpte", "ball", "pinwheel", "spokes", "circular", "gradient", "colors", "snow", "bar")
TEST_CAMERAS = [
    f"videotestsrc pattern={pattern} num-buffers=10 ! video/x-raw,format=NV12,width=1280,height=720"
    for pattern in PATTERNS
]


def main() -> None:
    parser = new_parser("pipelines/wall", __doc__)
    add = parser.add_argument
    add("sources", nargs="*", help="files, rtsp://... or v4l2://...; default: test pictures")
    add("--ops", help="each source's chain, in place of the recipe's")
    default = Path(os.environ["FK_BUILD"], "wall.png")
    add("--picture", type=Path, default=default, help="default: %(default)s")
    args = parser.parse_args()

    sources = [decoded(source) for source in args.sources] or TEST_CAMERAS
    branches = " ".join(f"{source} ! wall.sink_{pad}" for pad, source in enumerate(sources))
    # An encoder or a display goes in the place of fkfuse and appsink.
    pipeline = launch(
        "fkmix name=wall background=black "
        f"! video/x-raw(ANY),format=NV12,width={WIDTH},height={HEIGHT} "
        "! fkfuse name=viewer ops=write:hwc,uint8 "
        f"! appsink name=sink caps=other/tensors sync=false max-buffers=4 {branches}"
    )
    wall = pipeline.get_by_name("wall")
    for element in (wall, pipeline.get_by_name("viewer")):
        element.set_property("backend", args.backend)
    side = math.ceil(math.sqrt(len(sources)))
    width, height = WIDTH // side // 2 * 2, HEIGHT // side // 2 * 2
    for number in range(len(sources)):
        row, column = divmod(number, side)
        wall.get_static_pad(f"sink_{number}").set_properties(
            ops=args.ops, xpos=column * width, ypos=row * height, width=width, height=height
        )

    picture = None
    for sample in samples(pipeline):
        if picture is None:
            picture = np.array(fkfuse.tensor(sample))[0]
    if picture is None:
        sys.exit("no source has a frame")
    save_row([Image.fromarray(picture)], args.picture)
    print_stats(wall)
    print(f"picture:    {args.picture}")


if __name__ == "__main__":
    main()
