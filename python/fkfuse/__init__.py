"""Runs a line of image ops as one fused kernel, on arrays, images and video.

SPDX-License-Identifier: LGPL-2.1-or-later

    chain = fkfuse.Chain("letterbox:640x640|div:255|write:chw")
    batch = chain(images)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._chain import Chain
from ._core import Error
from ._detection import Detection
from ._geometry import Geometry, Item
from ._pictures import Frame
from ._video import Batch, video

if TYPE_CHECKING:
    from ._detect import AttachedTensor, attached, detect
    from ._meta import geometry, measures
    from ._tensor import Tensor, tensor
    from .processors import Processor, processor

# These names are imported on first use, since their modules need more than NumPy.
_HOMES = {
    "AttachedTensor": "_detect",
    "Processor": "processors",
    "Tensor": "_tensor",
    "attached": "_detect",
    "detect": "_detect",
    "geometry": "_meta",
    "measures": "_meta",
    "processor": "processors",
    "tensor": "_tensor",
}

__all__ = [
    "AttachedTensor",
    "Batch",
    "Chain",
    "Detection",
    "Error",
    "Frame",
    "Geometry",
    "Item",
    "Processor",
    "Tensor",
    "attached",
    "detect",
    "geometry",
    "measures",
    "processor",
    "tensor",
    "video",
]


def _import_name(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fkfuse' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


if not TYPE_CHECKING:  # A type checker would then accept every name.
    __getattr__ = _import_name
