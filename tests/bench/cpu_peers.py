"""Times OpenCV, fast_image_resize and libyuv on one thread, and fkfuse on the same frames.

SPDX-License-Identifier: LGPL-2.1-or-later

A library is a function that takes a step and two frames. It returns a call that does the step, or
None if it has no such call. What can be prepared once, such as a table or a map, is not timed.
"""

import ctypes
import importlib.metadata
import os
import time
from functools import partial

import numpy as np
from jobs import PADDING_LEVEL, Double, encode_nv12
from steps import (
    OPAQUE_BLACK,
    Bilateral,
    Clahe,
    Convert,
    Equalize,
    Filter,
    Gamma,
    Mirror,
    Remap,
    Resize,
    Sharpen,
    Turn,
    Undistort,
    Warp,
    assert_same_picture,
)
from timers import MissingError, Noted

ROUNDS, ROUND_SECONDS = 15, 0.004
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def import_peer(module, package):
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingError(f"{package} is not installed") from None


def load_opencv(timers):
    """OpenCV is held to the instructions that we are. The other libraries stop at AVX2."""
    if os.environ.get("FK_CPU_LEVEL") == "avx2":
        os.environ.update(OPENCV_CPU_DISABLE="AVX512-SKX,AVX512-CLX", OPENCV_IPP="avx2")
    cv2 = import_peer("cv2", "opencv-python-headless")
    cv2.setNumThreads(1)
    timers.versions.add(f"OpenCV {cv2.__version__}")
    return cv2


