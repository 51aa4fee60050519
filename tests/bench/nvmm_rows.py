"""Times fkfuse beside DeepStream's nvvideoconvert, from NVMM to NVMM.

SPDX-License-Identifier: LGPL-2.1-or-later

Both wait for their kernel before they push, so a frame's time is the whole element's.
tests/python/test_deepstream.py checks the pixels.
"""

from pipelines import SINK, require_no_copies

NVMM = "video/x-raw(memory:NVMM)"
STOCK = "nvvideoconvert"
FRAMES = 2000


def time_element(timers, element, size, result):
    caps = "format=NV12,width={},height={},colorimetry=bt709".format(*size)
    source = f"benchsrc num-buffers=1 ! video/x-raw,{caps},framerate=30/1 ! {STOCK} ! {NVMM},{caps}"
    playback = timers.play_noise(
        f"{source} ! imagefreeze num-buffers={FRAMES} ! {element} ! {NVMM},{result} ! {SINK}",
        FRAMES,
    )
    if "name=ours" in element:
        require_no_copies(playback)
    return playback.time


def add_nvmm_rows(add_row):
    uhd, full_hd = (3840, 2160), (1920, 1080)
    # These two take four samples for each pixel. By default it takes one, and we take all.
    bilinear, smaller = f"{STOCK} interpolation-method=1", "resize:antialias=false"
    for name, work, size, result, ops, stock, factor in (
        ("convert", "NV12 to RGBA, 4K", uhd, "format=RGBA", "", STOCK, 2),
        ("resize-4k", "NV12, 4K to 1080p", uhd, "width=1920,height=1080", smaller, bilinear, 1),
        ("resize", "NV12, 1080p to 720p", full_hd, "width=1280,height=720", smaller, bilinear, 1),
        (
            "defaults",
            "The same, each by its default filter",
            full_hd,
            "width=1280,height=720",
            "resize",
            STOCK,
            1,
        ),
    ):
        row = add_row(f"gpu/nvmm/{name}", f"{work}, in NVMM")
        result = result if "format" in result else f"format=NV12,{result}"
        row.measure("cuda", time_element, f'fkfuse name=ours ops="{ops}"', size, result)
        row.measure(STOCK, time_element, stock, size, result)
        row.compare("cuda", STOCK, at_least=factor)
