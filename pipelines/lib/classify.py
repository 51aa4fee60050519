"""Classifies a video's frames in PyTorch. With a GPU, the frames never leave it.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from collections import Counter
from pathlib import Path

import torch
from tqdm import tqdm

import fkfuse
from command import new_parser
from model import Model, add_model_options
from playback import GPU_TENSORS, HOST_TENSORS, Playback

CLASSES_SHOWN = 5


def main() -> None:
    parser = new_parser("pipelines/classify", __doc__)
    parser.add_argument("video", nargs="?", type=Path, help="default: a test picture")
    add_model_options(parser)
    args = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = Model(args, device)
    caps = GPU_TENSORS if device == "cuda" else HOST_TENSORS
    playback = Playback(args.video, model.chain(), backend=args.backend, caps=caps)

    answers = []
    with tqdm(unit=" frames") as progress:
        for sample in playback:
            batch = torch.from_dlpack(fkfuse.tensor(sample))
            # The answers stay on the device until the end, so that nothing waits for the GPU.
            answers.append(model(batch.to(device)).argmax(1))
            progress.total = playback.estimate_length(len(answers), sample)
            progress.update()
        progress.total = progress.n

    print(playback.summary())
    print(f"model:      {args.model} on {device}, given tensors on {batch.device}")
    for index, frames in Counter(torch.cat(answers).tolist()).most_common(CLASSES_SHOWN):
        print(f"{frames:6} frames: {model.label(index)}")


if __name__ == "__main__":
    main()
