"""transformers' processors of videos.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

import numpy as np

from .._core import Error
from ._base import Features, to_own_kind
from ._inputs import Pictures, prepare, split_videos
from ._job import Job
from ._ops import CLIP, HALVES, Settings, get_count, refuse
from ._pictures import BICUBIC, BILINEAR, Qwen2VL, ViT, define, square

_SAMPLING = {"do_sample_frames": False, "return_metadata": False}
# They count only where frames are sampled.
_FOR_SAMPLING = {"fps", "num_frames", "min_frames", "max_frames", "initial_shift"}


class VideoMAE(ViT):
    """It is an image processor that takes the frames of videos."""

    _DEFAULTS = define(
        BILINEAR, HALVES, {"shortest_edge": 224}, default_to_square=False, crop_size=square(224)
    )

    def __call__(self, videos: Any = None, **settings: Any) -> Any:  # type: ignore[override]
        images = settings.pop("images", None)
        return super().__call__(images if videos is None else videos, **settings)

    def _pads(self, settings: Settings) -> bool:
        return False

    def _read_video(self, frames: list[Any], job: Job) -> Pictures:
        return job.read(frames)

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        videos = [self._read_video(frames, job) for frames in split_videos(images)]
        if len(videos) == 1:
            values = job.run(videos[0])
            return {
                self.model_input_names[0]: [values] if isinstance(values, list) else values[None]
            }
        measures = [job.measure(video) for video in videos]
        shapes, dtype = measures[0]
        if len(set(shapes)) > 1 or measures.count(measures[0]) < len(videos):
            return {self.model_input_names[0]: [job.run(video) for video in videos]}
        whole = job.allocate((len(videos), len(shapes), *shapes[0][1:]), dtype)
        parts = iter(whole)
        for video in videos:
            job.run_into(video, lambda *_: [next(parts)])
        return {self.model_input_names[0]: whole}

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        videos = super()._leave_unconverted(key, value)
        return [list(frames) for frames in videos] if self.backend == "pil" else videos


class VideoMAEVideo(VideoMAE):
    """A video processor, which has only a variant for torchvision."""

    _DEFAULTS = VideoMAE._DEFAULTS | _SAMPLING | {"do_convert_rgb": True}
    _IGNORED = ViT._IGNORED | _FOR_SAMPLING

    def __call__(self, videos: Any = None, **settings: Any) -> Any:  # type: ignore[override]
        metadata = settings.pop("video_metadata", None)
        result: Features = super().__call__(videos, **settings)
        if self._get_recipe(_without_results(settings)).settings["return_metadata"]:
            utilities = import_module("transformers.video_utils")
            batched = utilities.make_batched_videos(videos)
            result["video_metadata"] = utilities.make_batched_metadata(batched, metadata)
        return result

    def _list_ops(self, settings: Settings) -> list[str]:
        if settings["do_sample_frames"]:
            raise refuse(
                "do_sample_frames",
                settings["do_sample_frames"],
                "pick the frames first, as fkfuse.video() does with fps=, and give False",
            )
        return super()._list_ops(settings)

    def _read_video(self, frames: list[Any], job: Job) -> Pictures:
        """The original takes images as the arrays that they hold, and blends alpha in floats."""
        try:
            prepare(frames, job.recipe.reading._replace(converts=False))
        except Error as error:
            if "convert it to RGB" not in str(error):
                raise
            raise Error(
                "fkfuse reproduces only videos of gray or RGB; convert its frames"
            ) from None
        return job.read(frames)


def _without_results(settings: Settings) -> Settings:
    return {k: v for k, v in settings.items() if k not in ("return_tensors", "device", "images")}


class InternVLVideo(VideoMAEVideo):
    model_input_names = ["pixel_values_videos"]  # noqa: RUF012
    _DEFAULTS = define(BICUBIC, CLIP, square(384), do_convert_rgb=True, **_SAMPLING)


class Qwen2VLVideo(VideoMAEVideo, Qwen2VL):
    model_input_names = ["pixel_values_videos", "video_grid_thw"]  # noqa: RUF012
    _DEFAULTS = {  # noqa: RUF012
        **Qwen2VL._DEFAULTS,
        **_SAMPLING,
        "size": {"shortest_edge": 128 * 28 * 28, "longest_edge": 28 * 28 * 768},
        "cap_pixels_per_frame": None,
        "max_video_tokens": 128000,
    }

    def _list_writing(self, settings: Settings) -> list[str]:
        frames = get_count(settings, "temporal_patch_size")
        return [f"history:{frames},hop={frames}", *super()._list_writing(settings)]

    def _cap_pixels(self, job: Job, frames: int) -> Job:
        """Returns the job for a video of so many frames, which share a budget of tokens."""
        settings = job.settings
        if not settings["cap_pixels_per_frame"]:
            return job
        side, size = settings["patch_size"] * settings["merge_size"], settings["size"]
        budget = int(settings["max_video_tokens"] * side * side * 0.9)
        most = min(size["longest_edge"], budget * settings["temporal_patch_size"] // frames)
        most = max(most, int(size["shortest_edge"] * 1.05))
        return Job(self._get_recipe({**settings, "max_pixels": most}), job.device)

    def _run_video(self, frames: list[Any], job: Job) -> tuple[Any, tuple[int, ...]]:
        job = self._cap_pixels(job, len(frames))
        video = self._read_video(frames, job)
        items = video.items + video.items[-1:] * (
            -len(frames) % job.settings["temporal_patch_size"]
        )
        values = job.run(video._replace(items=items), True)
        count = len(items) // job.settings["temporal_patch_size"]
        grid = count, *self._find_grids(video, job)[0]
        return values[:count].reshape(-1, values.shape[2]), grid

    def _process(self, images: Any, job: Job) -> dict[str, Any]:
        parts, grids = zip(*(self._run_video(x, job) for x in split_videos(images)), strict=True)
        join = np.concatenate if isinstance(parts[0], np.ndarray) else sys.modules["torch"].cat
        values = parts[0] if len(parts) == 1 else join(parts)
        return {"pixel_values_videos": values, "video_grid_thw": np.array(grids)}

    def _leave_unconverted(self, key: str, value: Any) -> Any:
        return to_own_kind(value, True)
