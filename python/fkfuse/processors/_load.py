"""Chooses the stand-in for whatever names a processor.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from .._core import Error
from . import _pictures, _videos
from ._base import Processor
from ._configs import HUB_OPTIONS, Config, Repository
from ._ops import Settings, get_version
from ._transforms import LetterBox, Timm, TimmTransform

# Each of transformers' classes, and the types of model that have it where a config names none.
_FAMILIES: dict[str, tuple[type[Processor], str]] = {
    "ViTImageProcessor": (_pictures.ViT, "vit vit_mae vit_msn swin swinv2 clipseg ijepa trocr"),
    "CLIPImageProcessor": (_pictures.Clip, "clip altclip aimv2 git groupvit xclip"),
    "ChineseCLIPImageProcessor": (_pictures.Bit, "chinese_clip"),
    "BitImageProcessor": (_pictures.Bit, "bit dinov2 focalnet hiera"),
    "ConvNextImageProcessor": (_pictures.ConvNext, "convnext convnextv2 cvt regnet resnet"),
    "SiglipImageProcessor": (_pictures.Siglip, "siglip paligemma"),
    "Siglip2ImageProcessor": (_pictures.Siglip2, "siglip2"),
    "BlipImageProcessor": (_pictures.Blip, "blip blip-2 instructblip"),
    "DeiTImageProcessor": (_pictures.DeiT, "deit"),
    "DetrImageProcessor": (_pictures.Detr, "detr table-transformer"),
    "SamImageProcessor": (_pictures.Sam, "sam sam_hq"),
    "Qwen2VLImageProcessor": (_pictures.Qwen2VL, "qwen2_vl qwen2_5_vl"),
    "LlavaNextImageProcessor": (_pictures.LlavaNext, "llava_next"),
    "GotOcr2ImageProcessor": (_pictures.GotOcr2, "got_ocr2 internvl aya_vision"),
    "VideoMAEImageProcessor": (_videos.VideoMAE, "videomae timesformer"),
    "VideoMAEVideoProcessor": (_videos.VideoMAEVideo, ""),
    "InternVLVideoProcessor": (_videos.InternVLVideo, ""),
    "Qwen2VLVideoProcessor": (_videos.Qwen2VLVideo, ""),
}
_VARIANTS = ("pil", "torchvision")


class _Request(NamedTuple):
    variant: str | None
    options: Config
    """Those of each Chain."""
    settings: Config

    def make(
        self, family: type[Processor], config: Settings, variant: str, original: Any = None
    ) -> Processor:
        family.check_names(self.settings)
        made = family({**config, **self.settings}, variant, self.options, original)
        vars(made).update({k: made._settings[k] for k in self.settings if k in made._settings})
        return made


def _find_family(name: str) -> type[Processor]:
    plain = re.sub("(Fast|Pil)$", "", name).replace("FeatureExtractor", "ImageProcessor")
    plain = plain.replace("Qwen2_5_VL", "Qwen2VL")
    if plain not in _FAMILIES:
        raise Error(
            f"fkfuse cannot reproduce {name}; write its chain, or use the original. It knows "
            f"{', '.join(_FAMILIES)}, timm and Ultralytics' LetterBox"
        )
    return _FAMILIES[plain][0]


def _choose_variant(family: type[Processor], asked: str | None) -> str:
    """The default is AutoImageProcessor's."""
    if issubclass(family, _videos.VideoMAEVideo):
        return "torchvision"
    has_torchvision = find_spec("torchvision") is not None and get_version("transformers") >= (5,)
    return asked or ("torchvision" if has_torchvision else "pil")


def _name_class(config: Settings, repository: Repository | None) -> str:
    for key in "image_processor_type", "video_processor_type", "feature_extractor_type":
        if config.get(key):
            return str(config[key])
    model_type = repository.read("config.json").get("model_type") if repository else None
    for name, (_, model_types) in _FAMILIES.items():
        if model_type in model_types.split():
            return name
    if model_type:
        return f"the processor of the model type {model_type}"
    raise Error("the config does not say which processor it is for; add its image_processor_type")


def _from_config(config: Settings, request: _Request, repository: Repository | None) -> Processor:
    if "pretrained_cfg" in config:
        return request.make(Timm, config["pretrained_cfg"], "pil")
    if "input_size" in config and not any(key.endswith("_type") for key in config):
        return request.make(TimmTransform, config, "pil")
    name = _name_class(config, repository)
    family = _find_family(name)
    if repository and "model_type" in config and not any(x in config for x in family._DEFAULTS):
        raise Error(f"{repository.name} has no preprocessor_config.json; give that file")
    variant = _choose_variant(family, request.variant or ("pil" if name.endswith("Pil") else None))
    return request.make(family, config, variant)


