"""The boxes that a call gives to `rois` and `redact`.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._geometry import copy_rows

Region = tuple[int, int, int, int, "str | None"]
"""x, y, width, height and label."""

_FAR_OUTSIDE = 2**40


def _read_regions(boxes: Any, labels: Sequence[object] | None) -> list[Region]:
    rows = copy_rows(boxes, 4, "left, top, right, bottom")
    if rows.ndim > 2:
        raise ValueError(f"a picture's boxes have the shape {rows.shape}; give (count, 4)")
    rows = rows.reshape(-1, 4).clip(-_FAR_OUTSIDE, _FAR_OUTSIDE)
    if np.isnan(rows).any():
        raise ValueError("a box holds NaN; leave it out")
    if isinstance(labels, str) or (labels is not None and len(labels) != len(rows)):
        raise ValueError(f"there are {len(rows)} boxes; give a list with a label for each")

    corners = np.floor(rows[:, :2])
    sizes = np.where(rows[:, 2:] > rows[:, :2], np.ceil(rows[:, 2:]) - corners, 0)
    names = [None] * len(rows) if labels is None else [str(label) for label in labels]
    numbers = np.hstack([corners, sizes]).astype(np.int64).tolist()
    return [(x, y, w, h, name) for (x, y, w, h), name in zip(numbers, names, strict=True)]


def read_boxes(boxes: Any, labels: Any, is_single: bool) -> list[list[Region]]:
    """Returns for each picture the whole pixels that each of its boxes touches."""
    if is_single:
        return [_read_regions(boxes, labels)]
    if any(np.isscalar(x) or getattr(x, "shape", None) == () for x in boxes):
        raise ValueError("boxes= holds numbers; give a list of boxes for each picture")
    if labels is not None and len(labels) != len(boxes):
        raise ValueError("labels= must have a list for each list in boxes=")
    return [_read_regions(x, None if labels is None else labels[i]) for i, x in enumerate(boxes)]
