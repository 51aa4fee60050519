"""Statistics, histograms and state, against NumPy, OpenCV and Pillow.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import fkfuse
from harness import BYTE_TOLERANCE, FLOAT_TOLERANCE, Pipeline, check, noise, run

SIZES = [(1, 1), (7, 5), (64, 48), (331, 97)]


def dull(rng, size, channels):
    """Returns a picture whose histogram is a narrow hill."""
    return np.atleast_3d(cv2.blur(noise(rng, size, channels), (3, 3)))


def on_luma(function, picture):
    if picture.shape[2] == 1:
        return function(picture)
    planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)
    planes[..., 0] = function(planes[..., 0].copy())
    return cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)


def test_standardising(backend, rng):
    picture = dull(rng, (331, 97), 3)
    theirs = (picture - picture.mean((0, 1))) / picture.std((0, 1))
    check("NumPy standardising", run("expr:(v-mean(v))/std(v)", backend, picture), theirs, 1e-5, "")


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("ops", "function"),
    [
        ("equalize", cv2.equalizeHist),
        ("clahe", cv2.createCLAHE().apply),
        ("clahe:2.5,3x5", cv2.createCLAHE(2.5, (3, 5)).apply),
    ],
    ids=["equalize", "clahe", "clahe-3x5"],
)
def test_equalising(backend, rng, channels, ops, function):
    for size in SIZES if channels == 1 else SIZES[-1:]:
        picture = dull(rng, size, channels)
        ours, tolerance = run(ops, backend, picture, dtype="uint8"), (channels > 1) * BYTE_TOLERANCE
        check(f"OpenCV {ops}", ours, on_luma(function, picture), tolerance, size)


def test_clahe_of_16_bits(backend, rng):
    picture = np.uint16(rng.normal(30_000, 40, (48, 66)))
    caps = "video/x-raw,format=GRAY16_LE,width=66,height=48"
    ours = run("read:ushort|clahe:900,2x3", backend, picture.tobytes(), caps, dtype="uint16")
    check("OpenCV clahe 16", ours, cv2.createCLAHE(900, (2, 3)).apply(picture), 1, "")


@pytest.mark.parametrize("cutoff", [(0, 0), (2, 2), (1, 30)])
def test_autocontrast(backend, rng, cutoff):
    for size in SIZES[1::2]:
        picture = dull(rng, size, 3)
        ours = run("autocontrast:{},{}".format(*cutoff), backend, picture, dtype="uint8")
        theirs = np.asarray(ImageOps.autocontrast(Image.fromarray(picture), cutoff))
        check("Pillow autocontrast", ours, theirs, BYTE_TOLERANCE, size)


def test_window_between_percentiles(backend, rng):
    picture = np.uint16(rng.normal(29_500, 300, (120, 160)))
    caps = "video/x-raw,format=GRAY16_LE,width=160,height=120"
    ours = run("read:ushort|window:1,99.5,percentiles=true", backend, picture.tobytes(), caps)
    theirs = np.interp(picture, np.percentile(picture, [1, 99.5]), [0, 255])
    check("NumPy percentiles", ours, theirs, FLOAT_TOLERANCE, "")


def test_motion_score(backend, rng):
    pictures = [noise(rng, (64, 48), 1) for _ in range(3)]
    small = [cv2.resize(np.float32(x), (16, 12), interpolation=cv2.INTER_AREA) for x in pictures]
    with Pipeline("resize:16x12,area|measure:motion,abs(v-last)|write:chw", backend) as pipeline:
        scores = [fkfuse.measures(pipeline.process(picture)) for picture in pictures]
    theirs = [[cv2.absdiff(small[i], small[max(i - 1, 0)]).mean()] for i in range(3)]
    np.testing.assert_allclose([x["motion"] for x in scores], theirs, atol=1e-3)


def test_a_call_is_one_clip(rng):
    pictures = [noise(rng, (9, 5)) for _ in range(4)]
    chain = fkfuse.Chain("expr:mix(prev,v,0.25)|write:hwc", backend="cpu")
    average = np.float32(pictures[0])
    for picture in pictures:
        cv2.accumulateWeighted(picture, average, 0.25)
    for _ in range(2):
        np.testing.assert_allclose(chain(pictures)[-1], average, atol=1e-3)
    with pytest.raises(fkfuse.Error, match="one clip"):
        chain([pictures[0], noise(rng, (8, 5))])


def test_measures_need_a_pipeline_that_measures(rng):
    with pytest.raises(fkfuse.Error, match="expr:mean"):
        fkfuse.Chain("measure:brightness")
    with Pipeline("invert", "cpu") as pipeline, pytest.raises(fkfuse.Error, match="put measure"):
        fkfuse.measures(pipeline.process(noise(rng, (4, 4))))