class _WithVideos:
    """Sends `videos=` to the model's processor of videos."""

    def __init__(self, pictures: Processor, videos: Processor | Error) -> None:
        self.image_processor = pictures
        self._videos = videos

    @property
    def video_processor(self) -> Processor:
        if isinstance(self._videos, Error):
            raise self._videos
        return self._videos

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "image_processor" not in vars(self):
            raise AttributeError(name)
        return getattr(self.image_processor, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("image_processor", "_videos"):
            super().__setattr__(name, value)
        else:
            setattr(self.image_processor, name, value)

    def __repr__(self) -> str:
        return repr(self.image_processor)

    def __call__(self, images: Any = None, videos: Any = None, **settings: Any) -> Any:
        if videos is None:
            return self.image_processor(images, **settings)
        result = self.video_processor(videos, **settings)
        if images is not None:
            result.update(self.image_processor(images, **settings))
        return result


def _add_videos(made: Processor, config: Settings, request: _Request, fallback: str) -> Any:
    try:
        family = _find_family(config.get("video_processor_type") or fallback)
        settings = {k: v for k, v in request.settings.items() if k in family._DEFAULTS}
        videos = request._replace(settings=settings).make(family, config, "torchvision")
    except Error as error:
        return _WithVideos(made, error)
    return _WithVideos(made, videos)


def _from_files(source: Any, request: _Request, hub_options: Config) -> Any:
    repository = None if isinstance(source, Mapping) else Repository(source, hub_options)
    config = repository.find_image_config() if repository else source
    made = _from_config(config, request, repository)
    fallback = "Qwen2VLVideoProcessor" if type(made) is _pictures.Qwen2VL else ""
    if fallback or isinstance(made, _pictures.GotOcr2):
        config = repository.find_video_config() if repository else config
        if fallback or config.get("video_processor_type"):
            return _add_videos(made, config, request, fallback)
    return made


class _Whole:
    """One of transformers' whole processors, with its tokenizer, around our stand-ins."""

    def __init__(self, original: Any, request: _Request) -> None:
        self._whole = whole = copy.copy(original)
        # InternVL's asks for tiles in each call, whatever the config says.
        tiles = {"crop_to_patches": True} if type(original).__name__ == "InternVLProcessor" else {}
        first = request._replace(settings=tiles | request.settings)
        whole.image_processor = _from_object(original.image_processor, first)
        if getattr(original, "video_processor", None) is not None:
            try:
                videos = _from_object(original.video_processor, request._replace(settings={}))
            except Error as error:
                videos = _Refusal(original.video_processor, error)
            whole.video_processor = videos
        self.chain = whole.image_processor.chain

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_whole" not in vars(self):
            raise AttributeError(name)
        return getattr(self._whole, name)

    def __call__(self, *args: Any, **settings: Any) -> Any:
        return self._whole(*args, **settings)


class _Refusal:
    """A processor of videos that fkfuse cannot reproduce, in a model whose pictures it can."""

    def __init__(self, original: Any, error: Error) -> None:
        vars(self).update(vars(original), _error=error)

    def __call__(self, *args: Any, **settings: Any) -> Any:
        raise vars(self)["_error"]


def _from_object(source: Any, request: _Request) -> Any:
    name, package = type(source).__name__, type(source).__module__.partition(".")[0]
    if package == "ultralytics" and name == "LetterBox":
        return request.make(LetterBox, vars(source), "opencv")
    if isinstance(getattr(source, "pretrained_cfg", None), Mapping):
        return request.make(TimmTransform, source.pretrained_cfg, "pil")
    if package != "transformers":
        raise Error(
            f"fkfuse cannot reproduce {type(source).__module__}.{name}; give a model's name, its "
            "folder or config, one of transformers' own processors, or timm's data config"
        )
    if name == "TimmWrapperImageProcessor":
        return request.make(Timm, source.data_config, "pil", source)
    if getattr(source, "image_processor", None) is not None:
        return _Whole(source, request)

    family = _find_family(name)
    own = "torchvision" if name.endswith("Fast") else getattr(source, "backend", "pil")
    config = {key: getattr(source, key) for key in family._DEFAULTS if hasattr(source, key)}
    return request.make(family, config, _choose_variant(family, request.variant or own), source)


def processor(
    source: Any,
    /,
    *,
    backend: str | None = None,
    use_fast: bool | None = None,
    threads: int = 0,
    **settings: Any,
) -> Processor:
    """Returns a stand-in for a model's processor, which gives the same keys, shapes and values.

    `source` is a name on the Hugging Face hub, a folder, a config file or its dict, one of
    transformers' processors, timm's data config or model, Ultralytics' LetterBox, or "ultralytics".

    - `backend` is transformers' variant, "pil" or "torchvision"; `use_fast` says the same. The
      default is an object's own, and else AutoImageProcessor's. It may also name one of fkfuse's.
    - `threads` is as for `Chain`.
    - `revision`, `token`, `subfolder`, `cache_dir` and `local_files_only` are for the hub.
    - Other keywords replace the config's settings.

    Raises `Error`, with the name, for a processor or a setting that it cannot reproduce.
    """
    hub_options = {name: settings.pop(name) for name in HUB_OPTIONS if name in settings}
    variant = backend if backend in _VARIANTS else None if use_fast is None else _VARIANTS[use_fast]
    own_backend = "auto" if backend is None or backend in _VARIANTS else backend
    request = _Request(variant, {"backend": own_backend, "threads": threads}, settings)

    made: Processor
    if isinstance(source, str) and source == "ultralytics":
        made = request.make(LetterBox, {}, "opencv")
    elif isinstance(source, (str, Mapping)):
        made = _from_files(source, request, hub_options)
    elif isinstance(source, os.PathLike):
        made = _from_files(Path(source), request, hub_options)
    else:
        made = _from_object(source, request)
    return made
