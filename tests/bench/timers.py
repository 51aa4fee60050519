"""Ways to time a job. Each checks the output of the very run that it timed, and gives microseconds.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import csv
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
from jobs import PADDING_LEVEL, Double, encode_nv12

EXIT_MISSING = 77
CUDA_MEMORY = "(memory:CUDAMemory)"
PIPELINE_ROUNDS = 10


class MissingError(Exception):
    """This machine lacks what the measurement needs."""


class FailedError(Exception):
    pass


def assert_success(process):
    if process.returncode != 0:
        words = " ".join((process.stderr or process.stdout).split())[-400:]
        if process.returncode == EXIT_MISSING:
            raise MissingError(words)
        raise FailedError(f"status {process.returncode}: {words}")


def read_rows(text):
    return [line.split() for line in text.splitlines() if line and not line.startswith("#")]


class Timers:
    def __init__(self, build, scratch):
        self.programs = build / "tests" / "bench"
        self.scratch = scratch
        self.hardware = set()
        plugins = [str(build / "gst"), *filter(None, [os.environ.get("GST_PLUGIN_PATH")])]
        self.env = {
            **os.environ,
            "GST_PLUGIN_PATH": os.pathsep.join(plugins),
            "FK_CACHE_DIR": str(scratch / "cache"),
        }

    def run(self, command, **env):
        return subprocess.run(
            [str(word) for word in command],
            env={**self.env, **env},
            capture_output=True,
            text=True,
            check=False,
        )

    @cached_property
    def gpu_probe(self):
        return self.run([self.programs / "bench-kernel", "--start", "invert", "GRAY8:64x64"])

    def require_gpu(self):
        assert_success(self.gpu_probe)

    def run_checked(self, job, command):
        """Runs a program of ours on the job's input, and returns what it printed."""
        source, result = self.scratch / "input", self.scratch / "output"
        job.pixels.tofile(source)
        result.unlink(missing_ok=True)
        process = self.run([*command, "--load", source, "--save", result])
        assert_success(process)
        job.check(np.fromfile(result, np.uint8))
        return process.stdout

    def time_kernel(self, job, backend, *options):
        """Returns our time and the floor's."""
        command = [self.programs / "bench-kernel", "--backend", backend, *job.options, *options]
        text = self.run_checked(
            job, [*command, "--read-bytes", job.read_bytes, job.chain, job.input]
        )
        self.hardware.add(text.splitlines()[0].removeprefix("# "))
        ours, floor = read_rows(text)[0][:2]
        return float(ours), float(floor)

    def time_starts(self, jobs):
        """Returns each job's time to its first frame, by where a new process found the code."""
        # The first chain loads NVRTC, and does not count.
        command = [self.programs / "bench-kernel", "--start", "invert", "GRAY8:64x64"]
        command += [word for job in jobs for word in (job.chain, job.input)]
        times = defaultdict(list)
        for _ in range(3):
            cache = tempfile.mkdtemp(dir=self.scratch)
            for source in ("compiler", "disk"):
                process = self.run(command, FK_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
                assert_success(process)
                rows = read_rows(process.stdout)[1:]
                if any(row[-1] != source for row in rows):
                    raise FailedError(f"a kernel did not come from the {source}")
                times[source].append([float(row[0]) for row in rows])
        return {source: np.median(runs, axis=0) for source, runs in times.items()}

    def time_pipeline(self, job, description, frames, *options):
        if "cuda" in description:
            self.require_gpu()
        command = [self.programs / "bench-pipeline", "--frames", frames, *options, description]
        text = self.run_checked(job, command)
        if int(text.split("# fills ")[1].split(",")[0]) > frames:
            raise FailedError("the pool does not reuse its buffers, so the source was timed too")
        return statistics.median(float(row[0]) for row in read_rows(text))

    def time_with_ncu(self, job, description):
        """Returns the time of the kernels that a pipeline launches for one frame."""
        self.require_gpu()
        ncu = shutil.which("ncu") or shutil.which("ncu", path="/usr/local/cuda/bin")
        if not ncu:
            raise MissingError("ncu is not installed")
        pipeline = [self.programs / "bench-pipeline", "--frames", 1, description]
        # Alone first, which tells a missing element from a profiler that does not work here.
        self.run_checked(job, pipeline)
        options = "--clock-control none --metrics gpu__time_duration.sum --csv --print-units base"
        try:
            text = self.run_checked(job, [ncu, *options.split(), *pipeline])
        except FailedError as error:
            raise MissingError(f"ncu does not work here: {error}") from error

        nanoseconds = defaultdict(list)
        for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
            nanoseconds[row["Kernel Name"]].append(float(row["Metric Value"].replace(",", "")))
        total = sum(
            statistics.median(times) * (len(times) // PIPELINE_ROUNDS)
            for times in nanoseconds.values()
        )
        if not total > 0:
            raise FailedError("ncu saw no kernel for each frame")
        return total / 1000

    def require_liborc(self):
        if "liborc" not in self.run(["ldd", self.programs / "bench-pipeline"]).stdout:
            raise MissingError("this GStreamer has no liborc, and would be unfairly slow")

    def time_gpu_peers(self, requests):
        """Returns an answer of gpu_peers.py for each JOB:PEER."""
        if not importlib.util.find_spec("torch"):
            return {request: {"missing": "PyTorch is not installed"} for request in requests}
        process = self.run(
            [sys.executable, Path(__file__).with_name("gpu_peers.py"), *requests],
            TORCHINDUCTOR_CACHE_DIR=str(self.scratch / "inductor"),
        )
        fate = "missing" if process.returncode == EXIT_MISSING else "failed"
        answers = {request: {fate: process.stderr.strip()[-400:]} for request in requests}
        for line in process.stdout.splitlines():
            if line.startswith("{"):
                answer = json.loads(line)
                answers[answer["request"]] = answer
        return answers


def time_opencv(job):
    if not importlib.util.find_spec("cv2"):
        raise MissingError("OpenCV is not installed")
    import cv2

    cv2.setNumThreads(1)
    if isinstance(job, Double):
        frame, output = job.pixels, np.empty_like(job.pixels)

        def work():
            return cv2.convertScaleAbs(frame, output, 2)
    else:
        # OpenCV knows no other matrix.
        frame = encode_nv12(job.size, "bt601")
        rgb = np.empty((*job.size[::-1], 3), np.uint8)
        border = (job.top, job.side - job.rows - job.top, 0, 0)

        def work():
            small = cv2.resize(
                cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb), (job.side, job.rows)
            )
            boxed = cv2.copyMakeBorder(
                small, *border, cv2.BORDER_CONSTANT, value=(PADDING_LEVEL,) * 3
            )
            return cv2.dnn.blobFromImage(boxed, 1 / 255)

    job.check(work())
    return statistics.median(timeit.repeat(work, number=4, repeat=15)) / 4 * 1e6
