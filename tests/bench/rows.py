"""The rows: what each measures, and which of its figures are compared by which target.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from dataclasses import dataclass, field

import pipelines
import shared_jobs
import sweeps
from cpu_peers import time_opencv, time_side_by_side
from jobs import JOBS
from motion_rows import add_motion_rows
from nvmm_rows import add_nvmm_rows
from peer_process import time_beside_cvcuda, time_peer
from pipelines import CUDA, fuse, scale, time_fed
from processor_rows import add_processor_rows
from python_rows import add_python_rows
from size_rows import add_size_rows
from timers import Timers
from wall_rows import add_wall_rows

STOCK = "cudaconvertscale"
TORCH = "torch.compile"
MEMORY = ("host peak", "host early", "GPU peak", "GPU early")
FASTEST = "fastest"
RIVALS = (STOCK, TORCH, FASTEST, "CV-CUDA", "NPP", "nvvideo", "OpenCV", "stock", "video")
RIVALS += ("compositor", "cudacompositor")
# libyuv rounds coarsely, so this much of its speed will do.
LIBYUV_SHARE = 0.8
DRAWN = 60
IN_STEP = 1.1
STREAMS, STREAM_FRAMES = 16, 180


@dataclass
class Line:
    """Compares two figures of a row, or one with a time, by a target if there is one."""

    ours: str
    other: str | None = None
    at_most: float | None = None  # Ours over the other, or microseconds without another.
    at_least: float | None = None  # The other over ours.
    unit: str = "time"

    @property
    def is_rival(self):
        """Whether this compares our speed with that of something that a user might choose."""
        return self.unit == "time" and (self.other or "").startswith(RIVALS)

    def get_least(self, found):
        is_libyuv = found.get("other_note") == "libyuv"
        return LIBYUV_SHARE if is_libyuv and self.at_least == 1 else self.at_least

    @property
    def key(self):
        return f"{self.ours} / {self.other}" if self.other else self.ours


@dataclass
class Row:
    work: str
    lines: list = field(default_factory=list)
    # From the names of figures to the function that takes the timers and measures them.
    measures: dict = field(default_factory=dict)

    def measure(self, names, function, *arguments):
        self.measures[names] = lambda timers: function(timers, *arguments)

    def compare(self, *names, **target):
        self.lines.append(Line(*names, **target))


ROWS = {}


def add_row(name, work):
    ROWS[name] = Row(work)
    return ROWS[name]


def time_first(timers, job, *words):
    return timers.time_kernel(job, *words)[0]


def add_kernel_row(name, work, floor=None, torch=False, npp=False, stock=False):
    """A peer is False, or else the factor by which we must beat it, which may be None."""
    row, job = add_row(f"gpu/{name}", work), JOBS[name]
    row.measure(("cuda", "floor"), Timers.time_kernel, job, "cuda")
    row.compare("cuda", "floor", at_most=floor)
    row.measure("ptx", time_first, job, "ptx")
    row.compare("ptx", "cuda", at_most=1.05)
    for peer, factor in ((TORCH, torch), ("NPP", npp)):
        if factor is not False:
            row.measure(peer, time_peer, name, peer)
            row.compare("cuda", peer, at_least=factor)
    if stock is not False:
        row.measure("cuda, by ncu", pipelines.time_by_ncu, job, fuse(job, "cuda", CUDA))
        row.measure(f"{STOCK}, by ncu", pipelines.time_by_ncu, job, scale(job, CUDA))
        row.compare("cuda, by ncu", f"{STOCK}, by ncu", at_least=stock)
    return row


def compare_op_by_op(name):
    row = ROWS[f"gpu/{name}"]
    row.measure(f"{TORCH}, op by op", time_peer, name, TORCH, "op by op")
    row.compare("cuda", f"{TORCH}, op by op")


def add_kernel_rows():
    add_kernel_row("double", "Doubling, 4K RGBA", floor=1.05, torch=None, npp=None)
    add_kernel_row("curve", "30 ops, four of them `pow`, 4K RGBA", floor=1.15, torch=None)
    compare_op_by_op("curve")
    add_kernel_row("convert", "NV12 to RGBA, 4K", floor=1.3, npp=None, stock=2)
    for side in (640, 608):
        work = f"1080p NV12 letterboxed to a {side}x{side} tensor"
        add_kernel_row(f"letterbox-{side}", work, floor=1.15, torch=None, stock=None)

    row = add_kernel_row("regions-50", "50 regions of 1080p NV12 to a batch", floor=1.5)
    row.measure("new regions", time_first, JOBS["regions-50"], "cuda", "--calls")
    row.compare("new regions", "cuda")
    row = add_kernel_row("regions-500", "500 regions")
    row.measure(
        "10 x 50 regions", lambda timers: 10 * time_first(timers, JOBS["regions-50"], "cuda")
    )
    row.compare("cuda", "10 x 50 regions", at_most=IN_STEP)

    add_kernel_row("faces-100", "100 aligned faces of 1080p NV12 to a batch", floor=2)

    add_kernel_row("clip", "CLIP's input from 1080p NV12", torch=8)
    compare_op_by_op("clip")
    add_kernel_row("blur", "`blur:5`, 4K RGBA", npp=2)


def add_overhead_rows():
    row, job = (
        add_row("gpu/round-trip", "4K RGBA from system memory and back as BGRA"),
        JOBS["round-trip"],
    )
    stock = f"cudaupload ! {scale(job, CUDA)} ! cudadownload ! video/x-raw,{job.stock_caps}"
    for way, options, factor in (("pool", (), None), ("pageable", ("--pageable",), 3)):
        row.measure(f"cuda, {way}", time_fed, job, fuse(job, "cuda"), 100, "", *options)
        row.measure(f"stock, {way}", time_fed, job, stock, 100, "", *options)
        row.compare(f"cuda, {way}", f"stock, {way}", at_least=factor)
    row.measure("floor", time_peer, "round-trip", "bus")
    row.compare("cuda, pool", "floor", at_most=1.15)

    row, job = add_row("gpu/small-frames", "64x64 frames in CUDA memory"), JOBS["small-frames"]
    row.measure("cuda", time_fed, job, fuse(job, "cuda", CUDA), 50_000, CUDA)
    row.measure(STOCK, time_fed, job, scale(job, CUDA), 50_000, CUDA)
    row.compare("cuda", STOCK, at_most=1)
    calls = ("library call", "bare launch")
    row.measure(calls, Timers.time_kernel, JOBS["small-call"], "cuda", "--calls")
    row.compare(*calls, at_most=1.25)

    for name in ("double", "letterbox-640", "clip"):
        row = add_row(f"gpu/start/{name}", f"From the text to the first frame: {name}")
        for backend, microseconds in (("cuda", 150_000), ("ptx", 30_000)):
            names = (backend, f"{backend}, from disk")
            row.measure(names, Timers.time_starts, JOBS[name], backend)
            row.compare(names[0], at_most=microseconds)
            row.compare(names[1], at_most=5_000)
        row.measure(TORCH, time_peer, name, TORCH, "op by op", "start_us")
        row.compare("cuda", TORCH)


def compare_memory(row):
    row.compare(*MEMORY[:2], at_most=1.02, unit="memory")
    row.compare(*MEMORY[2:], at_most=1.02, unit="memory")


def add_batch_rows():
    row, job = (
        add_row("gpu/streams", f"{STREAMS} NVDEC streams to letterboxed tensors"),
        JOBS["letterbox-640"],
    )
    load = (STREAMS, STREAM_FRAMES)
    row.measure(("fkbatch", *MEMORY), pipelines.time_batched_streams, *load)
    row.measure(STOCK, pipelines.time_streams, job, scale(job, CUDA), *load, CUDA)
    row.measure("decoders alone", pipelines.time_streams, JOBS["decode"], "identity", *load, CUDA)
    row.compare("fkbatch", STOCK, at_least=1)
    row.compare("fkbatch", "decoders alone")
    compare_memory(row)

    row = add_row("gpu/pads", "A batch of letterboxed tensors from CUDA memory")
    row.measure(("40 pads", *MEMORY), pipelines.time_pads, 40)
    row.measure("10 x 4 pads", lambda timers: 10 * pipelines.time_pads(timers, 4)[0])
    row.compare("40 pads", "10 x 4 pads", at_most=IN_STEP)
    compare_memory(row)


def add_cpu_row(name, job_name, work, *comparisons):
    """Each comparison is a peer, the kind of target, and its factor for cpu and cpu-portable."""
    row, job = add_row(f"cpu/{name}", work), JOBS[job_name]
    row.measure(("cpu-portable", "memcpy"), Timers.time_kernel, job, "cpu-portable")
    row.measure("cpu", time_first, job, "cpu")
    row.measure("OpenCV", time_opencv, job)
    row.measure("videoconvertscale", pipelines.time_stock_on_cpu, job)
    for index, backend in enumerate(("cpu", "cpu-portable")):
        for peer, kind, *factors in comparisons:
            row.compare(backend, peer, **{kind: factors[index]})
    return row


def add_cpu_rows():
    at_least, pair, stock = "at_least", "videobalance ! gamma", "videoconvertscale"
    add_cpu_row(
        "double",
        "double-1080p",
        "Doubling, 1080p RGBA",
        ("memcpy", "at_most", 1.25, 2),
        ("OpenCV", at_least, None, None),
    )
    add_cpu_row(
        "letterbox",
        "letterbox-640",
        "1080p NV12 letterboxed to a 640x640 tensor",
        ("OpenCV", at_least, 4, 2),
        (stock, at_least, 1.8, None),
    )
    row = add_cpu_row(
        "grade", "grade", "`balance` and `gamma`, 1080p RGBA", (pair, at_least, 3.5, 1.5)
    )
    job = JOBS["stock-grade"]
    row.measure(pair, time_fed, job, job.stock_elements, 50, "", "--refill")
    row.measure("cpu, two threads", time_first, JOBS["grade"], "cpu", "--n-threads", 2)
    row.compare("cpu, two threads", "cpu", at_least=1.7)
    add_cpu_row("convert", "convert-1080p", "NV12 to RGBA, 1080p", (stock, at_least, 2, 0.5))


def add_cpu_start_row():
    row = add_row("cpu/start", "A new chain's text to its first frame")
    for name in ("double-1080p", "letterbox-640", "grade", "convert-1080p"):
        names = (f"cpu, {name}", f"cpu, {name} from disk")
        row.measure(names, Timers.time_starts, JOBS[name], "cpu")
        row.compare(names[0], at_most=100_000)


def add_pipeline_rows(prefix, backend, frames, memory):
    for name, work, play in (
        (
            "tensor",
            "H.264 at 1080p to a letterboxed tensor; stock makes 8 bits",
            pipelines.play_to_tensor,
        ),
        ("jpeg", "H.264 at 1080p, resized and mirrored, to JPEG", pipelines.play_to_jpeg),
    ):
        row = add_row(f"{prefix}/{name}", work)
        for side in (backend, "stock"):
            names = (side, f"{side}, host peak", f"{side}, GPU peak")
            row.measure(names, play, side == backend, frames, memory)
        row.compare(backend, "stock")
        for place in ("host", "GPU") if memory else ("host",):
            row.compare(f"{backend}, {place} peak", f"stock, {place} peak", unit="memory")


def add_growth_row(prefix, backend):
    def time_job(timers, factor, repeats, size):
        chain = "|".join([*["mul:1.01|add:1|max:2|sub:1.5|min:250"] * 2 * repeats, "write:RGBA"])
        return factor * float(timers.time_on_noise(backend, chain, f"NV12:{size}")[0][0])

    row = add_row(f"{prefix}/growth", "10 ops on 1080p NV12, and ten times as much")
    row.measure("10 x the time", time_job, 10, 1, "1920x1080")
    row.measure("10 x the pixels", time_job, 1, 1, "6400x3240")
    row.measure("10 x the ops", time_job, 1, 10, "1920x1080")
    row.compare("10 x the pixels", "10 x the time", at_most=IN_STEP)
    row.compare("10 x the ops", "10 x the time", at_most=IN_STEP)


def add_sweep_row(name, work, measure, other, **target):
    row = add_row(name, work)
    names = ("worst", other, "median", f"{other}, for the median")
    row.measure(names, *measure)
    row.compare(*names[:2], **target)
    row.compare(*names[2:])


def add_sweep_rows():
    formats, turns = "Every format to and from RGBA and NV12", "Flips and turns of six formats"
    on_gpu, on_cpu = sweeps.rank_by_floor, sweeps.rank_by_stock
    add_sweep_row("gpu/formats", f"{formats}, 4K", (on_gpu, "format"), "floor", at_most=2)
    add_sweep_row("gpu/turns", f"{turns}, 4K", (on_gpu, "turn"), "floor", at_most=2)
    add_sweep_row("gpu/sizes", "Awkward sizes and strides", (on_gpu, "size"), "floor")
    add_sweep_row("gpu/ops", "Every op's example, 4K", (on_gpu, "op"), "floor")
    add_sweep_row(
        "cpu/formats", f"{formats}, 1080p", (on_cpu, "format"), "videoconvert", at_least=1
    )
    add_sweep_row("cpu/turns", f"{turns}, 1080p", (on_cpu, "turn"), "videoflip", at_least=1)


def add_listed_rows():
    for target, job in sweeps.read_targets():
        row = add_row(f"gpu/listed/{job}", job)
        row.measure(("cuda", "floor", "compile"), sweeps.time_listed, job)
        row.compare("cuda", "floor", at_most=target)
        row.compare("compile", at_most=500_000)


def add_drawn_row():
    row = add_row("gpu/drawn", f"{DRAWN} random everyday chains")
    names = [name for kind in sweeps.DRAWN_FIGURES for name in (kind, f"floor of the {kind}")]
    row.measure(tuple(names), sweeps.time_drawn, DRAWN)
    for ours, floor in zip(names[::2], names[1::2], strict=True):
        row.compare(ours, floor, at_most=3 if ours == "geometric mean" else None)


def add_cvcuda_rows():
    for name, job in shared_jobs.ON_GPU.items():
        row = add_row(f"gpu/peers/{name}", str(job))
        row.measure(("cuda", "CV-CUDA"), time_beside_cvcuda, name)
        row.compare("cuda", "CV-CUDA", at_least=1)


def add_library_rows(group, jobs, factor):
    for name, job in jobs.items():
        row = add_row(f"cpu/{group}/{name}", str(job))
        row.measure(("cpu", FASTEST, "compile"), time_side_by_side, job)
        row.compare("cpu", FASTEST, at_least=factor)
        row.compare("compile", at_most=150_000)


add_listed_rows()
add_drawn_row()
add_cvcuda_rows()
add_library_rows("peers", shared_jobs.ON_CPU, 1)
add_library_rows("chains", shared_jobs.CHAINS_ON_CPU, 2.5)
add_kernel_rows()
add_overhead_rows()
add_batch_rows()
add_nvmm_rows(add_row)
add_pipeline_rows("gpu", "cuda", 600, CUDA)
add_growth_row("gpu", "cuda")
add_cpu_rows()
add_cpu_start_row()
add_pipeline_rows("cpu", "cpu", 300, "")
add_growth_row("cpu", "cpu")
add_sweep_rows()
add_python_rows(add_row)
add_processor_rows(add_row)
add_size_rows(add_row)
add_motion_rows(add_row)
add_wall_rows(add_row)
