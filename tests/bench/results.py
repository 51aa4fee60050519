"""Results as data: for each row and line, both figures and the machine that gave them.

SPDX-License-Identifier: LGPL-2.1-or-later

A line is the unit that is merged, so its two sides always come from one run.
"""

import json

HEADINGS = ("ours", "figure", "beside", "figure", "ratio", "target", "verdict")


def load(path):
    return json.loads(path.read_text()) if path.exists() else {}


def save(results, path):
    path.write_text(json.dumps(results, indent=1, sort_keys=True, ensure_ascii=False) + "\n")


def merge(results, newer):
    for row, lines in newer.items():
        results.setdefault(row, {}).update(lines)


def describe(ours, other, setting):
    """`setting` lists the hardware and the software."""
    found = {"setting": setting}
    for side, figure in (("ours", ours), ("other", other)):
        found[side] = round(figure, 2) if isinstance(figure, float) else figure
        if hasattr(figure, "note"):
            found[f"{side}_note"] = figure.note
    return found


def is_whole(found):
    return not any(isinstance(found[side], str) for side in ("ours", "other"))


def format_figure(figure, unit="time"):
    """Takes microseconds, bytes or a count, or a word for why there are none."""
    if isinstance(figure, str):
        return figure
    if unit == "count":
        return f"{figure:.0f}"
    if unit == "memory":
        return f"{figure / (1 << 20):.0f} MiB"
    size, name = (1e6, "s") if figure >= 1e6 else (1e3, "ms") if figure >= 1e3 else (1, "µs")
    value = figure / size
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {name}"


def judge(line, found):
    """Returns the ratio, the target and the verdict, in words."""
    ours, other, least = found["ours"], found["other"], line.get_least(found)
    if not line.other:
        ratio, target, is_met = (
            "",
            f"≤ {format_figure(line.at_most, line.unit)}",
            ours <= line.at_most,
        )
    elif line.at_least or (line.is_rival and not line.at_most):
        ratio, target = f"{other / ours:.2f}x its speed", f"≥ {least}"
        is_met = other / ours >= (least or 0)
    else:
        ratio, target = f"{ours / other:.2f}x its {line.unit}", f"≤ {line.at_most}"
        is_met = ours / other <= (line.at_most or 0)
    if line.at_most is None and line.at_least is None:
        return ratio, "", ""
    return ratio, target, "met" if is_met else "MISSED"


def get_cells(line, found):
    """Returns a cell for each of HEADINGS."""
    cells = []
    for side, name in (("ours", line.ours), ("other", line.other)):
        note = found.get(f"{side}_note")
        cells.append(f"{name} ({note})" if note else name or "")
        cells.append(format_figure(found[side], line.unit) if name else "")
    return [*cells, *(judge(line, found) if is_whole(found) else [""] * 3)]
