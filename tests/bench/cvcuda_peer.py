"""Times CV-CUDA and fkfuse alike: as the sum of their kernels' durations, which CUPTI reports.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import os
import sys

import cvcuda
import numpy as np
import torch
from library import Kernel
from steps import (
    OPAQUE_BLACK,
    Bilateral,
    Clahe,
    Convert,
    Equalize,
    Filter,
    Mirror,
    Remap,
    Resize,
    Warp,
    assert_same_picture,
)
from torch.profiler import ProfilerActivity, profile

ROTATED_BYTES = 256 << 20
Border, Interp = cvcuda.Border, cvcuda.Interp
FILTERS = {"bilinear": Interp.LINEAR, "bicubic": Interp.CUBIC, "lanczos": Interp.LANCZOS}


def write_resizes(step):
    how = FILTERS[step.filter]
    forms = {
        "hq_resize": lambda b, a: cvcuda.hq_resize_into(
            b, a, antialias=step.antialias, interpolation=how
        )
    }
    if step.antialias:
        forms["pillowresize"] = lambda b, a: cvcuda.pillowresize_into(b, a, cvcuda.Format.RGB8, how)
    else:
        forms["resize"] = lambda b, a: cvcuda.resize_into(b, a, how)
    return forms


def write_forms(step):
    """Returns the calls that can do the step, by name. Each takes the result and the source."""
    match step:
        case Resize():
            return write_resizes(step)
        case Warp(matrix):
            name = "warp_affine" if len(matrix) == 6 else "warp_perspective"
            arguments = np.float32(matrix).reshape(-1, 3), int(Interp.LINEAR)
            options = {"border_mode": Border.CONSTANT, "border_value": np.float32(OPAQUE_BLACK)}
        case Filter("blur", size, sigma):
            # For a sigma of 0, as in OpenCV.
            sigma = float(sigma or 0.3 * ((size - 1) / 2 - 1) + 0.8)
            name, arguments = "gaussian", ((size, size), (sigma, sigma))
            options = {"border": Border.REFLECT101}
        case Filter("box", size):
            name, arguments, options = "averageblur", ((size, size),), {"border": Border.REFLECT101}
        case Filter("median", size):
            name, arguments, options = "median_blur", ((size, size),), {}
        case Filter(op, size):
            kind = getattr(cvcuda.MorphologyType, op.upper())
            name, arguments = "morphology", (kind, (size, size), (-1, -1))
            options = {"border": Border.REPLICATE}
        case Bilateral(size, sigma_colour, sigma_space):
            name, arguments = "bilateral_filter", (size, sigma_colour, sigma_space)
            options = {"border": Border.REFLECT101}
        case Remap():
            positions = cvcuda.as_tensor(torch.from_numpy(step.positions[None]).cuda(), "NHWC")
            name = "remap"
            arguments = positions, Interp.LINEAR, Interp.NEAREST, cvcuda.Remap.ABSOLUTE
            options = {"border": Border.CONSTANT, "border_value": np.float32(OPAQUE_BLACK)}
        case Equalize():
            name, arguments, options = "histogrameq", (), {}
        case Clahe():
            name, arguments, options = "clahe", (step.clip, step.tiles), {}
        case Mirror():
            name, arguments, options = "flip", (1,), {}
        case Convert("GRAY8"):
            name, arguments, options = "cvtcolor", (cvcuda.ColorConversion.RGB2GRAY,), {}
    call = getattr(cvcuda, f"{name}_into")
    return {name: lambda b, a: call(b, a, *arguments, **options)}


def time_kernels(function, pairs, outputs):
    """Returns the microseconds for one of the pairs of buffers, and the last output."""
    for pair in pairs:
        function(*pair)
    torch.cuda.synchronize()
    for output in outputs:
        output.zero_()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for pair in pairs * 2:
            function(*pair)
        torch.cuda.synchronize()
    durations = [
        event.time_range.elapsed_us()
        for event in profiler.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
        and not event.name.startswith(("Memcpy", "Memset"))
    ]
    if not durations or len(durations) % (2 * len(pairs)):
        raise RuntimeError(f"CUPTI saw {len(durations)} kernels in {2 * len(pairs)} calls")
    return sum(durations) / (2 * len(pairs)), outputs[-1].cpu().numpy()


def time_job(job):
    """Returns our time, and that of each of CV-CUDA's calls that gives our picture."""
    source, result = job.make_frames()
    n_sets = ROTATED_BYTES // (source.pixels.nbytes + result.pixels.nbytes) + 2
    inputs, outputs = (
        [torch.from_numpy(frame.pixels[None]).cuda() for _ in range(n_sets)]
        for frame in (source, result)
    )
    kernel = Kernel(os.environ["FK_LIBRARY"], "cuda", job.chain, source, result)
    addresses = [(a.data_ptr(), b.data_ptr()) for a, b in zip(inputs, outputs, strict=True)]
    ours, expected = time_kernels(kernel.run, addresses, outputs)

    pairs = [
        (cvcuda.as_tensor(b, "NHWC"), cvcuda.as_tensor(a, "NHWC"))
        for a, b in zip(inputs, outputs, strict=True)
    ]
    forms = {}
    for name, function in write_forms(job.steps[0]).items():
        try:
            microseconds, output = time_kernels(function, pairs, outputs)
            assert_same_picture(output, expected)
            forms[name] = {"us": microseconds}
        except Exception as error:
            print(f"  CV-CUDA's {name} is left out: {error!r:.300}", file=sys.stderr, flush=True)
    return {"ours": ours, "forms": forms, "version": f"CV-CUDA {cvcuda.__version__}"}
