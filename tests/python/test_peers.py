"""Ops against FFmpeg's filters, and against GStreamer's videobalance and videoscale.

SPDX-License-Identifier: LGPL-2.1-or-later

These run on the CPU alone: the other suites hold every back end to its bytes.
"""

import shutil
import subprocess

import numpy as np
import pytest

from harness import Gst, Pipeline, check, noise, run

BACKEND = "cpu-portable"
SIZE = (96, 48)
GBR = [1, 2, 0]

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="FFmpeg is not installed")


def ffmpeg(planes, formats, filters):
    """Filters an array of planes, whose type stays."""
    _, height, width = planes.shape
    command = ["ffmpeg", "-v", "error", "-f", "rawvideo", "-pix_fmt", formats]
    command += ["-s", f"{width}x{height}", "-i", "-", "-vf", filters]
    command += ["-f", "rawvideo", "-pix_fmt", formats, "-"]
    done = subprocess.run(command, input=planes.tobytes(), stdout=subprocess.PIPE, check=True)
    return np.frombuffer(done.stdout, planes.dtype).reshape(planes.shape)


def ffmpeg_rgb(picture, filters):
    """Filters 8-bit RGB in floats, and returns levels of 255."""
    planes = (picture.transpose(2, 0, 1)[GBR] / 255).astype("<f4")
    return ffmpeg(planes, "gbrpf32le", filters)[np.argsort(GBR)].transpose(1, 2, 0) * 255


def write_cube(path, header, entries):
    np.savetxt(path, entries, "%.6f", header=header, comments="")
    return path


@needs_ffmpeg
@pytest.mark.parametrize("interpolation", ["tetrahedral", "trilinear"])
@pytest.mark.parametrize("points", [2, 17, 33])
def test_3d_lut(rng, tmp_path, points, interpolation):
    picture = noise(rng, SIZE)
    path = write_cube(tmp_path / "a.cube", f"LUT_3D_SIZE {points}", rng.random((points**3, 3)))
    theirs = ffmpeg_rgb(picture, f"lut3d={path}:interp={interpolation}")
    ours = run(f"lut:'{path}',{interpolation}", BACKEND, picture)
    check("lut, FFmpeg", ours, theirs, 0.002, points)


@needs_ffmpeg
def test_1d_lut(rng, tmp_path):
    picture = noise(rng, SIZE)
    path = write_cube(tmp_path / "a.cube", "LUT_1D_SIZE 30", rng.random((30, 3)))
    theirs = ffmpeg_rgb(picture, f"lut1d={path}:interp=linear")
    check("lut, FFmpeg", run(f"lut:'{path}'", BACKEND, picture), theirs, 0.002, "1D")


@needs_ffmpeg
@pytest.mark.parametrize("curve", ["hable", "reinhard"])
@pytest.mark.parametrize(("peak", "target"), [(1000, 100), (4000, 203)])
def test_pq_tonemap(rng, curve, peak, target):
    picture = noise(rng, SIZE)
    theirs = ffmpeg_rgb(
        picture,
        f"zscale=tin=smpte2084:pin=bt2020:min=gbr:t=linear:p=bt709:npl={target}:agamma=0,"
        f"tonemap={curve}:desat=0:peak={peak / target},"
        "zscale=tin=linear:pin=bt709:min=gbr:t=bt709:p=bt709:agamma=0",
    )
    ops = f"read:colorimetry=bt2100-pq|tonemap:{curve},{peak},{target}"
    check("tonemap, FFmpeg", run(ops, BACKEND, picture), theirs.clip(0, 255), 0.25, curve)


@needs_ffmpeg
def test_hlg_tonemap_of_grays():
    """zimg applies the system gamma to each channel, which only on gray is BT.2100's rule."""
    picture = np.arange(256, dtype=np.uint8).repeat(3).reshape(4, 64, 3)
    theirs = ffmpeg_rgb(
        picture,
        "zscale=tin=arib-std-b67:pin=bt2020:min=gbr:t=linear:p=bt709:npl=100:agamma=0,"
        "tonemap=hable:desat=0:peak=10,zscale=tin=linear:pin=bt709:min=gbr:t=bt709:p=bt709:agamma=0",
    )
    ours = run("read:colorimetry=bt2100-hlg|tonemap:hable", BACKEND, picture)
    check("tonemap of HLG, FFmpeg", ours, theirs.clip(0, 255), 0.25, "gray")


