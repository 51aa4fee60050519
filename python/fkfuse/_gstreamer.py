"""The machine's own GStreamer, through ctypes, so that a wheel needs no PyGObject.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import functools
import os
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_int64,
    c_size_t,
    c_uint,
    c_uint64,
    c_ulong,
    c_void_p,
)
from types import SimpleNamespace
from typing import Any

from ._core import Error

PACKAGES = (
    "on Debian or Ubuntu, install gstreamer1.0-plugins-base, gstreamer1.0-plugins-good, "
    "gstreamer1.0-plugins-bad and gstreamer1.0-libav"
)

SECOND = 1_000_000_000
NO_TIME = 2**64 - 1
FORMAT_TIME = 3
STATE_NULL, STATE_PLAYING = 1, 4
MESSAGE_ERROR = 2
EVENT_TAG = 80 << 8 | 30
QUERY_ALLOCATION = 140 << 8 | 6
PROBE_DOWNSTREAM_QUERIES = 1 << 9 | 1 << 12
PROBE_OK, PROBE_HANDLED = 1, 4
SEEK_FLUSH, SEEK_ACCURATE, SEEK_KEY_UNIT, SEEK_SNAP_BEFORE = 1, 2, 4, 32
MAP_READ, MAP_CUDA = 1, 1 << 17
FRAME_INTERLACED, FRAME_TOP_FIRST, FRAME_ONE_FIELD = 1, 2, 8


class GError(Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


class MiniObject(Structure):
    _fields_ = (
        ("type", c_size_t),
        ("counts", c_int * 3),
        ("methods", c_void_p * 3),
        ("private", c_uint),
        ("private_data", c_void_p),
    )


class Buffer(Structure):
    _fields_ = (
        ("base", MiniObject),
        ("pool", c_void_p),
        ("pts", c_uint64),
        ("dts", c_uint64),
        ("duration", c_uint64),
    )


class CudaMemory(Structure):
    _fields_ = (("base", MiniObject), ("memory", c_size_t * 6), ("context", c_void_p))


class Query(Structure):
    _fields_ = (("base", MiniObject), ("type", c_int))


class ProbeInfo(Structure):
    _fields_ = (("type", c_uint), ("id", c_ulong), ("query", POINTER(Query)))


class VideoInfo(Structure):
    _fields_ = (
        ("format", c_void_p),
        ("modes", c_int * 2),
        ("width", c_int),
        ("height", c_int),
        ("size", c_size_t),
        ("tags", c_int * 6),
        ("par", c_int * 2),
        ("rate", c_int * 2),
        ("offsets", c_size_t * 4),
        ("strides", c_int * 4),
        ("reserved", c_void_p * 4),
    )


class VideoFrame(Structure):
    _fields_ = (
        ("info", VideoInfo),
        ("flags", c_uint),
        ("buffer", c_void_p),
        ("meta", c_void_p),
        ("id", c_int),
        ("planes", c_void_p * 4),
        ("maps", c_void_p * (4 * 13 + 4)),
    )


Probe = CFUNCTYPE(c_int, c_void_p, POINTER(ProbeInfo), c_void_p)

_P = c_void_p
# Each function's result and parameters, by its library.
_FUNCTIONS: dict[str, dict[str, tuple[Any, ...]]] = {
    "libgstreamer-1.0.so.0": {
        "g_error_free": (None, _P),
        "g_free": (None, _P),
        "gst_buffer_peek_memory": (_P, _P, c_uint),
        "gst_bin_get_by_name": (_P, _P, c_char_p),
        "gst_bus_pop_filtered": (_P, _P, c_uint),
        "gst_caps_get_structure": (_P, _P, c_uint),
        "gst_element_factory_find": (_P, c_char_p),
        "gst_element_get_bus": (_P, _P),
        "gst_element_get_static_pad": (_P, _P, c_char_p),
        "gst_element_seek_simple": (c_int, _P, c_int, c_int, c_int64),
        "gst_element_set_context": (None, _P, _P),
        "gst_element_set_state": (c_int, _P, c_int),
        "gst_event_parse_tag": (None, _P, _P),
        "gst_init_check": (c_int, _P, _P, _P),
        "gst_message_parse_error": (None, _P, _P, _P),
        "gst_mini_object_ref": (_P, _P),
        "gst_mini_object_unref": (None, _P),
        "gst_object_ref_sink": (_P, _P),
        "gst_object_unref": (None, _P),
        "gst_pad_add_probe": (c_ulong, _P, c_uint, Probe, _P, _P),
        "gst_pad_get_sticky_event": (_P, _P, c_int, c_uint),
        "gst_parse_launch": (_P, c_char_p, _P),
        "gst_query_add_allocation_meta": (None, _P, c_size_t, _P),
        "gst_sample_get_buffer": (POINTER(Buffer), _P),
        "gst_sample_get_caps": (_P, _P),
        "gst_sample_get_segment": (_P, _P),
        "gst_segment_to_stream_time": (c_uint64, _P, c_int, c_uint64),
        "gst_structure_get_string": (c_char_p, _P, c_char_p),
        "gst_tag_list_peek_string_index": (c_int, _P, c_char_p, c_uint, _P),
        "gst_util_set_object_arg": (None, _P, c_char_p, c_char_p),
        "gst_version": (None, _P, _P, _P, _P),
    },
    "libgstapp-1.0.so.0": {
        "gst_app_sink_is_eos": (c_int, _P),
        "gst_app_sink_try_pull_sample": (_P, _P, c_uint64),
    },
    "libgstvideo-1.0.so.0": {
        "gst_video_frame_map": (c_int, _P, _P, _P, c_uint),
        "gst_video_frame_unmap": (None, _P),
        "gst_video_info_from_caps": (c_int, _P, _P),
        "gst_video_meta_api_get_type": (c_size_t,),
    },
}
_CUDA_FUNCTIONS: dict[str, dict[str, tuple[Any, ...]]] = {
    "libgstcuda-1.0.so.0": {
        "gst_context_new_cuda_context": (_P, _P),
        "gst_cuda_context_new_wrapped": (_P, _P, c_int),
        "gst_cuda_load_library": (c_int,),
        "gst_cuda_memory_sync": (None, _P),
        "gst_is_cuda_memory": (c_int, _P),
    },
}


def _bind(table: dict[str, dict[str, tuple[Any, ...]]]) -> SimpleNamespace:
    """Returns the functions, without the prefix "gst_"."""
    functions = {}
    for file, signatures in table.items():
        library = CDLL(file)
        for name, (result, *parameters) in signatures.items():
            functions[name.removeprefix("gst_")] = CFUNCTYPE(result, *parameters)((name, library))
    return SimpleNamespace(**functions)


@functools.cache
def _start() -> tuple[SimpleNamespace, int]:
    try:
        gst = _bind(_FUNCTIONS)
    except OSError as error:
        raise Error(f"fkfuse.video() needs GStreamer ({error}); {PACKAGES}") from None
    if not gst.init_check(None, None, None):
        raise Error("GStreamer does not start; run gst-inspect-1.0 to see why")
    return gst, os.getpid()


def load() -> SimpleNamespace:
    gst, process = _start()
    if process != os.getpid():
        raise Error(
            "fkfuse.video() ran before this process was forked, and GStreamer's threads do not "
            "survive that; start the workers with multiprocessing_context='spawn'"
        )
    return gst


def has_element(name: str) -> bool:
    gst = load()
    factory = gst.element_factory_find(name.encode())
    if factory:
        gst.object_unref(factory)
    return bool(factory)


@functools.cache
def load_cuda() -> SimpleNamespace | None:
    """Returns the functions for CUDA memory, if GStreamer can decode into that."""
    version = [c_uint() for _ in range(4)]
    load().version(*map(byref, version))
    if version[1].value < 24 or not has_element("nvh264dec"):
        return None
    cuda = _bind(_CUDA_FUNCTIONS)
    return cuda if cuda.cuda_load_library() else None
