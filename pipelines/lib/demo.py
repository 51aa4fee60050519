"""Plays a video through one fused kernel, prints the frame rate and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from pathlib import Path

from PIL import Image

from pictures import new_picture_parser, show
from playback import Still

PHOTO = Path(__file__).parents[2] / "docs/gallery/source.png"
WIDTH, HEIGHT = 480, 360


def load_photo() -> Still:
    photo = Image.open(PHOTO).convert("RGBA").resize((WIDTH, HEIGHT))
    return Still(f"video/x-raw,format=RGBA,width={WIDTH},height={HEIGHT}", photo.tobytes())


if __name__ == "__main__":
    args = new_picture_parser("demo", __doc__).parse_args()
    show(args, load_photo(), also=[] if args.file else [f"letterbox:{HEIGHT}x{HEIGHT}"])
