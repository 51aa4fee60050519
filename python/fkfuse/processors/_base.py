"""What all stand-ins share: their settings, and the form of their results.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from .._core import Error
from ._inputs import Pictures
from ._job import Job, Recipe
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


def _to_torch(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return (sys.modules.get("torch") or import_module("torch")).from_numpy(value)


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
        return {"pixel_values": self._run(job.read(images), job)}

    def _run(self, pictures: Pictures, job: Job, locates: bool = False) -> Any:
        values = job.run(pictures, locates)
        return [x[0] for x in values] if isinstance(values, list) else values

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        """Returns what the original has for the array `value` where no tensors are asked for."""
        return value

    def _convert(self, values: dict[str, Any], return_tensors: Any) -> Any:
        wanted = getattr(return_tensors, "value", return_tensors)
        if wanted is None:
            return Features({key: self._leave_unconverted(key, x) for key, x in values.items()})
        if wanted not in ("pt", "np"):
            raise refuse("return_tensors", return_tensors, 'give "pt", "np" or None')
        converted = Features()
        for key, value in values.items():
            if isinstance(value, list):
                raise ValueError(
                    f"the {key} of the pictures differ in shape, and make no tensor; pad them, or "
                    "leave out return_tensors"
                )
            converted[key] = _to_numpy(value) if wanted == "np" else _to_torch(value)
        return converted


def to_own_kind(value: Any, is_torch: bool) -> Any:
    """Returns arrays, also in lists, as PyTorch's if that is wanted and there, else as NumPy's."""
    if isinstance(value, list):
        return [to_own_kind(x, is_torch) for x in value]
    if not is_torch:
        return _to_numpy(value)
    try:
        return _to_torch(value)
    except ImportError:
        return value
