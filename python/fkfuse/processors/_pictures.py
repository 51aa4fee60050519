"""transformers' processors of pictures.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np

from ._base import Processor, to_own_kind
from ._inputs import Pictures
from ._job import Job
from ._ops import (
    CLIP,
    HALVES,
    IMAGENET,
    Settings,
    get_count,
    print_filter,
    print_normalizing,
    print_scaling,
    print_sides,
    print_size,
    read_numbers,
    read_sides,
    read_size,
    refuse,
)

BILINEAR, BICUBIC = 2, 3
_MOST_QWEN_ASPECT = 200


def define(resample: int, statistics: Any, size: Any, **others: Any) -> dict[str, Any]:
    """Returns the settings that every processor has, with one family's defaults."""
    return {
        "do_convert_rgb": None,
        "do_resize": True,
        "size": size,
        "default_to_square": True,
        "resample": resample,
        "do_center_crop": "crop_size" in others,
        "crop_size": None,
        "do_rescale": True,
        "rescale_factor": 1 / 255,
        "do_normalize": True,
        "image_mean": statistics[0],
        "image_std": statistics[1],
        "do_pad": None,
        "pad_size": None,
        "data_format": None,
        "input_data_format": None,
        "device": None,
        **others,
    }


def square(side: int) -> dict[str, int]:
    return {"height": side, "width": side}


class ViT(Processor):
    """It resizes, crops, scales and pads, as do most."""

    _DEFAULTS = define(BILINEAR, HALVES, square(224))
    _IGNORED = frozenset({"disable_grouping", "image_seq_length"})
    _WHOLE: ClassVar[tuple[str, ...]] = ()
    """Without return_tensors, these keys still have one array for all pictures."""

    def _load_settings(self, config: Settings) -> dict[str, Any]:
        return self._spell_out(super()._load_settings(config))

    def _merge_settings(self, changes: Settings) -> dict[str, Any]:
        return self._spell_out(super()._merge_settings(changes))

    def _spell_out(self, settings: dict[str, Any]) -> dict[str, Any]:
        for name in "size", "crop_size", "pad_size":
            if settings[name] is not None:
                is_square = name != "size" or bool(settings["default_to_square"])
                settings[name] = read_size(settings, name, is_square)
        if getattr(settings["data_format"], "value", settings["data_format"]) == "channels_last":
            raise refuse("data_format", "channels_last", "leave it out")
        return settings

    def _keeps_gray(self, settings: Settings) -> bool:
        return not settings["do_convert_rgb"] and not (
            settings["do_normalize"]
            and any(len(read_numbers(settings, x)) > 1 for x in ("image_mean", "image_std"))
        )

    def _print_filter(self, settings: Settings) -> str:
        return print_filter(settings["resample"], self.backend == "pil")

    def _print_size(self, settings: Settings) -> str:
        return print_size(read_size(settings, "size"))

    def _print_crop(self, sides: str) -> str:
        return f"crop:{sides},round={'floor' if self.backend == 'pil' else 'trunc'}"

    def _list_resizing(self, settings: Settings) -> list[str]:
        if not settings["do_resize"]:
            return []
        return [f"resize:{self._print_size(settings)},{self._print_filter(settings)}"]

    def _list_geometry(self, settings: Settings) -> list[str]:
        crops = settings["do_center_crop"]
        cropping = [self._print_crop(print_sides(settings, "crop_size"))] if crops else []
        return self._list_resizing(settings) + cropping

    def _list_scaling(self, settings: Settings) -> list[str]:
        scale = read_numbers(settings, "rescale_factor")[0] if settings["do_rescale"] else 1
        if not settings["do_normalize"]:
            return print_scaling(scale)
        mean, std = read_numbers(settings, "image_mean"), read_numbers(settings, "image_std")
        return print_normalizing(mean, std, scale)

    def _pads(self, settings: Settings) -> bool:
        return bool(settings["do_pad"])

    def _print_type(self, settings: Settings) -> str:
        return "" if settings["do_rescale"] or settings["do_normalize"] else ",uchar"

    def _list_writing(self, settings: Settings) -> list[str]:
        has_size = self._pads(settings) and settings["pad_size"] is not None
        padding = [f"pad:{print_sides(settings, 'pad_size')}"] if has_size else []
        return [*padding, f"write:chw{self._print_type(settings)}"]

    def _list_ops(self, settings: Settings) -> list[str]:
        return (
            self._list_geometry(settings)
            + self._list_scaling(settings)
            + self._list_writing(settings)
        )

    def _run(self, pictures: Pictures, job: Job, locates: bool = False) -> Any:
        """Returns the pixel values, padded if the settings say so."""
        if len(pictures.items) > 1 and self._pads(job.settings):
            return job.run_padded(pictures, locates)[:, 0]
        return super()._run(pictures, job, locates)

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        if key.endswith(("_sizes", "_shapes")):
            return [tuple(row) for row in value.tolist()]
        if key == "num_patches":
            return value.tolist()
        value = to_own_kind(value, self.backend == "torchvision")
        return value if key in self._WHOLE else list(value)


