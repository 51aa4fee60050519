"""Neighbourhood ops, warps and lens models against OpenCV, at every border.

SPDX-License-Identifier: LGPL-2.1-or-later

OpenCV 4 rounds a warp's positions to 1/32 pixel. So noise is warped only by matrices that give such
positions. The others move waves that rise by up to 32 levels in a pixel, where OpenCV's
rounding is worth half a level and a slip of half a pixel 16.
"""

from functools import partial

import cv2
import numpy as np
import pytest

from harness import BYTE_TOLERANCE, FLOAT_TOLERANCE, check, noise, random_size, run
from references import BORDERS, pad

WAVE_TOLERANCE = 1
FILL = (10, 200, 77)
MARGIN = 16
WEIGHTS = np.float32([[1, -2, 0.5, 0, 0.25], [0, 1, 3, -1, 0], [-1, 0, 0.25, 0, -1]])


def sharpen(picture, **border):
    return picture + 1.5 * (picture - cv2.GaussianBlur(picture, (3, 3), 0, **border))


def sobel(picture, dx, **border):
    return cv2.Sobel(picture, -1, dx, 1 - dx, **border)


def median(picture, size, borderType):
    assert borderType == cv2.BORDER_REPLICATE
    return cv2.medianBlur(picture, size)


FILTERS = {
    **{f"blur:{n}": partial(cv2.GaussianBlur, ksize=(n, n), sigmaX=0) for n in (3, 5, 7, 9, 11)},
    "blur:21x5,2.5": partial(cv2.GaussianBlur, ksize=(21, 5), sigmaX=2.5),
    "box:7x3": partial(cv2.blur, ksize=(7, 3)),
    f"conv:{WEIGHTS.tolist()}": partial(cv2.filter2D, ddepth=-1, kernel=WEIGHTS),
    "sharpen:1.5": sharpen,
    "sobel:x": partial(sobel, dx=1),
    "sobel:y": partial(sobel, dx=0),
    "sobel:magnitude": lambda p, **border: np.hypot(sobel(p, 0, **border), sobel(p, 1, **border)),
    "median:3": partial(median, size=3),
    "median:5": partial(median, size=5),
    "erode:5x3": partial(cv2.erode, kernel=np.ones((3, 5), np.uint8)),
    "dilate:3x7": partial(cv2.dilate, kernel=np.ones((7, 3), np.uint8)),
}

INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}


def name_border(border):
    return f"border={border}" + (f",fill={FILL}" if border == "constant" else "")


def apply_filter(ops, picture, border):
    """Where OpenCV's filter lacks the border, it gets a picture that OpenCV has padded."""
    if border == "replicate" or (border.startswith("reflect") and not ops.startswith("median")):
        return FILTERS[ops](picture, borderType=BORDERS[border])
    padded = pad(picture, *[MARGIN] * 4, border, FILL)
    return FILTERS[ops](padded, borderType=cv2.BORDER_REPLICATE)[MARGIN:-MARGIN, MARGIN:-MARGIN]


@pytest.mark.parametrize("ops", FILTERS, ids=lambda ops: ops.split(":[")[0])
def test_filter(backend, rng, ops):
    name = ops.split(":")[0]
    for border in BORDERS:
        more = [(3, 2), random_size(rng)] if backend == "cpu-portable" else []
        for size in [(70, 33), *more]:
            picture = noise(rng, size)
            ours = run(f"{ops},{name_border(border)}", backend, picture)
            theirs = apply_filter(ops, picture.astype(np.float32), border)
            check(f"OpenCV {name} float32", ours, theirs, FLOAT_TOLERANCE, (size, ops, border))


@pytest.mark.parametrize("ops", ["blur:5", "box:7x3", "median:5", "erode:5x3", "dilate:3x7"])
def test_usual_border_in_bytes(backend, rng, ops):
    picture, name = noise(rng, (70, 33)), ops.split(":")[0]
    theirs = cv2.medianBlur(picture, 5) if name == "median" else FILTERS[ops](picture)
    ours = run(ops, backend, picture, dtype="uint8")
    check(f"OpenCV {name} uint8", ours, theirs, BYTE_TOLERANCE, ops)


def opencv_warp(picture, matrix, size, flags, border):
    warp = cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective
    options = {"flags": flags, "borderMode": BORDERS[border], "borderValue": FILL}
    return warp(picture.astype(np.float32), matrix, size, **options)


