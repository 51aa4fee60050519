"""Resizing without antialiasing, maps and the bilateral filter, against OpenCV.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from functools import partial

import cv2
import numpy as np
import pytest

from harness import (
    BYTE_TOLERANCE,
    FLOAT_TOLERANCE,
    check,
    check_nearest,
    noise,
    pack_rows,
    run,
    size_pairs,
)
from references import area_slips, opencv_resize

FILTERS = {
    "bilinear,antialias=false": cv2.INTER_LINEAR,
    "bicubic,antialias=false": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float32", FLOAT_TOLERANCE), ("uint8", BYTE_TOLERANCE)]
)
def test_resize(backend, rng, name, dtype, tolerance):
    for before, after in size_pairs(rng, 24):
        picture = noise(rng, before, rng.choice([1, 3]))
        ops = "resize:{}x{},{}".format(*after, name)
        theirs = opencv_resize(picture.astype(dtype), after, FILTERS[name])
        ours = run(ops, backend, picture, dtype=dtype)
        if name == "area" and np.greater(after, before).any():
            columns, rows = map(area_slips, before, after)
            theirs = np.where((rows[:, np.newaxis] | columns)[..., np.newaxis], ours, theirs)
        check(f"OpenCV {name} {dtype}", ours, theirs, tolerance, (before, ops))


def test_nearest_floor(backend, rng):
    for before, after in size_pairs(rng, 24):
        picture = noise(rng, before)
        ops = "resize:{}x{},nearest-floor".format(*after)
        resize = partial(opencv_resize, size=after, interpolation=cv2.INTER_NEAREST)
        ours = run(ops, backend, picture)
        check_nearest("OpenCV nearest-floor", ours, picture, resize, 0, (before, ops))


def test_sixteen_bits_keep_their_precision(backend, rng):
    for (width, height), after in size_pairs(rng, 4):
        picture = rng.integers(0, 65536, (height, width, 1)).astype("<u2")
        caps = f"video/x-raw,format=GRAY16_LE,width={width},height={height}"
        ops = "resize:{}x{},antialias=false".format(*after)
        theirs = opencv_resize(picture.astype(np.float32), after) / 257
        ours = run(ops, backend, pack_rows(picture), caps)
        check("OpenCV bilinear from 16 bits", ours, theirs, FLOAT_TOLERANCE, (caps, ops))


@pytest.mark.parametrize(
    ("size", "sigma_colour", "sigma_space"), [(3, 8, 1), (6, 200, 2), (9, 75, 75), (-1, 40, 5)]
)
def test_bilateral(backend, rng, size, sigma_colour, sigma_space):
    for channels in (1, 3):
        picture = noise(rng, (53, 31), channels) // 3 + np.uint8(np.arange(53) // 20 * 80)[:, None]
        ops = f"bilateral:{size},{sigma_colour},{sigma_space}"
        theirs = cv2.bilateralFilter(picture, size, sigma_colour, sigma_space)
        check("OpenCV bilateral", run(ops, backend, picture, dtype="uint8"), theirs, 1, ops)


@pytest.mark.parametrize(
    ("options", "interpolation", "border", "stack"),
    [
        ("", cv2.INTER_LINEAR, cv2.BORDER_CONSTANT, np.dstack),
        (",nearest,border=wrap", cv2.INTER_NEAREST, cv2.BORDER_WRAP, np.stack),
        (",bicubic,border=reflect", cv2.INTER_CUBIC, cv2.BORDER_REFLECT, np.dstack),
    ],
)
def test_remap(backend, rng, tmp_path, options, interpolation, border, stack):
    picture = noise(rng, (40, 30))
    for height, width in ((21, 37), (9, 3)):
        # Older versions of OpenCV round positions to such steps.
        maps = list(np.float32(rng.integers(-8 * 32, 45 * 32, (2, height, width)) / 32))
        np.save(tmp_path / "map.npy", stack(maps))
        ours = run(f"remap:'{tmp_path}/map.npy'{options}", backend, picture, dtype="uint8")
        theirs = cv2.remap(picture, *maps, interpolation, borderMode=border)
        check("OpenCV remap", ours, theirs, BYTE_TOLERANCE, (options, width))
