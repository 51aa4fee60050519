"""Times ImageNet's chain on photos that all differ in size, and prints JSON. See size_rows.py.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import json
import os
import sys
import time

import numpy as np
from jobs import assert_near, paint
from python_timings import leave, load, load_torch, time_best, versions
from size_rows import IMAGENET

import fkfuse

COUNT, BATCH = 1000, 64
SHORT, SIDE = 256, 224
LEAST, MOST = 300, 800
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def list_photos():
    """Yields each photo in memory of its own, as a decoder would."""
    scene = np.rint(paint(np.arange(MOST), np.arange(MOST))).astype(np.uint8).transpose(1, 2, 0)
    for number in np.random.default_rng(0).choice((MOST - LEAST) ** 2, COUNT, replace=False):
        height, width = (LEAST + side for side in divmod(number, MOST - LEAST))
        yield np.ascontiguousarray(scene[:height, :width])


def find_sizes(width, height):
    """Returns the size after the resize, and the corner of the crop."""
    size = [SHORT * side // min(width, height) for side in (width, height)]
    return size, [round((side - SIDE) / 2) for side in size]


def assert_same(ours, theirs):
    scale = 255 * STD[:, None, None]
    assert_near(ours * scale, theirs * scale)


def count_compiles():
    return sum(len(files) for _, _, files in os.walk(os.environ["FK_CACHE_DIR"]))


def time_cpu():
    """Returns the microseconds for a photo, ours with its compiles, and the number of those."""
    pillow = load("PIL.Image") or leave("Pillow is not installed")
    chain = fkfuse.Chain(IMAGENET, backend="cpu", threads=1)

    def run_pillow(image):
        size, (left, top) = find_sizes(*image.size)
        image = image.resize(size, pillow.BILINEAR).crop((left, top, left + SIDE, top + SIDE))
        planes = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
        planes *= 1 / (255 * STD[:, None, None])
        planes -= (MEAN / STD)[:, None, None]
        return planes

    totals = np.zeros(2)
    for photo in list_photos():
        image = pillow.fromarray(photo)
        ours, our_result = time_best(lambda x=photo: chain(x), 1, time.process_time)
        theirs, their_result = time_best(lambda x=image: run_pillow(x), 1, time.process_time)
        assert_same(our_result[0], their_result)
        totals += ours, theirs
    return [*(totals / COUNT), count_compiles()]


def write_cvcuda_forms(cvcuda, torch):
    """Returns the ways to make a batch of photos, by name. Both antialias, as we do."""
    scale, base = (
        cvcuda.as_tensor(torch.from_numpy(x).reshape(1, 1, 1, 3).cuda(), "NHWC")
        for x in (1 / (255 * STD), 255 * MEAN)
    )

    def run(resize, photos):
        batch = cvcuda.as_images(photos, cvcuda.Format.RGB8)
        sizes, corners = zip(*(find_sizes(x.shape[1], x.shape[0]) for x in photos), strict=True)
        rectangles = torch.tensor([[*x, SIDE, SIDE] for x in corners], dtype=torch.int32).cuda()
        result = cvcuda.crop_flip_normalize_reformat(
            resize(batch, sizes),
            (len(photos), 3, SIDE, SIDE),
            np.float32,
            "NCHW",
            cvcuda.as_tensor(rectangles.reshape(-1, 1, 1, 4), "NHWC"),
            cvcuda.as_tensor(keep[: len(photos)], "N"),
            base,
            scale,
        )
        return torch.as_tensor(result.cuda(), device="cuda")

    keep = torch.full((BATCH,), 2, dtype=torch.int32, device="cuda")
    linear = cvcuda.Interp.LINEAR
    resizes = {
        "pillowresize": lambda batch, sizes: cvcuda.pillowresize(
            batch, [*map(tuple, sizes)], linear
        ),
        "hq_resize": lambda batch, sizes: cvcuda.hq_resize(
            batch, [(h, w) for w, h in sizes], antialias=True, interpolation=linear
        ),
    }
    return {name: lambda photos, x=resize: run(x, photos) for name, resize in resizes.items()}


def time_cuda():
    """Returns the microseconds for a photo once both sides have started, and our compiles."""
    torch = load_torch("cuda")
    cvcuda = load("cvcuda") or leave("CV-CUDA is not installed")
    photos = [torch.from_numpy(x).cuda() for x in list_photos()]

    def time_all(function):
        def work():
            for first in range(0, COUNT, BATCH):
                result = function(photos[first : first + BATCH])
            torch.cuda.synchronize()
            return result

        micros, result = time_best(work, 4)
        return micros / COUNT, result.cpu().numpy()

    ours, expected = time_all(fkfuse.Chain(IMAGENET))
    peers = {}
    for name, function in write_cvcuda_forms(cvcuda, torch).items():
        try:
            micros, result = time_all(function)
            assert_same(expected, result)
            peers[name] = micros
        except Exception as error:
            print(f"CV-CUDA's {name} is left out: {error!r:.600}", file=sys.stderr)
    best = min(peers, key=peers.get) if peers else sys.exit("no call of CV-CUDA gave the picture")
    return [ours, [peers[best], best], count_compiles()]


if __name__ == "__main__":
    figures = globals()[f"time_{sys.argv[1]}"]()
    print(json.dumps({"figures": figures, "versions": versions}))
