"""Takes pictures and videos in the forms that transformers does, and makes them gray or RGB.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from .._arrays import DIRECT_KINDS, find_kind
from .._chain import Layout
from .._core import Error
from ._ops import get_version, refuse

_CHANNEL_COUNTS = (1, 3, 4)
_LAYOUTS: dict[Any, Layout] = {"channels_first": "chw", "channels_last": "hwc"}
# From this version on, transformers shows transparent pixels over white. Before, it drops alpha.
_FIRST_TO_BLEND = (5, 21)


class Reading(NamedTuple):
    layout: Layout | None
    """The order of the arrays' axes, or None to guess it."""
    converts: bool
    """Whether pictures of any mode become RGB."""
    is_pillow: bool


class Pictures(NamedTuple):
    items: list[Any]
    layout: Layout | None
    grays: int
    """So many of them have one channel."""

    def list_sizes(self) -> list[tuple[int, int]]:
        """Returns the height and the width of each."""
        rows = slice(1, 3) if self.layout == "chw" else slice(2)
        return [tuple(x.shape)[rows] if hasattr(x, "shape") else x.size[::-1] for x in self.items]


def read_layout(value: Any) -> Layout | None:
    name = getattr(value, "value", value)
    if name is not None and name not in _LAYOUTS:
        raise refuse("input_data_format", value, f"give one of {', '.join(_LAYOUTS)}")
    return _LAYOUTS.get(name)


def _is_image(picture: Any) -> bool:
    return isinstance(picture, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _count_axes(value: Any) -> int:
    """Counts those of nested lists too. An image has three."""
    if isinstance(value, (list, tuple)):
        return 1 + (_count_axes(value[0]) if value else 3)
    return max(getattr(value, "ndim", 3), 3)


def flatten(pictures: Any) -> list[Any]:
    """Returns the single pictures in a picture, a batch, or lists of either."""
    if isinstance(pictures, (list, tuple)) or getattr(pictures, "ndim", 3) > 3:
        return [picture for part in pictures for picture in flatten(part)]
    return [pictures]


def split_videos(videos: Any) -> list[list[Any]]:
    """Returns the frames of each video. One picture is a video of one frame."""
    if _count_axes(videos) <= 4:
        return [flatten(videos)]
    return [frames for part in videos for frames in split_videos(part)]


def _refuse_channels(what: str) -> Error:
    return Error(f"a picture has {what}; convert it to RGB, or give do_convert_rgb=True")


def _convert_image(image: Any, converts: bool) -> Any:
    has_alpha = "A" in image.getbands() or image.info.get("transparency") is not None
    if image.mode in ("RGB", "L") and not (converts and has_alpha):
        return image
    if not converts:
        raise _refuse_channels(f"the mode {image.mode}")
    if has_alpha and get_version("transformers") >= _FIRST_TO_BLEND:
        pillow = sys.modules["PIL.Image"]
        image = pillow.alpha_composite(
            pillow.new("RGBA", image.size, "white"), image.convert("RGBA")
        )
    return image.convert("RGB")


def _blend_over_white(array: Any, layout: str, is_pillow: bool) -> Any:
    """Returns RGB in the same layout, with each variant's own rounding."""
    if get_version("transformers") < _FIRST_TO_BLEND:
        raise _refuse_channels("four channels")
    space = sys.modules["torch"] if hasattr(array, "movedim") else np
    numbers = space.asarray(array, dtype=space.float64 if is_pillow else space.float32)
    numbers = numbers if is_pillow else numbers * (1 / 255)
    colours, alpha = (
        (numbers[:3], numbers[3:]) if layout == "chw" else (numbers[..., :3], numbers[..., 3:])
    )
    if is_pillow:
        blend = space.round(alpha / 255 * colours + (1 - alpha / 255) * 255)
    else:
        blend = (colours * alpha + (1 - alpha)) * 255.999
    return space.asarray(blend, dtype=space.uint8)


def _guess_layout(shape: tuple[int, ...]) -> Layout:
    if len(shape) == 3 and (shape[0] in _CHANNEL_COUNTS or shape[2] in _CHANNEL_COUNTS):
        return "chw" if shape[0] in _CHANNEL_COUNTS else "hwc"
    raise Error(f"an array has the shape {tuple(shape)}, with no axis of 1, 3 or 4 channels")


def _check_array(array: Any) -> None:
    kind = find_kind(array)
    if kind is None:
        hint = "; open it with PIL.Image.open()" if isinstance(array, str) else ""
        raise TypeError(f"a picture must be an array or an image, not {type(array).__name__}{hint}")
    if kind.get_dtype(array) != "uint8":
        raise Error(
            f"fkfuse cannot reproduce a processor on a picture of {kind.get_dtype(array)}; give "
            "the picture as uint8, before any rescaling"
        )


def _turn(array: Any, layout: str) -> Any:
    """Returns a view of an array of the other layout in this one."""
    axes = (2, 0, 1) if layout == "chw" else (1, 2, 0)
    return array.permute(axes) if hasattr(array, "permute") else array.transpose(axes)


def prepare(pictures: list[Any], reading: Reading) -> Pictures:
    """Returns the pictures as gray or RGB, with all arrays in one layout."""
    items, common, grays = [], None, 0
    layout: Layout
    for picture in pictures:
        kind = DIRECT_KINDS.get(type(picture))
        if kind is None and _is_image(picture):
            picture = _convert_image(picture, reading.converts)
            grays += picture.mode == "L"
        else:
            if kind is None or picture.dtype is not kind.byte_type:
                _check_array(picture)
            shape = picture.shape
            if len(shape) == 2:
                layout, channels, picture = "chw", 1, picture[None]
            else:
                layout = reading.layout or _guess_layout(shape)
                channels = shape[0 if layout == "chw" else 2]
            if channels == 4 and reading.converts:
                picture = _blend_over_white(picture, layout, reading.is_pillow)
            elif channels not in (1, 3):
                raise _refuse_channels(f"{channels} channels")
            grays += channels == 1
            common = common or layout
            picture = picture if layout == common else _turn(picture, common)
        items.append(picture)
    if not items:
        raise Error("there is no picture; give at least one")
    return Pictures(items, common, grays)
