"""Finds a model's configs in a file, in a folder or on the Hugging Face hub.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from .._core import Error

Config = dict[str, Any]

HUB_OPTIONS = ("revision", "token", "subfolder", "cache_dir", "local_files_only")
_HUB_NAME = re.compile(r"(?:hf[-_]hub:)?(\w[\w.-]*(?:/[\w.-]+)?)(?<!\.json)")


def _read_json(path: Path) -> Config:
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Error(f"{path} cannot be read as JSON: {error}") from None
    if not isinstance(config, dict):
        raise Error(f"{path} holds no JSON object; give a preprocessor_config.json")
    return config


class Repository:
    """A model's files, each of which is read when it is first needed."""

    def __init__(self, source: str | Path, hub_options: Config) -> None:
        path, match = Path(source).expanduser(), _HUB_NAME.fullmatch(str(source))
        self.name = str(source)
        self._options = hub_options
        self._file = path if path.exists() and not path.is_dir() else None
        self._folder = path.parent if self._file else path / hub_options.get("subfolder", "")
        self._hub_name = (
            match[1] if match and isinstance(source, str) and not path.exists() else None
        )
        if not path.exists() and not self._hub_name:
            raise Error(f"{source} is no file, no folder and no name of a model on the hub")

    def _download(self, name: str) -> Path | None:
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError:
            raise Error(
                f"{self.name} is no file or folder, and the hub needs huggingface_hub; "
                "pip install that, or give the model's folder"
            ) from None
        try:
            return Path(hf_hub_download(self._hub_name, name, **self._options))
        except errors.EntryNotFoundError:
            return None
        except (OSError, ValueError) as error:
            raise Error(f"{self.name} cannot be fetched from the hub: {error}") from error

    def read(self, name: str) -> Config:
        """Returns an empty config where there is no such file."""
        path = self._download(name) if self._hub_name else self._folder / name
        return _read_json(path) if path and path.exists() else {}

    def find_image_config(self) -> Config:
        if self._file:
            config = _read_json(self._file)
            return config.get("image_processor", config)  # type: ignore[no-any-return]
        config = (
            self.read("processor_config.json").get("image_processor")
            or self.read("preprocessor_config.json")
            or self.read("video_preprocessor_config.json")
            or self.read("config.json")
        )
        if not config:
            raise Error(
                f"{self.name} has no preprocessor_config.json, or it cannot be reached; give a "
                "model that takes pictures"
            )
        return config

    def find_video_config(self) -> Config:
        if self._file:
            config = _read_json(self._file)
            return config.get("video_processor", config)  # type: ignore[no-any-return]
        return (
            self.read("processor_config.json").get("video_processor")
            or self.read("video_preprocessor_config.json")
            or self.read("preprocessor_config.json")
        )
