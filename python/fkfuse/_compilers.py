"""Finds the compilers that other wheels bring: NVIDIA's NVRTC, and the LLVM inside llvmlite.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import functools
import importlib
import os
import re
import sys
from pathlib import Path

from ._core import add_library_folder

# The library calls llvmlite's own wrappers of LLVM, which any later release may change.
_LLVMLITE_VERSIONS = re.compile(r"0\.(4[5-9]|50)\b")


def _find_llvmlite() -> list[Path]:
    try:
        llvmlite = importlib.import_module("llvmlite")
    except ImportError:
        return []
    is_known = _LLVMLITE_VERSIONS.match(getattr(llvmlite, "__version__", ""))
    return [Path(folder, "binding") for folder in llvmlite.__path__] if is_known else []


def _find_nvrtc() -> list[Path]:
    """PyTorch's wheels depend on NVIDIA's, and conda puts its libraries under the prefix."""
    below = "nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib", "torch/lib"
    return [Path(entry, x) for entry in sys.path if entry for x in below] + [
        Path(sys.prefix, "lib")
    ]


@functools.cache
def add_wheels() -> None:
    """Tells the library where to look. It loads a compiler only when it needs one."""
    for folder in reversed(_find_nvrtc() + _find_llvmlite()):
        if os.path.isdir(folder):
            add_library_folder(os.fsencode(folder))
