"""Turns a processor's settings into the text of ops.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from numbers import Integral, Real
from typing import Any

from .._core import Error

Settings = Mapping[str, Any]

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLIP = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
HALVES = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)

_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
# Up to this magnitude, the one rounding of `normalize` stays within 1e-5 of the originals' three.
_MOST_NORMALIZED = 16


def refuse(name: str, value: Any, remedy: str) -> Error:
    return Error(f"fkfuse cannot reproduce {name}={value!r}; {remedy}")


@cache
def get_version(package: str) -> tuple[float, ...]:
    """A package that is not installed counts as the newest."""
    try:
        return tuple(int(x) for x in re.findall(r"\d+", metadata.version(package))[:2])
    except metadata.PackageNotFoundError:
        return (math.inf,)


def name_pillow() -> str:
    """Returns what like= calls the Pillow that is installed."""
    version = get_version("pillow")
    return "pillow" if version >= (13, 0) else "pillow12" if version >= (12, 2) else "pillow11"


def get_count(settings: Settings, name: str, within: str = "") -> int:
    value = settings.get(name)
    if isinstance(value, bool) or not isinstance(value, Real) or value < 1 or value % 1:
        raise refuse(
            f"{within}[{name!r}]" if within else name, value, "give a whole number above 0"
        )
    return int(float(value))


def read_size(settings: Settings, name: str, is_square: bool = True) -> dict[str, int]:
    """Returns a size in any of transformers' spellings as its dict."""
    size = settings.get(name)
    if isinstance(size, Integral):
        size = {"height": size, "width": size} if is_square else {"shortest_edge": size}
    elif isinstance(size, (list, tuple)) and len(size) == 2:
        size = {"height": size[0], "width": size[1]}
    try:
        given = {key: value for key, value in dict(size).items() if value is not None}  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise refuse(name, size, "give a number or a dict") from None
    return {key: get_count(given, key, name) for key in given}


def read_sides(settings: Settings, name: str) -> tuple[int, int]:
    """Returns the width and the height."""
    size = read_size(settings, name)
    if size.keys() != {"height", "width"}:
        raise refuse(name, size, "give its height and width")
    return size["width"], size["height"]


def print_sides(settings: Settings, name: str) -> str:
    return "{}x{}".format(*read_sides(settings, name))


def print_size(size: dict[str, int]) -> str:
    """Returns the arguments of `resize` for one of transformers' dicts."""
    forms = {
        ("height", "width"): "{width}x{height}",
        ("shortest_edge",): "short={shortest_edge}",
        ("longest_edge", "shortest_edge"): "short={shortest_edge},long={longest_edge},"
        "sizes=transformers",
        ("max_height", "max_width"): "{max_width}x{max_height},fit=inside,sizes=transformers",
    }
    if tuple(sorted(size)) not in forms:
        raise refuse("size", size, f"give it the keys of one of {', '.join(map(str, forms))}")
    return forms[tuple(sorted(size))].format(**size)


def print_filter(resample: Any, is_pillow: bool, name: str = "resample") -> str:
    """`resample` is Pillow's number or name, or torchvision's InterpolationMode."""
    value = getattr(resample, "value", resample)
    if isinstance(value, int) and 0 <= value < len(_PILLOW_FILTERS):
        value = _PILLOW_FILTERS[value] if value else "nearest" if is_pillow else "nearest-exact"
    if value not in (*_PILLOW_FILTERS, "nearest-exact"):
        raise refuse(name, resample, f"give one of Pillow's filters: {', '.join(_PILLOW_FILTERS)}")
    if not is_pillow and value in ("box", "hamming"):
        raise refuse(name, resample, f'torchvision has no {value}, so give backend="pil"')
    # Without its own, transformers gives an older torchvision's processors the nearest filter.
    if not is_pillow and value == "lanczos" and get_version("torchvision") < (0, 27):
        value = "bicubic"
    return f"{value},like={name_pillow() if is_pillow else 'torch'}"


def read_numbers(settings: Settings, name: str) -> tuple[float, ...]:
    value = settings.get(name)
    numbers = value.tolist() if hasattr(value, "tolist") else value  # type: ignore[union-attr]
    numbers = numbers if isinstance(numbers, (list, tuple)) else [numbers]
    if len(numbers) not in (1, 3) or not all(
        isinstance(x, Real) and math.isfinite(x) for x in numbers
    ):
        raise refuse(name, value, "give one number, or one for each of R, G and B")
    return tuple(map(float, numbers))


def _print_numbers(numbers: tuple[float, ...]) -> str:
    texts = [repr(x).removesuffix(".0") for x in numbers]
    return texts[0] if len(set(texts)) == 1 else f"({','.join(texts)})"


def print_scaling(scale: float) -> list[str]:
    return [] if scale == 1 else ["div:255"] if scale == 1 / 255 else [f"mul:{scale!r}"]


def print_normalizing(mean: tuple[float, ...], std: tuple[float, ...], scale: float) -> list[str]:
    if 0 in std:
        raise refuse("the standard deviation", std, "give one that is not 0")
    for name, preset in ("imagenet", IMAGENET), ("clip", CLIP):
        if (mean, std, scale) == (*preset, 1 / 255):
            return [f"normalize:{name}"]
    means, stds = _print_numbers(mean), _print_numbers(std)
    largest = (255 * abs(scale) + max(map(abs, mean))) / min(map(abs, std))
    if scale == 1 / 255 and largest <= _MOST_NORMALIZED and max(*mean, *std) <= 1:
        return [f"normalize:mean={means},std={stds}"]
    return [*print_scaling(scale), f"sub:{means}", f"div:{stds}"]
