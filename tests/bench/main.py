"""Runs the benchmarks, and prints each target beside what was measured.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import os
import platform
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import page
import results
from jobs import WrongOutputError
from rows import ROWS
from spread import find_spreads
from timers import FailedError, MissingError, Timers

ROOT = Path(__file__).resolve().parents[2]


def get_processor():
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"CPU: {found[1] if found else platform.machine()}"


class Bench:
    def __init__(self, timers, skipped):
        self.timers = timers
        self.skipped = skipped
        self.start = time.monotonic()
        self.table = [["row", *results.HEADINGS]]
        self.results = {}
        self.has_failed = False

    def measure(self, name, names, function):
        """Returns the figures by name, or for each the word "missing" or "FAILED"."""
        try:
            figures = function(self.timers)
            figures = dict(zip(names, figures if len(names) > 1 else [figures], strict=True))
            outcome = ", ".join(f if isinstance(f, str) else f"{f:.2f}" for f in figures.values())
        except (
            MissingError,
            FailedError,
            WrongOutputError,
            ValueError,
            KeyError,
            OSError,
        ) as error:
            fate = "missing" if isinstance(error, MissingError) else "FAILED"
            figures, outcome = dict.fromkeys(names, fate), f"{fate}: {error}"
            self.has_failed |= fate == "FAILED"
        seconds = time.monotonic() - self.start
        print(f"{seconds:3.0f} s  {name} {'; '.join(names)}: {outcome}", flush=True)
        return figures

    def record(self, name, line, ours, other, setting):
        found = results.describe(ours, other, setting)
        self.table.append([name, *results.get_cells(line, found)])
        if results.is_whole(found):
            self.results.setdefault(name, {})[line.key] = found

    def run(self, name):
        row, figures = ROWS[name], {}
        lines = [line for line in row.lines if not any(word in line.key for word in self.skipped)]
        wanted = {side for line in lines for side in (line.ours, line.other)}
        self.timers.versions = {get_processor()} if name.startswith("cpu/") else set()
        for key, function in row.measures.items():
            names = (key,) if isinstance(key, str) else key
            if wanted.intersection(names):
                figures |= self.measure(name, names, function)
        for line in lines:
            sides = figures[line.ours], figures.get(line.other)
            self.record(name, line, *sides, sorted(self.timers.versions))

    def print_table(self):
        widths = [max(map(len, column)) for column in zip(*self.table, strict=True)]
        for cells in self.table:
            print("  ".join(map(str.ljust, cells, widths)).rstrip())
        for group, spread in find_spreads(self.results).items():
            print(f"{group}: {spread}")


def is_selected(row, name):
    return row == name or row.startswith((f"{name}/", f"{name}-"))


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__.splitlines()[0])
    add = parser.add_argument
    add(
        "names", nargs="*", metavar="ROW", help="a row, or its start, such as gpu or cpu/peers/blur"
    )
    add("--list", action="store_true", help="print the rows' names and their work")
    add("--seed", type=int, default=random.randrange(1 << 20), help="of gpu/drawn; default: new")
    add(
        "--built",
        type=Path,
        default=os.environ.get("FK_BUILD", ROOT / "build"),
        metavar="FOLDER",
        help="take this build folder as it is, even one from another machine",
    )
    add("--skip", action="append", default=[], metavar="WORD", help="such as torch, ptx or ncu")
    add("--limit", type=int, metavar="SECONDS", help="start no row after this time")
    add("--json", type=Path, metavar="FILE", help="merge the results into this file, row by row")
    add("--log", type=Path, default=os.devnull, metavar="FILE", help="keep what programs print")
    add(
        "--publish",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="run nothing; merge these results into those in docs/, and write its table and chart",
    )
    args = parser.parse_args()

    if args.list:
        return args
    if args.publish is not None:
        for path in args.publish:
            if not path.is_file():
                parser.error(f"there is no file {path}")
        return args
    for name in args.names:
        if not any(is_selected(row, name) for row in ROWS):
            parser.error(f'there is no row "{name}"; see --list')
    if not (args.built / "tests/bench/bench-kernel").exists():
        parser.error(f"{args.built} holds no benchmarks: give a folder that Meson built")
    return args


def main():
    args = parse_arguments()
    if args.list:
        for name, row in ROWS.items():
            print(name if name.endswith(row.work) else f"{name:28} {row.work}")
        return 0
    if args.publish is not None:
        page.publish(ROOT, args.publish)
        return 0

    names = [row for name in args.names or ("gpu", "cpu") for row in ROWS if is_selected(row, name)]
    with (
        tempfile.TemporaryDirectory(prefix="fkfuse-") as scratch,
        args.log.open("w") as log,
    ):
        bench = Bench(Timers(args.built.resolve(), Path(scratch), log, args.seed), args.skip)
        for name in dict.fromkeys(names):
            if args.limit and time.monotonic() - bench.start > args.limit:
                print(f"{name} is left out for lack of time")
                continue
            bench.run(name)
            if args.json:
                results.merge(saved := results.load(args.json), bench.results)
                results.save(saved, args.json)
    bench.print_table()
    return int(bench.has_failed)


if __name__ == "__main__":
    sys.exit(main())
