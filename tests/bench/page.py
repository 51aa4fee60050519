"""Writes the figures of the README and of docs/performance.md from the results kept in docs/.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import textwrap
from collections import defaultdict

import chart
import results
from rows import DRAWN, ROWS
from spread import GROUPS, find_spreads

BEGIN = "<!-- tests/bench/run --publish writes from here ... -->"
END = "<!-- ... to here. -->"


def get_machine(found):
    """Returns the hardware's name."""
    for prefix in ("cuda: ", "CPU: "):
        for entry in found["setting"]:
            if entry.startswith(prefix):
                return entry.removeprefix(prefix).split(" (GPU")[0]
    return "Unknown hardware"


def list_entries(kept, prefix=""):
    """Yields the row's name, the line and its result."""
    for name, row in ROWS.items():
        for line in row.lines:
            if name.startswith(prefix) and (found := kept.get(name, {}).get(line.key)):
                yield name, line, found


def group_by_machine(kept):
    machines = defaultdict(list)
    for entry in list_entries(kept):
        machines[get_machine(entry[2])].append(entry)
    return machines


def wrap(text):
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def write_spreads(kept):
    yield "| fkfuse's speed over the peer's | jobs | geometric mean | worst | best |"
    yield "|---|---|---|---|---|"
    for group, spread in find_spreads(kept).items():
        machine = get_machine(next(list_entries(kept, group))[2])
        cells = (f"{machine}: {GROUPS[group]}", len(spread.speeds), f"**{spread.mean:.1f}**")
        yield f"| {' | '.join(map(str, (*cells, *map(spread.describe_end, (min, max)))))} |"


def write_drawn(kept):
    drawn = {line.ours: found for _, line, found in list_entries(kept, "gpu/drawn")}
    if drawn:
        ratios = {kind: f"{found['ours'] / found['other']:.1f}" for kind, found in drawn.items()}
        yield ""
        yield wrap(
            f"On the GPU, {DRAWN} random everyday chains take {ratios['geometric mean']} times as "
            f"long as a plain copy of their bytes (geometric mean), from {ratios['best']} to "
            f"{ratios['worst']} times."
        )


def write_starts(kept):
    for prefix, compiler in (("gpu/listed", "NVRTC"), ("cpu/peers", "LLVM")):
        times = sorted(f["ours"] for _, line, f in list_entries(kept, prefix) if not line.other)
        if times:
            median, worst = map(results.format_figure, (times[len(times) // 2], times[-1]))
            yield f"{compiler} compiles the median job in {median}, and the slowest in {worst}."


def write_settings(machines):
    for machine, entries in machines.items():
        setting = {entry for _, _, found in entries for entry in found["setting"]}
        versions = sorted(entry for entry in setting if ": " not in entry)
        backends = [e.split(": ")[1] for e in sorted(setting) if e.startswith(("cpu: ", "cuda: "))]
        details = "".join(text.removeprefix(machine).removeprefix("the CPU") for text in backends)
        yield f"Measured on {machine}{details}; with {', '.join(versions) or 'no peer'}."


def replace_figures(page, lines):
    before, rest = page.read_text().split(BEGIN)
    page.write_text("\n".join([before + BEGIN, "", *lines, "", END + rest.split(END)[1]]))


def publish(root, newer_files):
    docs = root / "docs"
    kept = results.load(docs / "performance.json")
    for path in newer_files:
        results.merge(kept, results.load(path))
    results.save(kept, docs / "performance.json")

    machines = group_by_machine(kept)
    (docs / "performance.svg").write_text(chart.draw(machines))
    replace_figures(root / "README.md", [*write_spreads(kept), *write_drawn(kept)])
    paragraphs = (" ".join(write_starts(kept)), " ".join(write_settings(machines)))
    replace_figures(docs / "performance.md", ["\n\n".join(map(wrap, filter(None, paragraphs)))])
