"""Times the Python package in this process, and prints the figures as JSON. See python_rows.py.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import importlib
import json
import math
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from jobs import VIDEO_FILE
from timers import EXIT_MISSING

import fkfuse

IMAGENET = "resize:short=256,bicubic|crop:224x224|normalize:imagenet|write:chw"
# The processor of facebook/dinov2-small, which does the same.
DINOV2 = {
    "size": {"shortest_edge": 256},
    "crop_size": {"height": 224, "width": 224},
    "image_mean": [0.485, 0.456, 0.406],
    "image_std": [0.229, 0.224, 0.225],
}
BATCH = 16
VIDEO_RATE = 30
# The decoders' conversions to RGB differ, and so does the rounding of the crop's offset.
MEAN_TOLERANCE = 4 / 255 / 0.225
NAMES = {"cvcuda": "CV-CUDA", "torch": "PyTorch", "PIL": "Pillow"}

versions = []


def leave(reason):
    print(reason, file=sys.stderr)
    sys.exit(EXIT_MISSING)


def load(name):
    """Returns the module, or None if it does not work here."""
    try:
        module = importlib.import_module(name)
    except (ImportError, RuntimeError, OSError):
        return None
    package = name.partition(".")[0]
    versions.append(f"{NAMES.get(package, package)} {sys.modules[package].__version__}")
    return module


def load_torch(device):
    torch = load("torch") or leave("PyTorch is not installed")
    if device == "cuda" and not torch.cuda.is_available():
        leave("PyTorch finds no GPU")
    return torch


def time_best(work, rounds, clock=time.perf_counter):
    """Returns the microseconds of the fastest round, and its result."""
    best = math.inf
    for _ in range(rounds):
        start = clock()
        result = work()
        best = min(best, clock() - start)
    return best * 1e6, result


def time_tiny(kind):
    picture = np.arange(8 * 8 * 3, dtype=np.uint8).reshape(8, 8, 3)
    given = picture if kind == "numpy" else load_torch(kind).from_numpy(picture).to(kind)
    chain, calls = fkfuse.Chain("mul:2|write:hwc"), 1000

    def work():
        for _ in range(calls):
            result = chain(given)
        return result[0].tolist()

    micros, result = time_best(work, 20, time.thread_time)
    np.testing.assert_array_equal(result, picture * 2.0)
    return [micros / calls]


def time_interpreter():
    picture = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    chains = [fkfuse.Chain(IMAGENET, backend=x, threads=1) for x in ("cpu-portable", "cpu")]
    (slow, ours), (fast, other) = (
        time_best(lambda x=x: x(picture), 50, time.thread_time) for x in chains
    )
    np.testing.assert_array_equal(ours, other)
    return [slow, fast]


def make_video(folder, seconds):
    """Repeats the second of waves in an MP4, which so has a key frame each second."""
    raw, path = Path(folder, "waves.h264"), Path(folder, "waves.mp4")
    raw.write_bytes(Path(VIDEO_FILE).read_bytes() * seconds)
    ffmpeg = shutil.which("ffmpeg") or leave("FFmpeg is not installed")
    command = [ffmpeg, "-y", "-v", "error", "-r", str(VIDEO_RATE), "-i", raw, "-c", "copy", path]
    subprocess.run(command, check=True)
    return str(path)


def read_with_pyav(av, path, numbers, device):
    with av.open(path) as file:
        file.streams.video[0].thread_type = "AUTO"
        frames = (x for i, x in enumerate(file.decode(video=0)) if i in numbers)
        while batch := [x.to_ndarray(format="rgb24") for _, x in zip(range(BATCH), frames)]:  # noqa: B905
            yield batch


def read_with_torchcodec(decoders, path, numbers, device):
    decoder = decoders.VideoDecoder(path, device=device, num_ffmpeg_threads=0)
    for first in range(0, len(numbers), BATCH):
        yield decoder.get_frames_at(list(numbers[first : first + BATCH])).data


def time_video(device, step, seconds, folder):
    """Returns the microseconds for each picked frame: ours, the fastest peer's, and its name."""
    torch = load_torch(device)
    transformers = load("transformers") or leave("transformers is not installed")
    processor = transformers.BitImageProcessor(**DINOV2)
    path, numbers = make_video(folder, int(seconds)), range(0, int(seconds) * VIDEO_RATE, int(step))
    chain = fkfuse.Chain(IMAGENET, backend="cpu" if device == "cpu" else "auto")

    def read_ours():
        batches = fkfuse.video(path, chain, batch=BATCH, fps=VIDEO_RATE / int(step), device=device)
        return torch.cat([batch.frames for batch in batches]).mean((1, 3)).cpu()

    def read_theirs(read, module):
        batches = read(module, path, numbers, device)
        results = [processor(x, return_tensors="pt", device=device).pixel_values for x in batches]
        return torch.cat(results).mean((1, 3)).cpu()

    micros, ours = time_best(read_ours, 3)
    peers = {}
    for name, read, module in (
        ("PyAV", read_with_pyav, load("av")),
        ("TorchCodec", read_with_torchcodec, load("torchcodec.decoders")),
    ):
        if module:
            peers[name], theirs = time_best(lambda x=read, y=module: read_theirs(x, y), 2)
            assert ours.shape == theirs.shape and (ours - theirs).abs().mean() < MEAN_TOLERANCE
    best = min(peers, key=peers.get) if peers else leave("neither PyAV nor TorchCodec works here")
    return [micros / len(numbers), [peers[best] / len(numbers), best]]


if __name__ == "__main__":
    figures = globals()[f"time_{sys.argv[1]}"](*sys.argv[2:])
    print(json.dumps({"figures": figures, "versions": versions}))
