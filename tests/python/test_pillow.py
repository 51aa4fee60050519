"""Antialiased resizing and the forms that give its size, against Pillow.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import math
from fractions import Fraction
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image

import fkfuse
from harness import (
    BYTE_TOLERANCE,
    FLOAT_TOLERANCE,
    Pipeline,
    check,
    check_nearest,
    largest_differences,
    noise,
    random_size,
    run,
    size_pairs,
)
from references import pillow_resize, short_side

FILTERS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos": Image.LANCZOS}


@pytest.mark.parametrize("name", FILTERS)
def test_float_path(backend, rng, name):
    for before, after in size_pairs(rng, 24):
        picture = noise(rng, before, rng.choice([1, 3]))
        ops = "resize:{}x{},{}".format(*after, name)
        theirs = pillow_resize(picture.astype(np.float32), after, FILTERS[name])
        ours = run(ops, backend, picture)
        check(f"Pillow {name} float32", ours, theirs, FLOAT_TOLERANCE, (before, ops))


def clipped_between_passes(picture, size, resample):
    """Marks the results that Pillow's 8-bit path changes by clipping its first pass.

    That is the horizontal one, but newer versions start with the vertical one for some sizes.
    """
    marks = []
    for between in (size[0], picture.shape[0]), (picture.shape[1], size[1]):
        first = pillow_resize(picture.astype(np.float32), between, resample)
        marks.append(pillow_resize(first - first.clip(0, 255), size, resample) != 0)
    return np.logical_or(*marks)


@pytest.mark.parametrize("name", FILTERS)
def test_byte_path(backend, rng, name):
    for before, after in size_pairs(rng, 24):
        # At half the contrast nothing clips, so that every sample counts.
        picture = noise(rng, before) if rng.random() < 0.5 else noise(rng, before) // 2 + 64
        ops = "resize:{}x{},{}".format(*after, name)
        ours = run(ops, backend, picture, dtype="uint8")
        theirs = pillow_resize(picture, after, FILTERS[name])
        theirs = np.where(clipped_between_passes(picture, after, FILTERS[name]), ours, theirs)
        check(f"Pillow {name} uint8", ours, theirs, BYTE_TOLERANCE, (before, ops))


@pytest.mark.parametrize("name", FILTERS)
def test_alpha_weighs_colour(backend, rng, name):
    for before, after in size_pairs(rng, 0):
        # At half the contrast nothing clips.
        picture = noise(rng, before, 4) // 2 + np.uint8([64, 64, 64, 96])
        ops = "resize:{}x{},{}|cvt:float4".format(*after, name)
        ours = run(ops, backend, picture)
        theirs = np.array(Image.fromarray(picture, "RGBA").resize(after, FILTERS[name]))
        # Pillow rounds the products to 8 bits three times, and then divides by alpha.
        slack = 1.5 * 255 / ours[..., 3:] + 1.5
        assert np.all(np.abs(ours - theirs) <= slack), (before, ops)
        largest = np.abs(ours - theirs).max()
        label = f"Pillow {name} RGBA"
        largest_differences[label] = max(largest_differences.get(label, 0), largest)


def scene(rng, size):
    """Discs of any colour, slightly blurred and grainy, as in a photograph."""
    picture = np.full((size[1], size[0], 3), 128, np.uint8)
    for _ in range(40):
        centre = tuple(int(rng.integers(side)) for side in size)
        colour = rng.integers(0, 256, 3).tolist()
        cv2.circle(picture, centre, int(rng.integers(2, max(size) // 4)), colour, cv2.FILLED)
    grain = rng.normal(0, 3, picture.shape)
    return (cv2.GaussianBlur(picture, (0, 0), 0.6) + grain).clip(0, 255).astype(np.uint8)


def test_clipping_between_passes_is_rare(backend, rng):
    far = []
    for before, after in [
        ((640, 480), (298, 224)),
        ((300, 200), (336, 224)),
        ((99, 99), (224, 224)),
    ]:
        picture = scene(rng, before)
        ours = run("resize:{}x{},bicubic".format(*after), backend, picture, dtype="uint8")
        theirs = pillow_resize(picture, after, Image.BICUBIC)
        far.append(np.abs(ours.astype(int) - theirs).ravel() > BYTE_TOLERANCE)
    share = np.concatenate(far).mean()
    largest_differences["Pillow bicubic uint8, % of samples off by more than 1"] = 100 * share
    assert share < 0.001


def test_nearest(backend, rng):
    for before, after in size_pairs(rng, 24):
        picture = noise(rng, before)
        ops = "resize:{}x{},nearest".format(*after)
        resize = partial(pillow_resize, size=after, resample=Image.NEAREST)
        ours = run(ops, backend, picture)
        check_nearest("Pillow nearest", ours, picture, resize, 0.5, (before, ops))


def half_up(number):
    return math.floor(number + Fraction(1, 2))


def scaled(size, factor, rounding):
    return tuple(max(rounding(side * factor), 1) for side in size)


# For a size and a number: the arguments of `resize`, and the size that it gives.
FORMS = {
    "short": lambda size, n: (f"short={n}", short_side(size, n)),
    "long": lambda size, n: (f"long={n}", scaled(size, Fraction(n, max(size)), math.floor)),
    "width": lambda size, n: (f"width={n}", scaled(size, Fraction(n, size[0]), round)),
    "height": lambda size, n: (f"height={n}", scaled(size, Fraction(n, size[1]), round)),
    "scale": lambda size, n: (f"scale={n / 16}", scaled(size, Fraction(n, 16), round)),
    "short-and-long": lambda size, n: (
        f"short={n},long={2 * n}",
        scaled(size, min(Fraction(n, min(size)), Fraction(2 * n, max(size))), half_up),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_that_keep_the_shape(backend, rng, form):
    for before in [(1, 1), (3, 2), *(random_size(rng, 90) for _ in range(10))]:
        picture = noise(rng, before)
        arguments, after = FORMS[form](before, int(rng.integers(1, 40)))
        ours = run(f"resize:{arguments}", backend, picture)
        theirs = pillow_resize(picture.astype(np.float32), after)
        check("Pillow bilinear float32", ours, theirs, FLOAT_TOLERANCE, (before, arguments))


def test_bare_resize_takes_the_size_downstream(backend, rng):
    for before, after in size_pairs(rng, 2):
        picture = noise(rng, before)
        caps = "other/tensors,dimensions=(string)3:{}:{}:1".format(*after)
        with Pipeline("resize|write:hwc", backend, caps=caps) as pipeline:
            ours = np.array(fkfuse.tensor(pipeline.process(picture)))[0]
        theirs = pillow_resize(picture.astype(np.float32), after)
        check("Pillow bilinear float32", ours, theirs, FLOAT_TOLERANCE, (before, after))
