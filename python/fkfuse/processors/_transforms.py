"""timm's transform for evaluation, and Ultralytics' LetterBox.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import math
from typing import Any

from ._base import Processor, to_own_kind
from ._inputs import flatten
from ._ops import (
    IMAGENET,
    Settings,
    get_count,
    print_filter,
    print_normalizing,
    read_numbers,
    read_sides,
    refuse,
)

# OpenCV's flags, by their numbers.
_OPENCV_FILTERS = (
    "nearest",
    "bilinear",
    "bicubic",
    "area",
    "lanczos",
    "bilinear-exact",
    "nearest-exact",
)


def _is_single(pictures: Any) -> bool:
    return flatten(pictures)[0] is pictures


class Timm(Processor):
    """What transformers makes of a timm model: it always returns tensors."""

    _DEFAULTS = {  # noqa: RUF012
        "input_size": (3, 224, 224),
        "interpolation": "bicubic",
        "mean": IMAGENET[0],
        "std": IMAGENET[1],
        "crop_pct": 0.875,
        "crop_mode": "center",
    }
    # These arguments of create_transform() make another transform, unless they are off.
    _UNKNOWN = (
        "is_training",
        "tf_preprocessing",
        "use_prefetcher",
        "crop_border_pixels",
        "naflex",
        "patchify",
    )

    def _load_settings(self, config: Settings) -> dict[str, Any]:
        for name in (*self._UNKNOWN, "normalize"):
            if name in config and bool(config[name]) != (name == "normalize"):
                raise refuse(name, config[name], "leave it out")
        return super()._load_settings({k: v for k, v in config.items() if v is not None})

    def _keeps_gray(self, settings: Settings) -> bool:
        return all(len(read_numbers(settings, name)) == 1 for name in ("mean", "std"))

    def _list_ops(self, settings: Settings) -> list[str]:
        size, mode = settings["input_size"], settings["crop_mode"]
        sides = size[-2:] if isinstance(size, (list, tuple)) else size
        width, height = read_sides({"input_size": sides}, "input_size")
        share = read_numbers(settings, "crop_pct")[0]
        if share <= 0:
            raise refuse("crop_pct", share, "give a number above 0")
        across, down = math.floor(width / share), math.floor(height / share)
        mean, std = read_numbers(settings, "mean"), read_numbers(settings, "std")
        forms = {
            "center": f"short={across}"
            if across == down
            else f"{across}x{down},fit=outside,sizes=timm",
            "squash": f"{across}x{down}",
            "border": f"{across}x{down},fit=inside,sizes=timm",
        }
        if mode not in forms:
            raise refuse("crop_mode", mode, f"give one of {', '.join(forms)}")
        fill = f",fill=({','.join(str(round(255 * x)) for x in mean)})" if mode == "border" else ""
        interpolation = print_filter(settings["interpolation"], True, "interpolation")
        return [
            f"resize:{forms[mode]},{interpolation}",
            f"crop:{width}x{height}{fill}",
            *print_normalizing(mean, std, 1 / 255),
            "write:chw",
        ]

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        return to_own_kind(value, True)


class TimmTransform(Timm):
    """What timm makes of a data config: without return_tensors, it gives the bare tensor."""

    def __call__(self, images: Any = None, **settings: Any) -> Any:
        result = super().__call__(images, **settings)
        if settings.get("return_tensors") is not None:
            return result
        return result.pixel_values[0] if _is_single(images) else result.pixel_values


class LetterBox(Processor):
    """With return_tensors it gives a YOLO model's input, and without them the padded picture."""

    _DEFAULTS = {  # noqa: RUF012
        "new_shape": (640, 640),
        "auto": False,
        "scale_fill": False,
        "scaleup": True,
        "center": True,
        "stride": 32,
        "padding_value": 114,
        "interpolation": 1,
        "input_data_format": "channels_last",
        "gives_picture": False,
    }

    def __call__(self, images: Any = None, **settings: Any) -> Any:
        images = settings.pop("image", images)
        if isinstance(images, dict):
            raise refuse("labels", list(images), "give only image=")
        if settings.get("return_tensors") is not None:
            return super().__call__(images, **settings)
        pictures = super().__call__(images, **settings, gives_picture=True).pixel_values
        return pictures[0] if _is_single(images) else pictures

    def _keeps_gray(self, settings: Settings) -> bool:
        return True

    def _list_ops(self, settings: Settings) -> list[str]:
        flag, fill = settings["interpolation"], read_numbers(settings, "padding_value")[0]
        if flag not in range(len(_OPENCV_FILTERS)):
            raise refuse("interpolation", flag, "give one of OpenCV's flags from 0 to 6")
        arguments = ["{}x{}".format(*read_sides(settings, "new_shape"))]
        arguments += [_OPENCV_FILTERS[flag]] * (flag != 1) + ["like=opencv"]
        is_stretched = settings["scale_fill"] and not settings["auto"]
        if not is_stretched:
            arguments += [f"fill={fill:g}"] * (fill != 114)
            arguments += ["align=topleft"] * (not settings["center"])
            arguments += ["upscale=false"] * (not settings["scaleup"])
            arguments += [f"stride={get_count(settings, 'stride')}"] * bool(settings["auto"])
        writing = "write:hwc,uchar" if settings["gives_picture"] else "div:255|write:chw"
        return [f"{'resize' if is_stretched else 'letterbox'}:{','.join(arguments)}", writing]
