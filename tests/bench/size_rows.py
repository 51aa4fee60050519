"""The rows of sizes and chains that change: photos, general kernels, zooms and new chains.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import statistics
import tempfile
from itertools import pairwise

from python_rows import ask
from timers import FailedError, Noted, assert_success, read_rows

IMAGENET = "resize:short=256|crop:224x224|normalize:imagenet|write:chw"
YOLO = "letterbox:640x640|div:255|write:chw"
GENERAL_JOBS = {
    "imagenet": ("RGB:1024x768", IMAGENET),
    "yolo": ("NV12:1920x1080", YOLO),
    "resize": ("NV12:1920x1080", "resize:1280x720"),
    "convert": ("NV12:1920x1080", "write:RGBA"),
    "blur": ("RGBA:1920x1080", "blur:9"),
}
NEW_CHAINS = ("mul:1.2|add:-10", "flip:h|gamma:1.8", "blur:5", "crop:640x360|resize:1280x720")
RATE, FRAMES = 60, 120
FRAMES_PER_CHAIN = 30  # As in changes.c.
STOCK_ZOOM = "videocrop ! videoscale"


def time_photos(timers, device):
    if device == "cuda":
        timers.require_gpu()
    cache = tempfile.mkdtemp(dir=timers.scratch)
    return ask(timers, device, script="photo_timings.py", FK_CACHE_DIR=cache)


def time_general(timers, backend, shape, chain):
    rows = timers.time_on_noise(backend, "--general", "always,never", chain, shape)
    return [float(row[0]) for row in rows]


def time_sizes(timers, what, backend, chain):
    process = timers.run([timers.programs / "bench-sizes", what, backend, chain])
    assert_success(process)
    figures = [float(x) for x in timers.read_kernel_rows(backend, process.stdout)[0]]
    return figures if len(figures) > 1 else figures[0]


def play(timers, change, source, elements, count, *chains):
    """Returns a row of bench-changes for each frame. The cache is empty."""
    if "backend=cuda" in elements:
        timers.require_gpu()
    pipeline = f"{source.format(count)} ! {elements} ! fakesink name=sink enable-last-sample=false"
    command = [timers.programs / "bench-changes", change, pipeline, *chains]
    process = timers.run(command, FK_CACHE_DIR=tempfile.mkdtemp(dir=timers.scratch))
    assert_success(process)
    timers.versions.add(process.stdout.splitlines()[0].removeprefix("# "))
    rows = read_rows(process.stdout)
    if len(rows) != count:
        raise FailedError(f"{len(rows)} of {count} frames arrived")
    return rows


def describe_source(element, width, height):
    caps = f"video/x-raw,format=NV12,width={width},height={height},framerate={RATE}/1"
    return f"{element} name=source num-buffers={{}} ! {caps}"


LIVE_720P = describe_source("videotestsrc is-live=true pattern=black", 1280, 720)


def time_dragging(timers, backend):
    """Returns the longest time between two frames, once the first has come."""
    elements = f"fkfuse name=ours backend={backend} ops=resize ! capsfilter name=changed"
    rows = play(timers, "size", LIVE_720P, elements, FRAMES)
    if len({row[2] for row in rows}) != FRAMES:
        raise FailedError("not every frame had a width of its own")
    return float(max(int(b[0]) - int(a[0]) for a, b in pairwise(rows)))


def time_zoom(timers, change, elements):
    """Returns the mean time of a frame after the first, and the compiles after that."""
    rows = play(timers, change, describe_source("benchsrc", 1920, 1080), elements, FRAMES)
    return statistics.mean(int(x[1]) for x in rows[1:]), int(rows[-1][3]) - int(rows[0][3])


def time_new_chains(timers, backend):
    """Returns the time from setting a chain to its first frame, for the slowest and the median."""
    elements = f"fkfuse name=ours backend={backend} ops=invert"
    count = FRAMES_PER_CHAIN * len(NEW_CHAINS) + 1
    rows = play(timers, "chain", LIVE_720P, elements, count, *NEW_CHAINS)
    firsts = rows[FRAMES_PER_CHAIN::FRAMES_PER_CHAIN]
    times = {chain: float(row[1]) for chain, row in zip(NEW_CHAINS, firsts, strict=True)}
    slowest = max(times, key=times.get)
    return Noted(times[slowest], slowest), statistics.median(times.values())


def add_zoom_row(row, backend):
    fuse, size = f"fkfuse name=ours backend={backend}", "video/x-raw,width=1280,height=720"
    crop = "videocrop name=changed"
    live = f'{fuse} p2=1920 p3=1080 ops="crop:@p0,@p1,@p2,@p3|resize:1280x720"'
    stock = f"{crop} ! videoscale ! {size}"
    row.measure(STOCK_ZOOM, lambda timers: time_zoom(timers, "crop", stock)[0])
    for name, change, elements in (
        ("live", "knobs", live),
        ("crop metas", "crop", f"{crop} ! {fuse} ops=resize:1280x720"),
    ):
        row.measure((name, f"{name}, later compiles"), time_zoom, change, elements)
        row.compare(name, STOCK_ZOOM, at_least=1)
        row.compare(f"{name}, later compiles", at_most=0, unit="count")


def add_size_rows(add_row):
    for group, backend, peer, factor, slowdown in (
        ("cpu", "cpu", "Pillow and NumPy", 4, 1.5),
        ("gpu", "cuda", "CV-CUDA", 3, 1.3),
    ):
        row = add_row(f"{group}/photos", "1,000 photos of different sizes, for ImageNet")
        row.measure((backend, peer, "compiles"), time_photos, backend)
        row.compare(backend, peer, at_least=factor)
        row.compare("compiles", at_most=4, unit="count")

        for name, (shape, chain) in GENERAL_JOBS.items():
            row = add_row(f"{group}/general/{name}", f"{shape} {chain}")
            row.measure(("general", "specialised"), time_general, backend, shape, chain)
            row.compare("general", "specialised", at_most=slowdown)

        row = add_row(f"{group}/changes/new-size", "The host's work for a photo of a new size")
        row.measure(backend, time_sizes, "new", backend, IMAGENET)
        row.compare(backend, at_most=50)

        row = add_row(f"{group}/changes/drag", "720p60 with a new output size for every frame")
        row.measure("longest gap", time_dragging, backend)
        row.compare("longest gap", at_most=2e6 / RATE)

        work = "A zoom into 1080p NV12, to 720p, in system memory"
        add_zoom_row(add_row(f"{group}/changes/zoom", work), backend)

        row = add_row(f"{group}/changes/chain", "A new chain's first frame, on live 720p NV12")
        row.measure(("slowest", "median"), time_new_chains, backend)
        row.compare("slowest", at_most=10_000)
        row.compare("median", at_most=10_000)

    row = add_row("gpu/cameras", "64 NV12 cameras of four sizes to YOLO's batch")
    row.measure(("cuda", "floor"), time_sizes, "cameras", "cuda", YOLO)
    row.compare("cuda", "floor", at_most=1.5)
