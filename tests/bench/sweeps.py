"""Times many jobs in one run of bench-kernel: its sweep, those of gpu.jobs, or drawn ones.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import statistics
from contextlib import suppress
from functools import cache
from pathlib import Path

from pipelines import SINK
from timers import ROUNDS, MissingError, Noted

GPU_SECONDS, CPU_SECONDS = 90, 900
SHOWN = 15
LISTED = Path(__file__).with_name("gpu.jobs")
DRAWN_FIGURES = ("geometric mean", "best", "median", "worst")
DIRECTIONS = {
    "flip:h": "horiz",
    "flip:v": "vert",
    "flip:hv": "180",
    "transpose": "ul-lr",
    "rotate:90": "90r",
    "rotate:270": "90l",
}


def rank(entries, bound):
    """Takes our time, the other and a name for each job. Returns the worst and the median pair."""
    entries = sorted(entries, key=lambda entry: entry[1] / entry[0])
    for ours, other, name in entries[:SHOWN]:
        print(f"  {ours / other:6.2f}  {ours:9.1f} us  {other:9.1f} us  {name}", flush=True)
    beyond = sum(ours / other > bound for ours, other, _ in entries)
    (ours, other, name), median = entries[0], entries[len(entries) // 2]
    note = f"{name}; {beyond} of {len(entries)} take over {bound}x"
    return Noted(ours, note), other, *median[:2]


def rank_by_floor(timers, group):
    rows = timers.time_on_noise("cuda", "--sweep", f"^{group} ", seconds=GPU_SECONDS)
    return rank([(float(row[0]), float(row[1]), row[6]) for row in rows], 2)


def read_targets():
    """Returns the target and the job of each line."""
    lines = [line.split(" ", 1) for line in LISTED.read_text().splitlines() if line[:1].isdigit()]
    return [(float(target), job) for target, job in lines]


@cache
def time_all_listed(timers):
    rows = timers.time_on_noise("cuda", "--jobs", LISTED, seconds=GPU_SECONDS)
    return {row[6]: (float(row[0]), float(row[1]), float(row[5]) * 1000) for row in rows}


def time_listed(timers, job):
    """Returns our time, the floor's and the time to compile."""
    timers.require_gpu()
    return time_all_listed(timers)[job]


def time_drawn(timers, count):
    """Returns our time and the floor's, for each of DRAWN_FIGURES."""
    words = ("--quick", "--draw", count, "--seed", timers.seed)
    rows = timers.time_on_noise("cuda", *words, seconds=GPU_SECONDS)
    pairs = [(Noted(row[0], row[6]), float(row[1])) for row in rows]
    pairs.sort(key=lambda pair: pair[0] / pair[1])
    ours, floor = map(statistics.geometric_mean, zip(*pairs, strict=True))
    return Noted(ours, f"seed {timers.seed}"), floor, *pairs[0], *pairs[count // 2], *pairs[-1]


def time_stock(timers, name):
    source, size, chain = name.replace(":", " ", 1).split()
    caps = "video/x-raw,format={},width={},height={}".format(source, *size.split("x"))
    if chain in DIRECTIONS:
        elements = f"videoflip video-direction={DIRECTIONS[chain]}"
    else:
        elements = f"videoconvert n-threads=1 ! video/x-raw,format={chain.removeprefix('write:')}"
    description = f"benchsrc num-buffers={ROUNDS} ! {caps},framerate=30/1 ! {elements} ! {SINK}"
    return timers.play_noise(description, ROUNDS).time


def rank_by_stock(timers, group):
    """Leaves out the jobs that this GStreamer has no element for."""
    timers.require_liborc()
    # So that a machine without the back end does not wait for a whole sweep to hear of it.
    timers.time_on_noise("cpu", "--quick", "invert", "GRAY8:64x64")
    words = ("--sweep", f"^{group} ", "--size", "1920x1080")
    entries = []
    for row in timers.time_on_noise("cpu", *words, seconds=CPU_SECONDS):
        with suppress(MissingError):
            entries.append((float(row[0]), time_stock(timers, row[6]), row[6]))
    if not entries:
        raise MissingError("GStreamer has no element for any of these jobs")
    return rank(entries, 1)
