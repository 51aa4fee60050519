"""A sample's geometry and measures.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import ctypes

import numpy as np
from numpy.typing import NDArray

from ._core import Error
from ._geometry import Geometry, Item
from ._native import Gst, ItemGeometry, Measurement, address_of, call, library, wrap_buffer

_NO_TIME = 2**64 - 1


def _read_item(item: ItemGeometry) -> Item:
    return Item(
        source=item.source,
        pts=None if item.pts == _NO_TIME else item.pts,
        roi_index=None if item.roi_index < 0 else item.roi_index,
        source_width=item.source_width,
        source_height=item.source_height,
        to_source=np.array(item.to_source[:]).reshape(3, 3) if item.is_projective else None,
        buffer=wrap_buffer(item.buffer) if item.buffer else None,
        used_width=item.used_width,
        used_height=item.used_height,
    )


def read_geometry(address: int) -> Geometry:
    numbers = range(library.fk_geometry_get_count(address))
    return Geometry(_read_item(library.fk_geometry_get_item(address, i)[0]) for i in numbers)


def geometry(sample: Gst.Sample) -> Geometry:
    """Returns the geometry of a tensor, or of a frame whose geometry the chain changed.

    Raises `Error` for any other sample.
    """
    buffer = library.gst_sample_get_buffer(address_of(sample))
    if not buffer:
        raise Error("the sample has no buffer; give one that was pulled from an appsink")
    address = call(library.fk_geometry_new, buffer)
    try:
        return read_geometry(address)
    finally:
        library.fk_geometry_free(address)


def measures(frame: Gst.Sample | Gst.Buffer) -> dict[str, NDArray[np.float64]]:
    """Returns what each `measure` has found, by its name: a number for each valid item.

    It waits for the GPU, and raises `Error` if the frame was not measured.
    """
    sample = Gst.Sample.new(frame, None, None, None) if isinstance(frame, Gst.Buffer) else frame
    buffer = library.gst_sample_get_buffer(address_of(sample))
    if not buffer:
        raise Error("the sample has no buffer; give one that was pulled from an appsink")
    count = ctypes.c_uint()
    address = call(library.fk_buffer_read_measures, buffer, ctypes.byref(count))
    found: dict[str, list[float]] = {}
    for entry in (Measurement * count.value).from_address(address):
        found.setdefault(entry.name.decode(), []).append(entry.value)
    library.g_free(address)
    return {name: np.array(values) for name, values in found.items()}
