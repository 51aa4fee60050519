"""A decoder's frame, as a picture for a chain.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import weakref
from ctypes import byref
from typing import Any

from . import _gstreamer
from ._arrays import HOST, Kind, Queue
from ._core import Error
from ._gstreamer import CudaMemory, VideoFrame, VideoInfo
from ._pictures import Frame

_CHROMA_SITES = {"jpeg", "mpeg2", "v-cosited", "cosited"}
# Frames with neither times nor a rate, as in a camera's bare MJPEG, get this one, as in FFmpeg.
_USUAL_RATE = 25
_MAX_LUMINANCE_PLACE, _LUMINANCE_PER_NIT = 8, 10_000


class Caps:
    """What a stream's caps and tags say of its frames."""

    def __init__(self, address: int, orientation: str | None) -> None:
        gst = _gstreamer.load()
        self.address = gst.mini_object_ref(address)  # No other caps can then take the address.
        weakref.finalize(self, gst.mini_object_unref, address)
        self.info = info = VideoInfo()
        if not gst.video_info_from_caps(byref(info), address):
            raise Error("GStreamer cannot describe the video's frames; are they below 4 GiB?")
        fields = gst.caps_get_structure(address, 0)

        def get(name: str) -> str:
            return str((gst.structure_get_string(fields, name.encode()) or b"").decode())

        peak = int(get("content-light-level").partition(":")[0] or 0)
        if not peak and (display := get("mastering-display-info")):
            peak = int(display.split(":")[_MAX_LUMINANCE_PLACE]) // _LUMINANCE_PER_NIT
        tags = {
            "colorimetry": get("colorimetry"),
            "chroma-site": get("chroma-site") if get("chroma-site") in _CHROMA_SITES else None,
            "par": f"{info.par[0]}/{info.par[1]}" if info.par[0] else None,
            "peak": peak,
            "orientation": orientation,
        }
        self.shape = f"{get('format')}:{info.width}x{info.height}"
        self.shape += "".join(f",{name}={value}" for name, value in tags.items() if value)
        frames, seconds = info.rate if info.rate[0] else (_USUAL_RATE, 1)
        self.period_ns = _gstreamer.SECOND * seconds // frames


def _describe_fields(flags: int) -> str:
    if not flags & _gstreamer.FRAME_INTERLACED:
        return ""
    order = ",interlaced" if flags & _gstreamer.FRAME_TOP_FIRST else ",bottom-first"
    return order + (",one-field" if flags & _gstreamer.FRAME_ONE_FIELD else "")


class Decoded(Frame):
    """It holds its buffer, and maps it when a chain first reads it."""

    __slots__ = ("_buffer", "_gst", "_mapped", "caps", "end_ns", "gpu", "model", "time_ns")

    caps: Caps
    time_ns: int
    end_ns: int
    gpu: int
    model: tuple[Kind, Any]
    """The kind of the results, and an array on their device."""

    def __init__(self, buffer: Any) -> None:
        self._gst = _gstreamer.load()
        self._buffer = self._gst.mini_object_ref(buffer)
        self._mapped: VideoFrame | None = None
        self._shape = "being decoded"
        self.gpu = HOST

    def __del__(self) -> None:
        if self._mapped is not None:
            self._gst.video_frame_unmap(byref(self._mapped))
        self._gst.mini_object_unref(self._buffer)

    def _get_memory(self) -> int:
        return int(self._gst.buffer_peek_memory(self._buffer, 0))

    def locate(self, context: int, gpu: int) -> None:
        """Memory of another GstCudaContext than `context` comes through the host."""
        cuda, memory = _gstreamer.load_cuda(), self._get_memory()
        if cuda and cuda.is_cuda_memory(memory):
            self.gpu = gpu if CudaMemory.from_address(memory).context == context else HOST

    def _map(self) -> VideoFrame:
        frame, buffer = VideoFrame(), self._buffer
        cuda = None if self.gpu == HOST else _gstreamer.load_cuda()
        flags = _gstreamer.MAP_READ | (_gstreamer.MAP_CUDA if cuda else 0)
        if not self._gst.video_frame_map(byref(frame), byref(self.caps.info), buffer, flags):
            raise Error(f"the frame at {self.time_ns / 1e9:g} s cannot be read; free some memory")
        if cuda:
            cuda.cuda_memory_sync(self._get_memory())
        return frame

    def _find_model(self) -> tuple[Kind, Any]:
        return self.model

    def _export(self, queue: Queue, packs: bool) -> Any:
        if self._mapped is None:
            self._mapped = self._map()
        frame = self._mapped
        planes = [(x, frame.info.strides[i], self.gpu) for i, x in enumerate(frame.planes) if x]
        return self.caps.shape + _describe_fields(frame.flags), planes