@pytest.mark.parametrize("name", INTERPOLATIONS)
def test_warp_of_noise(backend, rng, name):
    for border in BORDERS:
        # OpenCV 5 departs from 4 in bicubic borders far outside the picture, and in ties.
        least = 80 if name == "bicubic" and not cv2.__version__.startswith("4.") else 1
        picture = noise(rng, [max(side, least) for side in random_size(rng, 60)])
        matrix = (np.eye(2, 3) * 32 + rng.integers(-12, 13, (2, 3)) * [1, 1, 31]) / 32
        matrix[:, 2] += 1 / 128 if name == "nearest" else 0
        ops = f"warp:{matrix.tolist()},size=70x50,inverse=true,{name},{name_border(border)}"
        flags = INTERPOLATIONS[name] | cv2.WARP_INVERSE_MAP
        theirs = opencv_warp(picture, matrix, (70, 50), flags, border)
        check(f"OpenCV warp {name}", run(ops, backend, picture), theirs, FLOAT_TOLERANCE, ops)


def make_waves(width=96, height=72):
    """They meet the fill's colour at the edges, so that no border makes a step."""
    y, x = np.mgrid[:height, :width]
    shape = np.sin(x * 8 * np.pi / (width - 1)) * np.sin(y * 6 * np.pi / (height - 1))
    return np.uint8(np.round(128 + shape[..., np.newaxis] * [120, -90, 60]))


def check_waves(label, backend, ops, locate):
    """`locate` gives OpenCV's result, from a picture and the options of a border."""
    picture = make_waves()
    for border, mode in BORDERS.items():
        fill = ",fill=128" if border == "constant" else ""
        ours = run(f"{ops},border={border}{fill}", backend, picture)
        theirs = locate(picture.astype(np.float32), borderMode=mode, borderValue=(128,) * 3)
        check(f"OpenCV {label} of waves", ours, theirs, WAVE_TOLERANCE, (ops, border))


def test_perspective(backend):
    matrix = np.array([[0.71, 0.13, 9.3], [-0.08, 0.83, 11.9], [0.0011, -0.0023, 1]])
    warp = partial(cv2.warpPerspective, M=matrix, dsize=(110, 80))
    check_waves("perspective", backend, f"warp:{matrix.tolist()},size=110x80", warp)


def test_affine(backend):
    matrix = np.array([[0.71, 0.33, -9.3], [-0.28, 1.13, 11.9]])
    warp = partial(cv2.warpAffine, M=matrix, dsize=(96, 72))
    check_waves("affine", backend, f"warp:{matrix.tolist()}", warp)


def test_rotate(backend, rng):
    degrees = rng.uniform(-360, 360)
    matrix = cv2.getRotationMatrix2D((47.5, 35.5), -degrees, 1)
    warp = partial(cv2.warpAffine, M=matrix, dsize=(96, 72))
    check_waves("rotate", backend, f"rotate:{degrees}", warp)


PINHOLE = 0.31, -0.12, 0.013, -0.021, 0.07


@pytest.mark.parametrize(
    ("name", "model", "coefficients"),
    [
        ("undistort", cv2, PINHOLE),
        ("undistort", cv2, (*PINHOLE, 0.2, 0.15, -0.1)),
        ("undistort", cv2, (*PINHOLE, 0.2, 0.15, -0.1, 0.03, -0.02, -0.04, 0.05)),
        ("undistort", cv2, (*PINHOLE, 0.2, 0.15, -0.1, 0.03, -0.02, -0.04, 0.05, 0.11, -0.17)),
        ("fisheye", cv2.fisheye, (0.61, -0.12, 0.23, 0.17)),
    ],
    ids=["undistort-5", "undistort-8", "undistort-12", "undistort-14", "fisheye"],
)
def test_lens(backend, name, model, coefficients):
    camera = np.array([[70, 0, 44.3], [0, 65, 37.6], [0, 0, 1]])
    maps = model.initUndistortRectifyMap(
        camera, np.array(coefficients), np.eye(3), camera, (96, 72), cv2.CV_32FC1
    )
    remap = partial(cv2.remap, map1=maps[0], map2=maps[1], interpolation=cv2.INTER_LINEAR)
    check_waves(name, backend, f"{name}:70,65,44.3,37.6," + ",".join(map(str, coefficients)), remap)
