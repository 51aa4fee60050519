"""The work that is timed, each with an input and the result that a formula gives for it.

SPDX-License-Identifier: LGPL-2.1-or-later

Peers differ from each other in their filters and in where they put chroma. So the input of a job
that resamples is a smooth picture given by a formula, which also gives the result at any position.
"""

import io
import operator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

UHD, FULL_HD = (3840, 2160), (1920, 1080)
CLIP_MEAN = np.array([0.48145466, 0.4578275, 0.40821073])[:, None, None]
CLIP_STD = np.array([0.26862954, 0.26130258, 0.27577711])[:, None, None]
LUMA_WEIGHTS = {"bt709": (0.2126, 0.0722), "bt601": (0.299, 0.114)}
PADDING_LEVEL = 114
# H.264 at 1080p, whose last frame is the smooth picture.
VIDEO_FILE, VIDEO_FRAMES = Path(__file__).with_name("waves.h264"), 30
# In levels of 255. videoconvertscale needs this much, and a wrong matrix or range exceeds it.
MAX_MEAN_ERROR, MAX_ERROR = 4, 16


class WrongOutputError(Exception):
    pass


def paint(xs, ys):
    """Returns R, G and B planes at these pixel positions."""
    return paint_at(np.float32(xs)[None, :], np.float32(ys)[:, None])


def paint_at(x, y):
    waves = (x / 41 + y / 67, x / 59 - y / 43 + 1, -x / 47 + y / 53 + 2)
    return 128 + 90 * np.sin(np.stack(waves))


def find_centres(size, source_size):
    return (np.arange(size) + 0.5) * source_size / size - 0.5


def weigh(rgb, matrix="bt709"):
    kr, kb = LUMA_WEIGHTS[matrix]
    return kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2]


