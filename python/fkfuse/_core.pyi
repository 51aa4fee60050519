"""The C extension, whose sources are in python/core.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ._boxes import Region

class Error(RuntimeError): ...
class NeedsCopy(Error): ...

# For each output, each picture's shape and type.
_Shapes: TypeAlias = list[list[tuple[tuple[int, ...], str]]]
# An output's tap, and whether it is a picture, uses regions, has `rois`, and has `history`.
_Traits: TypeAlias = tuple[str | None, int, int, int, int, int]

def parse(text: bytes, is_path: bool, /) -> tuple[object, str, list[str], list[str], list[_Traits]]:
    """Returns the chain, its canonical text, its files, its live names and its outputs."""

def list_formats() -> list[str]:
    """Returns the names of the video formats, without the Bayer ones."""

def add_library_folder(path: bytes, /) -> None: ...
def get_library_path() -> str:
    """Returns the file that holds the C library: its own, or in a wheel the extension."""

def wrap_dlpack(address: int, is_versioned: bool, /) -> object:
    """Returns a capsule that owns the managed tensor at `address`."""

def open_device(backend: str, gpu: int, threads: int, /) -> tuple[object, str, str, int]:
    """Returns the device, its back end, its description and its CUDA context."""

def get_stats(device: object, /) -> dict[str, int]: ...
def new_program(chain: object, device: object, /) -> object: ...
def run(
    chain: object,
    programs: Mapping[Any, object],
    handles: list[Any],
    layout: str | None,
    prefers_chw: bool,
    gpu: int,
    stream: int,
    values: dict[str, tuple[float, ...]],
    boxes: list[list[Region]] | None,
    wants_items: bool,
    allocate: Callable[[_Shapes], list[list[Any]]] | None,
    position: tuple[int, float, bool, bool],
    /,
) -> Any:
    """Runs the chain, and returns each output's rows and items; without `allocate`, its shapes.

    `position` is the frame's number and time, and whether the call starts and ends a clip.
    """
