"""Runs a processor's chain, into arrays that are joined or padded as the original's are.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import NUMPY, Kind, Queue, get_kind
from .._chain import Chain
from .._core import Error
from .._pictures import find_model
from ._inputs import Pictures, Reading, flatten, prepare, read_layout
from ._ops import Settings

if TYPE_CHECKING:
    from ._base import Processor

Shape = tuple[int, ...]
Placer = Callable[[list[Shape], str], Sequence[Any]]
"""Takes each result's shape and their type. Returns an array for each, or one for all."""


class Recipe:
    """The chains for one set of settings."""

    def __init__(self, family: Processor, settings: Settings) -> None:
        self.settings = settings
        self.reading = Reading(
            read_layout(settings.get("input_data_format")),
            bool(settings.get("do_convert_rgb")),
            family.backend == "pil",
        )
        self.keeps_gray = family._keeps_gray(settings)
        ops = "|".join(family._list_ops(settings))
        self._options = {**family._options, "exif": False}
        self._gray_text = f"read:uchar1|{ops}"
        self._gray: Chain | None = None
        self.chain = Chain(f"read:uchar3|{ops}", **self._options)

    def choose_chain(self, pictures: Pictures) -> Chain:
        if not (pictures.grays and self.keeps_gray):
            return self.chain
        if pictures.grays < len(pictures.items):
            raise Error("some pictures are gray and some not; give do_convert_rgb=True")
        self._gray = self._gray or Chain(self._gray_text, **self._options)
        return self._gray


class Job:
    """One call of a processor. Its pixels are NumPy's until the end, unless they are on a GPU.

    NumPy asks for huge pages, so that its new arrays fill several times as fast as PyTorch's.
    """

    __slots__ = ("_items", "_like", "device", "recipe", "settings")

    def __init__(self, recipe: Recipe, device: Any) -> None:
        self.recipe = recipe
        self.settings = recipe.settings
        self.device = device
        self._like: Any = None  # A tensor on the results' GPU.
        self._items: list[Any] = []

    def read(self, pictures: Any) -> Pictures:
        prepared = prepare(flatten(pictures), self.recipe.reading)
        if self._like is None:
            first = prepared.items[0]
            if self.device is None:
                self._like = first if getattr(first, "is_cuda", False) else None
            elif self.device.type == "cuda":
                self._like = sys.modules["torch"].empty(0, device=self.device)
        return prepared

    def allocate(self, shape: Shape, dtype: str) -> Any:
        if self._like is None:
            return np.empty(shape, dtype)
        return self._like.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))

    def measure(self, pictures: Pictures) -> tuple[list[Shape], str]:
        """Returns the shape of each picture's result, and their type."""
        entries = self.recipe.choose_chain(pictures).shapes(pictures.items, layout=pictures.layout)
        return [shape for shape, _ in entries], entries[0][1]

    def run_into(self, pictures: Pictures, place: Placer, locates: bool = False) -> None:
        """`locates` keeps what `list_resized_sizes()` needs."""
        if self._like is None:
            kind: Kind = NUMPY
            queue = Queue(*find_model(pictures.items[0]))
        else:
            kind = get_kind(self._like, "a result")
            queue = Queue(kind, self._like)

        def allocate(outputs: list[Any]) -> list[list[Any]]:
            entries = outputs[0]
            arrays = place([shape for shape, _ in entries], entries[0][1])
            return [list(map(kind.export, arrays))]

        chain = self.recipe.choose_chain(pictures)
        self._items = chain._run_into(pictures.items, pictures.layout, queue, allocate, locates)

    def list_resized_sizes(self) -> list[tuple[int, int]]:
        """Returns the height and the width that each picture of the last run was resized to."""
        return [
            (round(height / to_source[1][1]), round(width / to_source[0][0]))
            for _, _, (width, height), _, to_source in self._items
        ]

    def run(self, pictures: Pictures, locates: bool = False) -> Any:
        """Joins the results along their first axis. Returns a list if they differ in shape."""
        result = None

        def place(shapes: list[Shape], dtype: str) -> Sequence[Any]:
            nonlocal result
            whole = shapes[0]
            if len(shapes) > 1:
                if any(shape[1:] != whole[1:] for shape in shapes):
                    result = [self.allocate(shape, dtype) for shape in shapes]
                    return result
                whole = (sum(shape[0] for shape in shapes), *whole[1:])
            result = self.allocate(whole, dtype)
            return (result,)

        self.run_into(pictures, place, locates)
        return result

    def run_joined(
        self, pictures: Pictures, axes: int, locates: bool = False
    ) -> tuple[Any, list[int]]:
        """Joins the results along their first `axes` axes, taken as one.

        Returns the array, and each picture's length in it.
        """
        whole, lengths = None, []

        def place(shapes: list[Shape], dtype: str) -> Sequence[Any]:
            nonlocal whole, lengths
            lengths = [math.prod(shape[:axes]) for shape in shapes]
            whole = self.allocate((sum(lengths), *shapes[0][axes:]), dtype)
            return (whole,)

        self.run_into(pictures, place, locates)
        return whole, lengths

    def run_padded(self, pictures: Pictures, locates: bool = False) -> Any:
        """Pads the results with zeros to the largest along each axis, behind a new first one."""
        whole: Any = None
        pending = []

        def place_one(i: int, shape: Shape, dtype: str) -> Any:
            for axis, side in enumerate(shape):
                if side < whole.shape[1 + axis]:
                    whole[(i, *[slice(None)] * axis, slice(side, None))] = 0
            part = whole[(i, *map(slice, shape))]
            if shape[1:] == whole.shape[2:]:
                return part
            pending.append((part, self.allocate(shape, dtype)))
            return pending[-1][1]

        def place(shapes: list[Shape], dtype: str) -> Sequence[Any]:
            nonlocal whole
            if shapes.count(shapes[0]) == len(shapes):
                whole = self.allocate((len(shapes), *shapes[0]), dtype)
                return (whole,)
            whole = self.allocate((len(shapes), *map(max, zip(*shapes, strict=True))), dtype)
            return [place_one(i, shape, dtype) for i, shape in enumerate(shapes)]

        self.run_into(pictures, place, locates)
        for part, array in pending:
            part[...] = array
        return whole
