"""Ways to time a job. Each checks the output of the very run that it timed, and gives microseconds.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import csv
import os
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

EXIT_MISSING = 77
ROUNDS = 10
LIMIT_SECONDS = 40


class MissingError(Exception):
    """This machine lacks what the measurement needs."""


class FailedError(Exception):
    pass


class Noted(float):
    """A figure with a few words on what it is of."""

    def __new__(cls, figure, note):
        self = super().__new__(cls, figure)
        self.note = note
        return self


def assert_success(process):
    if process.returncode == EXIT_MISSING:
        raise MissingError(process.stderr.strip()[-400:])
    if process.returncode != 0:
        faults = "\n".join(re.findall("^FAILED.*", process.stdout, re.MULTILINE))[:1500]
        words = " ".join(f"{faults or process.stdout[-500:]} {process.stderr[-500:]}".split())
        raise FailedError(f"status {process.returncode}: {words}")


def read_rows(text):
    return [line.split("\t") for line in text.splitlines() if line and not line.startswith("#")]


@dataclass
class Playback:
    """What bench-pipeline printed."""

    text: str

    def get_column(self, index):
        return [float(row[index]) for row in read_rows(self.text)]

    @property
    def time(self):
        return statistics.median(self.get_column(0))

    @property
    def host_peak(self):
        return max(self.get_count("peak"), *self.get_column(1))

    @property
    def gpu_peak(self):
        return max(self.get_column(2)) if self.get_column(2)[0] >= 0 else "missing"

    def get_count(self, name):
        return int(re.search(rf" {name}=(?:\(\w+\))?(\d+)", self.text)[1])


class Timers:
    def __init__(self, build, scratch, log, seed):
        self.seed = seed
        self.programs = build / "tests" / "bench"
        self.scratch = scratch
        self.versions = set()
        self.log = log
        plugins = [str(build / "gst"), *filter(None, [os.environ.get("GST_PLUGIN_PATH")])]
        self.env = {
            **os.environ,
            "GST_PLUGIN_PATH": os.pathsep.join(plugins),
            "FK_LIBRARY": str(build / "src" / "libfkfuse.so.0"),
            "FK_CACHE_DIR": str(scratch / "cache"),
            "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
        }

    def run(self, command, seconds=LIMIT_SECONDS, **env):
        words, env = [str(word) for word in command], {**self.env, **env}
        try:
            process = subprocess.run(
                words, env=env, capture_output=True, text=True, check=False, timeout=seconds
            )
        except subprocess.TimeoutExpired as error:
            printed = (error.stdout or b"")[-400:] + (error.stderr or b"")[-400:]
            raise FailedError(
                f"no end in {seconds} s: {printed.decode(errors='replace')}"
            ) from None
        print(f"$ {shlex.join(words)}\n{process.stdout}{process.stderr}", file=self.log, flush=True)
        return process

    def run_checked(self, job, command, loads=True, **env):
        """Runs a program of ours on the job's input, and returns what it printed."""
        source, result = self.scratch / "input", self.scratch / "output"
        if loads:
            job.pixels.tofile(source)
            command = [*command, "--load", source]
        result.unlink(missing_ok=True)
        process = self.run([*command, "--save", result], **env)
        assert_success(process)
        job.check(np.fromfile(result, np.uint8))
        return process.stdout

    def get_kernel_command(self, backend, *words):
        return [self.programs / "bench-kernel", "--backend", backend, *words]

    def read_kernel_rows(self, backend, text):
        used, description = text.splitlines()[0].removeprefix("# ").split(": ", 1)
        if used != backend:
            raise MissingError(f"{backend} runs as {used} here: {description}")
        self.versions.add(f"{backend}: {re.sub(r', [0-9]+ threads?', '', description)}")
        return read_rows(text)

    @cached_property
    def gpu_probe(self):
        return self.run(self.get_kernel_command("cuda", "--start", "invert", "GRAY8:64x64"))

    def require_gpu(self):
        assert_success(self.gpu_probe)
        self.read_kernel_rows("cuda", self.gpu_probe.stdout)

    def time_kernel(self, job, backend, *options):
        """Returns our time and the floor's."""
        words = [*job.options, *options, "--read-bytes", job.read_bytes, job.chain, job.input]
        text = self.run_checked(job, self.get_kernel_command(backend, *words))
        ours, floor = self.read_kernel_rows(backend, text)[0][:2]
        return float(ours), float(floor)

    def time_on_noise(self, backend, *words, seconds=LIMIT_SECONDS):
        """Returns bench-kernel's lines. It checks them against the portable back end alone."""
        process = self.run(self.get_kernel_command(backend, *words), seconds)
        assert_success(process)
        return self.read_kernel_rows(backend, process.stdout)

    def time_starts(self, job, backend):
        """Returns the time to the first frame where a new process compiles, and reads the disk."""
        # The first chain loads the compiler, and does not count.
        words = ["--start", "invert", "GRAY8:64x64", job.chain, job.input]
        times = defaultdict(list)
        for _ in range(3):
            cache = tempfile.mkdtemp(dir=self.scratch)
            for source in ("compiler", "disk"):
                command = self.get_kernel_command(backend, *words)
                process = self.run(command, FK_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
                assert_success(process)
                time, found_in = self.read_kernel_rows(backend, process.stdout)[1][:2]
                if found_in != source:
                    raise FailedError(f"the kernel came from the {found_in}, not the {source}")
                times[source].append(float(time))
        return [statistics.median(runs) for runs in times.values()]

    def get_pipeline_command(self, description, frames, *options):
        if "cuda" in description.lower():
            self.require_gpu()
        return [self.programs / "bench-pipeline", "--frames", frames, *options, description]

    def play(self, job, description, frames, *options):
        """Plays a whole pipeline, whose sinks get `frames` in all."""
        command = self.get_pipeline_command(description, frames, *options)
        # The peak of memory is to include a compile.
        cache = tempfile.mkdtemp(dir=self.scratch)
        text = self.run_checked(job, command, "benchsrc" in description, FK_CACHE_DIR=cache)
        playback = Playback(text)
        self.versions.add(playback.text.splitlines()[0].removeprefix("# "))
        if playback.get_count("fills") > max(frames // ROUNDS, 1):
            raise FailedError("the pool does not reuse its buffers, so the source was timed too")
        return playback

    def play_noise(self, description, frames):
        """Checks only that all frames arrive."""
        process = self.run(self.get_pipeline_command(description, frames))
        assert_success(process)
        self.versions.add(process.stdout.splitlines()[0].removeprefix("# "))
        return Playback(process.stdout)

    def time_with_ncu(self, job, description):
        """Returns the time of the kernels that a pipeline of ROUNDS frames launches for each."""
        pipeline = self.get_pipeline_command(description, ROUNDS)
        ncu = shutil.which("ncu") or shutil.which("ncu", path="/usr/local/cuda/bin")
        if not ncu:
            raise MissingError("ncu is not installed")
        options = "--clock-control none --metrics gpu__time_duration.sum --csv --print-units base"
        try:
            text = self.run_checked(job, [ncu, *options.split(), *pipeline])
        except FailedError as error:
            # This tells a fault of the pipeline from a profiler that does not work here.
            self.run_checked(job, pipeline)
            raise MissingError(f"ncu does not work here: {error}") from error

        nanoseconds = defaultdict(list)
        for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
            nanoseconds[row["Kernel Name"]].append(float(row["Metric Value"].replace(",", "")))
        total = sum(
            statistics.median(times) * (len(times) // ROUNDS) for times in nanoseconds.values()
        )
        if not total > 0:
            raise FailedError("ncu saw no kernel for each frame")
        return total / 1000

    def has_element(self, name):
        return self.run(["gst-inspect-1.0", "--exists", name]).returncode == 0

    def require_liborc(self):
        if "liborc" not in self.run(["ldd", self.programs / "bench-pipeline"]).stdout:
            raise MissingError("this GStreamer has no liborc, and would be unfairly slow")
