"""Encodes a video in two sizes, both made by one element from one read of each frame.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import os
import sys
from pathlib import Path

import gi

from command import new_parser
from playback import Playback

gi.require_version("Gst", "1.0")
from gi.repository import Gst

# Best first, each with what follows it.
ENCODERS = {
    "nvh264enc": "! h264parse",
    "x264enc": "tune=zerolatency speed-preset=veryfast ! h264parse",
    "vp8enc": "deadline=1 lag-in-frames=0",
}


def main() -> None:
    parser = new_parser("pipelines/renditions", __doc__)
    parser.add_argument("file", nargs="?", type=Path, help="default: a test picture")
    parser.add_argument("--ops", help="the chain, with a tap called small")
    default = Path(os.environ["FK_BUILD"])
    parser.add_argument("--folder", type=Path, default=default, help="default: %(default)s")
    args = parser.parse_args()

    encoder = next(filter(Gst.ElementFactory.find, ENCODERS), None)
    if encoder is None:
        sys.exit(f"GStreamer has none of {', '.join(ENCODERS)}; install the plugin of one")
    # As after a tee, each branch needs a queue.
    branch = f"queue ! {encoder} {ENCODERS[encoder]} ! matroskamux ! filesink"
    sinks = f"{branch} name=large fuse0.src_small ! {branch} name=small"

    playback = Playback(args.file, args.ops, backend=args.backend, sinks=sinks)
    files = {name: args.folder / f"{name}.mkv" for name in ("large", "small")}
    for name, file in files.items():
        playback.element(name).set_property("location", str(file))
    playback.run()
    print(playback.summary())
    for name, file in files.items():
        print(f"{name + ':':12}{file} ({encoder}, {file.stat().st_size} bytes)")


if __name__ == "__main__":
    main()
