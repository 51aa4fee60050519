"""Turns the frames of several files or cameras into batches for one model.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from collections import Counter
from pathlib import Path

import numpy as np

import fkfuse
from command import new_parser
from joining import decoded, launch, print_stats, samples
from playback import GPU_TENSORS

TEST_CAMERAS = [
    f"videotestsrc pattern={pattern} num-buffers={frames} ! video/x-raw,{caps}"
    for pattern, frames, caps in (
        ("smpte", 12, "format=NV12,width=1280,height=720,framerate=30/1"),
        ("ball", 6, "format=YUY2,width=640,height=480,framerate=15/1"),
        ("pinwheel", 4, "format=GRAY8,width=320,height=256,framerate=30/1"),
    )
]


def main() -> None:
    parser = new_parser("pipelines/cameras", __doc__)
    add = parser.add_argument
    add("sources", nargs="*", help="files, rtsp://... or v4l2://...; default: test pictures")
    add("--ops", help="the chain, in place of the recipe's")
    add("--latency", type=int, default=40, help="milliseconds that a camera may be late")
    add("--save", type=Path, metavar="FILE.npy", help="write the first batch")
    args = parser.parse_args()

    sources = [decoded(source) for source in args.sources] or TEST_CAMERAS
    branches = " ".join(f"{source} ! batch.sink_{pad}" for pad, source in enumerate(sources))
    pipeline = launch(
        f'fkbatch name=batch ! appsink name=sink caps="{GPU_TENSORS}" sync=false max-buffers=4 '
        + branches
    )
    batch = pipeline.get_by_name("batch")
    batch.set_properties(ops=args.ops, backend=args.backend, latency=args.latency * 1_000_000)

    frames: Counter[int] = Counter()
    for sample in samples(pipeline):
        # A model goes here. Only the first geometry.count items are frames; the rest are zeros.
        tensor, geometry = fkfuse.tensor(sample), fkfuse.geometry(sample)
        if not frames:
            print(f"tensor:     {tensor.shape} {tensor.dtype} on {tensor.device}")
            if args.save:
                np.save(args.save, np.asarray(tensor))
        frames.update(item.source for item in geometry.items)

    print_stats(batch)
    for pad in range(len(sources)):
        print(f"{f'sink_{pad}:':12}{frames[pad]} frames")


if __name__ == "__main__":
    main()
