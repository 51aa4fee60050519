"""Plays a video through one fused kernel, prints the frame rate and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import os
from pathlib import Path

import numpy as np
from PIL import Image

import fkfuse
from playback import HOST_TENSORS, Playback, new_parser

TO_PIXELS = "read:uchar3|write:hwc,uint8"


def first_frame(video: Path | None, *chains: str, backend: str) -> Image.Image:
    samples = Playback(video, *chains, TO_PIXELS, backend=backend, caps=HOST_TENSORS)
    return Image.fromarray(np.array(fkfuse.tensor(next(iter(samples))))[0])


def main() -> None:
    parser = new_parser("pipelines/demo", __doc__)
    parser.add_argument("video", nargs="?", type=Path, help="default: a test picture")
    parser.add_argument("--ops", default="read:uchar4|cvt:float4|mul:2|write", help="the chain")
    parser.add_argument("--picture", type=Path, help="default: demo.png in the build folder")
    args = parser.parse_args()

    playback = Playback(args.video, args.ops, backend=args.backend)
    for _ in playback:
        pass
    print(playback.summary())

    before = first_frame(args.video, backend=args.backend)
    after = first_frame(args.video, args.ops, backend=args.backend)
    both = Image.new("RGB", (before.width + after.width, max(before.height, after.height)))
    both.paste(before)
    both.paste(after, (before.width, 0))
    picture = args.picture or Path(os.environ["FK_BUILD"], "demo.png")
    both.save(picture)
    print(f"picture:    {picture} (before on the left, after on the right)")


if __name__ == "__main__":
    main()
