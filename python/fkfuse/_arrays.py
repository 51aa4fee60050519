"""What a chain needs from each library of arrays. It imports none that the caller has not.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from ._core import Error

HOST = -1
"""The GPU number of system memory."""

_DLPACK_GPUS = (2, 13)
_DLPACK_DEFAULT_STREAM = 1
_DLPACK_NO_ORDERING = -1
# Arithmetic is float32, so these lose nothing that a chain would keep.
_STAND_INS = {"bool": "uint8", "float64": "float32", "uint32": "float32", "uint64": "float32"}


def export_dlpack(array: Any, stream: int) -> Any:
    """Returns a capsule of the array, whose values are ready in the order of `stream`."""
    is_on_gpu = array.__dlpack_device__()[0] in _DLPACK_GPUS
    options = {"stream": stream or _DLPACK_DEFAULT_STREAM} if is_on_gpu else {}
    try:
        return array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # The producer is older than DLPack 1.0.
        return array.__dlpack__(**options)


class Kind:
    """Any producer of DLPack. Its results come from its namespace, or else are NumPy's."""

    prefers_chw = False
    """The library's usual order of axes, which counts where a shape allows both."""
    byte_type: Any = None
    """The library's own object for uint8, which is quicker to compare than a name."""
    has_streams = False
    """Whether the library has a current stream. If not, a call waits for its results."""

    def find_gpu(self, array: Any) -> int:
        kind, index = array.__dlpack_device__()
        return int(index) if kind in _DLPACK_GPUS else HOST

    def get_stream(self, gpu: int) -> int:
        return 0

    def export(self, array: Any) -> Any:
        """Returns a handle for the C extension, to be used on the current stream."""
        return export_dlpack(array, 0)

    def get_namespace(self, array: Any) -> Any:
        if hasattr(array, "__array_namespace__"):
            return array.__array_namespace__()
        if self.find_gpu(array) == HOST:
            return np
        raise Error(
            f"fkfuse cannot make or copy a {type(array).__name__} on a GPU; give a contiguous "
            "array of uint8 or float32, and out="
        )

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        space = self.get_namespace(like)
        if space is np:
            return NUMPY.empty(shape, dtype, like)
        return space.empty(shape, dtype=getattr(space, dtype), device=like.device)

    def get_dtype(self, array: Any) -> str:
        return str(array.dtype).rpartition(".")[2]

    def is_contiguous(self, array: Any) -> bool:
        return True

    def pack(self, array: Any) -> Any:
        """Returns the array or a copy, contiguous and of a type that a chain takes."""
        if self.find_gpu(array) == HOST:
            return NUMPY.pack(np.from_dlpack(array))
        space, dtype = self.get_namespace(array), self.get_dtype(array)
        flat = space.astype(
            space.reshape(array, (-1,)), getattr(space, _STAND_INS.get(dtype, dtype))
        )
        return space.reshape(flat, array.shape)

    def join(self, arrays: list[Any]) -> Any:
        space = self.get_namespace(arrays[0])
        return (getattr(space, "concat", None) or space.concatenate)(arrays)


