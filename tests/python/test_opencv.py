"""Resizing without antialiasing, maps, warped regions and the bilateral filter, against OpenCV.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from functools import partial

import cv2
import numpy as np
import pytest

from fkfuse import Chain, Detection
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


ARCFACE = np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299]) + 1j * np.array(
    [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]
)


def as_rows(points):
    return np.stack([points.real, points.imag], -1)


def picture_to_warp(rng, size):
    """Before version 5, OpenCV rounds positions to 1/32, which only gentle slopes forgive."""
    if int(cv2.__version__.split(".")[0]) >= 5:
        return noise(rng, size)
    coarse = noise(rng, (size[0] // 10, size[1] // 10))
    return cv2.resize(np.pad(coarse, [(1, 1), (1, 1), (0, 0)]), size)


def cut_out(options, backend, picture, detections):
    chain = Chain(f"rois:{options}|write:hwc,uint8", backend=backend)
    return chain(picture, boxes=detections, geometry=True)


def warp_quadrilateral(picture, corners, size):
    """OpenCV has pixel centres at whole numbers, so corners lie half a pixel before those."""
    target = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    matrix = cv2.getPerspectiveTransform(np.float32(corners - 0.5), np.float32(target - 0.5))
    return cv2.warpPerspective(picture, matrix, size)


def test_aligned_faces(backend, rng):
    picture = picture_to_warp(rng, (320, 240))
    # The last two reach outside the picture.
    centres = [160 + 120j, 100 + 90j, 20 + 200j, 300 + 10j]
    turns = rng.uniform(0.5, 1.2, 4) * np.exp(1j * rng.uniform(-3, 3, 4))
    errors = rng.normal(0, 2, (4, 5)) + 1j * rng.normal(0, 2, (4, 5))
    faces = np.c_[centres] + np.c_[turns] * (ARCFACE - 56 - 56j) + errors
    found = [Detection([0, 0, 320, 240], points=as_rows(face)) for face in faces]

    items, _ = cut_out("112x112,align=arcface", backend, picture, found)
    for ours, face in zip(items, faces, strict=True):
        turn, shift = np.polyfit(face, ARCFACE, 1)
        matrix = as_rows(np.array([turn, 1j * turn, shift])).T
        theirs = cv2.warpAffine(picture, matrix, (112, 112))
        check("OpenCV aligned face", ours, theirs, 1, face)


def test_turned_regions(backend, rng):
    picture = picture_to_warp(rng, (200, 150))
    corners = np.array([[20.5, 30], [150, 12.25], [210, 70], [33, 61]])
    found = [
        Detection([0, 0, 200, 150], corners=corners),
        Detection([40.25, 50.5, 140.75, 80], angle=25),
    ]
    turned = np.roll(cv2.boxPoints(((90.5, 65.25), (100.5, 29.5), 25)), -1, axis=0)

    items, geometry = cut_out("96x32", backend, picture, found)
    for i, quadrilateral in enumerate([corners, turned]):
        theirs = warp_quadrilateral(picture, quadrilateral, (96, 32))
        check("OpenCV quadrilateral", items[i], theirs, 1, i)
        back = geometry.points_to_source([[0, 0], [96, 0], [96, 32], [0, 32]], item=i)
        np.testing.assert_allclose(back, quadrilateral, atol=1e-3)


def test_widened_box(backend, rng):
    picture = picture_to_warp(rng, (200, 150))
    items, _ = cut_out("48x64,fit=widen", backend, picture, [[10, 4, 70, 24]])
    corners = np.array([[10, -26], [70, -26], [70, 54], [10, 54]])
    check("OpenCV widened box", items[0], warp_quadrilateral(picture, corners, (48, 64)), 1, 0)


def test_line_of_text(backend, rng):
    picture = noise(rng, (200, 150))
    items, geometry = cut_out("160x32,align=topleft,fill=0", backend, picture, [[10, 40, 70, 60]])
    theirs = np.pad(cv2.resize(picture[40:60, 10:70], (96, 32)), [(0, 0), (0, 64), (0, 0)])
    check("OpenCV line of text", items[0], theirs, 1, 0)
    assert (geometry.items[0].used_width, geometry.items[0].used_height) == (96, 32)
