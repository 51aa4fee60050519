"""What all stand-ins share: their settings, their chains, and the arrays that they return.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np

from .._chain import Chain
from .._core import Error
from ._inputs import Pictures, Reading, flatten, prepare, read_layout
from ._ops import Settings, refuse

# A call's settings may differ each time, as `max_pixels` does in a server.
_MOST_RECIPES = 32


class Features(dict[str, Any]):
    """A processor's result, whose keys are attributes too, as in transformers' BatchFeature."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the result has no {name!r}; it has {', '.join(self)}")
        return self[name]

    def to(self, *args: Any, **options: Any) -> Features:
        """Moves all tensors to a device, and converts those of floats to a type."""

        def move(value: Any) -> Any:
            if isinstance(value, (list, tuple)):
                return type(value)(map(move, value))
            if not hasattr(value, "is_floating_point"):
                return value
            moved = value.to(*args, **options)
            return moved if value.is_floating_point() else value.to(moved.device)

        self.update({key: move(value) for key, value in self.items()})
        return self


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
    """One call of a processor. Its pixels are NumPy's until the end, unless they are on a GPU."""

    __slots__ = ("device", "recipe", "settings")

    def __init__(self, recipe: Recipe, device: Any) -> None:
        self.recipe = recipe
        self.settings = recipe.settings
        self.device = device

    def read(self, pictures: Any) -> Pictures:
        prepared = prepare(flatten(pictures), self.recipe.reading)
        first = prepared.items[0]
        if self.device is None and getattr(first, "is_cuda", False):
            self.device = first.device
        return prepared

    def allocate(self, shape: Sequence[int], dtype: str) -> Any:
        if self.device is None:
            return np.empty(shape, dtype)
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self.device)

    def measure(self, pictures: Pictures) -> tuple[list[tuple[int, ...]], str]:
        """Returns the shape of each picture's result, and their type."""
        entries = self.recipe.choose_chain(pictures).shapes(pictures.items, layout=pictures.layout)
        return [shape for shape, _ in entries], entries[0][1]

    def run(self, pictures: Pictures, out: Any = None, **options: Any) -> Any:
        """Returns what the chain does: one array, or a list if the results differ in shape."""
        chain = self.recipe.choose_chain(pictures)
        if out is None and self.device is not None and not self.holds(pictures):
            shapes, dtype = self.measure(pictures)
            if all(shape[1:] == shapes[0][1:] for shape in shapes):
                out = self.allocate((sum(shape[0] for shape in shapes), *shapes[0][1:]), dtype)
            else:
                out = [self.allocate(shape, dtype) for shape in shapes]
        return chain(pictures.items, out=out, layout=pictures.layout, **options)

    def holds(self, pictures: Pictures) -> bool:
        """Returns whether the pictures lie where their results are to be."""
        return bool(getattr(pictures.items[0], "device", None) == self.device)

    def run_joined(
        self, pictures: Pictures, axes: int, **options: Any
    ) -> tuple[Any, list[int], Any]:
        """Joins the results along their first `axes` axes, taken as one.

        Returns the array, each picture's length in it, and what the chain returns.
        """
        shapes, dtype = self.measure(pictures)
        lengths = [math.prod(shape[:axes]) for shape in shapes]
        whole = self.allocate((sum(lengths), *shapes[0][axes:]), dtype)
        ends = accumulate(lengths)
        parts = [whole[end - n : end] for n, end in zip(lengths, ends, strict=True)]
        return whole, lengths, self.run(pictures, parts, **options)

    def run_padded(self, pictures: Pictures, **options: Any) -> tuple[Any, Any]:
        """Pads the results with zeros to the largest along each axis, behind a new first one.

        Returns the array, and what the chain returns.
        """
        shapes, dtype = self.measure(pictures)
        whole = self.allocate((len(shapes), *map(max, zip(*shapes, strict=True))), dtype)
        for i, shape in enumerate(shapes):
            for axis, side in enumerate(shape):
                if side < whole.shape[1 + axis]:
                    whole[(i, *[slice(None)] * axis, slice(side, None))] = 0
        parts = [whole[(i, *map(slice, shape))] for i, shape in enumerate(shapes)]
        return whole, self.run(pictures, parts, **options)


def find_resized_sizes(geometry: Any) -> list[tuple[int, int]]:
    """Returns the height and the width that each picture was resized to."""
    return [
        (round(x.source_height / x.to_source[1, 1]), round(x.source_width / x.to_source[0, 0]))
        for x in geometry.items
    ]


def _to_torch(torch: Any, value: Any) -> Any:
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


def _to_numpy(value: Any) -> Any:
    return value.cpu().numpy() if hasattr(value, "cpu") else value


