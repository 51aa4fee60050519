"""A pipeline that decodes the video of one URI.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import os
import weakref
from ctypes import POINTER, byref, c_char_p, c_void_p, cast
from typing import Any

from . import _core, _gstreamer
from ._arrays import HOST
from ._core import Error
from ._decoded import Caps, Decoded
from ._gstreamer import NO_TIME, PACKAGES, SECOND, GError

# An error does not end a pull, and neither does Ctrl-C.
_PULL_NS = SECOND // 20
_QUEUED_FRAMES = 8
_ELEMENTS = "uridecodebin", "videoconvert", "appsink"


def _answer_query(pad: int, info: Any, data: int) -> int:
    """Lets a decoder hand over its frames with their padding, which saves a copy of each."""
    query = info.contents.query
    if query.contents.type != _gstreamer.QUERY_ALLOCATION:
        return _gstreamer.PROBE_OK
    gst = _gstreamer.load()
    gst.query_add_allocation_meta(query, gst.video_meta_api_get_type(), None)
    return _gstreamer.PROBE_HANDLED


_PROBE = _gstreamer.Probe(_answer_query)


def _describe_pipeline(takes_cuda: bool, is_software: bool) -> str:
    """`videoconvert` passes on all but the few formats that the library cannot read."""
    caps = f"video/x-raw,format={{{','.join(_core.list_formats())}}}"
    caps = f"video/x-raw(memory:CUDAMemory);{caps}" if takes_cuda else caps
    return (
        'uridecodebin name=in caps="video/x-raw(ANY)" expose-all-streams=false '
        f"force-sw-decoders={is_software} ! videoconvert ! appsink name=out "
        f'caps="{caps}" sync=false enable-last-sample=false max-buffers={_QUEUED_FRAMES}'
    )


def _release(gst: Any, process: int, objects: list[int]) -> None:
    if process == os.getpid():
        gst.element_set_state(objects[0], _gstreamer.STATE_NULL)
        for address in objects:
            gst.object_unref(address)


class Decoder:
    """With a `gpu` and its `cuda_context`, NVIDIA's decoders leave their frames there.

    Times count from the first frame.
    """

    def __init__(
        self, uri: str, name: str, *, gpu: int, cuda_context: int, is_software: bool
    ) -> None:
        self._gst = gst = _gstreamer.load()
        self._name, self._gpu = name, gpu
        self._caps: Caps | None = None
        self._context = self._next_ns = 0
        self._first_ns: int | None = None  # The stream's time at its first frame.
        self._orientation: str | None = None
        for element in _ELEMENTS:
            if not _gstreamer.has_element(element):
                raise Error(f"fkfuse.video() needs GStreamer's {element}; {PACKAGES}")

        text = _describe_pipeline(gpu != HOST, is_software).encode()
        self._pipeline = gst.object_ref_sink(gst.parse_launch(text, None))
        source, self._sink = (gst.bin_get_by_name(self._pipeline, x) for x in (b"in", b"out"))
        self._pad = gst.element_get_static_pad(self._sink, b"sink")
        self._bus = gst.element_get_bus(self._pipeline)
        objects = [self._pipeline, source, self._sink, self._pad, self._bus]
        # This also runs at exit, before a probe could call into an interpreter that is gone.
        self.close = weakref.finalize(self, _release, gst, os.getpid(), objects)

        if gpu != HOST and (cuda := _gstreamer.load_cuda()):
            self._context = cuda.cuda_context_new_wrapped(cuda_context, gpu)
            objects.append(self._context)
            shared = cuda.context_new_cuda_context(self._context)
            gst.element_set_context(self._pipeline, shared)
            gst.mini_object_unref(shared)
        gst.util_set_object_arg(source, b"uri", uri.encode())
        gst.pad_add_probe(self._pad, _gstreamer.PROBE_DOWNSTREAM_QUERIES, _PROBE, None, None)
        gst.element_set_state(self._pipeline, _gstreamer.STATE_PLAYING)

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
        more = f" ({' '.join(more.split())})" if more else ""
        raise Error(
            f"cannot read a video from {self._name}: {cause}{more}; check that it is whole and "
            f"has video, and that GStreamer has its decoder ({PACKAGES})"
        )

    def _read_orientation(self) -> None:
        gst, index = self._gst, 0
        while event := gst.pad_get_sticky_event(self._pad, _gstreamer.EVENT_TAG, index):
            tags, name = c_void_p(), c_char_p()
            gst.event_parse_tag(event, byref(tags))
            if gst.tag_list_peek_string_index(tags, b"image-orientation", 0, byref(name)):
                self._orientation = (name.value or b"").decode()
            gst.mini_object_unref(event)
            index += 1

    def _wrap(self, sample: int) -> Decoded:
        gst = self._gst
        frame = Decoded(gst.sample_get_buffer(sample))
        address = gst.sample_get_caps(sample)
        if self._caps is None or address != self._caps.address:
            self._read_orientation()
            self._caps = Caps(address, self._orientation)
        frame.caps = self._caps
        if self._context:
            frame.locate(self._context, self._gpu)

        buffer = gst.sample_get_buffer(sample).contents
        segment = gst.sample_get_segment(sample)
        time_ns = gst.segment_to_stream_time(segment, _gstreamer.FORMAT_TIME, buffer.pts)
        if self._first_ns is None and time_ns != NO_TIME:
            self._first_ns = time_ns - self._next_ns
        frame.time_ns = self._next_ns if time_ns == NO_TIME else time_ns - (self._first_ns or 0)
        length_ns = frame.caps.period_ns if buffer.duration == NO_TIME else buffer.duration
        self._next_ns = frame.end_ns = frame.time_ns + length_ns
        return frame

    def pull(self) -> Decoded | None:
        """Returns the next frame, or None at the end. An error comes after the frames before it."""
        gst = self._gst
        while not (sample := gst.app_sink_try_pull_sample(self._sink, _PULL_NS)):
            self._check_bus()
            if gst.app_sink_is_eos(self._sink):
                return None
        try:
            return self._wrap(sample)
        finally:
            gst.mini_object_unref(sample)

    def seek(self, time_ns: int) -> bool:
        """Goes to the key frame before a time, if the source can. Call it after the first pull."""
        flags = _gstreamer.SEEK_FLUSH | _gstreamer.SEEK_ACCURATE
        flags |= _gstreamer.SEEK_KEY_UNIT | _gstreamer.SEEK_SNAP_BEFORE
        time_ns += self._first_ns or 0
        return bool(
            self._gst.element_seek_simple(self._pipeline, _gstreamer.FORMAT_TIME, flags, time_ns)
        )