class Bit(ViT):
    _DEFAULTS = define(
        BICUBIC,
        CLIP,
        {"shortest_edge": 224},
        default_to_square=False,
        crop_size=square(224),
        do_convert_rgb=True,
    )


class Clip(Bit):
    def _load_settings(self, config: Settings) -> dict[str, Any]:
        sizes = {"size": square(224)} if config.get("use_square_size") else {}
        return super()._load_settings({**config, **sizes})


class Siglip(ViT):
    _DEFAULTS = define(BICUBIC, HALVES, square(224), default_to_square=False, do_convert_rgb=True)


class Blip(ViT):
    _DEFAULTS = define(BICUBIC, CLIP, square(384), do_convert_rgb=True)


class DeiT(ViT):
    _DEFAULTS = define(BICUBIC, HALVES, square(256), crop_size=square(224))


class ConvNext(ViT):
    _DEFAULTS = define(
        BICUBIC, HALVES, {"shortest_edge": 384}, default_to_square=False, crop_pct=224 / 256
    )
    _LEAST_STRETCHED = 384

    def _list_resizing(self, settings: Settings) -> list[str]:
        if not settings["do_resize"]:
            return []
        side = get_count(read_size(settings, "size"), "shortest_edge", "size")
        if side >= self._LEAST_STRETCHED:
            return [f"resize:{side}x{side},{self._print_filter(settings)}"]
        share = read_numbers(settings, "crop_pct")[0]
        if share <= 0:
            raise refuse("crop_pct", share, "give a number above 0")
        resizing = f"resize:short={int(side / share)},{self._print_filter(settings)}"
        return [resizing, self._print_crop(f"{side}x{side}")]

    def _pads(self, settings: Settings) -> bool:
        return False


class Detr(ViT):
    model_input_names = ["pixel_values", "pixel_mask"]  # noqa: RUF012
    _DEFAULTS = define(
        BILINEAR,
        IMAGENET,
        {"shortest_edge": 800, "longest_edge": 1333},
        default_to_square=False,
        do_pad=True,
    )
    _IGNORED = ViT._IGNORED | {"format", "do_convert_annotations"}

    def _load_settings(self, config: Settings) -> dict[str, Any]:
        config = {"do_pad": config.get("pad_and_return_pixel_mask", True), **config}
        size = config.get("size") or self._DEFAULTS["size"]
        if isinstance(size, int):
            size = {"shortest_edge": size, "longest_edge": config.get("max_size", 1333)}
        return super()._load_settings({**config, "size": size})

    def _list_geometry(self, settings: Settings) -> list[str]:
        return self._list_resizing(settings)

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        values = self._run(job.read(images), job, True)
        if not job.settings["do_pad"]:
            return {"pixel_values": values}
        mask = job.allocate((len(values), *values.shape[2:]), "int64")
        for i, (height, width) in enumerate(job.list_resized_sizes()):
            mask[i, :height, :width] = 1
            if (height, width) != mask.shape[1:]:
                mask[i, height:] = mask[i, :height, width:] = 0
        return {"pixel_mask": mask, "pixel_values": values}

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        is_torch = self.backend == "torchvision"
        return to_own_kind(value, is_torch) if is_torch else super()._leave_unconverted(key, value)


