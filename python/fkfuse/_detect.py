"""Tensors that ride on their frames, and detectors whose results go back to those.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import ctypes
import logging
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_double, c_int, c_uint, c_void_p
from typing import TYPE_CHECKING, Any

from ._detection import Detection
from ._geometry import Geometry
from ._meta import read_geometry
from ._native import address_of, address_of_element, call, library, sample_of
from ._tensor import Tensor

if TYPE_CHECKING:
    from gi.repository import Gst


class _RegionDetail(ctypes.Structure):
    _fields_ = (
        ("points", c_void_p),
        ("n_points", c_uint),
        ("angle_degrees", c_double),
        ("corners", c_void_p),
        ("to_source", c_void_p),
        ("reserved", c_void_p * 4),
    )


class _Detection(ctypes.Structure):
    _fields_ = (
        ("box", c_double * 4),
        ("label", c_char_p),
        ("score", c_double),
        ("item", c_uint),
        ("detail", _RegionDetail),
        ("reserved", c_void_p * 4),
    )


_DetectFunc = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p)


class AttachedTensor(Tensor):
    """A tensor that `attach` has made of a frame."""

    geometry: Geometry
    """Its valid items, and where in the frame each came from."""

    def __init__(self, address: int, geometry: Geometry) -> None:
        super().__init__(address)
        self.geometry = geometry


def attached(frame: Gst.Sample | Gst.Buffer, name: str) -> list[AttachedTensor]:
    """Returns the tensors that `attach:NAME` has put on a frame.

    That is one, or with `rois` as many batches as the frame's regions need.
    """
    sample = sample_of(frame)
    buffer = library.gst_sample_get_buffer(address_of(sample))
    tensors: list[AttachedTensor] = []
    while buffer and (own := library.fk_buffer_get_attached(buffer, name.encode(), len(tensors))):
        geometry = call(library.fk_geometry_new, library.gst_sample_get_buffer(own))
        try:
            items = read_geometry(geometry)
        finally:
            library.fk_geometry_free(geometry)
        tensors.append(AttachedTensor(call(library.fk_tensor_new, own), items))
    return tensors


def _add(found: int, detection: Detection) -> None:
    if not isinstance(detection, Detection):
        raise TypeError(f"it gave a {type(detection).__name__}; give a list of fkfuse.Detection")
    # Making it anew checks the attributes that were assigned since.
    own = Detection(**vars(detection))
    points, corners, matrix = (
        None if array is None else array.ctypes.data
        for array in (own.points, own.corners, own.to_source)
    )
    n_points = 0 if own.points is None else len(own.points)
    detail = _RegionDetail(points, n_points, own.angle, corners, matrix)
    fields = _Detection(tuple(own.box), own.label.encode(), own.score, own.item, detail)
    library.fk_detections_add(found, ctypes.byref(fields))


def detect(
    element: Gst.Element, name: str, find: Callable[[AttachedTensor], Iterable[Detection]]
) -> None:
    """Has `element` call `find` with each tensor of its `attach:NAME`, on the streaming thread.

    What that returns becomes regions of the frame, for the rest of the chain and for later
    elements. If it raises, the frame is dropped and the pipeline gets an error. Raises `Error` if
    the element has already started.
    """
    address = address_of_element(element)
    if not callable(find):
        raise TypeError(f"expected a function that takes a tensor, not {type(find).__name__}")

    def run(tensor: int, geometry: int, found: int, unused: int, error: int) -> bool:
        try:
            items = read_geometry(geometry)
            detections: Any = find(AttachedTensor(library.fk_tensor_ref(tensor), items))
            if detections is None:
                raise TypeError("it returned None; return a list, which is empty for no objects")
            for detection in detections:
                _add(found, detection)
        except BaseException as failure:  # Nothing can be raised through the element.
            logging.getLogger("fkfuse").exception('the detector of "%s" failed', name)
            text = f"{type(failure).__name__}: {failure}".encode(errors="replace")
            library.g_set_error_literal(error, library.fk_error_quark(), 0, text)
            return False
        return True

    function = _DetectFunc(run)
    call(library.fk_detect, address, name.encode(), function, None, None)
    # PyGObject keeps an object's attributes for as long as the object lives.
    element.fkfuse_detectors = [*getattr(element, "fkfuse_detectors", ()), function]