def write_opencv(timers, step, source, result):
    cv2, a, b = load_opencv(timers), source.pixels, result.pixels
    match step:
        case Convert() if source.format != "YUY2" or result.format != "NV12":
            to = result.format.removesuffix("8").replace("I420", "YUV_I420")
            name = f"YUV2{to}_{source.format}" if source.tags else f"{source.format}2{to}"
            name = name.replace("BGRx", "BGRA")
            return partial(cv2.cvtColor, a, getattr(cv2, f"COLOR_{name}"), b)
        case Resize(size, name, antialias) if not source.tags and (name == "area" or not antialias):
            how = {"bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC, "area": cv2.INTER_AREA}
            return partial(cv2.resize, a, size, b, interpolation=how[name])
        case Filter("blur", size, sigma):
            return partial(cv2.GaussianBlur, a, (size, size), sigma, b)
        case Filter("box", size):
            return partial(cv2.blur, a, (size, size), b)
        case Filter("median", size):
            return partial(cv2.medianBlur, a, size, b)
        case Filter(op, size):
            return partial(getattr(cv2, op), a, np.ones((size, size), np.uint8), b)
        case Sharpen():
            return partial(cv2.filter2D, a, -1, np.float32(step.weights).reshape(3, 3), b)
        case Warp(matrix):
            warp = cv2.warpAffine if len(matrix) == 6 else cv2.warpPerspective
            return partial(
                warp, a, np.reshape(matrix, (-1, 3)), result.size, b, borderValue=OPAQUE_BLACK
            )
        case Undistort():
            (x, y), f = step.centre, step.focal_length
            camera, lens = np.float64([[f, 0, x], [0, f, y], [0, 0, 1]]), np.r_[step.k1, 0, 0, 0]
            maps = cv2.initUndistortRectifyMap(camera, lens, None, camera, result.size, cv2.CV_32F)
            return partial(cv2.remap, a, *maps, cv2.INTER_LINEAR, b)
        case Remap():
            maps = map(np.ascontiguousarray, np.moveaxis(step.positions, 2, 0))
            return partial(cv2.remap, a, *maps, cv2.INTER_LINEAR, b, borderValue=OPAQUE_BLACK)
        case Bilateral(size, sigma_colour, sigma_space):
            return partial(cv2.bilateralFilter, a, size, sigma_colour, sigma_space, b)
        case Equalize():
            return partial(cv2.equalizeHist, a, b)
        case Clahe():
            return partial(cv2.createCLAHE(step.clip, step.tiles).apply, a, b)
        case Gamma():
            table = np.uint8(np.rint(255 * np.linspace(0, 1, 256) ** (1 / step.gamma)))
            return partial(cv2.LUT, a, table, b)
        case Mirror():
            return partial(cv2.flip, a, 1, b)
        case Turn():
            return partial(cv2.rotate, a, cv2.ROTATE_90_CLOCKWISE, b)
    return None


def write_fast_image_resize(timers, step, source, result):
    """The library keeps frames of its own. The copies to and from those are not timed."""
    if not (isinstance(step, Resize) and step.antialias) or source.tags:
        return None
    fir = import_peer("cykooz_resizer", "cykooz.resizer")
    timers.versions.add(f"cykooz.resizer {importlib.metadata.version('cykooz.resizer')}")
    names = {"bilinear": "bilinear", "bicubic": "catmull_rom", "lanczos": "lanczos3", "area": "box"}
    algorithm = fir.ResizeAlg.convolution(fir.FilterType[names[step.filter]])
    pixel = fir.PixelType[f"U8x{source.pixels.shape[2]}".removesuffix("x1")]
    a = fir.ImageData(*source.size, pixel, source.pixels.tobytes())
    b = fir.ImageData(*result.size, pixel)
    call = partial(fir.Resizer().resize, a, b, fir.ResizeOptions(algorithm, use_alpha=False))
    call()
    result.pixels.flat = np.frombuffer(b.get_buffer(), np.uint8)
    return call


def list_planes(frame):
    """Returns the address and the stride of each plane, as libyuv takes them."""
    start, luma, width = frame.pixels.ctypes.data, frame.width * frame.height, frame.width
    planes = {
        "NV12": [(0, width), (luma, width)],
        "I420": [(0, width), (luma, width // 2), (luma * 5 // 4, width // 2)],
    }.get(frame.format, [(0, frame.pixels.strides[0])])
    return [word for at, stride in planes for word in (ctypes.c_void_p(start + at), stride)]


def write_libyuv(timers, step, source, result):
    try:
        libyuv = ctypes.CDLL("libyuv.so.0")
    except OSError:
        raise MissingError("libyuv0 is not installed") from None
    names = {"BGRA": "ARGB", "BGRx": "ARGB", "RGB": "RAW", "GRAY8": "J400"}
    kind, to = (names.get(frame.format, frame.format) for frame in (source, result))
    a, b = list_planes(source), list_planes(result)
    match step:
        case Convert():
            name, arguments = f"{kind}To{to}", (*a, *b, *source.size)
        case Resize(size, name, antialias) if name == "area" or not antialias:
            mode = {"bilinear": 2, "area": 3}.get(name)
            name, arguments = f"{kind}Scale" if mode else "", (*a, *source.size, *b, *size, mode)
        case Mirror():
            name, arguments = f"{kind.replace('RAW', 'RGB24')}Mirror", (*a, *b, *source.size)
        case Turn():
            name, arguments = f"{kind}Rotate", (*a, *b, *source.size, 90)
        case _:
            return None
    return partial(getattr(libyuv, name), *arguments) if name and hasattr(libyuv, name) else None


LIBRARIES = {
    "OpenCV": write_opencv,
    "fast_image_resize": write_fast_image_resize,
    "libyuv": write_libyuv,
}


def time_calls(calls):
    """Returns the microseconds of the fastest round, by the thread's clock as for fkfuse."""

    def time_round(count):
        start = time.thread_time()
        for call in calls * count:
            call()
        return (time.thread_time() - start) / count

    # Else a library's temporary frames may be mapped anew for each call, which doubles its time.
    for parameter, value in ((M_TRIM_THRESHOLD, 1 << 30), (M_MMAP_THRESHOLD, 32 << 20)):
        ctypes.CDLL(None).mallopt(parameter, value)
    count = int(ROUND_SECONDS / min(time_round(1), time_round(1))) + 1
    return min(time_round(count) for _ in range(ROUNDS)) * 1e6


def time_ours(timers, frames, chain):
    """Returns our time, that to compile, and our output."""
    source, result = timers.scratch / "input", timers.scratch / "output"
    frames[0].pixels.tofile(source)
    words = ("--load", source, "--save", result, "--out", frames[-1], chain, frames[0])
    row = timers.time_on_noise("cpu", *words)[0]
    return float(row[0]), float(row[5]) * 1000, np.fromfile(result, np.uint8)


def time_side_by_side(timers, job):
    """Returns our time, that of each step's fastest library in a row, and ours to compile."""
    frames, calls, names = job.make_frames(), [], []
    ours, compile_time, expected = time_ours(timers, frames, job.chain)
    for step, source, result in zip(job.steps, frames, frames[1:], strict=False):
        times = {}
        for name, write in LIBRARIES.items():
            result.pixels.fill(0)
            if call := write(timers, step, source, result):
                times[name] = time_calls([call])
                print(f"{name}, {step.text or step}: {times[name]:.0f} us", file=timers.log)
                if result is frames[-1]:
                    assert_same_picture(result.pixels, expected)
        names.append(min(times, key=times.get))
        calls.append(LIBRARIES[names[-1]](timers, step, source, result))
        calls[-1]()
    theirs = time_calls(calls) if len(calls) > 1 else times[names[0]]
    assert_same_picture(frames[-1].pixels, expected)
    return ours, Noted(theirs, " + ".join(dict.fromkeys(names))), compile_time


def time_opencv(timers, job):
    """Times one of the jobs that have a formula."""
    cv2 = load_opencv(timers)
    if isinstance(job, Double):
        work = partial(cv2.convertScaleAbs, job.pixels, np.empty_like(job.pixels), 2)
    else:
        # OpenCV knows no other matrix.
        frame = encode_nv12(job.size, "bt601")
        rgb = np.empty((*job.size[::-1], 3), np.uint8)
        border = (job.top, job.side - job.rows - job.top, 0, 0)

        def work():
            small = cv2.resize(
                cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb), (job.side, job.rows)
            )
            boxed = cv2.copyMakeBorder(
                small, *border, cv2.BORDER_CONSTANT, value=(PADDING_LEVEL,) * 3
            )
            return cv2.dnn.blobFromImage(boxed, 1 / 255)

    job.check(work())
    return time_calls([work])