class Sam(ViT):
    _DEFAULTS = define(
        BILINEAR,
        IMAGENET,
        {"longest_edge": 1024},
        do_convert_rgb=True,
        do_pad=True,
        pad_size=square(1024),
    )
    _IGNORED = ViT._IGNORED | {"mask_size", "mask_pad_size"}

    def _print_size(self, settings: Settings) -> str:
        side = get_count(read_size(settings, "size"), "longest_edge", "size")
        return f"long={side},sizes=transformers"

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        pictures = job.read(images)
        return {
            "pixel_values": self._run(pictures, job, True),
            "original_sizes": np.array(pictures.list_sizes()),
            "reshaped_input_sizes": np.array(job.list_resized_sizes()),
        }


class Siglip2(ViT):
    model_input_names = ["pixel_values", "pixel_attention_mask", "spatial_shapes"]  # noqa: RUF012
    _DEFAULTS = define(BILINEAR, HALVES, None, patch_size=16, max_num_patches=256)

    def _print_size(self, settings: Settings) -> str:
        side, most = get_count(settings, "patch_size"), get_count(settings, "max_num_patches")
        return f"multiple={side},patches={most}"

    def _list_geometry(self, settings: Settings) -> list[str]:
        return self._list_resizing(settings)

    def _list_writing(self, settings: Settings) -> list[str]:
        side, most = get_count(settings, "patch_size"), get_count(settings, "max_num_patches")
        return [f"write:patches{self._print_type(settings)},size={side},order=hwc,max={most}"]

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        values = job.run(job.read(images), True)
        side = job.settings["patch_size"]
        grids = [(height // side, width // side) for height, width in job.list_resized_sizes()]
        mask = np.zeros(values.shape[:2], np.int32)
        for i, (rows, columns) in enumerate(grids):
            mask[i, : rows * columns] = 1
        return {
            "pixel_values": values,
            "pixel_attention_mask": mask,
            "spatial_shapes": np.array(grids),
        }


class Qwen2VL(ViT):
    model_input_names = ["pixel_values", "image_grid_thw"]  # noqa: RUF012
    _DEFAULTS = define(
        BICUBIC,
        CLIP,
        {"shortest_edge": 56 * 56, "longest_edge": 28 * 28 * 1280},
        default_to_square=False,
        do_convert_rgb=True,
        min_pixels=None,
        max_pixels=None,
        patch_size=14,
        temporal_patch_size=2,
        merge_size=2,
    )
    _WHOLE = ("pixel_values", "image_grid_thw")

    def _spell_out(self, settings: dict[str, Any]) -> dict[str, Any]:
        size = read_size(settings, "size") if settings["size"] else self._DEFAULTS["size"]
        edges = {}
        for edge, name in ("shortest_edge", "min_pixels"), ("longest_edge", "max_pixels"):
            edges[edge] = settings[name] or size.get(edge) or size.get(name)
            settings[name] = None
        return super()._spell_out({**settings, "size": edges})

    def _print_size(self, settings: Settings) -> str:
        multiple = get_count(settings, "patch_size") * get_count(settings, "merge_size")
        least, most = (get_count(settings["size"], x, "size") for x in self._DEFAULTS["size"])
        return f"multiple={multiple},min-pixels={least},max-pixels={most}"

    def _list_geometry(self, settings: Settings) -> list[str]:
        return self._list_resizing(settings)

    def _print_type(self, settings: Settings) -> str:
        return "" if self.backend == "pil" else super()._print_type(settings)

    def _list_writing(self, settings: Settings) -> list[str]:
        names = "patch_size", "merge_size", "temporal_patch_size"
        side, merge, frames = (get_count(settings, name) for name in names)
        kind = self._print_type(settings)
        return [f"write:patches{kind},size={side},merge={merge},frames={frames}"]

    def _find_grids(self, pictures: Pictures, job: Job) -> list[tuple[int, int]]:
        for height, width in pictures.list_sizes() if job.settings["do_resize"] else ():
            if max(width, height) > _MOST_QWEN_ASPECT * min(width, height):
                raise ValueError(
                    f"a picture is {width}x{height}, and Qwen2-VL takes an aspect ratio of at most "
                    f"{_MOST_QWEN_ASPECT}; crop or pad it"
                )
        side = job.settings["patch_size"]
        return [(height // side, width // side) for height, width in job.list_resized_sizes()]

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        pictures = job.read(images)
        values, _ = job.run_joined(pictures, 2, True)
        grids = np.array([(1, *grid) for grid in self._find_grids(pictures, job)])
        return {"pixel_values": values, "image_grid_thw": grids}


class LlavaNext(ViT):
    model_input_names = ["pixel_values", "image_sizes"]  # noqa: RUF012
    _DEFAULTS = define(
        BICUBIC,
        CLIP,
        {"shortest_edge": 224},
        default_to_square=False,
        crop_size=square(224),
        do_convert_rgb=True,
        do_pad=True,
        image_grid_pinpoints=[[336, 672], [672, 336], [672, 672], [1008, 336], [336, 1008]],
    )

    def _list_geometry(self, settings: Settings) -> list[str]:
        size, pinpoints = read_size(settings, "size"), settings["image_grid_pinpoints"]
        side = get_count(size, "height" if "height" in size else "shortest_edge", "size")
        if set(size.values()) != {side} or "longest_edge" in size:
            raise refuse("size", size, "give one side, or a square")
        if settings["crop_size"] and settings["crop_size"] != square(side):
            raise refuse("crop_size", settings["crop_size"], f"give the tiles' size, {side}")
        try:
            grids = [(divmod(width, side), divmod(height, side)) for height, width in pinpoints]
        except (TypeError, ValueError):
            grids = []
        if not grids or any(across[1] or down[1] for across, down in grids):
            raise refuse("image_grid_pinpoints", pinpoints, f"give pairs of multiples of {side}")
        listed = ",".join(f"({across[0]},{down[0]})" for across, down in grids)
        resampling = self._print_filter(settings)
        return [f"tiles:{side}x{side},grids=({listed}),thumbnail=first,{resampling}"]

    def _pads(self, settings: Settings) -> bool:
        return False

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        pictures = job.read(images)
        if job.settings["do_pad"] or len(set(job.measure(pictures)[0])) == 1:
            values = job.run_padded(pictures)
        else:
            whole, counts = job.run_joined(pictures, 1)
            values = [whole[a:b] for a, b in pairwise(accumulate(counts, initial=0))]
        return {"pixel_values": values, "image_sizes": np.array(pictures.list_sizes())}


class GotOcr2(ViT):
    """InternVL and Aya Vision have this processor."""

    _DEFAULTS = define(
        BICUBIC,
        CLIP,
        square(384),
        do_convert_rgb=True,
        crop_to_patches=False,
        min_patches=1,
        max_patches=12,
    )

    def _list_geometry(self, settings: Settings) -> list[str]:
        if not settings["crop_to_patches"]:
            return self._list_resizing(settings)
        least, most = get_count(settings, "min_patches"), get_count(settings, "max_patches")
        if most == 1 and self.backend == "pil":
            return self._list_resizing(settings)
        width, height = read_sides(settings, "size")
        counts = f"max={most}" if least == 1 else f"min={least},max={most}"
        return [f"tiles:{width}x{height},{counts},thumbnail=last,{self._print_filter(settings)}"]

    def _pads(self, settings: Settings) -> bool:
        return False

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        pictures = job.read(images)
        if job.settings["crop_to_patches"] and job.settings["max_patches"] > 1:
            values, counts = job.run_joined(pictures, 1)
        else:
            values, counts = self._run(pictures, job), [1] * len(pictures.items)
        return {"pixel_values": values, "num_patches": np.array(counts)}
