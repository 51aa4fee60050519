"""Hands the tensors of the fkfuse GStreamer element to PyTorch, NumPy and others, with no copy.

SPDX-License-Identifier: LGPL-2.1-or-later

    sample = appsink.emit("pull-sample")
    boxes = model(torch.from_dlpack(fkfuse.tensor(sample)))
    boxes = fkfuse.geometry(sample).boxes_to_source(boxes)
"""

from ._geometry import Geometry, Item, geometry
from ._native import Error
from ._tensor import Tensor, tensor

__all__ = ["Error", "Geometry", "Item", "Tensor", "geometry", "tensor"]
