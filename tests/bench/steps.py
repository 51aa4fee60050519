"""Jobs that other libraries can do too, as steps that each library turns into one of its calls.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import tempfile
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
from jobs import WrongOutputError, paint, weigh

CHANNELS = {"GRAY8": 1, "YUY2": 2, "RGB": 3, "BGRA": 4, "BGRx": 4}
# The only matrix that all the libraries know, in limited range, with no word on the light.
BT601 = "colorimetry=2:4:0:0"
OPAQUE_BLACK = (0, 0, 0, 255)
# In levels of 255. The picture's grain makes a filter of another kind or size miss this.
MAX_MEAN_DIFFERENCE, GRAIN = 1.5, 30


@dataclass
class Frame:
    format: str
    width: int
    height: int

    @cached_property
    def pixels(self):
        """Planes lie one after the other, as in OpenCV."""
        if self.format in CHANNELS:
            return np.zeros((self.height, self.width, CHANNELS[self.format]), np.uint8)
        return np.zeros((self.height * 3 // 2, self.width), np.uint8)

    @property
    def size(self):
        return self.width, self.height

    @property
    def tags(self):
        return f",{BT601}" if self.format in ("NV12", "I420", "YUY2") else ""

    def __str__(self):
        return f"{self.format}:{self.width}x{self.height}{self.tags}"

    def paint(self):
        """Fills the frame with smooth colours under gray grain."""
        rgb = paint(np.arange(self.width), np.arange(self.height))
        gray = weigh(rgb, "bt601")
        grain = np.random.default_rng(0).uniform(-GRAIN, GRAIN, gray.shape)
        luma = 16 + (gray + grain) * 219 / 255
        u, v = (128 + (rgb[c] - gray)[::2, ::2] * 0.4 for c in (2, 0))
        match self.format:
            case "GRAY8":
                levels = gray + grain
            case "NV12":
                levels = np.append(luma, np.dstack([u, v]))
            case "I420":
                levels = np.append(luma, [u, v])
            case "YUY2":
                levels = np.dstack([luma, np.dstack([u, v]).repeat(2, 0).reshape(luma.shape)])
            case _:
                levels = np.dstack([*(rgb + grain), np.full_like(gray, 255)])
                levels = levels[..., : CHANNELS[self.format]]
        self.pixels[:] = np.rint(levels).reshape(self.pixels.shape)
        return self


@cache
def get_painted(*shape):
    return Frame(*shape).paint()


class Step:
    """`text` is the step as ops of a chain."""

    def make_result(self, source):
        return Frame(source.format, *source.size)

    def locate_files(self, chain):
        """Makes the files that `text` names, and returns the chain with their paths."""
        return chain


@dataclass
class Convert(Step):
    format: str

    @property
    def text(self):
        return "gray" if self.format == "GRAY8" else ""

    def make_result(self, source):
        return Frame(self.format, *source.size)


@dataclass
class Resize(Step):
    size: tuple[int, int]
    filter: str = "bilinear"
    antialias: bool = True

    @property
    def text(self):
        words = ["resize:{}x{}".format(*self.size), self.filter]
        return ",".join(words if self.antialias else [*words, "antialias=false"])

    def make_result(self, source):
        return Frame(source.format, *self.size)


@dataclass
class Filter(Step):
    op: str  # blur, box, median, erode or dilate.
    size: int
    sigma: float = 0

    @property
    def text(self):
        return f"{self.op}:{self.size}" + (f",{self.sigma}" if self.sigma else "")


class Sharpen(Step):
    weights = (0, -1, 0, -1, 5, -1, 0, -1, 0)
    text = f"conv:{weights}".replace(" ", "")


@dataclass
class Warp(Step):
    matrix: tuple[float, ...]  # Two rows or three.

    @property
    def text(self):
        return f"warp:{self.matrix}".replace(" ", "")


class Undistort(Step):
    focal_length, centre, k1 = 1500, (960, 540), -0.2
    text = "undistort:{0},{0},{1},{2},{3}".format(focal_length, *centre, k1)


@dataclass
class Bilateral(Step):
    size: int
    sigma_colour: float
    sigma_space: float

    @property
    def text(self):
        return f"bilateral:{self.size},{self.sigma_colour},{self.sigma_space}"


@dataclass
class Remap(Step):
    """Bends the picture as a lens does, and ripples it."""

    size: tuple[int, int]

    @cached_property
    def positions(self):
        centre = (np.array(self.size) - 1) / 2
        offsets = np.dstack(np.meshgrid(*map(np.arange, self.size))) - centre
        squares = (offsets**2).sum(2, keepdims=True) / self.size[0] ** 2
        return np.float32(
            centre + offsets * (1 - 0.3 * squares) + 5 * np.sin(offsets[..., ::-1] / 50)
        )

    @cached_property
    def file(self):
        file = tempfile.NamedTemporaryFile(suffix=".npy")  # noqa: SIM115 - It lasts as long as the step.
        np.save(file, self.positions)
        file.flush()
        return file

    @property
    def text(self):
        return "remap:'map.npy'"

    def locate_files(self, chain):
        return chain.replace("map.npy", self.file.name)


class Equalize(Step):
    text = "equalize"


class Clahe(Step):
    clip, tiles = 2, (8, 8)
    text = "clahe:{},{}x{}".format(clip, *tiles)


class Gamma(Step):
    gamma = 1.4
    text = f"gamma:{gamma}"


class Mirror(Step):
    text = "flip:h"


class Turn(Step):
    text = "rotate:90"

    def make_result(self, source):
        return Frame(source.format, source.height, source.width)


class SharedJob:
    def __init__(self, source_format, size, *steps):
        self.source_format, self.size, self.steps = source_format, size, steps

    def __str__(self):
        return "{}:{}x{} {}".format(self.source_format, *self.size, self.text)

    def make_frames(self):
        """Returns the input, and an empty frame after each step."""
        frames = [get_painted(self.source_format, *self.size)]
        for step in self.steps:
            frames.append(step.make_result(frames[-1]))
        return frames

    @property
    def chain(self):
        return reduce(lambda chain, step: step.locate_files(chain), self.steps, self.text)

    @property
    def text(self):
        """Peers repeat chroma where they convert YUV to RGB, so we are told to do the same."""
        source = result = Frame(self.source_format, *self.size)
        for step in self.steps:
            result = step.make_result(result)
        ops = [step.text for step in self.steps if step.text]
        if source.tags and not result.tags:
            ops.insert(0, "read:chroma=nearest")
        if result.format not in (source.format, "GRAY8"):
            ops.append(f"write:{result.format}")
        return "|".join(ops)


def assert_same_picture(theirs, ours):
    difference = np.abs(np.int16(theirs.ravel()) - ours.ravel()).mean()
    if not difference <= MAX_MEAN_DIFFERENCE:
        raise WrongOutputError(f"its picture and ours differ by {difference:.1f} levels")
