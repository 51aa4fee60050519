"""The boxes that a call gives to `rois`, `redact` and `draw`.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._detection import Detection, name_label
from ._geometry import copy_rows

_FAR_OUTSIDE = 2**40
# A box that was mapped back to its picture may miss a whole number by a rounding error.
_SLACK_PIXELS = 1e-3


class Region(NamedTuple):
    """The fields of FkRegion and FkRegionDetail. The arrays are bytes of doubles."""

    x: int
    y: int
    width: int
    height: int
    label: str | None
    angle: float = 0.0
    points: bytes | None = None
    corners: bytes | None = None
    to_source: bytes | None = None


def _cover(boxes: Any) -> list[list[int]]:
    """Returns x, y, width and height of the whole pixels that each box touches."""
    rows = copy_rows(boxes, 4, "left, top, right, bottom")
    if rows.ndim > 2:
        raise ValueError(f"a picture's boxes have the shape {rows.shape}; give (count, 4)")
    rows = rows.reshape(-1, 4).clip(-_FAR_OUTSIDE, _FAR_OUTSIDE)
    if np.isnan(rows).any():
        raise ValueError("a box holds NaN; leave it out")
    corners = np.floor(rows[:, :2] + _SLACK_PIXELS)
    sizes = np.where(rows[:, 2:] > rows[:, :2], np.ceil(rows[:, 2:] - _SLACK_PIXELS) - corners, 0)
    return list(np.hstack([corners, sizes.clip(0)]).astype(np.int64).tolist())


def _find_corners(found: Detection) -> Any:
    """A turned box goes as its corners, which need not be whole numbers."""
    box = found.box
    if found.corners is not None or found.angle % 360 == 0 or (box[2:] <= box[:2]).any():
        return found.corners
    sine, cosine = np.sin(np.radians(found.angle)), np.cos(np.radians(found.angle))
    centre = (box[:2] + box[2:]) / 2
    return centre + (box[[[0, 1], [2, 1], [2, 3], [0, 3]]] - centre) @ [
        [cosine, sine],
        [-sine, cosine],
    ]


def _read_detection(found: Detection) -> Region:
    x, y, width, height = _cover(found.box)[0]
    arrays = found.points, _find_corners(found), found.to_source
    details = (None if array is None else np.float64(array).tobytes() for array in arrays)
    return Region(x, y, width, height, found.label, found.angle, *details)


def _read_regions(boxes: Any, labels: Sequence[object] | None) -> list[Region]:
    if isinstance(boxes, (list, tuple)) and any(isinstance(x, Detection) for x in boxes):
        if labels is not None or not all(isinstance(x, Detection) for x in boxes):
            raise TypeError("give either Detections, or rows of numbers with their labels=")
        return [_read_detection(x) for x in boxes]
    rows = _cover(boxes)
    if isinstance(labels, str) or (labels is not None and len(labels) != len(rows)):
        raise ValueError(f"there are {len(rows)} boxes; give a list with a label for each")
    names = [None] * len(rows) if labels is None else [name_label(x) for x in labels]
    return [Region(x, y, w, h, name) for (x, y, w, h), name in zip(rows, names, strict=True)]


def read_boxes(boxes: Any, labels: Any, is_single: bool) -> list[list[Region]]:
    """Returns the regions of each picture."""
    if is_single:
        return [_read_regions(boxes, labels)]
    if any(isinstance(x, Detection) or np.isscalar(x) or getattr(x, "ndim", 1) == 0 for x in boxes):
        raise ValueError("there are several pictures; give boxes= a list of boxes for each")
    if labels is not None and len(labels) != len(boxes):
        raise ValueError("labels= must have a list for each list in boxes=")
    return [_read_regions(x, None if labels is None else labels[i]) for i, x in enumerate(boxes)]
