"""Colour from sensors and decoders, and the inputs of well-known models, against the libraries.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import cv2
import numpy as np
import pytest
from PIL import Image

from harness import (
    BYTE_TOLERANCE,
    FLOAT_TOLERANCE,
    Pipeline,
    check,
    noise,
    pack_rows,
    random_size,
    run,
)
from references import centre_crop, letterbox, pillow_resize, short_side

# OpenCV names a pattern by the second and third pixels of its second row.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
}


def bayer_frames(rng, pattern, smallest):
    for extra in [(0, 0), (1, 1), *(random_size(rng) for _ in range(4))]:
        width, height = smallest + extra[0], smallest + extra[1]
        caps = f"video/x-bayer,format={pattern},width={width},height={height}"
        yield noise(rng, (width, height), 1)[..., 0], caps


@pytest.mark.parametrize("pattern", BAYER)
def test_demosaic_bilinear(backend, rng, pattern):
    """OpenCV computes only the inner pixels, and copies them to the edge."""
    for mosaic, caps in bayer_frames(rng, pattern, 3):
        ours = run("demosaic", backend, pack_rows(mosaic), caps, dtype="uint8")
        theirs = cv2.cvtColor(mosaic, BAYER[pattern])
        check("OpenCV demosaic uint8", ours[1:-1, 1:-1], theirs[1:-1, 1:-1], BYTE_TOLERANCE, caps)


def malvar(mosaic, pattern):
    """The filters of Malvar, He and Cutler (2004), in eighths."""

    def convolve(*quarter):
        weights = np.pad(np.array(quarter) / 8, (0, 2), "reflect")
        return cv2.filter2D(mosaic.astype(np.float64), -1, weights)

    green = convolve([0, 0, -1], [0, 0, 2], [-1, 2, 4])
    along_row = convolve([0, 0, 0.5], [0, -1, 0], [-1, 4, 5])
    along_column = convolve([0, 0, -1], [0, -1, 4], [0.5, 0, 5])
    diagonal = convolve([0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6])

    y, x = np.indices(mosaic.shape)
    planes = {"g": np.where(np.array(list(pattern))[y % 2 * 2 + x % 2] == "g", mosaic, green)}
    for colour in "rb":
        row, column = divmod(pattern.index(colour), 2)
        in_row, in_column = y % 2 == row, x % 2 == column
        places = [in_row & in_column, in_row, in_column]
        planes[colour] = np.select(places, [mosaic, along_row, along_column], diagonal)
    return np.dstack([planes[colour] for colour in "rgb"])


@pytest.mark.parametrize("pattern", BAYER)
def test_demosaic_malvar(backend, rng, pattern):
    for mosaic, caps in bayer_frames(rng, pattern, 5):
        ours = run("demosaic:malvar|clamp", backend, pack_rows(mosaic), caps)
        theirs = malvar(mosaic, pattern).clip(0, 255)
        check("Malvar demosaic", ours[2:-2, 2:-2], theirs[2:-2, 2:-2], FLOAT_TOLERANCE, caps)


@pytest.mark.parametrize(
    ("name", "conversion"),
    [
        ("NV12", cv2.COLOR_YUV2RGB_NV12),
        ("NV21", cv2.COLOR_YUV2RGB_NV21),
        ("I420", cv2.COLOR_YUV2RGB_I420),
        ("YV12", cv2.COLOR_YUV2RGB_YV12),
    ],
)
def test_yuv_with_nearest_chroma_is_opencvs(backend, rng, name, conversion):
    for blocks in [(1, 1), *(random_size(rng, 30) for _ in range(3))]:
        width, height = 8 * blocks[0], 2 * blocks[1]
        frame = rng.integers(16, 236, (height * 3 // 2, width), np.uint8)
        caps = f"video/x-raw,format={name},width={width},height={height},colorimetry=bt601"
        ours = run("read:chroma=nearest", backend, frame.tobytes(), caps, dtype="uint8")
        check("OpenCV YUV uint8", ours, cv2.cvtColor(frame, conversion), BYTE_TOLERANCE, caps)


def test_gray(backend, rng):
    picture = noise(rng, (67, 35))
    theirs = cv2.cvtColor(picture.astype(np.float32), cv2.COLOR_RGB2GRAY)
    check("OpenCV gray float32", run("gray", backend, picture), theirs, FLOAT_TOLERANCE, "gray")


PHOTO_SIZES = [(640, 427), (375, 500), (224, 224), (97, 61)]
CLASSIFIERS = {
    "resize:short=256|crop:224x224|normalize:imagenet": (
        (256, Image.BILINEAR),
        ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ),
    "resize:short=224,bicubic|crop:224x224|normalize:clip": (
        (224, Image.BICUBIC),
        ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    ),
}


@pytest.mark.parametrize("ops", CLASSIFIERS, ids=["imagenet", "clip"])
def test_classifier_input(backend, rng, ops):
    (short, resample), (mean, std) = CLASSIFIERS[ops]
    for size in PHOTO_SIZES:
        picture = noise(rng, size)
        resized = pillow_resize(picture.astype(np.float32), short_side(size, short), resample)
        levels = (run(ops, backend, picture) * std + mean) * 255
        check("classifier input", levels, centre_crop(resized, (224, 224)), FLOAT_TOLERANCE, size)


def test_yolo_input(backend, rng):
    for size in PHOTO_SIZES:
        picture = noise(rng, size)
        levels = run("letterbox:640x640|div:255", backend, picture) * 255
        theirs = letterbox(picture.astype(np.float32), (640, 640))
        check("YOLO input", levels, theirs, FLOAT_TOLERANCE, size)


def test_tonemap_takes_its_peak_from_the_caps_and_drops_it(backend):
    caps = (
        "video/x-raw,format=RGB,width=4,height=1,colorimetry=1:1:14:7,"
        "content-light-level=(string)600:200"
    )
    ramp = bytes(range(100, 220, 10))
    from_caps = run("tonemap", backend, ramp, caps)
    assert np.array_equal(from_caps, run("tonemap:peak=600", backend, ramp, caps))
    assert not np.array_equal(from_caps, run("tonemap:peak=1000", backend, ramp, caps))
    for ops, stays_hdr in (("tonemap", False), ("flip:h", True)):
        with Pipeline(ops, backend) as pipeline:
            result = pipeline.process(ramp, caps).get_caps().to_string()
        assert ("content-light-level" in result) == stays_hdr
