"""Plays a chain, and saves the first frame as it went in and as it came out.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import fkfuse
from command import new_parser
from playback import HOST_TENSORS, Playback, Still

TO_PIXELS = "read:uchar3|write:hwc,uint8"


def new_picture_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """Returns a parser for a recipe that takes a file and a chain, and leaves a picture."""
    parser = new_parser(f"pipelines/{name}", description)
    parser.add_argument("file", nargs="?", type=Path, help="default: a test picture")
    parser.add_argument("--ops", help="the chain, in place of the recipe's")
    default = Path(os.environ["FK_BUILD"], f"{name}.png")
    parser.add_argument("--picture", type=Path, default=default, help="default: %(default)s")
    return parser


def save_row(pictures: Sequence[Image.Image], path: Path) -> None:
    row = Image.new("RGB", (sum(p.width for p in pictures), max(p.height for p in pictures)))
    left = 0
    for picture in pictures:
        row.paste(picture, (left, 0))
        left += picture.width
    if path.suffix.lower() not in Image.registered_extensions():
        sys.exit(f"{path} names no kind of picture; end it in .png or .jpg")
    row.save(path)


def show(
    args: argparse.Namespace,
    still: Still | None = None,
    params: str = "",
    also: Sequence[str] = (),
    before: str = TO_PIXELS,
) -> None:
    """Plays `args.file`, else `still`, else a test picture through `args.ops`.

    The picture also shows what each chain in `also` makes of the first frame. The chain `before`
    gives the pixels of the frame as it went in.
    """
    source = args.file or still

    def first_frame(*chains: str) -> Image.Image:
        samples = Playback(source, *chains, backend=args.backend, caps=HOST_TENSORS, params=params)
        return Image.fromarray(np.array(fkfuse.tensor(next(iter(samples))))[0])

    playback = Playback(source, args.ops, backend=args.backend, params=params)
    for _ in playback:
        pass
    print(playback.summary())
    results = [first_frame(chain, TO_PIXELS) for chain in (args.ops, *also)]
    save_row([first_frame(before), *results], args.picture)
    print(f"picture:    {args.picture} (from the left: {', '.join(['before', 'after', *also])})")
