"""Pictures that are not plain arrays: raw frames and Pillow's images.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import DIRECT_KINDS, NUMPY, Kind, Queue, find_kind, get_kind

_EXIF_ORIENTATION = 0x0112
_ORIENTATIONS = {
    2: "flip-rotate-0",
    3: "rotate-180",
    4: "flip-rotate-180",
    5: "flip-rotate-270",
    6: "rotate-90",
    7: "flip-rotate-90",
    8: "rotate-270",
}
# The format of each mode's pixels in Pillow's memory, and the raw mode that copies them unchanged.
_BYTE_MODES = {
    "RGB": ("RGBx", "RGBX"),
    "RGBX": ("RGBx", "RGBX"),
    "RGBA": ("RGBA", "RGBA"),
    "L": ("GRAY8", "L"),
}


class Frame:
    """A raw frame in any format that `fkc formats` lists, such as a decoder's NV12.

    `planes` is one array or bytes for the whole frame, or a sequence with an array for each plane.
    NV12 in one array has the shape (height * 3 / 2, width). Give `size`, as (width, height), where
    the first array's shape does not tell it. The tags are GStreamer's: `colorimetry` such as
    "bt709" or "bt2100-pq", `chroma_site` such as "mpeg2", and `orientation` such as "rotate-90".
    """

    __slots__ = ("_planes", "_shape")

    def __init__(
        self,
        planes: Any,
        format: str = "NV12",
        *,
        size: tuple[int, int] | None = None,
        colorimetry: str | None = None,
        chroma_site: str | None = None,
        orientation: str | None = None,
        peak_nits: int | None = None,
    ) -> None:
        tags = {
            "colorimetry": colorimetry,
            "chroma-site": chroma_site,
            "orientation": orientation,
            "peak": peak_nits,
        }
        self._planes = [
            np.frombuffer(x, np.uint8) if isinstance(x, (bytes, bytearray, memoryview)) else x
            for x in (planes if isinstance(planes, (list, tuple)) else [planes])
        ]
        self._shape = format + ("" if size is None else ":{}x{}".format(*size))
        self._shape += "".join(f",{name}={value}" for name, value in tags.items() if value)
        for plane in self._planes or [None]:
            get_kind(plane, "a frame's plane")

    def __repr__(self) -> str:
        return f"<fkfuse.Frame {self._shape}>"

    def _find_model(self) -> tuple[Kind, Any]:
        """Returns an array of the kind and on the device of the frame's results."""
        return get_kind(self._planes[0], "a frame's plane"), self._planes[0]

    def _export(self, queue: Queue, packs: bool) -> Any:
        return self._shape, [_export_array(x, queue, packs) for x in self._planes]


def _is_pillows(picture: Any) -> bool:
    return isinstance(picture, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _get_pixels(image: Any, raw_mode: str) -> Any:
    """Returns a handle of the image's own memory where Pillow shows it, and else of a copy."""
    pillow = sys.modules["PIL.Image"]
    # Pillow cannot export memory that is another object's, which makes an image read-only.
    is_own = not image.readonly and pillow.core.get_alignment() == 1
    if is_own and hasattr(image, "__arrow_c_array__"):
        try:
            return image.__arrow_c_array__()[1]
        except ValueError:  # A large image lies in several blocks.
            pass
    # This copies once, where tobytes() does so twice.
    pixels = np.empty(image.width * image.height * len(raw_mode), np.uint8)
    view = pillow.frombuffer(raw_mode, image.size, pixels, "raw", raw_mode, 0, 1)
    view.im.paste(image.im, (0, 0, *image.size))
    return pixels


def _export_image(image: Any, obeys_exif: bool) -> Any:
    image.load()
    orientation = _ORIENTATIONS.get(image.getexif().get(_EXIF_ORIENTATION)) if obeys_exif else None
    tag = f",orientation={orientation}" if orientation else ""
    size = f"{image.width}x{image.height}"
    if image.width == 0 or image.height == 0:
        return np.empty((image.height, image.width), np.uint8)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        numbers = NUMPY.pack(np.asarray(image))
        return f"hwc:{size},{numbers.dtype.name},channels=1{tag}", [numbers]
    if image.mode not in _BYTE_MODES:
        has_alpha = image.mode[-1] in "Aa" or "transparency" in image.info
        image = image.convert("L" if image.mode == "1" else "RGBA" if has_alpha else "RGB")
    name, raw_mode = _BYTE_MODES[image.mode]
    return f"{name}:{size}{tag}", [_get_pixels(image, raw_mode)]


def _export_array(array: Any, queue: Queue, packs: bool) -> Any:
    kind = get_kind(array, "a picture")
    if packs:
        array = kind.pack(array)
        kind = get_kind(array, "a picture")
    return queue.export(kind, array)


def _refuse(picture: Any) -> TypeError:
    is_path = isinstance(picture, (str, bytes, os.PathLike))
    return TypeError(
        "a picture must be an array, a PIL image or a fkfuse.Frame, not "
        + type(picture).__name__
        + ("; open a file with PIL.Image.open()" if is_path else "")
    )


def find_model(picture: Any) -> tuple[Kind, Any]:
    """Returns the kind of the picture's results, and an array on their device."""
    kind = find_kind(picture)
    if kind is not None:
        return kind, picture
    if isinstance(picture, Frame):
        return picture._find_model()
    if _is_pillows(picture):
        return NUMPY, None
    raise _refuse(picture)


def export_all(pictures: Sequence[Any], queue: Queue, obeys_exif: bool, packs: bool) -> list[Any]:
    """Returns a handle of each picture. `packs` copies the arrays that are not contiguous."""
    kind = DIRECT_KINDS.get(type(pictures[0]))
    if kind and not packs and queue.is_in_order(kind) and len(set(map(type, pictures))) == 1:
        return list(map(kind.export, pictures))

    handles = []
    for picture in pictures:
        kind = find_kind(picture)
        if kind is not None:
            handle = _export_array(picture, queue, True) if packs else queue.export(kind, picture)
        elif isinstance(picture, Frame):
            handle = picture._export(queue, packs)
        elif _is_pillows(picture):
            handle = _export_image(picture, obeys_exif)
        else:
            raise _refuse(picture)
        handles.append(handle)
    return handles
