"""Times a processor from the call to the finished tensor, and prints JSON. See processor_rows.py.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import json
import sys
import time

import numpy as np
from processor_rows import PROCESSORS
from python_timings import leave, load, load_torch, time_best, versions

import fkfuse

ROUNDS, PICTURES_PER_ROUND = 6, 8
WIDTH, HEIGHT, SPREAD = 1920, 1080, 64


def list_rounds(torch, kind):
    """Yields each round's pictures. No size comes twice."""
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (HEIGHT + SPREAD, WIDTH + SPREAD, 3), np.uint8)
    pillow = kind == "images" and (load("PIL.Image") or leave("Pillow is not installed"))
    device = "cuda" if kind == "cuda" else "cpu"

    def make(number):
        down, across = (x - SPREAD // 2 for x in divmod(number, SPREAD))
        pixels = noise[: HEIGHT + down, : WIDTH + across]
        if pillow:
            return pillow.fromarray(pixels)
        return torch.from_numpy(pixels).to(device).permute(2, 0, 1).contiguous()

    for numbers in random.choice(SPREAD**2, (ROUNDS, PICTURES_PER_ROUND), replace=False):
        yield [make(number) for number in numbers]


def time_round(torch, processor, pictures, is_gpu):
    """Returns the microseconds for a picture, each in a call of its own, and the last result."""

    def work():
        for picture in pictures:
            result = processor(picture, return_tensors="pt")
            if is_gpu:
                torch.cuda.synchronize()
        return result

    micros, result = time_best(work, 1, time.perf_counter if is_gpu else time.process_time)
    return micros / len(pictures), result


def time_both(name, kind):
    """Returns the times of our fastest round and of theirs."""
    is_gpu = kind == "cuda"
    torch = load_torch(kind)
    torch.set_num_threads(1)
    transformers = load("transformers") or leave("transformers is not installed")
    load("torchvision") or leave("torchvision is not installed")
    type_name, settings = PROCESSORS[name]
    original = getattr(transformers, type_name)(**settings)
    ours = fkfuse.processor(original, threads=1)

    times = []
    for pictures in list_rounds(torch, kind):
        our_time, result = time_round(torch, ours, pictures, is_gpu)
        their_time, expected = time_round(torch, original, pictures, is_gpu)
        times.append((our_time, their_time))
        # On a GPU, torchvision resizes in floats, and so differs from itself on the CPU.
        expected = original(pictures[-1].cpu(), return_tensors="pt") if is_gpu else expected
        for key, value in expected.items():
            torch.testing.assert_close(result[key].cpu(), value, rtol=0, atol=1e-5)
    return np.min(times, axis=0).tolist()


if __name__ == "__main__":
    print(json.dumps({"figures": time_both(*sys.argv[1:]), "versions": versions}))
