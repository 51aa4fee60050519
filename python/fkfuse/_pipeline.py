"""A pipeline from a URI to an appsink.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import os
import re
import urllib.parse
import weakref
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_void_p, cast
from typing import Any, TypeVar

from . import _gstreamer
from ._core import Error
from ._gstreamer import NO_TIME, PACKAGES, SECOND, GError

T = TypeVar("T")

# An error does not end a pull, and neither does Ctrl-C.
_PULL_NS = SECOND // 20
# A file on this machine that gives no frame for so many pulls will give none.
_MOST_IDLE_PULLS = 30 * SECOND // _PULL_NS
_MISSING = re.compile(r"Missing \w+: .*?(?= \(\w+/)")


def _release(gst: Any, process: int, objects: list[int]) -> None:
    if process == os.getpid():
        gst.element_set_state(objects[0], _gstreamer.STATE_NULL)
        for address in objects:
            gst.object_unref(address)


class Pipeline:
    """`text` has a `uridecodebin` named "in" and an `appsink` named "out"."""

    def __init__(self, text: str, uri: str, name: str) -> None:
        self._gst = gst = _gstreamer.load()
        self._name = name
        path = urllib.parse.unquote(uri.removeprefix("file://"))
        self._may_stall = not (uri.startswith("file://") and os.path.isfile(path))
        self.element = gst.object_ref_sink(gst.parse_launch(text.encode(), None))
        source, self._sink = (gst.bin_get_by_name(self.element, x) for x in (b"in", b"out"))
        self.pad = gst.element_get_static_pad(self._sink, b"sink")
        self._bus = gst.element_get_bus(self.element)
        self.owned = [self.element, source, self._sink, self.pad, self._bus]
        # This also runs at exit, before a probe could call into an interpreter that is gone.
        self.close = weakref.finalize(self, _release, gst, os.getpid(), self.owned)
        gst.util_set_object_arg(source, b"uri", uri.encode())

    def play(self) -> None:
        self._gst.element_set_state(self.element, _gstreamer.STATE_PLAYING)

    def _check_bus(self) -> None:
        gst = self._gst
        message = gst.bus_pop_filtered(self._bus, _gstreamer.MESSAGE_ERROR)
        if not message:
            return
        error, details = POINTER(GError)(), c_void_p()
        gst.message_parse_error(message, byref(error), byref(details))
        cause = error.contents.message.decode(errors="replace").rstrip(".")
        more = (cast(details, c_char_p).value or b"").decode(errors="replace").partition("\n")[2]
        gst.g_error_free(error)
        gst.g_free(details)
        gst.mini_object_unref(message)
        missing = _MISSING.search(more)
        more = f" ({missing[0] if missing else ' '.join(more.split())})" if more else ""
        raise Error(
            f"cannot read a video from {self._name}: {cause}{more}; check that it is whole and "
            f"has video, and that GStreamer has its decoder ({PACKAGES}; for WMV also -ugly)"
        )

    def pull(self, read: Callable[[int], T]) -> T | None:
        """Returns what `read` makes of the next sample, or None at the end.

        An error comes after the samples before it.
        """
        gst, n_idle = self._gst, 0
        while not (sample := gst.app_sink_try_pull_sample(self._sink, _PULL_NS)):
            self._check_bus()
            if gst.app_sink_is_eos(self._sink):
                return None
            n_idle += 1
            if n_idle > _MOST_IDLE_PULLS and not self._may_stall:
                raise Error(
                    f"cannot read on in {self._name}: GStreamer gives neither a frame nor the end, "
                    "as with its demuxers from libav, such as GIF's; convert the file to MP4"
                )
        try:
            return read(sample)
        finally:
            gst.mini_object_unref(sample)

    def get_time(self, sample: int) -> int | None:
        """Returns the stream time of a sample in nanoseconds, if it has one."""
        pts = self._gst.sample_get_buffer(sample).contents.pts
        segment = self._gst.sample_get_segment(sample)
        time_ns: int = self._gst.segment_to_stream_time(segment, _gstreamer.FORMAT_TIME, pts)
        return None if time_ns == NO_TIME else time_ns

    def seek(self, time_ns: int) -> bool:
        """Goes to the key frame before a time, if the source can. Call it after the first pull."""
        flags = _gstreamer.SEEK_FLUSH | _gstreamer.SEEK_ACCURATE
        flags |= _gstreamer.SEEK_KEY_UNIT | _gstreamer.SEEK_SNAP_BEFORE
        seek = self._gst.element_seek_simple
        return bool(seek(self.element, _gstreamer.FORMAT_TIME, flags, time_ns))
