"""Where a result came from, and the way back for positions in it.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._native import Error, ItemGeometry, address_of, call, library, own, wrap_buffer

if TYPE_CHECKING:
    from gi.repository import Gst
    from numpy.typing import ArrayLike, NDArray

_NO_TIME = 2**64 - 1


@dataclass(frozen=True, eq=False)
class Item:
    """The origin of one item of a batch."""

    source: int
    """The number of the input pad."""
    pts: int | None
    """The source frame's timestamp in nanoseconds, if it has one."""
    roi_index: int | None
    """The number of the region in the source frame, if the item is one."""
    source_width: int
    source_height: int
    to_source: NDArray[np.float64] | None
    """The 3x3 matrix from a position in the result to one in the source, if there is one."""
    buffer: Gst.Buffer | None
    """The source frame, if the element has keep-source=true."""


def _read_item(item: ItemGeometry) -> Item:
    return Item(
        source=item.source,
        pts=None if item.pts == _NO_TIME else item.pts,
        roi_index=None if item.roi_index < 0 else item.roi_index,
        source_width=item.source_width,
        source_height=item.source_height,
        to_source=np.array(item.to_source[:]).reshape(3, 3) if item.is_projective else None,
        buffer=wrap_buffer(item.buffer) if item.buffer else None,
    )


def _copy_rows(rows: Any, length: int, layout: str) -> NDArray[np.float64]:
    # PyTorch's tensors give NumPy nothing while they are on a GPU or track gradients.
    if hasattr(rows, "detach"):
        rows = rows.detach().cpu().double()
    array: NDArray[np.float64] = np.asarray(rows).astype(np.float64, order="C")
    if array.shape == (0,):
        return array.reshape(0, length)
    if array.shape[-1:] != (length,):
        raise ValueError(f"the shape is {array.shape}; its last axis must hold {layout}")
    return array


class Geometry:
    """The valid items of a result, made by `geometry()`.

    Positions have their origin at the corner of the first pixel.
    """

    items: tuple[Item, ...]
    count: int

    def __init__(self, address: int) -> None:
        own(self, library.fk_geometry_free, address)
        self._address = address
        self.count = library.fk_geometry_get_count(address)
        self.items = tuple(
            _read_item(library.fk_geometry_get_item(address, i).contents) for i in range(self.count)
        )

    def __repr__(self) -> str:
        return f"fkfuse.Geometry(items={self.items})"

    def __reduce__(self) -> str:
        raise TypeError("a fkfuse.Geometry cannot be copied or pickled; take its items' to_source")

    def boxes_to_source(
        self, boxes: ArrayLike, item: int = 0, *, clip: bool = True
    ) -> NDArray[np.float64]:
        """Maps boxes in an item to the smallest upright boxes around them in its source.

        A box is left, top, right, bottom. `clip` cuts the results to the source frame.
        """
        result = _copy_rows(boxes, 4, "left, top, right, bottom")
        where = (self._address, self._check(item), result.ctypes.data)
        call(library.fk_geometry_map_boxes, *where, result.size // 4, bool(clip))
        return result

    def points_to_source(self, points: ArrayLike, item: int = 0) -> NDArray[np.float64]:
        """Maps points, each x and y, in an item to its source."""
        result = _copy_rows(points, 2, "x, y")
        where = (self._address, self._check(item), result.ctypes.data)
        call(library.fk_geometry_map_points, *where, result.size // 2)
        return result

    def _check(self, item: int) -> int:
        if not 0 <= item < self.count:
            raise IndexError(f"there is no item {item}; the count is {self.count}")
        return int(item)


def geometry(sample: Gst.Sample) -> Geometry:
    """Returns the geometry of a tensor, or of a frame whose geometry the chain changed.

    Raises `Error` for any other sample.
    """
    buffer = library.gst_sample_get_buffer(address_of(sample))
    if not buffer:
        raise Error("the sample has no buffer; give one that was pulled from an appsink")
    return Geometry(call(library.fk_geometry_new, buffer))
