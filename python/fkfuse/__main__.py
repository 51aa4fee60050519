"""Prints the chain of a model's processor, for gst-launch-1.0 or fkc.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import json
import sys
from typing import Any

from ._core import Error
from .processors import processor


def _read_setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} is not NAME=VALUE")
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return name, value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fkfuse")
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("chain", help="print the chain of a model's processor")
    command.add_argument("model", help='a name on the hub, a folder, a config, or "ultralytics"')
    command.add_argument(
        "settings",
        nargs="*",
        type=_read_setting,
        metavar="NAME=VALUE",
        help="a setting of the processor, such as backend=pil or max_pixels=200704",
    )
    command.add_argument("--video", action="store_true", help="take its processor of videos")
    args = parser.parse_args()

    try:
        made = processor(args.model, **dict(args.settings))
        if args.video and not hasattr(made, "video_processor"):
            raise Error(f"{args.model} has no other processor for videos; leave out --video")
        print((made.video_processor if args.video else made).chain)
    except Error as error:
        sys.exit(f"fkfuse: {error}")


if __name__ == "__main__":
    main()
