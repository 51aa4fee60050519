"""Decodes the video of one URI.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import contextlib
import math
import threading
from ctypes import byref, c_char_p, c_void_p
from typing import Any

from . import _core, _gstreamer
from ._arrays import HOST
from ._core import Error
from ._decoded import Caps, Decoded
from ._gstreamer import NO_TIME, PACKAGES
from ._pipeline import Pipeline

_QUEUED_FRAMES = 8
_ORIENTATION, _CONTAINER, _CODEC = b"image-orientation", b"container-format", b"video-codec"
_ELEMENTS = "uridecodebin", "videoconvert", "appsink"
_CODECS = "h264", "h265", "h266", "vp8", "vp9", "av1", "prores", "flash-video"
_PACKETS = ";".join(
    ["image/jpeg", "video/mpeg,systemstream=false", *map("video/x-{}".format, _CODECS)]
)
_DEMUXER = (
    f'uridecodebin name=in caps="{_PACKETS}" expose-all-streams=false '
    "! appsink name=out sync=false enable-last-sample=false max-buffers=1"
)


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


class Decoder:
    """With a `gpu` and its `cuda_context`, NVIDIA's decoders leave their frames there.

    Times count from the first frame.
    """

    def __init__(
        self, uri: str, name: str, *, gpu: int, cuda_context: int, is_software: bool
    ) -> None:
        self._gst = _gstreamer.load()
        self._uri, self._name, self._gpu, self._cuda_context = uri, name, gpu, cuda_context
        self._text = _describe_pipeline(gpu != HOST, is_software)
        self._tags: dict[bytes, str] = {}
        self._can_seek = True
        self._demuxer: Pipeline | None = None
        for element in _ELEMENTS:
            if not _gstreamer.has_element(element):
                raise Error(f"fkfuse.video() needs GStreamer's {element}; {PACKAGES}")
        self._start()

    def _start(self) -> None:
        gst = self._gst
        self._caps: Caps | None = None
        self._context = self._next_ns = 0
        self._first_ns: int | None = None  # The stream's time at its first frame.
        self._last_ns: float = -math.inf
        self._has_jumped = False
        self._pipeline = pipeline = Pipeline(self._text, self._uri, self._name)
        if self._gpu != HOST and (cuda := _gstreamer.load_cuda()):
            self._context = cuda.cuda_context_new_wrapped(self._cuda_context, self._gpu)
            pipeline.owned.append(self._context)
            shared = cuda.context_new_cuda_context(self._context)
            gst.element_set_context(pipeline.element, shared)
            gst.mini_object_unref(shared)
        gst.pad_add_probe(pipeline.pad, _gstreamer.PROBE_DOWNSTREAM_QUERIES, _PROBE, None, None)
        pipeline.play()

    def close(self) -> None:
        """NVIDIA's decoder takes a tenth of a second or more to close, so nobody waits for that."""
        if self._demuxer:
            self._demuxer.close()
        if self._context and self._pipeline.close.alive and threading.main_thread().is_alive():
            threading.Thread(target=self._pipeline.close, name="fkfuse", daemon=False).start()
        else:
            self._pipeline.close()

    def _read_tags(self) -> None:
        gst, index = self._gst, 0
        while event := gst.pad_get_sticky_event(self._pipeline.pad, _gstreamer.EVENT_TAG, index):
            tags, name = c_void_p(), c_char_p()
            gst.event_parse_tag(event, byref(tags))
            for tag in _ORIENTATION, _CONTAINER, _CODEC:
                if gst.tag_list_peek_string_index(tags, tag, 0, byref(name)):
                    self._tags[tag] = (name.value or b"").decode()
            gst.mini_object_unref(event)
            index += 1

    def _place(self, stream_ns: int | None) -> int:
        """Where timestamps are missing or go back, as in joined files, frames follow each other."""
        if stream_ns is None:
            return self._next_ns
        if self._tags.get(_CONTAINER) == "AVI":
            # It stores only the order of decoding, so a key frame's timestamp may be early.
            self._can_seek = False
            return max(stream_ns, self._next_ns) if self._next_ns else 0
        if self._first_ns is not None and stream_ns - self._first_ns <= self._last_ns:
            self._first_ns, self._can_seek = None, False
        if self._first_ns is None:
            self._first_ns = stream_ns - self._next_ns
        return stream_ns - self._first_ns

    def _wrap(self, sample: int) -> Decoded:
        gst = self._gst
        frame = Decoded(gst.sample_get_buffer(sample))
        address = gst.sample_get_caps(sample)
        if self._caps is None or address != self._caps.address:
            self._read_tags()
            # Bare frames have nothing to decode, and after a seek y4mdec gives a stale one.
            self._can_seek &= _CONTAINER in self._tags or _CODEC in self._tags
            self._caps = Caps(address, self._tags.get(_ORIENTATION))
        frame.caps = self._caps
        if self._context:
            frame.locate(self._context, self._gpu)

        time_ns, duration = (
            self._pipeline.get_time(sample),
            gst.sample_get_buffer(sample)[0].duration,
        )
        frame.time_ns = self._place(time_ns)
        self._last_ns = frame.time_ns
        length_ns = frame.caps.period_ns if duration in (0, NO_TIME) else duration
        self._next_ns = frame.end_ns = frame.time_ns + length_ns
        return frame

    def pull(self) -> Decoded | None:
        """Returns the next frame, or None at the end.

        A seek may land where the demuxer or the decoder cannot go on, such as behind the last key
        frame of MPEG-PS. The video is then read again from its start, and without seeks.
        """
        try:
            return self._pipeline.pull(self._wrap)
        except Error:
            if not self._has_jumped:
                raise
        given_ns, self._can_seek = self._last_ns, False
        self.restart()
        while (frame := self.pull()) and frame.time_ns <= given_ns:
            pass
        return frame

    def seek(self, time_ns: int) -> bool:
        if not (self._can_seek and self._pipeline.seek(time_ns + (self._first_ns or 0))):
            return False
        self._last_ns, self._has_jumped = -math.inf, True
        return True

    def restart(self) -> None:
        """Goes back to the first frame, which a seek does not reach in every container."""
        self._pipeline.close()
        self._start()

    def find_key_frame(self, time_ns: int) -> int | None:
        """Returns where a seek would land, if a second pipeline that decodes nothing can tell."""
        if not self._can_seek or not self._uri.startswith("file:"):
            return None
        first_ns, key_ns = self._first_ns or 0, None
        with contextlib.suppress(Error):
            if self._demuxer is None:
                self._demuxer = Pipeline(_DEMUXER, self._uri, self._uri)
                self._demuxer.play()
                self._demuxer.pull(bool)
            if self._demuxer.seek(time_ns + first_ns):
                key_ns = self._demuxer.pull(self._demuxer.get_time)
        return None if key_ns is None else key_ns - first_ns
