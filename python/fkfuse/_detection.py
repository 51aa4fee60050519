"""What a detector finds.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from ._geometry import copy_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


def _copy(numbers: Any, name: str, shape: tuple[int, ...], layout: str) -> NDArray[np.float64]:
    """A side of -1 in `shape` may have any length."""
    array = copy_rows(numbers, shape[-1], layout)
    if array.ndim != len(shape) or shape[0] not in (-1, len(array)):
        wanted = str(shape).replace("-1", "count")
        raise ValueError(f"{name} has the shape {array.shape}; give {wanted}")
    return array


def name_label(label: Any) -> str:
    """Models give the number of a class as an integer, a float, or a tensor of one of those."""
    label = label.item() if hasattr(label, "item") else label
    text = str(int(label) if isinstance(label, float) and label.is_integer() else label)
    if "\0" in text:
        raise ValueError(f"the label {text!r} holds a zero byte; take it out")
    return text


class Detection:
    """An object in a tensor. Positions are in its pixels, from the corner of the first one.

    Numbers may come as lists, arrays or tensors, on any device.
    """

    box: NDArray[np.float64]
    """Left, top, right, bottom."""
    label: str
    """What `type=` matches in `rois`, `redact` and `draw`."""
    score: float
    points: NDArray[np.float64] | None
    """Rows of x, y for the key points. One that was not found is NaN."""
    angle: float
    """Degrees by which the box is turned clockwise about its centre."""
    corners: NDArray[np.float64] | None
    """Four rows of x, y in place of the box, clockwise from the object's own top left."""
    to_source: NDArray[np.float64] | None
    """The 3x3 matrix from the object's item in a later `rois` to the tensor."""
    item: int
    """The number of the tensor's item that the object is in."""

    def __init__(
        self,
        box: ArrayLike,
        label: object = "object",
        score: float = 1.0,
        *,
        points: ArrayLike | None = None,
        angle: float = 0.0,
        corners: ArrayLike | None = None,
        to_source: ArrayLike | None = None,
        item: int = 0,
    ) -> None:
        self.box = _copy(box, "box", (4,), "left, top, right, bottom")
        self.label = name_label(label)
        self.score = float(score)
        self.points = None if points is None else _copy(points, "points", (-1, 2), "x, y")
        self.angle = float(angle)
        self.corners = None if corners is None else _copy(corners, "corners", (4, 2), "x, y")
        self.to_source = None
        if to_source is not None:
            self.to_source = _copy(to_source, "to_source", (3, 3), "a row of the matrix")
        self.item = operator.index(item)
        if not 0 <= self.item < 2**32:
            raise ValueError(f"there is no item {self.item}; count them from 0")

    def __repr__(self) -> str:
        return f"fkfuse.Detection({self.box.tolist()}, {self.label!r}, {self.score:.3g})"
