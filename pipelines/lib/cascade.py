"""Detects objects and crops them for a second model, in one pipeline.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import fkfuse
from command import new_parser
from playback import Playback, Still

if TYPE_CHECKING:
    from numpy.typing import NDArray


def make_scene() -> Still:
    """Three bright boxes on a dark ground."""
    picture = np.full((720, 1280, 3), 30, np.uint8)
    picture[200:600, 100:300] = (255, 80, 80)
    picture[100:260, 560:640] = (80, 255, 80)
    picture[360:680, 900:1060] = (80, 80, 255)
    return Still("video/x-raw,format=RGB,width=1280,height=720", picture.tobytes())


def find_runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Returns the start and the end of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def find_patches(tensor: fkfuse.Tensor) -> list[fkfuse.Detection]:
    """Stands in for a detector: finds bright patches."""
    bright = np.asarray(tensor)[0].max(axis=0) > 0.75
    return [
        fkfuse.Detection((left, top, right, bottom), "patch")
        for left, right in find_runs(bright.any(axis=0))
        for top, bottom in find_runs(bright[:, left:right].any(axis=1))
    ]


def describe(batch: fkfuse.AttachedTensor) -> str:
    whole_item = (0, 0, batch.shape[3], batch.shape[2])
    count = batch.geometry.count
    boxes = np.round([batch.geometry.boxes_to_source(whole_item, i) for i in range(count)])
    return (
        f"boxes:      {boxes.astype(int).tolist()}\n"
        f"batch:      {batch.shape} on {batch.device}, {count} items valid"
    )


def main() -> None:
    parser = new_parser("pipelines/cascade", __doc__)
    parser.add_argument("file", nargs="?", type=Path, help="default: a test picture")
    parser.add_argument("--ops", help="the detector's chain")
    parser.add_argument("--second-ops", help="a chain with rois for every box")
    parser.add_argument("--save", type=Path, metavar="FILE.npy", help="write the first batch")
    args = parser.parse_args()

    ops = f"attach:input,({args.ops})|attach:crops,({args.second_ops})"
    playback = Playback(args.file or make_scene(), ops, backend=args.backend)
    fkfuse.detect(playback.element("fuse0"), "input", find_patches)
    n_crops = 0
    for frame in playback:
        for batch in fkfuse.attached(frame, "crops"):
            # The second model goes here. An item's roi_index is the number of its box.
            if n_crops == 0:
                print(describe(batch))
                if args.save:
                    np.save(args.save, np.asarray(batch))
            n_crops += batch.geometry.count
    print(playback.summary())
    print(f"crops:      {n_crops}")


if __name__ == "__main__":
    main()
