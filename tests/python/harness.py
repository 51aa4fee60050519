"""Sends NumPy pictures through the element, and compares the results with a library's.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import ctypes
import os
from pathlib import Path

import gi
import numpy as np
import pytest

# GStreamer would make libunwind the unwinder of a PyTorch that is imported later, which crashes.
ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
gi.require_version("Gst", "1.0")
from gi.repository import Gst

import fkfuse

Gst.init([])

ROOT = Path(__file__).resolve().parents[2]
CLIP = ROOT / "tests/element/pattern.h264"
# For other programs, which have no use for a preloaded ASan. A recipe loads it again.
PLAIN_ENV = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}

APPSRC = "appsrc name=in format=time"
FLOAT_TOLERANCE = 0.03
BYTE_TOLERANCE = 1
FRAME_NS = 40_000_000
TIMEOUT_S = 60

largest_differences = {}


class PipelineError(Exception):
    pass


def skip_for_gpu(reason):
    if os.environ.get("FK_REQUIRE_GPU") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def pack_rows(picture):
    """Returns the bytes of one plane, with GStreamer's padding of rows to four bytes."""
    rows = np.ascontiguousarray(picture).reshape(len(picture), -1).view(np.uint8)
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)), constant_values=0xA5).tobytes()


class Pipeline:
    """`source ! fkfuse ! caps ! appsink`, playing."""

    def __init__(self, ops, backend, *, source=APPSRC, caps="", options="", prepare=None):
        self.pipeline = Gst.parse_launch(
            f"{source} ! fkfuse name=fuse backend={backend} {options} "
            f"! appsink name=out sync=false max-buffers=4 enable-last-sample=false"
        )
        self.source, self.element, self.sink = map(self.pipeline.get_by_name, ("in", "fuse", "out"))
        self.element.set_property("ops", ops)
        if caps:
            self.sink.set_property("caps", Gst.Caps.from_string(caps))
        if prepare:
            prepare(self.element)
        self.frames = 0
        if self.pipeline.set_state(Gst.State.PLAYING) == Gst.StateChangeReturn.FAILURE:
            self.raise_any_error()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.pipeline.set_state(Gst.State.NULL)

    def raise_any_error(self):
        message = self.pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
        if message is not None:
            self.pipeline.set_state(Gst.State.NULL)
            error, details = message.parse_error()
            raise PipelineError(error.message, details)

    def push(self, picture, caps=None):
        """Takes bytes with their caps, or an array of height, width and channels."""
        if caps is None:
            height, width, channels = picture.shape
            name = {1: "GRAY8", 3: "RGB", 4: "RGBA"}[channels]
            caps = f"video/x-raw,format={name},width={width},height={height}"
            picture = pack_rows(picture)
        buffer = Gst.Buffer.new_wrapped(picture)
        buffer.pts = self.frames * FRAME_NS
        self.frames += 1
        self.source.set_property("caps", Gst.Caps.from_string(caps + ",framerate=25/1"))
        self.source.emit("push-buffer", buffer)

    def pull(self):
        """Returns the next sample, or None at the end of the stream."""
        for _ in range(TIMEOUT_S * 20):
            sample = self.sink.emit("try-pull-sample", Gst.SECOND // 20)
            if sample is not None:
                return sample
            self.raise_any_error()
            if self.sink.get_property("eos"):
                return None
        raise TimeoutError(f"no frame in {TIMEOUT_S} s")

    def process(self, picture, caps=None):
        self.push(picture, caps)
        return self.pull()

    def stat(self, name):
        found, value = self.element.get_property("stats").get_uint64(name)
        assert found
        return value


def run(ops, backend, picture, caps=None, *, dtype="float32"):
    """Returns what `ops` makes of `picture`, as an array of height, width and channels."""
    with Pipeline(f"{ops}|write:hwc,{dtype}", backend) as pipeline:
        return np.array(fkfuse.tensor(pipeline.process(picture, caps)))[0]


def noise(rng, size, channels=3):
    return rng.integers(0, 256, (size[1], size[0], channels), np.uint8)


def random_size(rng, largest=200):
    """As many sides below 14 as above."""
    return tuple(int(side) for side in np.exp(rng.uniform(0, np.log(largest + 1), 2)))


def size_pairs(rng, count):
    """Sizes before and after: the smallest, equal ones, whole factors, a camera's, random ones."""
    yield from [
        ((1, 1), (1, 1)),
        ((1, 1), (5, 3)),
        ((7, 9), (1, 1)),
        ((2, 3), (3, 2)),
        ((33, 17), (33, 17)),
        ((64, 48), (32, 24)),
        ((20, 15), (60, 45)),
        ((640, 427), (336, 224)),
    ]
    for _ in range(count):
        yield random_size(rng), random_size(rng)


def check(label, ours, theirs, tolerance, case):
    """Asserts that two pictures agree, and keeps the largest difference for the report."""
    theirs = np.atleast_3d(theirs)
    assert ours.shape == theirs.shape, case
    difference = np.abs(ours.astype(np.float64) - theirs).max(initial=0)
    largest_differences[label] = max(largest_differences.get(label, 0), difference)
    assert difference <= tolerance, f"{case}: off by {difference}"


def check_nearest(label, ours, picture, resize, offset, case):
    """Checks floor((x + offset) * in / out), and that the library's `resize` agrees with it.

    Where that position is a whole number, the library's floats may fall on either side of it.
    """
    indices, untied = [], []
    for before, after in zip(picture.shape[:2], ours.shape[:2], strict=True):
        index, rest = np.divmod((2 * np.arange(after) + int(2 * offset)) * before, 2 * after)
        indices.append(index)
        untied.append(rest != 0)
    assert np.array_equal(ours, picture[np.ix_(*indices)]), case
    check(label, ours[np.ix_(*untied)], resize(picture)[np.ix_(*untied)], 0, case)
