"""Runs the test suites of a build folder side by side, and counts their single cases.

SPDX-License-Identifier: LGPL-2.1-or-later

The suites are those that Meson listed in the folder's meson-info. Meson itself is not needed, and
the folder and the sources may have moved. Every suite reports in TAP: GLib's on their output,
gst-check's and pytest's in a file. Any other program is one case, judged by its exit status.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXIT_SKIPPED = 77
LOG_LINES_SHOWN = 60
TAP_CASE = re.compile(r"^(ok|not ok) \d+ (?:- )?(.*?)(?: # SKIP\b ?(.*))?$", re.MULTILINE)
TAP_PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)


@dataclass
class Suite:
    name: str
    command: list[str]
    env: dict[str, str]
    folder: str
    timeout_s: float
    runs_alone: bool


@dataclass
class Outcome:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # The reason for each.

    def __str__(self) -> str:
        return f"{self.passed} passed, {len(self.failed)} failed, {len(self.skipped)} skipped"


def read_suites(build: Path) -> list[Suite]:
    """Reads Meson's list, with the paths of the build changed to those of today."""
    info = build / "meson-info"
    was = json.loads((info / "meson-info.json").read_text())["directories"]
    moves = {was["build"]: str(build), was["source"]: str(ROOT)}
    old_path = re.compile("|".join(map(re.escape, sorted(moves, key=len, reverse=True))))

    def move(text: str) -> str:
        return old_path.sub(lambda match: moves[match[0]], text)

    suites = []
    for test in json.loads((info / "intro-tests.json").read_text()):
        env = {name: move(value) for name, value in test["env"].items()}
        for name in env.keys() & os.environ.keys() & {"LD_LIBRARY_PATH", "PYTHONPATH"}:
            env[name] += os.pathsep + os.environ[name]
        suites.append(
            Suite(
                name=test["name"],
                command=[move(word) for word in test["cmd"]],
                env=env,
                folder=move(test["workdir"] or str(build)),
                timeout_s=test["timeout"],
                runs_alone=not test["is_parallel"],
            )
        )
    return suites


def count_cases(tap: str, status: int | None) -> Outcome:
    """Counts the cases of a suite that ended with `status`, or ran out of time if that is None."""
    outcome = Outcome()
    cases = list(TAP_CASE.finditer(tap))
    for verdict, name, why_skipped in (case.groups() for case in cases):
        if verdict == "not ok":
            outcome.failed.append(name)
        elif why_skipped is not None:
            outcome.skipped.append(why_skipped)
        else:
            outcome.passed += 1

    plan = TAP_PLAN.search(tap)
    if status is None:
        outcome.failed.append("ran out of time")
    elif status not in (0, EXIT_SKIPPED):
        # A crash, or a sanitizer's report after the last case.
        outcome.failed = outcome.failed or [f"ended with status {status}"]
    elif plan and int(plan[1]) > len(cases):
        outcome.failed.append(f"ended after {len(cases)} of {plan[1]} cases")
    elif not cases and (plan or status == EXIT_SKIPPED):
        outcome.skipped.append("the whole suite, for the reason in its log")
    elif not cases:
        outcome.passed = 1
    return outcome


def run_suite(suite: Suite, wrapper: list[str], slowness: float, log: Path) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="fkfuse-") as scratch, log.open("w") as output:
        tap_log = Path(scratch, "cases.tap")
        tap_log.touch()
        env = {
            "FK_CACHE_DIR": f"{scratch}/cache",
            "CK_TIMEOUT_MULTIPLIER": str(slowness),
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
            # This hook misjudges some threads' variables, and the search for leaks then crashes.
            "ASAN_OPTIONS": "intercept_tls_get_addr=0",
            **os.environ,
            **suite.env,
            "CK_TAP_LOG_FILE_NAME": str(tap_log),
            "FK_TAP_LOG": str(tap_log),
        }
        status: int | None
        try:
            process = subprocess.Popen(
                wrapper + suite.command,
                cwd=suite.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            return Outcome(failed=[f"cannot start: {error}"])
        try:
            status = process.wait(suite.timeout_s * slowness if suite.timeout_s > 0 else None)
        except subprocess.TimeoutExpired:
            status = None
            process.kill()
            process.wait()
        tap = log.read_text(errors="replace") + "\n" + tap_log.read_text(errors="replace")
        return count_cases(tap, status)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/run", description="Runs fkfuse's tests.")
    add = parser.add_argument
    add("names", nargs="*", metavar="SUITE", help="run only the suites with this in their name")
    add(
        "--built",
        type=Path,
        default=os.environ.get("FK_BUILD", ROOT / "build"),
        metavar="FOLDER",
        help="take this build folder as it is, even one from another machine",
    )
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="suites at a time")
    add("--wrap", default="", metavar="COMMAND", help="run each suite under this command")
    add("--slowness", type=float, default=1, metavar="FACTOR", help="multiplies the time limits")
    add("--logs", type=Path, metavar="FOLDER", help="default: test-logs in the build folder")
    add("--list", action="store_true", help="print the names of the suites")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C must not wait for the queued suites.
    build = args.built.resolve()
    if not (build / "meson-info").is_dir():
        sys.exit(f"{build} has no meson-info: give a folder that Meson built")
    suites = read_suites(build)
    for name in args.names:
        if not any(name in suite.name for suite in suites):
            sys.exit(f'no suite has "{name}" in its name; --list shows them')
    suites = [s for s in suites if any(name in s.name for name in args.names or [""])]
    if args.list:
        print("\n".join(suite.name for suite in suites))
        return 0
    logs = args.logs or build / "test-logs"
    logs.mkdir(parents=True, exist_ok=True)

    def run(suite: Suite) -> tuple[Suite, Outcome, str]:
        log = logs / (re.sub(r"[^\w.-]", "-", suite.name) + ".log")
        start = time.monotonic()
        outcome = run_suite(suite, shlex.split(args.wrap), args.slowness, log)
        report = [f"{suite.name:<28} {outcome} ({time.monotonic() - start:.1f} s)"]
        if outcome.failed:
            lines = log.read_text(errors="replace").splitlines()
            lines = [line for line in lines if not line.startswith("ok ")]
            report += [f"    {line}" for line in lines[-LOG_LINES_SHOWN:]] + [f"    (from {log})"]
        return suite, outcome, "\n".join(report)

    total = Outcome()
    skips: dict[str, Counter[str]] = defaultdict(Counter)
    for alone, jobs in ((False, args.jobs), (True, 1)):
        with ThreadPoolExecutor(jobs) as pool:
            running = [pool.submit(run, suite) for suite in suites if suite.runs_alone == alone]
            for future in as_completed(running):
                suite, outcome, report = future.result()
                print(report, flush=True)
                total.passed += outcome.passed
                total.failed += [f"{suite.name}: {case}" for case in outcome.failed]
                total.skipped += outcome.skipped
                for why in outcome.skipped:
                    skips[why][suite.name] += 1

    for why, counts in sorted(skips.items()):
        print(f"SKIPPED: {why}")
        print("\n".join(f"  {count:4} in {name}" for name, count in sorted(counts.items())))
    for case in sorted(total.failed):
        print("FAILED", case)
    print(total)
    return 1 if total.failed or not suites else 0


if __name__ == "__main__":
    sys.exit(main())
