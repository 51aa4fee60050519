"""Plays pipelines that have several sources.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst

from playback import pull


def decoded(location: str) -> str:
    """Returns the part of a launch line that gives the video of a file or a URI."""
    if "://" not in location:
        if not Path(location).exists():
            sys.exit(f"there is no file {location}")
        location = Path(location).resolve().as_uri()
    uri = location.replace('"', "%22").replace("\\", "%5C")
    # The queue is linked from the start, so the pad behind it is waited for while the decoder is
    # still being chosen.
    return (
        f'uridecodebin uri="{uri}" caps="video/x-raw(ANY)" expose-all-streams=false '
        "! queue max-size-buffers=2"
    )


def launch(description: str) -> Gst.Pipeline:
    try:
        return Gst.parse_launch(description)
    except GLib.Error as error:
        sys.exit(error.message)


def samples(pipeline: Gst.Pipeline) -> Iterator[Gst.Sample]:
    """Plays `pipeline` into its appsink, called sink. An error ends the program with its text."""
    pipeline.set_state(Gst.State.PLAYING)
    try:
        while (sample := pull(pipeline)) is not None:
            yield sample
    except KeyboardInterrupt:
        return
    finally:
        pipeline.set_state(Gst.State.NULL)


def print_stats(element: Gst.Element) -> None:
    stats = element.get_property("stats")
    frames, launches, uploads, downloads = (
        stats.get_uint64(name)[1] for name in ("frames", "launches", "uploads", "downloads")
    )
    print(f"back end:   {stats.get_string('backend')}")
    print(f"buffers:    {frames}, in {launches} launches, {uploads} uploads, {downloads} downloads")
