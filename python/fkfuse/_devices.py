"""The process's devices.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import ctypes
import os
import sys
import warnings
from typing import NamedTuple

from . import _core
from ._arrays import HOST
from ._compilers import add_wheels
from ._core import Error

forks = 0
"""How many forks lie between this process and the one that imported the package."""


def _count_fork() -> None:
    global forks
    forks += 1


os.register_at_fork(after_in_child=_count_fork)


class Device(NamedTuple):
    handle: object
    backend: str
    description: str
    cuda_context: int

    def wait(self, stream: int) -> None:
        """Waits for the work that a stream of this device has."""
        cuda = ctypes.CDLL("libcuda.so.1")
        cuda.cuCtxPushCurrent_v2(ctypes.c_void_p(self.cuda_context))
        status = cuda.cuStreamSynchronize(ctypes.c_void_p(stream))
        cuda.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
        if status != 0:
            raise Error(f"the GPU failed with CUDA error {status}; see the work before this call")


_devices: dict[tuple[str, int, int, int], Device] = {}


def _is_loader_worker() -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None


def _open_device(backend: str, gpu: int, threads: int) -> Device:
    add_wheels()
    device = Device(*_core.open_device(backend, gpu, threads))
    if backend == "cpu" and "libLLVM" in device.description and device.backend != backend:
        warnings.warn(
            "fkfuse found no LLVM, so it interprets its kernels, which is several times slower; "
            "pip install 'fkfuse[llvm]' brings one, and backend='cpu-portable' needs none",
            RuntimeWarning,
            stacklevel=1,
        )
    return device


def get_device(backend: str, gpu: int, threads: int) -> Device:
    """Returns the device for arrays on `gpu`. For "auto", those on the host stay there."""
    if backend == "auto" and gpu == HOST:
        backend = "cpu"
    if threads == 0 and _is_loader_worker():
        threads = 1  # The other workers have the other cores.
    key = backend, max(gpu, 0), threads, forks
    if key not in _devices:
        _devices[key] = _open_device(*key[:3])
    device = _devices[key]
    if gpu != HOST and not device.cuda_context:
        raise Error(
            f'the arrays are on GPU {gpu}, but the back end "{backend}" runs on: '
            f"{device.description}; move the arrays to the CPU, or choose another back end"
        )
    return device
