"""Times torch.compile and NPP on the jobs that are named, and prints a line of JSON for each.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import ctypes
import json
import os
import statistics
import sys
import time

import torch
from jobs import (
    CLIP_MEAN,
    CLIP_STD,
    JOBS,
    LUMA_WEIGHTS,
    PADDING_LEVEL,
    Blur,
    Curve,
    Double,
    Letterbox,
)
from torch.nn import functional

ROTATED_BYTES = 256 << 20
MIN_GRAPH_STEPS = 64
ROUNDS = 15
NPP_ROUND_NEAR, NPP_BORDER_REPLICATE, NPP_MASK_5_X_5 = 0, 2, 201


def time_graph(job, function):
    """Returns the median microseconds of `function`, over buffers that exceed the cache."""
    frame = torch.from_numpy(job.pixels).cuda()
    n_sets = ROTATED_BYTES // (frame.nbytes + function(frame).nbytes) + 2
    frames = [frame.clone() for _ in range(n_sets)]
    n_steps = -(-MIN_GRAPH_STEPS // n_sets) * n_sets

    graph = torch.cuda.CUDAGraph()
    outputs = [None] * n_sets
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for step in range(n_steps):
            outputs[step % n_sets] = function(frames[step % n_sets])
    for output in outputs:
        output.zero_()

    events = [torch.cuda.Event(enable_timing=True) for _ in range(ROUNDS + 1)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    job.check(outputs[-1].contiguous().cpu().numpy())
    rounds = [events[i].elapsed_time(events[i + 1]) for i in range(ROUNDS)]
    return statistics.median(rounds) * 1000 / n_steps


def decode_nv12(frame):
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    kr, kb = LUMA_WEIGHTS["bt709"]
    y = (frame[:height].float() - 16) * (255 / 219)
    chroma = (frame[height:].view(height // 2, width // 2, 2).float() - 128) * (255 / 112)
    u, v = chroma.repeat_interleave(2, 0).repeat_interleave(2, 1).unbind(-1)
    r, b = y + (1 - kr) * v, y + (1 - kb) * u
    return torch.stack([r, (y - kr * r - kb * b) / (1 - kr - kb), b]).clamp(0, 255)[None]


def write_in_torch(job):
    if isinstance(job, Double):
        return lambda frame: (frame.float() * 2).clamp(0, 255).to(torch.uint8)
    if isinstance(job, Curve):
        return lambda frame: job.compute(frame.float()).round().clamp(0, 255).to(torch.uint8)

    side = job.side
    if isinstance(job, Letterbox):
        size, border = (job.rows, side), (0, 0, job.top, side - job.rows - job.top)

        def letterbox(frame):
            small = functional.interpolate(decode_nv12(frame), size, mode="bilinear")
            return functional.pad(small, border, value=PADDING_LEVEL) / 255

        return letterbox

    size, left = (side, job.columns), job.left
    mean, std = (torch.from_numpy(a).float().cuda() for a in (CLIP_MEAN, CLIP_STD))

    def clip(frame):
        small = functional.interpolate(decode_nv12(frame), size, mode="bicubic", antialias=True)
        return (small[..., left : left + side] / 255 - mean) / std

    return clip


def time_torch(job):
    compiled = torch.compile(write_in_torch(job), dynamic=False, fullgraph=True)
    frame = torch.from_numpy(job.pixels).cuda()
    start = time.perf_counter()
    compiled(frame)
    torch.cuda.synchronize()
    return {"start_us": (time.perf_counter() - start) * 1e6, "us": time_graph(job, compiled)}


class NppSize(ctypes.Structure):
    _fields_ = (("width", ctypes.c_int), ("height", ctypes.c_int))


class NppStreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_bytes_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


def load_npp(part):
    name = f"libnpp{part}.so.{torch.version.cuda.split('.')[0]}"
    path = os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64", name)
    return ctypes.CDLL(path if os.path.exists(path) else name)


def call_npp(function, *arguments):
    """Passes each tensor as its address and its stride."""
    words = []
    for argument in arguments:
        if isinstance(argument, torch.Tensor):
            words += [ctypes.c_void_p(argument.data_ptr()), argument[0].nbytes]
        else:
            words.append(argument)
    gpu = torch.cuda.get_device_properties(0)
    context = NppStreamContext(
        torch.cuda.current_stream().cuda_stream,
        0,
        gpu.multi_processor_count,
        gpu.max_threads_per_multi_processor,
        1024,
        48 << 10,
        gpu.major,
        gpu.minor,
        1,
    )
    if status := function(*words, context):
        raise RuntimeError(f"NPP returned {status}")


def time_npp(job):
    _, exchange, arithmetic, colour, filters = map(load_npp, ("c", "idei", "ial", "icc", "if"))
    width, height = job.size
    size = NppSize(width, height)

    def new(channels, dtype=torch.uint8):
        return torch.empty(height, width, channels, dtype=dtype, device="cuda")

    def double(frame):
        floats, output = new(4, torch.float32), new(4)
        call_npp(exchange.nppiConvert_8u32f_C4R_Ctx, frame, floats, size)
        call_npp(arithmetic.nppiMulC_32f_C4IR_Ctx, (ctypes.c_float * 4)(2, 2, 2, 2), floats, size)
        call_npp(exchange.nppiConvert_32f8u_C4R_Ctx, floats, output, size, NPP_ROUND_NEAR)
        return output

    def convert(frame):
        rgb, output = new(3), new(4)
        planes = (ctypes.c_void_p * 2)(frame.data_ptr(), frame[height:].data_ptr())
        call_npp(colour.nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx, planes, width, rgb, size)
        order = (ctypes.c_int * 4)(0, 1, 2, 3)
        call_npp(exchange.nppiSwapChannels_8u_C3C4R_Ctx, rgb, output, size, order, 255)
        return output

    def blur(frame):
        output, origin = new(4), NppSize(0, 0)
        gauss = filters.nppiFilterGaussBorder_8u_C4R_Ctx
        call_npp(gauss, frame, size, origin, output, size, NPP_MASK_5_X_5, NPP_BORDER_REPLICATE)
        return output

    return {"us": time_graph(job, {Double: double, Blur: blur}.get(type(job), convert))}


def main():
    if not torch.cuda.is_available():
        print("PyTorch sees no GPU", file=sys.stderr)
        return 77
    torch.cuda.set_stream(torch.cuda.Stream())

    for request in sys.argv[1:]:
        name, peer = request.split(":")
        try:
            answer = {"torch.compile": time_torch, "NPP": time_npp}[peer](JOBS[name])
        except OSError as error:
            answer = {"missing": str(error)}
        except Exception as error:
            answer = {"failed": f"{type(error).__name__}: {error}"}
        print(json.dumps({"request": request, **answer}), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