class Processor:
    """A stand-in for a model's processor, made by `fkfuse.processor()`.

    The original's settings are attributes. A call takes them as keywords too, for that call alone.
    """

    backend: str
    """The library whose bytes it gives: "pil", "torchvision" or "opencv"."""
    model_input_names: list[str] = ["pixel_values"]  # noqa: RUF012

    _DEFAULTS: ClassVar[Settings] = {}
    """All settings that the original has."""
    _IGNORED: ClassVar[frozenset[str]] = frozenset()
    """The settings that change nothing in the results."""

    def __init__(
        self, config: Settings, backend: str, options: Settings, original: Any = None
    ) -> None:
        self.backend = backend
        self._options = options
        self._original = original
        self._recipes: dict[str, Recipe] = {}
        self._settings = self._load_settings(config)
        self._recipe = Recipe(self, self._settings)

    @property
    def chain(self) -> str:
        """The text of the chain, which gives each picture's pixel values in a pipeline too."""
        return self._recipe.chain.text

    def __repr__(self) -> str:
        return f"<fkfuse.Processor {self.chain}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_recipe" not in vars(self):
            raise AttributeError(name)
        if self._original is not None and hasattr(self._original, name):
            return getattr(self._original, name)
        if name in self._settings:
            return self._settings[name]
        raise AttributeError(
            f"the processor has no {name!r}; for the original's methods, give fkfuse.processor() "
            "the original object"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._DEFAULTS:
            settings = self._merge_settings({name: value})
            self._recipe, self._settings, self._recipes = Recipe(self, settings), settings, {}
        super().__setattr__(name, value)

    def __call__(
        self, images: Any = None, *, return_tensors: Any = None, device: Any = None, **settings: Any
    ) -> Any:
        """Returns what the original does. Pictures on a GPU, or a `device`, have it run there."""
        if images is None:
            raise TypeError("there are no pictures; give images")
        job = Job(self._get_recipe(settings) if settings else self._recipe, self._find_gpu(device))
        return self._convert(self._process(images, job), return_tensors)

    def preprocess(self, *args: Any, **settings: Any) -> Any:
        return self(*args, **settings)

    def _load_settings(self, config: Settings) -> dict[str, Any]:
        """The original ignores whatever else a config holds."""
        return {name: config.get(name, default) for name, default in self._DEFAULTS.items()}

    def _merge_settings(self, changes: Settings) -> dict[str, Any]:
        self.check_names(changes)
        return {**self._settings, **{k: v for k, v in changes.items() if k in self._DEFAULTS}}

    @classmethod
    def check_names(cls, settings: Settings) -> None:
        for name, value in settings.items():
            if name not in cls._DEFAULTS and name not in cls._IGNORED and value is not None:
                raise Error(
                    f"fkfuse cannot reproduce {name}=; leave it out, or use the original for it. "
                    f"The settings are {', '.join(cls._DEFAULTS)}"
                )

    def _get_recipe(self, changes: Settings) -> Recipe:
        self.check_names(changes)
        given = {k: v for k, v in changes.items() if v is not None and k in self._DEFAULTS}
        if not given:
            return self._recipe
        recipes, key = self._recipes, repr(given)
        recipe = recipes.get(key) or Recipe(self, self._merge_settings(given))
        if key not in recipes:
            self._recipes = dict([*recipes.items(), (key, recipe)][-_MOST_RECIPES:])
        return recipe

    def _find_gpu(self, device: Any) -> Any:
        device = self._settings.get("device") if device is None else device
        if device is None:
            return None
        torch = import_module("torch")
        found = torch.device(device)
        if found.type not in ("cpu", "cuda"):
            raise refuse("device", device, 'give "cpu" or "cuda"')
        if found.type == "cuda" and found.index is None:
            return torch.device("cuda", torch.cuda.current_device())
        return found

    def _keeps_gray(self, settings: Settings) -> bool:
        """Returns whether a gray picture's result has one channel."""
        return False

    def _list_ops(self, settings: Settings) -> list[str]:
        raise NotImplementedError

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        """Returns arrays, or lists of arrays where their shapes differ."""
        return {"pixel_values": _drop_item_axes(job.run(job.read(images)))}

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        """Returns what the original has for the array `value` where no tensors are asked for."""
        return value

    def _convert(self, values: dict[str, Any], return_tensors: Any) -> Any:
        wanted = getattr(return_tensors, "value", return_tensors)
        if wanted is None:
            return Features({key: self._leave_unconverted(key, x) for key, x in values.items()})
        if wanted not in ("pt", "np"):
            raise refuse("return_tensors", return_tensors, 'give "pt", "np" or None')
        for key, value in values.items():
            if isinstance(value, list):
                raise ValueError(
                    f"the {key} of the pictures differ in shape, and make no tensor; pad them, or "
                    "leave out return_tensors"
                )
        if wanted == "np":
            return Features({key: _to_numpy(x) for key, x in values.items()})
        torch = sys.modules.get("torch") or import_module("torch")
        return Features({key: _to_torch(torch, x) for key, x in values.items()})


def _drop_item_axes(result: Any) -> Any:
    return [x[0] for x in result] if isinstance(result, list) else result


def to_own_kind(value: Any, is_torch: bool) -> Any:
    """Returns arrays, also in lists, as PyTorch's if that is wanted and there, else as NumPy's."""
    if isinstance(value, list):
        return [to_own_kind(x, is_torch) for x in value]
    if not is_torch:
        return _to_numpy(value)
    try:
        return _to_torch(import_module("torch"), value)
    except ImportError:
        return value
