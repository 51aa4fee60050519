"""A sample's tensor, as a DLPack producer.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from ._core import wrap_dlpack
from ._native import MEMORY_DEVICE, address_of, call, library, own

if TYPE_CHECKING:
    from gi.repository import Gst
    from numpy.typing import DTypeLike, NDArray

_DLPACK_HOST = (1, 0)
_DLPACK_CUDA = 2
_NO_ORDERING = -1


class Tensor:
    """A read-only view of a buffer's values, made by `tensor()`.

    The buffer stays out of its pool until this object and every array made from it are gone.
    """

    shape: tuple[int, ...]
    """Outermost first: N, C, H, W for `write:chw` and N, H, W, C for `write:hwc`."""
    dtype: str
    """NumPy's and PyTorch's name of the type, such as "float32"."""
    device: str
    """PyTorch's name of the place: "cpu", or "cuda:0" for the first GPU."""
    pointer: int
    """The address of the first value, on that device."""
    stream: int | None
    """The CUDA stream that writes the values, if there is one."""

    def __init__(self, address: int) -> None:
        own(self, library.fk_tensor_unref, address)
        info = library.fk_tensor_get_info(address).contents
        on_gpu = info.memory == MEMORY_DEVICE
        self._address = address
        self._dlpack_device = (_DLPACK_CUDA, int(info.gpu_index)) if on_gpu else _DLPACK_HOST
        self.shape = tuple(info.shape[: info.rank])
        self.dtype = library.fk_type_get_name(info.type).decode()
        self.device = f"cuda:{info.gpu_index}" if on_gpu else "cpu"
        self.pointer = info.data
        self.stream = info.stream

    def __repr__(self) -> str:
        return f"fkfuse.Tensor(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __reduce__(self) -> str:
        raise TypeError("a fkfuse.Tensor cannot be copied or pickled; use numpy.array(tensor)")

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._dlpack_device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Returns a capsule, as the Python array API defines.

        On a GPU, `stream` is ordered after the kernel. The buffer's next write is ordered after
        the work that `stream` has when the tensor goes, so the stream must outlive the tensor.
        """
        target = self._dlpack_device if dl_device is None else tuple(dl_device)
        source = self
        if target != self._dlpack_device:
            if target != _DLPACK_HOST or copy is False:
                raise BufferError(
                    f"the tensor is on {self.device}, and fkfuse copies only to the host, where "
                    "copy is not False; take it as it is, and let its consumer move it"
                )
            source = self._copy_to_host()
        elif copy:
            source = Tensor(call(library.fk_tensor_copy, self._address))
        if stream != _NO_ORDERING:
            call(library.fk_tensor_use_on_stream, source._address, stream)
        if max_version is not None and max_version[0] >= 1:
            return wrap_dlpack(library.fk_tensor_to_dlpack(source._address), True)
        return wrap_dlpack(library.fk_tensor_to_dlpack_unversioned(source._address), False)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Gives NumPy a view of a tensor on the host, and a copy of one on a GPU."""
        on_host = self._dlpack_device == _DLPACK_HOST
        if self.dtype == "bfloat16":
            raise TypeError("NumPy has no bfloat16; take the tensor with torch.from_dlpack()")
        if copy is False and not (on_host and np.dtype(dtype or self.dtype) == self.dtype):
            raise ValueError(f"{self!r} needs a copy to become this array; leave out copy=False")
        host = self if on_host else self._copy_to_host()
        # Not through DLPack, which NumPy lacks before 1.22. The array holds what it is made from.
        interface = {"version": 3, "shape": self.shape, "typestr": np.dtype(self.dtype).str}
        interface["data"] = (host.pointer, on_host)  # The second is "read-only".
        array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=host))
        return array.astype(dtype or self.dtype, copy=bool(copy))

    def _copy_to_host(self) -> Tensor:
        return Tensor(call(library.fk_tensor_copy_to_host, self._address))


def tensor(sample: Gst.Sample) -> Tensor:
    """Returns the sample's tensor, without copying it or waiting for it.

    Raises `Error` if the sample is not a tensor, or has another size than its caps say.
    """
    return Tensor(call(library.fk_tensor_new, address_of(sample)))