class NumPy(Kind):
    byte_type = np.dtype(np.uint8)

    def find_gpu(self, array: Any) -> int:
        return HOST

    def export(self, array: Any) -> Any:
        return array

    def get_namespace(self, array: Any) -> Any:
        return np

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        if dtype == "bfloat16":
            raise Error("NumPy has no bfloat16; give a PyTorch tensor, as the input or as out=")
        return np.empty(shape, dtype)

    def get_dtype(self, array: Any) -> str:
        return str(array.dtype.name)

    def is_contiguous(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def pack(self, array: Any) -> Any:
        dtype = array.dtype.newbyteorder("=")
        return np.ascontiguousarray(array, _STAND_INS.get(dtype.name, dtype))


class CuPy(NumPy):
    has_streams = True

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def find_gpu(self, array: Any) -> int:
        return int(array.device.id)

    def get_stream(self, gpu: int) -> int:
        with self._cupy.cuda.Device(gpu):
            return int(self._cupy.cuda.get_current_stream().ptr)

    def export(self, array: Any) -> Any:
        return array.__dlpack__(stream=_DLPACK_NO_ORDERING)

    def get_namespace(self, array: Any) -> Any:
        return self._cupy

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        with like.device:
            return self._cupy.empty(shape, dtype)

    def pack(self, array: Any) -> Any:
        with array.device:
            return self._cupy.ascontiguousarray(array, _STAND_INS.get(array.dtype.name))


class Torch(Kind):
    prefers_chw = True
    has_streams = True

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.byte_type = torch.uint8
        # These take a tenth of the time of __dlpack__() and of their public forms in torch.cuda.
        self.export = torch.utils.dlpack.to_dlpack  # type: ignore[method-assign]
        self._get_raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None)
        self._is_capturing = getattr(
            torch._C, "_cuda_isCurrentStreamCapturing", torch.cuda.is_current_stream_capturing
        )

    def find_gpu(self, array: Any) -> int:
        gpu: int = array.get_device() if array.is_cuda else HOST
        return gpu

    def get_stream(self, gpu: int) -> int:
        if self._is_capturing():
            raise Error(
                "a CUDA graph cannot capture a Chain, whose kernels change with its pictures; "
                "call it before each replay, with the graph's input as out="
            )
        if self._get_raw_stream:
            return int(self._get_raw_stream(gpu))
        return int(self._torch.cuda.current_stream(gpu).cuda_stream)

    def get_namespace(self, array: Any) -> Any:
        return self._torch

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return like.new_empty(shape, dtype=getattr(self._torch, dtype))

    def is_contiguous(self, array: Any) -> bool:
        return bool(array.is_contiguous())

    def pack(self, array: Any) -> Any:
        dtype = self.get_dtype(array)
        return array.detach().to(getattr(self._torch, _STAND_INS.get(dtype, dtype))).contiguous()


NUMPY = NumPy()
_ANY = Kind()
_kinds: dict[type, Kind | None] = {np.ndarray: NUMPY}
DIRECT_KINDS: dict[type, Kind] = {np.ndarray: NUMPY}
"""The classes met so far whose calls never wait, and whose results are of the same kind."""


def _choose_kind(cls: type) -> Kind | None:
    if issubclass(cls, np.ndarray):
        return NUMPY
    for module, name, make in ("torch", "Tensor", Torch), ("cupy", "ndarray", CuPy):
        library = sys.modules.get(module)
        if issubclass(cls, getattr(library, name, ())):
            return make(library)
    return _ANY if hasattr(cls, "__dlpack__") else None


def find_kind(array: Any) -> Kind | None:
    """Returns None for what is no array."""
    cls = type(array)
    if cls not in _kinds:
        _kinds[cls] = kind = _choose_kind(cls)
        if kind is not None and kind.has_streams:
            DIRECT_KINDS[cls] = kind
    return _kinds[cls]


def get_kind(array: Any, role: str) -> Kind:
    kind = find_kind(array)
    if kind is None:
        raise TypeError(f"{role} must be an array, not {type(array).__name__}")
    return kind


class Queue:
    """Where a call runs: on the CPU, or on the GPU and the current stream of `array`."""

    __slots__ = ("_kind", "gpu", "must_wait", "stream")

    def __init__(self, kind: Kind, array: Any) -> None:
        self._kind = type(kind)
        self.gpu = kind.find_gpu(array)
        self.stream = 0 if self.gpu == HOST else kind.get_stream(self.gpu)
        self.must_wait = False

    def is_in_order(self, kind: Kind) -> bool:
        """Returns whether all arrays of `kind` are ready for this queue as they are."""
        return self.gpu == HOST or (type(kind) is self._kind and kind.has_streams)

    def export(self, kind: Kind, array: Any) -> Any:
        """Returns a handle of an array that the call reads or writes."""
        if self.is_in_order(kind) or kind.find_gpu(array) == HOST:
            return kind.export(array)
        # Its library would free or read it without regard to this stream.
        self.must_wait = True
        return export_dlpack(array, self.stream)
