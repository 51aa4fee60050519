"""Ops on the files that NumPy, Pillow and OpenCV write, and the colour maps against OpenCV's.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import cv2
import numpy as np
import pytest
from PIL import Image

from harness import Pipeline, check, noise, run

SIZE = (13, 6)


def save(path, array, version=None):
    with path.open("wb") as file:
        np.lib.format.write_array(file, array, version)
    return f"'{path}'"


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("add", np.add),
        ("sub", np.subtract),
        ("mul", np.multiply),
        ("div", np.divide),
        ("min", np.minimum),
        ("max", np.maximum),
        ("absdiff", lambda v, operand: abs(v - operand)),
        ("pow", np.power),
    ],
)
def test_file_operand(backend, rng, tmp_path, op, function):
    picture = noise(rng, SIZE)
    operand = rng.uniform(0.1, 2 if op == "pow" else 255, picture.shape).astype(np.float32)
    ours = run(f"{op}:{save(tmp_path / 'a.npy', operand)}", backend, picture)
    np.testing.assert_allclose(ours, function(picture.astype(np.float64), operand), rtol=3e-7)


def test_npy_types_orders_and_versions(backend, rng, tmp_path):
    black = np.zeros_like(noise(rng, SIZE))
    names = ["?", "u1", "i1"] + [
        order + kind + size for order in "<>" for kind in "uif" for size in "248"
    ]
    for i, name in enumerate(names):
        low = 0 if "u" in name else -120
        array = (rng.uniform(low, 120, black.shape) * 100 ** (name[-1] in "248")).astype(name)
        array[0, 0] = 0
        stored = np.asfortranarray(array) if i % 2 else array
        file = save(tmp_path / "a.npy", stored, (i % 3 + 1, 0))
        assert np.array_equal(run(f"add:{file}", backend, black), array.astype(np.float32)), name


@pytest.mark.parametrize("size", [SIZE, (4, 2)])
def test_npy_shapes(backend, rng, tmp_path, size):
    picture, colour, gray = noise(rng, size), noise(rng, size), noise(rng, size, 1)
    for operand in (colour, gray):
        planar = operand.transpose(2, 0, 1)
        for stored in (operand[None], planar, np.asfortranarray(planar)[None], operand.squeeze()):
            ours = run(f"sub:{save(tmp_path / 'a.npy', stored)}", backend, picture)
            assert np.array_equal(ours, picture.astype(int) - operand), stored.shape


@pytest.mark.parametrize("size", [SIZE, (1, 3), (3, 1)])
@pytest.mark.parametrize("shape", [(3,), (3, 1, 1), (1, 1, 3), (1, 3, 1, 1), (1,)])
def test_npy_of_a_number_for_each_channel(backend, rng, tmp_path, size, shape):
    picture, numbers = noise(rng, size), np.array([103.5, 116.25, 123.75])[: max(shape)]
    ours = run(f"sub:{save(tmp_path / 'a.npy', numbers.reshape(shape))}", backend, picture)
    assert np.array_equal(ours, picture - numbers)


def test_operand_lies_where_the_op_stands(backend, rng, tmp_path):
    picture, operand = noise(rng, (20, 9), 4), noise(rng, SIZE, 4)
    ops = f"read:uchar4|crop:3,2,13,6|add:{save(tmp_path / 'a.npy', operand)}|flip:h"
    expected = picture[2:8, 3:16].astype(int) + operand
    assert np.array_equal(run(ops, backend, picture), expected[:, ::-1])


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_operand(backend, rng, tmp_path, mode):
    picture = noise(rng, SIZE)
    image = Image.fromarray(noise(rng, SIZE, 4)).convert("RGB" if mode == "P" else "RGBA")
    image.convert(mode).save(tmp_path / "a.png")
    operand = np.array(Image.open(tmp_path / "a.png").convert("RGBA"))[..., :3]
    ours = run(f"sub:'{tmp_path}/a.png'", backend, picture)
    assert np.array_equal(ours, picture.astype(int) - operand)


def test_png_is_on_the_scale_of_white(backend, rng, tmp_path):
    black = np.zeros_like(noise(rng, SIZE, 1))
    caps = "video/x-raw,format=GRAY16_LE,width=14,height=6"
    deep, mask = rng.integers(0, 4096, (6, 14, 1), np.uint16), noise(rng, SIZE, 1)
    cv2.imwrite(str(tmp_path / "deep.png"), deep)
    cv2.imwrite(str(tmp_path / "mask.png"), mask.repeat(3, 2))

    for read, scale in (("read", 1 / 257), ("read:ushort", 1), ("read:ushort,bits=12", 1)):
        ours = run(f"{read}|add:'{tmp_path}/deep.png'", backend, bytes(deep.nbytes), caps)
        np.testing.assert_allclose(ours, deep * scale, rtol=1e-7)
    ours = run(f"read:ushort|add:'{tmp_path}/mask.png'", backend, black)
    assert np.array_equal(ours, mask.astype(int) * 257)


def test_changed_file_is_read_again(backend, tmp_path):
    black = np.zeros((2, 4, 1), np.uint8)
    with Pipeline("", backend) as pipeline:
        for value in (3, 4):
            file = save(tmp_path / "a.npy", black + value)
            pipeline.element.set_property("ops", f"add:{file}")
            assert pipeline.process(black).get_buffer().extract_dup(0, 8) == bytes([value] * 8)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_overlay_is_alpha_composite(backend, rng, tmp_path, mode):
    picture, logo = noise(rng, (40, 20), 4), Image.fromarray(noise(rng, SIZE, 4)).convert(mode)
    logo.save(tmp_path / "a.png")
    theirs = Image.fromarray(picture.copy())
    theirs.alpha_composite(logo.convert("RGBA"), (30, 3))
    ours = run(f"read:uchar4|overlay:'{tmp_path}/a.png',30,3", backend, picture)
    check("overlay, Pillow", ours, np.array(theirs), 0.51, mode)


@pytest.mark.parametrize("name", ["viridis", "inferno", "turbo", "jet"])
def test_colormap_is_opencvs(backend, name):
    ramp = np.arange(256, dtype=np.uint8).reshape(4, 64, 1)
    theirs = cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name.upper()}"))[..., ::-1]
    # Jet's ramps lie on halves, which builds of OpenCV round either way.
    tolerance = 1 if name == "jet" else 0
    check("colormap, OpenCV", run(f"colormap:{name}", backend, ramp), theirs, tolerance, name)