@needs_ffmpeg
@pytest.mark.parametrize(("name", "primaries"), [("7", "bt2020"), ("10", "smpte431")])
def test_primaries(rng, name, primaries):
    picture = noise(rng, SIZE)
    theirs = ffmpeg_rgb(
        picture, f"zscale=tin=iec61966-2-1:pin=bt709:min=gbr:t=linear:p={primaries}:agamma=0"
    )
    ours = run(f"colorspace:0:0:1:{name}", BACKEND, picture)
    check("colorspace, FFmpeg", ours, theirs, 0.01, primaries)


@needs_ffmpeg
def test_chromakey(rng):
    """FFmpeg averages over 3x3 pixels, so the picture is such blocks, and their centres count."""
    chroma = rng.integers(70, 186, (2, 16, 32)).repeat(3, 1).repeat(3, 2)
    planes = np.stack([np.full_like(chroma[0], 128), *chroma, np.full_like(chroma[0], 255)])
    planes = planes.astype(np.uint8)
    theirs = ffmpeg(planes, "yuva444p", "chromakey=0x28B43C:0.05:0.25")[3]
    caps = "video/x-raw,format=Y444,width=96,height=48,colorimetry=1:4:0:0"
    ops = "chromakey:(40,180,60),0.05,0.25|swizzle:a"
    ours = run(ops, BACKEND, planes[:3].tobytes(), caps)
    assert theirs.min() == 0
    assert theirs.max() == 255
    check("chromakey, FFmpeg", ours[1::3, 1::3], theirs[1::3, 1::3], 3, "blocks")


def filter_bytes(ops, source, picture, caps):
    with Pipeline(ops, BACKEND, source=source) as pipeline:
        buffer = pipeline.process(picture.tobytes(), caps).get_buffer()
        return np.frombuffer(buffer.extract_dup(0, picture.size), np.uint8).reshape(picture.shape)


@pytest.mark.skipif(not Gst.ElementFactory.find("videobalance"), reason="there is no videobalance")
@pytest.mark.parametrize(("name", "channels", "tolerance"), [("AYUV", 4, 1), ("RGB", 3, 6)])
@pytest.mark.parametrize(
    "settings",
    ["brightness=0.1", "contrast=1.3", "saturation=0", "hue=-0.3,saturation=1.2,contrast=0.8"],
)
def test_balance(rng, name, channels, tolerance, settings):
    """In RGB the colours are mild, since videobalance also clips in YUV."""
    picture = noise(rng, SIZE, channels)
    if name == "RGB":
        picture = picture // 2 + 50
    caps = f"video/x-raw,format={name},width={SIZE[0]},height={SIZE[1]}"
    source = "appsrc name=in format=time"
    theirs = filter_bytes(
        "", f"{source} ! videobalance {settings.replace(',', ' ')}", picture, caps
    )
    ours = filter_bytes(f"balance:{settings}", source, picture, caps)
    check(f"balance in {name}, videobalance", ours, theirs, tolerance, settings)


@pytest.mark.parametrize("height", [24, 32, 72, 96])
def test_fields_are_resized_as_by_videoscale(height):
    """Each field is a slope of its own, which shows any mix of the two.

    videoscale moves the fields by half a row each at any scale, in opposite directions. That is
    worth up to 3 levels here and cancels in the mean of a pair of rows.
    """
    rows = np.arange(SIZE[1])
    picture = np.tile(
        (2 * rows + 120 * (rows % 2)).astype(np.uint8)[:, None, None], (1, SIZE[0], 1)
    )
    caps = f"video/x-raw,format=GRAY8,width={SIZE[0]},height={SIZE[1]},interlace-mode=interleaved"
    source = "appsrc name=in format=time"
    scaler = f"{source} ! videoscale ! video/x-raw,width={SIZE[0]},height={height}"
    results = []
    for ops, front in ("", scaler), (f"resize:{SIZE[0]}x{height}", source):
        with Pipeline(ops, BACKEND, source=front) as pipeline:
            buffer = pipeline.process(picture.tobytes(), caps).get_buffer()
            data = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8)
            results.append(data.reshape(height // 2, 2, SIZE[0])[2:-2].astype(float))
    theirs, ours = results
    check("resize of fields, videoscale", ours, theirs, 3, height)
    check("pairs of rows", np.atleast_3d(ours.mean(1)), theirs.mean(1), 1, height)
