"""Turns each frame of a video or a photo into a model's input.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from pathlib import Path

import numpy as np

import fkfuse
from command import new_parser
from playback import GPU_TENSORS, Playback


def main() -> None:
    parser = new_parser("pipelines/{yolo,imagenet,clip}", __doc__)
    parser.add_argument("file", nargs="?", type=Path, help="default: a test picture")
    parser.add_argument("--ops", help="the chain, in place of the recipe's")
    parser.add_argument("--save", type=Path, metavar="FILE.npy", help="write the first tensor")
    args = parser.parse_args()

    playback = Playback(args.file, args.ops, backend=args.backend, caps=GPU_TENSORS)
    for number, sample in enumerate(playback):
        # A model goes here: model(torch.from_dlpack(tensor)) takes the values where they are.
        tensor = fkfuse.tensor(sample)
        if number > 0:
            continue

        values = np.asarray(tensor)
        print(f"tensor:     {tensor.shape} {tensor.dtype} on {tensor.device}", end=", ")
        print(f"values from {values.min():.3f} to {values.max():.3f}")
        if args.save:
            np.save(args.save, values)

        # A detector's boxes go back to the source in the same way.
        whole = [0, 0, tensor.shape[3], tensor.shape[2]]
        in_source = fkfuse.geometry(sample).boxes_to_source(whole, clip=False)
        print(f"geometry:   the box {whole} is {in_source.round(1).tolist()} in the source")
    print(playback.summary())


if __name__ == "__main__":
    main()
