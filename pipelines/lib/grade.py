"""Grades a video with a .cube file, sharpens it and adds a logo, and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pictures import new_picture_parser, show

POINTS = 17


def make_look(path: Path) -> Path:
    """More contrast, with teal shadows and orange highlights."""
    colours = np.mgrid[:POINTS, :POINTS, :POINTS][::-1].reshape(3, -1).T / (POINTS - 1)
    luma = colours @ [[0.2126], [0.7152], [0.0722]]
    muted = 0.75 * colours + 0.25 * luma
    graded = muted**2 * (3 - 2 * muted) + (luma - 0.45) * [0.25, 0.02, -0.3]
    np.savetxt(path, graded.clip(0, 1), "%.5f", header=f"LUT_3D_SIZE {POINTS}", comments="")
    return path


def make_logo(path: Path) -> Path:
    """A play button, drawn large so that its edges come out smooth."""
    logo = Image.new("RGBA", (384, 384), (255, 255, 255, 0))
    draw = ImageDraw.Draw(logo)
    draw.ellipse((8, 8, 376, 376), fill=(0, 0, 0, 140), outline="white", width=24)
    draw.polygon([(144, 104), (144, 280), (288, 192)], fill="white")
    logo.reduce(4).save(path)
    return path


def quote(path: Path) -> str:
    return f'"{path}"' if "'" in str(path) else f"'{path}'"


def main() -> None:
    parser = new_picture_parser("grade", __doc__)
    parser.add_argument("--lut", type=Path, help="for {lut} in the chain; default: teal and orange")
    parser.add_argument("--logo", type=Path, help="for {logo} in the chain; default: a play button")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        lut = args.lut or make_look(Path(folder, "look.cube"))
        logo = args.logo or make_logo(Path(folder, "logo.png"))
        args.ops = args.ops.replace("{lut}", quote(lut)).replace("{logo}", quote(logo))
        show(args)


if __name__ == "__main__":
    main()
