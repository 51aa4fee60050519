"""Grades a video with a .cube file, sharpens it and adds a logo, and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from pathlib import Path

from pictures import new_picture_parser, show

DATA = Path(__file__).parents[1] / "data"


def quote(path: Path) -> str:
    return f'"{path}"' if "'" in str(path) else f"'{path}'"


def main() -> None:
    parser = new_picture_parser("grade", __doc__)
    add = parser.add_argument
    add("--lut", type=Path, default=DATA / "look.cube", help="for {lut}; default: %(default)s")
    add("--logo", type=Path, default=DATA / "logo.png", help="for {logo}; default: %(default)s")
    args = parser.parse_args()

    args.ops = args.ops.replace("{lut}", quote(args.lut)).replace("{logo}", quote(args.logo))
    show(args)


if __name__ == "__main__":
    main()
