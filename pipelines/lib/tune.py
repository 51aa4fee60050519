"""Changes live values and the whole chain while a video plays.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import mimetypes
import os
import queue
import sys
import threading
from collections.abc import Iterable, Iterator

import gi
import numpy as np
from PIL import Image

gi.require_version("Gst", "1.0")
from gi.repository import Gst

import fkfuse
from pictures import TO_PIXELS, new_picture_parser, save_row
from playback import HOST_TENSORS

TOUR = [
    "saturation=0.3,contrast=1.3",
    "saturation=1,tint=(1.1,0.9,0.6),p0=12",
    "tint=(1,2)",
    "ops gray|blur:5|sobel|mul:@contrast|colormap:turbo",
]
HELP = 'Type values, as in "contrast=1.4,p0=10", or "ops CHAIN". Ctrl-D ends.'
THUMBNAIL = (480, 480)


class Player:
    """Plays a file over and over, or a test picture, at its own speed."""

    def __init__(self, args: argparse.Namespace) -> None:
        source = "videotestsrc is-live=true horizontal-speed=2 ! video/x-raw,width=640,height=360"
        if args.file:
            is_photo = (mimetypes.guess_type(args.file)[0] or "").startswith("image/")
            source = "filesrc name=file ! decodebin" + " ! imagefreeze" * is_photo
        has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        window = "tee. ! queue ! fkfuse ! autovideosink" if args.interactive and has_screen else ""
        self._pipeline = Gst.parse_launch(
            f"{source} ! fkfuse name=fuse ! tee name=tee ! fkfuse name=pixels ops={TO_PIXELS} "
            f"! {HOST_TENSORS} ! appsink name=sink max-buffers=1 drop=true {window}"
        )
        if args.file:
            self._pipeline.get_by_name("file").set_property("location", str(args.file))
        self._pipeline.get_by_name("pixels").set_property("backend", args.backend)
        self.fuse = self._pipeline.get_by_name("fuse")
        self.fuse.set_properties(ops=args.ops, params=args.params, backend=args.backend)
        self._pipeline.set_state(Gst.State.PLAYING)

    def stop(self) -> None:
        self._pipeline.set_state(Gst.State.NULL)

    def _read_bus(self) -> None:
        while message := self._pipeline.get_bus().pop():
            if message.type == Gst.MessageType.ERROR:
                sys.exit(message.parse_error()[0].message)
            elif message.type == Gst.MessageType.WARNING:
                print(f"warning:    {message.parse_warning()[0].message}")
            elif message.type == Gst.MessageType.EOS:
                self._pipeline.seek_simple(Gst.Format.TIME, Gst.SeekFlags.FLUSH, 0)

    def pull(self) -> Gst.Sample:
        sample = None
        while sample is None:
            self._read_bus()
            sample = self._pipeline.get_by_name("sink").emit("try-pull-sample", Gst.SECOND // 10)
        return sample

    def snapshot(self) -> Image.Image:
        """Returns a frame that entered fkfuse after this call began."""
        for _ in range(2):  # One may wait in the sink, and one be on its way there.
            self.pull()
        return Image.fromarray(np.array(fkfuse.tensor(self.pull()))[0])

    def obey(self, command: str) -> None:
        """fkfuse answers a bad command with a warning on the bus, and plays on as before."""
        word, _, rest = command.partition(" ")
        if word == "ops":
            self.fuse.set_property("ops", rest)
        else:
            self.fuse.set_property("params", command)

    def count(self, name: str) -> int:
        return int(self.fuse.get_property("stats").get_uint64(name)[1])


def read_commands(player: Player) -> Iterator[str]:
    """Yields the lines of the standard input, and keeps `player` going in between."""
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def read() -> None:
        for line in sys.stdin:
            lines.put(line.strip())
        lines.put(None)

    threading.Thread(target=read, daemon=True).start()
    print(HELP, flush=True)
    while True:
        while lines.empty():
            player.pull()
        if (command := lines.get()) is None:
            return
        yield command


def tune(player: Player, commands: Iterable[str], args: argparse.Namespace) -> None:
    pictures: list[Image.Image] = []

    def note(what: str) -> None:
        pictures.append(player.snapshot())
        pictures[-1].thumbnail(THUMBNAIL)
        del pictures[: -len(TOUR) - 1]
        save_row(pictures, args.picture)
        kernels = sum(map(player.count, ["compiles", "cache-hits", "disk-hits"]))
        print(f"frame {player.count('frames'):<5} {what} (kernels so far: {kernels})", flush=True)

    note(f"ops {args.ops}")
    for command in commands:
        player.obey(command)
        note(command)
    print(f"values:     {player.fuse.get_property('params')}")
    print(f"picture:    {args.picture} (the last steps, from left to right)")


def main() -> None:
    parser = new_picture_parser("tune", __doc__)
    parser.add_argument("--params", help="the values to start with")
    parser.add_argument(
        "--interactive",
        action="store_true",
        help="take commands from the standard input instead of a tour, and open a window",
    )
    args = parser.parse_args()
    if args.file and not args.file.exists():
        sys.exit(f"there is no file {args.file}")

    player = Player(args)
    try:
        tune(player, read_commands(player) if args.interactive else TOUR, args)
    except KeyboardInterrupt:
        pass
    finally:
        player.stop()


if __name__ == "__main__":
    main()
