"""Letterbox, crop, pad, flips and turns, alone and in any order, against OpenCV and Pillow.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image

from harness import FLOAT_TOLERANCE, check, noise, random_size, run, size_pairs
from references import (
    BORDERS,
    area_slips,
    centre_crop,
    letterbox,
    opencv_resize,
    pad,
    pillow_resize,
)

LETTERBOXES = {
    "": {},
    ",fill=(1,2,250),align=topleft": {"fill": (1, 2, 250), "centre": False},
    ",upscale=false": {"upscale": False},
    ",stride=8": {"stride": 8},
    ",antialias=true": {"resize": pillow_resize},
    ",bicubic": {"resize": partial(opencv_resize, interpolation=cv2.INTER_CUBIC)},
}

TURNS = {
    "flip:h": partial(cv2.flip, flipCode=1),
    "flip:v": partial(cv2.flip, flipCode=0),
    "flip:hv": partial(cv2.flip, flipCode=-1),
    "transpose": cv2.transpose,
    "rotate:90": partial(cv2.rotate, rotateCode=cv2.ROTATE_90_CLOCKWISE),
    "rotate:180": partial(cv2.rotate, rotateCode=cv2.ROTATE_180),
    "rotate:270": partial(cv2.rotate, rotateCode=cv2.ROTATE_90_COUNTERCLOCKWISE),
    "rotate:-90": partial(cv2.rotate, rotateCode=cv2.ROTATE_90_COUNTERCLOCKWISE),
    "rotate:360": np.copy,
}


def sizes(rng, count):
    return [(1, 1), (1, 4), (5, 1), *(random_size(rng) for _ in range(count))]


@pytest.mark.parametrize("options", LETTERBOXES)
def test_letterbox(backend, rng, options):
    for before, after in size_pairs(rng, 6):
        if "stride" in options:
            after = tuple(8 * -(-side // 8) for side in after)
        picture = noise(rng, before)
        ops = "letterbox:{}x{}{}".format(*after, options)
        theirs = letterbox(picture.astype(np.float32), after, **LETTERBOXES[options])
        check("letterbox", run(ops, backend, picture), theirs, FLOAT_TOLERANCE, (before, ops))


def random_crop(rng, picture):
    width, height = (int(rng.integers(1, side + 1)) for side in picture.shape[1::-1])
    if rng.random() < 0.5:
        return f"crop:{width}x{height}", centre_crop(picture, (width, height))
    x, y = rng.integers(picture.shape[1] - width + 1), rng.integers(len(picture) - height + 1)
    return f"crop:{x},{y},{width},{height}", picture[y : y + height, x : x + width]


def random_pad(rng, picture, border=None):
    border = border or rng.choice(list(BORDERS))
    sides = rng.integers(0, 12, 4).tolist()
    ops = "pad:{},{},{},{},border={}".format(*sides, border)
    if border != "constant":
        return ops, pad(picture, *sides, border)
    fill = rng.integers(0, 256, 3).tolist()
    return ops + ",fill=({},{},{})".format(*fill), pad(picture, *sides, fill=fill)


def random_turn(rng, picture):
    ops = rng.choice(list(TURNS))
    return ops, TURNS[ops](picture)


def random_resize(rng, picture):
    size = random_size(rng, 80)
    slips = any(area_slips(*sides).any() for sides in zip(picture.shape[1::-1], size, strict=True))
    name, resize = [
        ("bilinear", pillow_resize),
        ("bicubic", partial(pillow_resize, resample=Image.BICUBIC)),
        ("antialias=false", opencv_resize),
        ("area", partial(opencv_resize, interpolation=cv2.INTER_AREA)),
    ][rng.integers(3 if slips else 4)]
    return "resize:{}x{},{}".format(*size, name), resize(picture, size)


def random_letterbox(rng, picture, gray):
    size = random_size(rng, 80)
    return "letterbox:{}x{}".format(*size), letterbox(picture, size, fill=gray)


def random_value_op(rng, picture):
    return [("invert", 255 - picture), ("min:200", picture.clip(max=200))][rng.integers(2)]


def test_crop(backend, rng):
    for size in sizes(rng, 16):
        picture = noise(rng, size)
        ops, theirs = random_crop(rng, picture)
        check("crop", run(ops, backend, picture), theirs, 0, (size, ops))


@pytest.mark.parametrize("border", BORDERS)
def test_pad(backend, rng, border):
    for size in sizes(rng, 6):
        picture = noise(rng, size)
        ops, theirs = random_pad(rng, picture, border)
        check("pad", run(ops, backend, picture), theirs, 0, (size, ops))


def test_pad_to_a_size(backend, rng):
    for width, height in sizes(rng, 3):
        picture = noise(rng, (width, height))
        for ops, right, bottom in [
            (f"pad:{width + 3}x{height + 1}", 3, 1),
            ("pad:multiple=32", -width % 32, -height % 32),
        ]:
            theirs = pad(picture, 0, 0, right, bottom)
            check("pad", run(ops, backend, picture), theirs, 0, (width, height, ops))


def test_centre_crop_pads_as_torchvision_does(backend, rng):
    for size in sizes(rng, 8):
        picture, wanted = noise(rng, size), random_size(rng, 80)
        lack = np.subtract(wanted, size).clip(0)
        padded = pad(picture, *map(int, (*lack // 2, *(lack + 1) // 2)))
        left, top = (round(spare / 2) for spare in np.subtract(padded.shape[1::-1], wanted))
        theirs = padded[top : top + wanted[1], left : left + wanted[0]]
        ours = run("crop:{}x{}".format(*wanted), backend, picture)
        check("crop", ours, theirs, 0, (size, wanted))


@pytest.mark.parametrize("ops", TURNS)
def test_flips_and_turns(backend, rng, ops):
    for size in sizes(rng, 2):
        picture = noise(rng, size)
        check("flips and turns", run(ops, backend, picture), TURNS[ops](picture), 0, size)


def test_any_ops_in_any_order(backend, rng):
    others = [random_resize, random_crop, random_pad, random_turn, random_value_op]
    for size in sizes(rng, 37):
        picture = noise(rng, size)
        chain, theirs = [], picture.astype(np.float32)
        for _ in range(rng.integers(2, 7)):
            gray = 255 - 114 if chain.count("invert") % 2 else 114
            steps = [partial(random_letterbox, gray=gray), *others]
            # A letterbox would undo a resize's change of pixel aspect ratio, and OpenCV has none.
            stretched = any(ops.startswith("resize") for ops in chain)
            ops, theirs = steps[rng.integers(int(stretched), len(steps))](rng, theirs)
            chain.append(ops)
        ops = "|".join(chain)
        check("2 to 6 ops", run(ops, backend, picture), theirs, FLOAT_TOLERANCE, (size, ops))