def encode_nv12(size, matrix="bt709"):
    width, height = size
    kr, kb = LUMA_WEIGHTS[matrix]
    luma = 16 + weigh(paint(np.arange(width), np.arange(height)), matrix) * 219 / 255
    luma += np.random.default_rng().uniform(-1, 1, luma.shape)
    rgb = paint(np.arange(0, width, 2), np.arange(0, height, 2) + 0.5)
    gray = weigh(rgb, matrix)
    differences = ((rgb[2] - gray) / (1 - kb), (rgb[0] - gray) / (1 - kr))
    chroma = 128 + np.stack(differences, axis=-1) * 112 / 255
    return np.rint(np.vstack([luma, chroma.reshape(height // 2, width)])).astype(np.uint8)


def assert_near(levels, expected):
    errors = np.abs(levels - expected)
    if not (errors.mean() <= MAX_MEAN_ERROR and errors.max() <= MAX_ERROR):
        worst = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
        raise WrongOutputError(
            f"off by {errors.mean():.1f} levels, and at {worst} by {errors.max():.0f}"
        )


def assert_equal(output, expected):
    if not np.array_equal(output.reshape(expected.shape), expected):
        raise WrongOutputError("other bytes than expected")


@dataclass
class Job:
    size: tuple[int, int]
    format = "NV12"

    @cached_property
    def pixels(self):
        if self.format == "NV12":
            return encode_nv12(self.size)
        return np.random.default_rng().integers(0, 256, (*self.size[::-1], 4), np.uint8)

    @property
    def input(self):
        return "{}:{}x{}".format(self.format, *self.size)

    @property
    def options(self):
        """What else bench-kernel must be told."""
        return []

    @property
    def read_bytes(self):
        """What no way of doing the job can avoid reading."""
        return self.pixels.nbytes

    def get_caps(self, feature=""):
        caps = "video/x-raw{},format={},width={},height={}".format(feature, self.format, *self.size)
        caps += ",framerate=30/1,pixel-aspect-ratio=1/1"
        return caps + (",colorimetry=bt709,chroma-site=mpeg2" if self.format == "NV12" else "")


class Double(Job):
    format = "RGBA"
    chain = "read:uchar4|cvt:float4|mul:2|write"

    def check(self, output):
        assert_equal(output, np.minimum(self.pixels, 127) * 2 + (self.pixels > 127))


class Curve(Job):
    """Thirty ops on each channel."""

    format = "RGBA"
    cycle = (("mul", 0.9), ("add", 0.06), ("pow", 1.1), ("max", 0.02), ("sub", 0.01), ("min", 0.97))
    steps = (("div", 255), *(*cycle, ("mul", 1.02)) * 4, ("mul", 255))
    chain = "read:uchar4|" + "|".join(f"{op}:{value}" for op, value in steps)

    def compute(self, values, power=operator.pow):
        """Works on NumPy's arrays and on PyTorch's."""
        for op, value in self.steps:
            if op in ("min", "max"):
                values = values.clip(max=value) if op == "min" else values.clip(min=value)
            elif op == "pow":
                values = power(values, value)
            else:
                values = getattr(operator, {"div": "truediv"}.get(op, op))(values, value)
        return values

    def check(self, output):
        expected = np.float32(self.compute(np.arange(256.0)))[self.pixels]
        if np.abs(output.reshape(expected.shape) - expected).max() > 0.501:
            raise WrongOutputError("not rounded from the right number")


class Painted(Job):
    """The smooth picture in RGBA, under noise of this many levels either way."""

    format = "RGBA"
    noise = 1

    @cached_property
    def pixels(self):
        rgb = paint(*map(np.arange, self.size)).transpose(1, 2, 0)
        rgb += np.random.default_rng().integers(-self.noise, self.noise + 1, rgb.shape, np.int8)
        rgba = np.rint(np.dstack([rgb, np.full(rgb.shape[:2], 255, np.float32)]))
        # Peers take the array as it lies in memory, where its channels would else be planes.
        return rgba.astype(np.uint8, order="C")

    def get_colours(self, output):
        return np.float32(output.reshape(self.pixels.shape)[..., :3])


class Blur(Painted):
    chain = "blur:5"
    noise = 20
    weights = (1, 4, 6, 4, 1)

    def check(self, output):
        """Leaves out the border, which NPP replicates. Its Gaussian has slightly other weights."""
        expected = self.get_colours(self.pixels)
        for _ in range(4):
            expected = (expected[1:] + expected[:-1]) / 2
            expected = (expected[:, 1:] + expected[:, :-1]) / 2
        assert_near(self.get_colours(output)[2:-2, 2:-2], expected)


@dataclass
class Grade(Painted):
    """GStreamer's gamma element bends the luma, and ours each channel."""

    bends_luma: bool = False
    brightness, contrast, saturation, gamma = 0.02, 0.9, 0.8, 1.3
    balance = f"brightness={brightness} contrast={contrast} saturation={saturation}"
    chain = f"balance:{balance.replace(' ', ',')}|gamma:{gamma}"
    stock_elements = f"videobalance {balance} ! gamma gamma={gamma}"

    def bend(self, levels):
        return 255 * (levels / 255) ** (1 / self.gamma)

    def check(self, output):
        kr, kb = LUMA_WEIGHTS["bt601"]
        rgb = self.get_colours(self.pixels)
        gray = rgb @ np.float32([[kr], [1 - kr - kb], [kb]])
        luma = 16 + gray * 219 / 255 * self.contrast + 255 * self.brightness
        if self.bends_luma:
            luma = self.bend(luma)
        rgb = ((luma - 16) * 255 / 219 + (rgb - gray) * self.saturation).clip(0, 255)
        assert_near(self.get_colours(output), rgb if self.bends_luma else self.bend(rgb))


class Reorder(Job):
    """The least work that the stock converter does not skip."""

    format = "RGBA"
    chain = "write:BGRA"
    stock_caps = "format=BGRA"

    def check(self, output):
        assert_equal(output, self.pixels[..., [2, 1, 0, 3]])


class Convert(Job):
    chain = "write:RGBA"
    stock_caps = "format=RGBA"

    def check(self, output):
        width, height = self.size
        rgba = output.reshape(height, width, 4).transpose(2, 0, 1)
        assert_near(rgba[:3], paint(np.arange(width), np.arange(height)))
        assert_near(rgba[3], np.float32(255))


@dataclass
class Letterbox(Job):
    side: int

    @property
    def chain(self):
        return f"letterbox:{self.side}x{self.side}|div:255|write:chw"

    @property
    def stock_caps(self):
        return f"format=RGBP,width={self.side},height={self.side},pixel-aspect-ratio=1/1"

    @property
    def rows(self):
        return round(self.size[1] * self.side / self.size[0])

    @property
    def top(self):
        return (self.side - self.rows) // 2

    @property
    def read_bytes(self):
        """The rows of luma and of chroma that have a weight."""
        width, height = self.size
        centres = [find_centres(self.rows, rows) for rows in (height, height // 2)]
        return width * sum(len(np.union1d(np.floor(c), np.ceil(c))) for c in centres)

    def check(self, output):
        """Takes a float tensor, or a stock element's 8-bit planes, whose border is its own."""
        inside = np.s_[self.top : self.top + self.rows]
        if output.nbytes == 3 * self.side**2:
            levels = output.reshape(3, self.side, self.side)
        else:
            levels = output.view(np.float32).reshape(3, self.side, self.side) * 255
            assert_near(np.delete(levels, inside, axis=1), PADDING_LEVEL)
        xs, ys = find_centres(self.side, self.size[0]), find_centres(self.rows, self.size[1])
        assert_near(levels[:, inside], paint(xs, ys))


class Batch(Letterbox):
    """The same frame from each pad."""

    def check(self, output):
        for item in output.reshape(-1, 3 * self.side**2 * np.float32().nbytes):
            super().check(item)


class Decode(Job):
    def check(self, output):
        luma = self.size[0] * self.size[1]
        assert_near(np.float32(output[:luma]), self.pixels.ravel()[:luma])


class Rendition(Job):
    """A mirrored 720p copy, as JPEG."""

    chain = "resize:1280x720|flip:h"
    stock_caps = "format=I420,width=1280,height=720,pixel-aspect-ratio=1/1"

    def check(self, output):
        from PIL import Image

        picture = Image.open(io.BytesIO(output))
        picture.draft("YCbCr", None)
        rgb = paint(find_centres(1280, self.size[0])[::-1], find_centres(720, self.size[1]))
        assert_near(np.float32(picture.getchannel(0)), 16 + weigh(rgb) * 219 / 255)


class Clip(Job):
    chain = "resize:short=224,bicubic|crop:224x224|normalize:clip|write:chw"
    side = 224

    @property
    def columns(self):
        return self.size[0] * self.side // self.size[1]

    @property
    def left(self):
        return round((self.columns - self.side) / 2)

    @property
    def read_bytes(self):
        return self.pixels.nbytes * self.side // self.columns

    def check(self, output):
        tensor = output.view(np.float32).reshape(3, self.side, self.side)
        xs = find_centres(self.columns, self.size[0])[self.left : self.left + self.side]
        expected = paint(xs, find_centres(self.side, self.size[1]))
        assert_near((tensor * CLIP_STD + CLIP_MEAN) * 255, expected)


@dataclass
class Regions(Job):
    """People, of a half to twice the size that a second model takes."""

    count: int
    item = (128, 256)

    @property
    def chain(self):
        return "rois:{}x{},max={}|div:255|write:chw".format(*self.item, self.count)

    @cached_property
    def regions(self):
        random = np.random.default_rng(0)
        sizes = np.rint(2 ** random.uniform(-1, 1, (self.count, 1)) * self.item).astype(int)
        return np.hstack([random.integers(0, self.size - sizes), sizes])

    @property
    def options(self):
        return ["--regions", ";".join(",".join(map(str, region)) for region in self.regions)]

    @property
    def read_bytes(self):
        """Where regions overlap, the frame counts once."""
        is_read = np.zeros(self.size[::-1], bool)
        for x, y, width, height in self.regions:
            is_read[y : y + height, x : x + width] = True
        return int(is_read.sum()) * 3 // 2

    def check(self, output):
        items = output.view(np.float32).reshape(self.count, 3, *self.item[::-1])
        for item, (x, y, width, height) in zip(items, self.regions, strict=True):
            xs, ys = find_centres(self.item[0], width), find_centres(self.item[1], height)
            assert_near(item * 255, paint(x + xs, y + ys))


@dataclass
class Faces(Job):
    """Tilted faces, of a half to twice the size that ArcFace takes."""

    count: int
    side = 112
    # The eyes, the nose and the corners of the mouth, as x + iy.
    template = (
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    )

    @property
    def chain(self):
        item = f"{self.side}x{self.side}"
        return f"rois:{item},max={self.count},align=arcface|sub:127.5|div:127.5|write:chw"

    def place(self, positions):
        """Returns where these positions in an item lie in the frame, for each face."""
        random, margin = np.random.default_rng(0), 1.5 * self.side
        turns = np.exp(1j * random.uniform(-0.5, 0.5, (self.count, 1)))
        scales = 2 ** random.uniform(-1, 1, (self.count, 1))
        x, y = (random.uniform(margin, side - margin, (self.count, 1)) for side in self.size)
        return x + 1j * y + turns * scales * (np.ravel(positions) - self.side * (0.5 + 0.5j))

    def find_sources(self):
        steps = np.arange(self.side)
        return self.place(steps + 1j * steps[:, None])

    @property
    def options(self):
        faces = self.place(self.template).view(np.float64)
        return ["--regions", ";".join(",".join(map(str, [0, 0, 0, 0, *face])) for face in faces)]

    @property
    def read_bytes(self):
        """Where faces overlap, the frame counts once."""
        is_read, sources = np.zeros(self.size[::-1], bool), self.find_sources()
        for down, right in np.ndindex(2, 2):
            is_read[sources.imag.astype(int) + down, sources.real.astype(int) + right] = True
        return int(is_read.sum()) * 3 // 2

    def check(self, output):
        items, sources = output.view(np.float32).reshape(self.count, 3, -1), self.find_sources()
        assert_near((items.swapaxes(0, 1) + 1) * 127.5, paint_at(sources.real, sources.imag))


JOBS = {
    "double": Double(UHD),
    "curve": Curve(UHD),
    "convert": Convert(UHD),
    "letterbox-640": Letterbox(FULL_HD, 640),
    "letterbox-608": Letterbox(FULL_HD, 608),
    "regions-50": Regions(FULL_HD, 50),
    "faces-100": Faces(FULL_HD, 100),
    "regions-500": Regions(FULL_HD, 500),
    "clip": Clip(FULL_HD),
    "blur": Blur(UHD),
    "round-trip": Reorder(UHD),
    "small-frames": Convert((64, 64)),
    "small-call": Double((64, 64)),
    "batch": Batch(FULL_HD, 640),
    "decode": Decode(FULL_HD),
    "rendition": Rendition(FULL_HD),
    "double-1080p": Double(FULL_HD),
    "grade": Grade(FULL_HD),
    "stock-grade": Grade(FULL_HD, bends_luma=True),
    "convert-1080p": Convert(FULL_HD),
}
