"""The rows of a wall of nine cameras, beside GStreamer's compositors.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from timers import MissingError

CELL = (640, 360)
CAPS = "format=NV12,width=1920,height=1080,framerate=30/1"
# compositor's linear filter is widened as it shrinks, as our default is. cudacompositor's is not.
LINEAR = 'converter-config="c,GstVideoConverter.resampler-method=(GstVideoResamplerMethod)linear"'
TWO_TAPS = "ops=resize:antialias=false"


def time_wall(timers, element, pad_property, frames):
    name = element.split()[0]
    if not timers.has_element(name) and name != "fkmix":
        raise MissingError(f"this GStreamer has no {name}")
    if name == "compositor":
        timers.require_liborc()
    caps = f"video/x-raw{'(memory:CUDAMemory)' if 'cuda' in element else ''},{CAPS}"
    words = [element, "name=wall"]
    for pad in range(9):
        place = f"xpos={pad % 3 * CELL[0]}", f"ypos={pad // 3 * CELL[1]}"
        size = f"width={CELL[0]}", f"height={CELL[1]}"
        words += [f"sink_{pad}::{x}" for x in (*place, *size, pad_property) if x]
    words += [f"! {caps} ! fakesink name=sink enable-last-sample=false"]
    words += [f"benchsrc num-buffers={frames} ! {caps} ! wall.sink_{pad}" for pad in range(9)]
    return timers.play_noise(" ".join(words), frames).time


def add_wall_rows(add_row):
    work = "A 3x3 wall of 1080p NV12, to 1080p"
    row = add_row("cpu/wall", work)
    row.measure("cpu", time_wall, "fkmix backend=cpu n-threads=1", None, 100)
    row.measure("compositor", time_wall, "compositor max-threads=1", LINEAR, 100)
    row.compare("cpu", "compositor", at_least=2)
    row = add_row("gpu/wall", work)
    row.measure("cuda", time_wall, "fkmix backend=cuda", TWO_TAPS, 1000)
    row.measure("antialiased", time_wall, "fkmix backend=cuda", None, 1000)
    row.measure("cudacompositor", time_wall, "cudacompositor", None, 1000)
    row.compare("cuda", "cudacompositor", at_least=2)
    row.compare("antialiased", "cudacompositor")
