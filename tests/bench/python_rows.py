"""The rows of the Python package. Each is measured in a process of its own.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import json
import os
import sys
from pathlib import Path

from timers import Noted, assert_success

SECONDS_ALLOWED = 240
TINY_MICROSECONDS = 20
VIDEO_PEER = "fastest decoder and processor"
# The frames between two picked ones, and the video's seconds.
VIDEO_WORK = {"video": (1, 4), "video-2fps": (15, 12), "video-sparse": (100, 60)}


def ask(timers, *words, script="python_timings.py", **env):
    """Runs time_NAME() of the script. A figure may come with a note."""
    paths = str(timers.programs.parents[1] / "python"), os.environ.get("PYTHONPATH")
    command = [sys.executable, "-B", Path(__file__).with_name(script), *words]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    process = timers.run(command, SECONDS_ALLOWED, **env)
    assert_success(process)
    answer = json.loads(process.stdout.splitlines()[-1])
    timers.versions.update(answer["versions"])
    figures = [Noted(*x) if isinstance(x, list) else x for x in answer["figures"]]
    return figures if len(figures) > 1 else figures[0]


def ask_on(timers, device, *words):
    if device == "cuda":
        timers.require_gpu()
    return ask(timers, *words)


def time_video(timers, device, step, seconds):
    return ask_on(timers, device, "video", device, step, seconds, timers.scratch)


def add_python_rows(add_row):
    for group, device in ("cpu", "cpu"), ("gpu", "cuda"):
        row = add_row(f"{group}/python/tiny", "A call of Chain on 8x8 pixels")
        kinds = {"PyTorch": device} | ({"NumPy": "numpy"} if device == "cpu" else {})
        for name, kind in kinds.items():
            row.measure(name, ask_on, device, "tiny", kind)
            row.compare(name, at_most=TINY_MICROSECONDS)

        for name, (step, seconds) in VIDEO_WORK.items():
            row = add_row(
                f"{group}/python/{name}", f"1 in {step} frames of 1080p H.264, for DINOv2"
            )
            row.measure(("fkfuse.video", VIDEO_PEER), time_video, device, step, seconds)
            row.compare("fkfuse.video", VIDEO_PEER, at_least=1)

    row = add_row("cpu/python/without-llvm", "A 1080p picture for ImageNet, on one thread")
    row.measure(("cpu-portable", "cpu"), ask, "interpreter")
    row.compare("cpu-portable", "cpu")
