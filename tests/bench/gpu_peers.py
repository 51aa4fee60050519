"""Times the GPU's peers. Answers each line JOB:PEER of its input with a line of JSON.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import importlib.util
import json
import os
import statistics
import sys
import time
import timeit

import npp_forms
import torch
import torch_forms
from jobs import JOBS
from shared_jobs import ON_GPU

ROTATED_BYTES = 256 << 20
MIN_GRAPH_STEPS = 64
ROUNDS = 15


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


def time_form(job, function):
    frame = torch.from_numpy(job.pixels).cuda()
    start = time.perf_counter()
    function(frame)
    torch.cuda.synchronize()
    return {"start_us": (time.perf_counter() - start) * 1e6, "us": time_graph(job, function)}


def time_forms(name, peer):
    """Returns the figures of each way to write the job that gives the right output."""
    job, figures = JOBS[name], {}
    for form, function in {"torch.compile": torch_forms, "NPP": npp_forms}[peer].write(job).items():
        try:
            figures[form] = time_form(job, function)
            outcome = f"{figures[form]['us']:.2f} us"
        except Exception as error:
            outcome = f"left out: {type(error).__name__}: {str(error)[:300]}"
        print(f"  {name} {peer}, {form}: {outcome}", file=sys.stderr, flush=True)
    return figures


def time_cvcuda(name):
    if not importlib.util.find_spec("cvcuda"):
        return {"missing": "cvcuda-cu13 is not installed"}
    import cvcuda_peer

    return cvcuda_peer.time_job(ON_GPU[name])


def time_bus(job):
    """Returns the figure of two bare copies of a pinned frame, one each way."""
    source, result = (torch.from_numpy(job.pixels).pin_memory() for _ in range(2))
    frame = source.cuda()

    def copy_both_ways():
        frame.copy_(source, non_blocking=True)
        result.copy_(frame)

    return {"two copies": {"us": statistics.median(timeit.repeat(copy_both_ways, number=10)) * 1e5}}


def answer(name, peer):
    if not torch.cuda.is_available():
        return {"missing": "PyTorch sees no GPU"}
    if peer == "CV-CUDA":
        return time_cvcuda(name)
    try:
        with torch.cuda.stream(torch.cuda.Stream()):
            forms = time_bus(JOBS[name]) if peer == "bus" else time_forms(name, peer)
            return {"forms": forms, "version": f"PyTorch {torch.__version__}"}
    except OSError as error:
        return {"missing": str(error)}


def main():
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for request in sys.stdin:
            found = answer(*request.strip().split(":"))
            print(json.dumps(found), file=answers, flush=True)


if __name__ == "__main__":
    main()
