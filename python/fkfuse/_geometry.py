"""Where a result came from, and the way back for positions in it.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import Error

if TYPE_CHECKING:
    from gi.repository import Gst
    from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Item:
    """The origin of one item of a batch."""

    source: int
    """The number of the input pad, or of the picture in a call."""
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
    used_width: int = 0
    """With `used_height`, the size of the part of the item that is no padding."""
    used_height: int = 0


def copy_rows(rows: Any, length: int, layout: str) -> NDArray[np.float64]:
    # PyTorch's tensors give NumPy nothing while they are on a GPU or track gradients.
    if hasattr(rows, "detach"):
        rows = rows.detach().cpu().double()
    array: NDArray[np.float64] = np.asarray(rows).astype(np.float64, order="C")
    if array.shape == (0,):
        return array.reshape(0, length)
    if array.shape[-1:] != (length,):
        raise ValueError(f"the shape is {array.shape}; its last axis must hold {layout}")
    return array


def _project(matrix: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]:
    x, y = points[..., :1], points[..., 1:]
    with np.errstate(all="ignore"):
        mapped = x * matrix[:, 0] + y * matrix[:, 1] + matrix[:, 2]
        return np.asarray(mapped[..., :2] / mapped[..., 2:])


class Geometry:
    """The valid items of a result, from `geometry()` or from a call with `geometry=True`.

    Positions have their origin at the corner of the first pixel.
    """

    items: tuple[Item, ...]
    count: int

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = tuple(items)
        self.count = len(self.items)

    def __repr__(self) -> str:
        return f"fkfuse.Geometry(items={self.items})"

    def boxes_to_source(
        self, boxes: ArrayLike, item: int = 0, *, clip: bool = True
    ) -> NDArray[np.float64]:
        """Maps boxes in an item to the smallest upright boxes around them in its source.

        A box is left, top, right, bottom. `clip` cuts the results to the source frame.
        """
        rows = copy_rows(boxes, 4, "left, top, right, bottom")
        corners = _project(self._get_matrix(item), rows[..., [[0, 1], [2, 1], [0, 3], [2, 3]]])
        result: NDArray[np.float64] = np.concatenate([corners.min(-2), corners.max(-2)], -1)
        sides = [self.items[item].source_width, self.items[item].source_height]
        return result.clip(0, sides * 2) if clip else result

    def points_to_source(self, points: ArrayLike, item: int = 0) -> NDArray[np.float64]:
        """Maps points, each x and y, in an item to its source."""
        return _project(self._get_matrix(item), copy_rows(points, 2, "x, y"))

    def _get_matrix(self, item: int) -> NDArray[np.float64]:
        if not 0 <= item < self.count:
            raise IndexError(f"there is no item {item}; the count is {self.count}")
        matrix = self.items[item].to_source
        if matrix is None:
            raise Error(
                f"no matrix takes item {item} back to its source, as a lens bends it or its box "
                "was skipped; move a lens to a chain of its own"
            )
        return matrix
