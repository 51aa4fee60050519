"""`like=` against the libraries themselves, byte for byte.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import cv2
import numpy as np
import pytest
from PIL import Image

import fkfuse

VERSION = tuple(int(x) for x in Image.__version__.split(".")[:2])
PILLOW = "pillow" if VERSION >= (13, 0) else "pillow12" if VERSION >= (12, 2) else "pillow11"
OPENCV = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bilinear-exact": cv2.INTER_LINEAR_EXACT,
    "area": cv2.INTER_AREA,
    "lanczos": cv2.INTER_LANCZOS4,
}
# Odd ratios, whole ones, one that Pillow takes down first, and sides shorter than the filters.
SIZES = [(83, 61), (400, 217), (96, 64), (144, 160), (49, 331), (3, 2), (2, 301), (48, 32)]
WIDTH, HEIGHT = 48, 32


def compare(backend, rng, arguments, resize, channels=3):
    """Returns the absolute differences of all samples."""
    text = f"resize:{WIDTH}x{HEIGHT},{arguments}|write:hwc,uchar{channels}"
    sizes = SIZES[:2] if backend == "cuda" else SIZES  # The others cost a compile each.
    pictures = [rng.integers(0, 256, (h, w, channels), np.uint8) for w, h in sizes]
    got = fkfuse.Chain(text, backend=backend)(pictures, layout="hwc")
    wanted = np.stack([resize(x).reshape(HEIGHT, WIDTH, channels) for x in pictures])
    return np.abs(got.astype(int) - wanted)


@pytest.mark.parametrize(
    ("name", "channels"),
    [("nearest", 3), ("box", 3), ("bilinear", 4), ("hamming", 1), ("bicubic", 3), ("lanczos", 3)],
)
def test_pillow(backend, rng, name, channels):
    def resize(picture):
        image = Image.fromarray(picture[..., 0] if channels == 1 else picture)
        return np.asarray(image.resize((WIDTH, HEIGHT), getattr(Image, name.upper())))

    assert not compare(backend, rng, f"{name},like={PILLOW}", resize, channels).any()


@pytest.mark.parametrize("name", OPENCV)
def test_opencv(backend, rng, name):
    def resize(picture):
        return cv2.resize(picture, (WIDTH, HEIGHT), interpolation=OPENCV[name])

    assert not compare(backend, rng, f"{name},like=opencv", resize).any()


def test_opencv_bicubic(backend, rng):
    """Its bytes differ between its own builds, and with IPP between processors."""

    def resize(picture):
        return cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    differences = compare(backend, rng, "bicubic,like=opencv", resize)
    has_ipp = "Intel IPP:" in cv2.getBuildInformation() and cv2.ipp.useIPP()
    assert differences.max() <= 1
    assert differences.mean() < (1e-3 if has_ipp else 0.1)


@pytest.mark.parametrize(
    ("name", "antialias"),
    [
        ("nearest", False),
        ("nearest-exact", False),
        ("bilinear", True),
        ("bilinear", False),
        ("bicubic", True),
        ("bicubic", False),
        ("lanczos", True),
    ],
)
def test_torch(backend, rng, name, antialias):
    torch = pytest.importorskip("torch", minversion="2.12" if name == "lanczos" else "2.1")

    def resize(picture):
        batch = torch.from_numpy(picture).permute(2, 0, 1)[None]
        result = torch.nn.functional.interpolate(
            batch, (HEIGHT, WIDTH), mode=name, antialias=antialias
        )
        return result[0].permute(1, 2, 0).numpy()

    assert not compare(backend, rng, f"{name},like=torch,antialias={antialias}", resize).any()
