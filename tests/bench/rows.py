"""Runs the benchmarks, and prints each target beside what was measured.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import json
import os
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jobs import JOBS, WrongOutputError
from timers import CUDA_MEMORY, FailedError, MissingError, Timers, time_opencv

ROOT = Path(__file__).resolve().parents[2]
STOCK = "cudaconvertscale"
STOCK_PAIR = "videobalance ! gamma"
START_JOBS = ("G1", "G4-640", "G6")


@dataclass
class Line:
    """Compares two figures of a row, or one with a time, by a target if there is one."""

    ours: str
    other: str | None = None
    at_most: float | None = None  # Ours over the other, or microseconds without another.
    at_least: float | None = None  # The other over ours.


def against_stock(factor):
    return Line("fkfuse (ncu)", f"{STOCK} (ncu)", at_least=factor)


LETTERBOX_LINES = [
    Line("fkfuse", "floor", at_most=1.5),
    against_stock(1.2),
    Line("fkfuse", "torch.compile"),
]
START_LINES = [
    Line("compiled", at_most=150_000),
    Line("from disk", at_most=5_000),
    Line("compiled", "torch.compile"),
]
ROWS = {
    "G1": [
        Line("fkfuse", "floor", at_most=1.05),
        Line("fkfuse", "torch.compile"),
        Line("fkfuse", "NPP"),
    ],
    "G2": [Line("fkfuse", "torch.compile", at_least=1.5), Line("fkfuse", "floor")],
    "G3": [Line("fkfuse", "floor", at_most=1.3), against_stock(2), Line("fkfuse", "NPP")],
    "G4-640": LETTERBOX_LINES,
    "G4-608": LETTERBOX_LINES,
    "G5-50": [Line("fkfuse", "floor", at_most=1.5), Line("new regions", "fkfuse")],
    "G5-500": [Line("fkfuse", "floor"), Line("fkfuse", "10 x G5-50", at_most=1.1)],
    "G6": [Line("fkfuse", "torch.compile", at_least=8), Line("fkfuse", "floor")],
    "G7": [Line("fkfuse", "NPP", at_least=2), Line("fkfuse", "floor")],
    "G8": [
        Line("fkfuse, pool", "stock, pool", at_least=8),
        Line("fkfuse, pageable", "stock, pageable", at_least=3),
    ],
    "G9": [Line("fkfuse", STOCK, at_most=1), Line("library call", "bare launch")],
    **{f"G10-{name}": START_LINES for name in START_JOBS},
    "C1": [Line("cpu-portable", "memcpy", at_most=2), Line("cpu-portable", "OpenCV")],
    "C2": [Line("cpu-portable", "OpenCV", at_least=2), Line("cpu-portable", "videoconvertscale")],
    "C3": [Line("cpu-portable", STOCK_PAIR, at_least=1.5)],
    "C4": [Line("cpu-portable", "videoconvertscale", at_least=0.5)],
}


class Bench:
    def __init__(self, timers, skipped):
        self.timers = timers
        self.skipped = skipped
        self.figures = {}  # By row and name: microseconds, "missing" or "FAILED".
        self.notes = {}

    def wants(self, row, name):
        is_used = any(name in (line.ours, line.other) for line in ROWS[row])
        return is_used and not any(word in name for word in self.skipped)

    @contextmanager
    def measuring(self, *keys):
        """Yields a list for the figures of `keys`, and notes why there are none."""
        figures = []
        try:
            yield figures
        except (MissingError, FailedError, WrongOutputError, ValueError) as error:
            fate = "missing" if isinstance(error, MissingError) else "FAILED"
            figures = [fate] * len(keys)
            self.notes.setdefault(f"{fate}: {error}", []).append(" ".join(keys[0]))
        for key, figure in zip(keys, figures, strict=True):
            self.figures[key] = figure
            print(*key, format_time(figure), sep="\t", file=sys.stderr, flush=True)

    def measure(self, row, name, timer, *arguments):
        if self.wants(row, name):
            with self.measuring((row, name)) as figures:
                figures.append(timer(JOBS[row], *arguments))

    def measure_kernel(self, row, names, *options):
        with self.measuring(*((row, name) for name in names)) as figures:
            figures += self.timers.time_kernel(JOBS[row], *options)

    def describe_on_gpu(self, row):
        """Returns our pipeline and the stock one, both in CUDA memory."""
        job = JOBS[row]
        source = job.get_caps(CUDA_MEMORY)
        video = f"video/x-raw{CUDA_MEMORY},{job.stock_caps}"
        result = f"other/tensors{CUDA_MEMORY}" if "chw" in job.chain else video
        ours = f'{source} ! fkfuse backend=cuda ops="{job.chain}" ! {result}'
        return ours, f"{source} ! {STOCK} add-borders=true ! {video}"

    def run_gpu_kernel(self, row):
        self.measure_kernel(row, ("fkfuse", "floor"), "cuda")
        if self.wants(row, "fkfuse (ncu)"):
            for name, pipeline in zip(("fkfuse", STOCK), self.describe_on_gpu(row), strict=True):
                self.measure(row, f"{name} (ncu)", self.timers.time_with_ncu, pipeline)

    def run_regions(self, row):
        def time_calls(job):
            return self.timers.time_kernel(job, "cuda", "--calls")[0]

        def time_tenfold(_):
            return 10 * self.timers.time_kernel(JOBS["G5-50"], "cuda")[0]

        self.run_gpu_kernel(row)
        self.measure(row, "new regions", time_calls)
        self.measure(row, "10 x G5-50", time_tenfold)

    def run_round_trip(self, row):
        job = JOBS[row]
        ours = f'fkfuse backend=cuda ops="{job.chain}"'
        stock = f"cudaupload ! {STOCK} ! video/x-raw{CUDA_MEMORY},{job.stock_caps} ! cudadownload"
        for name, elements in (("fkfuse", ours), ("stock", stock)):
            pipeline = f"{job.get_caps()} ! {elements} ! video/x-raw,{job.stock_caps}"
            timer = self.timers.time_pipeline
            self.measure(row, f"{name}, pool", timer, pipeline, 10)
            self.measure(row, f"{name}, pageable", timer, pipeline, 10, "--pageable")

    def run_tiny_frames(self, row):
        for name, pipeline in zip(("fkfuse", STOCK), self.describe_on_gpu(row), strict=True):
            self.measure(row, name, self.timers.time_pipeline, pipeline, 5000)
        with self.measuring((row, "library call"), (row, "bare launch")) as figures:
            figures += self.timers.time_kernel(JOBS["G9-call"], "cuda", "--calls")

    def run_cpu(self, row):
        def time_stock(job):
            self.timers.require_liborc()
            elements = f"videoconvertscale n-threads=1 ! video/x-raw,{job.stock_caps}"
            return self.timers.time_pipeline(job, f"{job.get_caps()} ! {elements}", 5)

        def time_stock_pair(_):
            job = JOBS["C3-stock"]
            pipeline = f"{job.get_caps()} ! {job.stock_elements}"
            return self.timers.time_pipeline(job, pipeline, 5, "--refill")

        self.measure_kernel(row, ("cpu-portable", "memcpy"), "cpu-portable")
        self.measure(row, "OpenCV", time_opencv)
        self.measure(row, "videoconvertscale", time_stock)
        self.measure(row, STOCK_PAIR, time_stock_pair)

    def run_starts(self, rows):
        keys = [(row, name) for name in ("compiled", "from disk") for row in rows]
        with self.measuring(*keys) as figures:
            times = self.timers.time_starts([JOBS[row.removeprefix("G10-")] for row in rows])
            figures += [*times["compiler"], *times["disk"]]

    def run_gpu_peers(self, rows):
        """All in one process, since PyTorch is slow to start."""
        requests = {
            (row, peer): f"{row.removeprefix('G10-')}:{peer}"
            for peer in ("torch.compile", "NPP")
            for row in rows
            if self.wants(row, peer)
        }
        if not requests:
            return
        answers = self.timers.time_gpu_peers(list(dict.fromkeys(requests.values())))
        for key, request in requests.items():
            with self.measuring(key) as figures:
                answer = answers[request]
                if "missing" in answer:
                    raise MissingError(answer["missing"])
                if "failed" in answer:
                    raise FailedError(answer["failed"][:400])
                figures.append(answer["start_us" if key[0].startswith("G10") else "us"])

    def run(self, rows):
        starts = [row for row in rows if row.startswith("G10")]
        special = {"G8": self.run_round_trip, "G9": self.run_tiny_frames}
        special |= dict.fromkeys(("G5-50", "G5-500"), self.run_regions)
        for row in rows:
            if row not in starts:
                special.get(row, self.run_cpu if row[0] == "C" else self.run_gpu_kernel)(row)
        if starts:
            self.run_starts(starts)
        self.run_gpu_peers(rows)

    def judge(self, row, line):
        """Returns the cells of a line of the table."""
        ours = self.figures.get((row, line.ours), "skipped")
        other = self.figures.get((row, line.other), "skipped") if line.other else ""
        cells = [row, line.ours, format_time(ours), line.other or "", format_time(other)]
        if isinstance(ours, str) or (line.other and isinstance(other, str)):
            return [*cells, "", "", ""]
        if not line.other:
            return [*cells, "", f"<= {format_time(line.at_most)}", verdict(ours <= line.at_most)]
        if line.at_most:
            is_met = ours / other <= line.at_most
            return [*cells, f"{ours / other:.2f}x its time", f"<= {line.at_most}x", verdict(is_met)]
        cells.append(f"{other / ours:.2f}x its speed")
        if line.at_least:
            return [*cells, f">= {line.at_least}x", verdict(other / ours >= line.at_least)]
        return [*cells, "", ""]

    def report(self, rows):
        for note, places in self.notes.items():
            print(f"{note} [{'; '.join(places)}]")
        print(*sorted(self.timers.hardware), sep="\n")
        table = [["row", "ours", "time", "beside", "time", "ratio", "target", ""]]
        table += [self.judge(row, line) for row in rows for line in ROWS[row]]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for cells in table:
            print("  ".join(map(str.ljust, cells, widths)).rstrip())


def verdict(is_met):
    return "met" if is_met else "MISSED"


def format_time(microseconds):
    if isinstance(microseconds, str):
        return microseconds
    if microseconds >= 1e6:
        return f"{microseconds / 1e6:.2f} s"
    return f"{microseconds / 1e3:.2f} ms" if microseconds >= 1e3 else f"{microseconds:.2f} us"


def is_selected(row, name):
    return name in (row, row[0], row.split("-")[0])


def main():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("names", nargs="*", metavar="ROW", help=f"G, C, G4, G5, G10, or of {' '.join(ROWS)}")
    add(
        "--built",
        type=Path,
        default=os.environ.get("FK_BUILD", ROOT / "build"),
        metavar="FOLDER",
        help="take this build folder as it is, even one from another machine",
    )
    add("--skip", action="append", default=[], metavar="PEER", help="such as torch, NPP or ncu")
    add("--json", type=Path, metavar="FILE", help="also write every figure here, in microseconds")
    args = parser.parse_args()

    names = [name.upper() for name in args.names] or ["G", "C"]
    for name in names:
        if not any(is_selected(row, name) for row in ROWS):
            parser.error(f'there is no row "{name}"')
    if not (args.built / "tests/bench/bench-kernel").exists():
        parser.error(f"{args.built} holds no benchmarks: give a folder that Meson built")
    rows = [row for row in ROWS if any(is_selected(row, name) for name in names)]

    with tempfile.TemporaryDirectory(prefix="fkfuse-") as scratch:
        bench = Bench(Timers(args.built.resolve(), Path(scratch)), args.skip)
        bench.run(rows)
    bench.report(rows)
    if args.json:
        figures = {" ".join(key): figure for key, figure in bench.figures.items()}
        args.json.write_text(json.dumps(figures, indent=2) + "\n")
    return int("FAILED" in bench.figures.values())


if __name__ == "__main__":
    sys.exit(main())
