"""The C library of include/fkfuse/gst.h, through ctypes.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

from ._core import Error, get_library_path

try:
    import gi

    gi.require_version("Gst", "1.0")
    from gi.repository import GObject as GObject
    from gi.repository import Gst as Gst
except (ImportError, ValueError) as missing:
    raise ImportError(
        "the samples of a pipeline need PyGObject and GStreamer; on Debian or Ubuntu, install "
        "python3-gi and gir1.2-gstreamer-1.0"
    ) from missing

MAX_RANK = 16
MEMORY_DEVICE = 2


class GError(ctypes.Structure):
    _fields_ = (("domain", ctypes.c_uint32), ("code", c_int), ("message", c_char_p))


class TensorInfo(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("bytes", c_size_t),
        ("type", c_int),
        ("rank", c_uint),
        ("shape", ctypes.c_int64 * MAX_RANK),
        ("memory", c_int),
        ("gpu_index", c_uint),
        ("cuda_context", c_void_p),
        ("stream", c_void_p),
    )


class ItemGeometry(ctypes.Structure):
    _fields_ = (
        ("source", c_uint),
        ("pts", ctypes.c_uint64),
        ("roi_index", c_int),
        ("source_width", c_uint),
        ("source_height", c_uint),
        ("is_projective", c_int),
        ("to_source", c_double * 9),
        ("buffer", c_void_p),
        ("used_width", c_uint),
        ("used_height", c_uint),
    )


class Measurement(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("value", c_double),
        ("item", c_uint),
        ("input", c_int),
        ("reserved", c_void_p * 3),
    )


def _load_library() -> ctypes.CDLL:
    """Looks beside the C library, and for a wheel, which has no element, beside the plugin."""
    name = "libfkfuse-gst.so.0"
    own = Path(get_library_path()).resolve().parent
    folders = [own, own.parent / "gst/handoff"]
    for plugins in filter(None, os.environ.get("GST_PLUGIN_PATH", "").split(os.pathsep)):
        folders += Path(plugins).parent, Path(plugins, "handoff")
    try:
        return ctypes.CDLL(next((str(x / name) for x in folders if (x / name).exists()), name))
    except OSError as error:
        raise ImportError(
            f"the samples of a pipeline need fkfuse's elements, which a wheel lacks ({error}); "
            "install them as docs/install.md says"
        ) from None


# It links the C library and GStreamer, so their functions are found through it.
library = _load_library()

_ERROR = POINTER(POINTER(GError))
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "fk_tensor_new": (c_void_p, c_void_p, _ERROR),
    "fk_tensor_ref": (c_void_p, c_void_p),
    "fk_tensor_unref": (None, c_void_p),
    "fk_tensor_get_info": (POINTER(TensorInfo), c_void_p),
    "fk_tensor_use_on_stream": (c_int, c_void_p, c_void_p, _ERROR),
    "fk_tensor_copy": (c_void_p, c_void_p, _ERROR),
    "fk_tensor_copy_to_host": (c_void_p, c_void_p, _ERROR),
    "fk_tensor_to_dlpack": (c_void_p, c_void_p),
    "fk_tensor_to_dlpack_unversioned": (c_void_p, c_void_p),
    "fk_type_get_name": (c_char_p, c_int),
    "fk_geometry_new": (c_void_p, c_void_p, _ERROR),
    "fk_geometry_free": (None, c_void_p),
    "fk_geometry_get_count": (c_uint, c_void_p),
    "fk_geometry_get_item": (POINTER(ItemGeometry), c_void_p, c_uint),
    "fk_buffer_get_attached": (c_void_p, c_void_p, c_char_p, c_uint),
    "fk_buffer_read_measures": (c_void_p, c_void_p, POINTER(c_uint), _ERROR),
    "fk_detect": (c_int, c_void_p, c_char_p, c_void_p, c_void_p, c_void_p, _ERROR),
    "fk_detections_add": (None, c_void_p, c_void_p),
    "fk_error_quark": (c_uint,),
    "gst_sample_get_buffer": (c_void_p, c_void_p),
    "gst_sample_set_buffer": (None, c_void_p, c_void_p),
    "g_set_error_literal": (None, c_void_p, c_uint, c_int, c_char_p),
    "g_free": (None, c_void_p),
    "g_error_free": (None, POINTER(GError)),
}
for _name, (_result, *_arguments) in _SIGNATURES.items():
    getattr(library, _name).restype = _result
    getattr(library, _name).argtypes = _arguments


def call(function: Any, *arguments: object) -> int:
    """Calls a function whose last parameter is a GError, and raises that."""
    error = POINTER(GError)()
    result: int = function(*arguments, ctypes.byref(error))
    if result:
        return result
    message = error.contents.message.decode(errors="replace")
    library.g_error_free(error)
    raise Error(message)


def own(owner: object, free: Any, address: int) -> None:
    """Frees the C object when its owner goes, but not at exit, when a thread may still use it."""
    weakref.finalize(owner, free, address).atexit = False


def address_of(sample: Gst.Sample) -> int:
    if not isinstance(sample, Gst.Sample):
        hint = "; an appsink gives None at the end of the stream" if sample is None else ""
        raise TypeError(f"expected a Gst.Sample, not {type(sample).__name__}{hint}")
    # PyGObject hashes a boxed value to its address.
    return c_size_t(GObject.GBoxed.__hash__(sample)).value


def address_of_element(element: Gst.Element) -> int:
    if not isinstance(element, Gst.Element):
        hint = "; get_by_name() gives None for an unknown name" if element is None else ""
        raise TypeError(f"expected a Gst.Element, not {type(element).__name__}{hint}")
    return c_size_t(GObject.Object.__hash__(element)).value


def sample_of(frame: Gst.Sample | Gst.Buffer) -> Gst.Sample:
    return Gst.Sample.new(frame, None, None, None) if isinstance(frame, Gst.Buffer) else frame


def wrap_buffer(address: int) -> Gst.Buffer:
    """Returns a new reference to a GstBuffer. PyGObject can wrap only what it fetches itself."""
    carrier = Gst.Sample.new(None, None, None, None)
    library.gst_sample_set_buffer(address_of(carrier), address)
    return carrier.get_buffer()
