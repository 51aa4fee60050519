"""Compares our tensor with the one from a model's own pre-processing, and the model's answers.

SPDX-License-Identifier: LGPL-2.1-or-later

Exits with 1 if the top class differs for any photo.
"""

import sys
import tempfile
from pathlib import Path

import timm
import torch
from PIL import Image, ImageOps

import fkfuse
from command import new_parser
from model import Model, add_model_options
from playback import HOST_TENSORS, Playback

HEADINGS = [
    "photo",
    "top class, theirs",
    "top class, ours",
    "input, mean",
    "input, largest",
    "logits, mean",
    "logits, largest",
    "span of logits",
]


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|")


def our_input(file: Path, model: Model, backend: str) -> torch.Tensor:
    samples = Playback(file, model.chain(), backend=backend, caps=HOST_TENSORS)
    return torch.from_dlpack(fkfuse.tensor(next(iter(samples))))


def main() -> int:
    parser = new_parser("pipelines/compare", __doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument(
        "--decode", action="store_true", help="let GStreamer decode ours, in place of Pillow"
    )
    add_model_options(parser)
    args = parser.parse_args()

    model = Model(args, "cpu")
    transform = timm.data.create_transform(**model.config)
    to_levels = 255 * torch.tensor(model.config["std"]).view(3, 1, 1)
    print(f"{model.chain()}\n\nAbsolute differences; those of the input are in levels of 255.\n")
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))

    all_agree = True
    for photo in args.photos:
        try:
            pixels = ImageOps.exif_transpose(Image.open(photo)).convert("RGB")
        except OSError as error:
            sys.exit(f"cannot read the photo {photo}: {error}")
        with tempfile.NamedTemporaryFile(suffix=".png") as lossless:
            pixels.save(lossless.name)
            ours = our_input(photo if args.decode else Path(lossless.name), model, args.backend)
        theirs = transform(pixels).unsqueeze(0)
        logits = model(torch.cat([theirs, ours]))
        top = logits.argmax(1).tolist()
        all_agree &= top[0] == top[1]

        cells = [photo.name, *map(model.label, top)]
        for difference in ((ours - theirs) * to_levels).abs(), (logits[1] - logits[0]).abs():
            cells += [f"{difference.mean():.3f}", f"{difference.max():.3f}"]
        print_row([*cells, f"{logits[0].max() - logits[0].min():.1f}"])
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
