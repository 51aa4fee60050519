"""Draws the results as SVG: bars from 1 on a logarithmic axis, with both times beside them.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import math
from dataclasses import dataclass
from html import escape

from results import format_figure
from rows import ROWS

WIDTH, LABELS, TIMES, STEP, LABEL_LETTERS = 1000, 430, 290, 18, 68
WIN, SHORT, LOSS, INK, GRID = "#1a7f5a", "#d99a00", "#c62828", "#222", "#ddd"
LEGEND = ((WIN, "meets its target, the black mark"), (SHORT, "misses it"), (LOSS, "slower"))


@dataclass
class Bar:
    label: str
    ratio: float
    target: float | None
    colour: str
    times: str


def write(x, y, words, attributes=""):
    return f'<text x="{x:.0f}" y="{y + 4}" {attributes}>{escape(words)}</text>'


def fill(left, right, y, height, colour):
    box = f'x="{left:.1f}" y="{y - height / 2}" width="{right - left:.1f}" height="{height}"'
    return f'<rect {box} fill="{colour}"/>'


def make_bar(name, line, found):
    ours, other, label = found["ours"], found["other"], ROWS[name].work.replace("`", "")
    if name == "gpu/drawn":
        label = f"Random chains, {line.ours}: {found['ours_note']}"
    elif line.ours not in ("cpu", "cuda"):
        label = f"{label} ({line.ours})"
    if line.is_rival:
        ratio, target = other / ours, line.get_least(found) or (line.at_most and 1 / line.at_most)
        colour = WIN if ratio >= (target or 1) else LOSS if ratio < 1 else SHORT
        peer = found["other_note"] if line.other == "fastest" else line.other
        peer = "their calls in a row" if " + " in peer else peer
    else:
        ratio, target, peer = ours / other, line.at_most, "copy"
        colour = INK if not target else WIN if ratio <= target else SHORT
    if len(label) > LABEL_LETTERS:
        label = label[: LABEL_LETTERS - 1] + "…"
    times = f"{format_figure(ours)}; {peer} {format_figure(other)}"
    return Bar(label, ratio, target, colour, times)


def list_panels(machines):
    """Yields titles and their bars. Starts would dwarf the rest."""
    for machine, entries in machines.items():
        rivals = [e for e in entries if e[1].is_rival and "/start" not in e[0]]
        floors = [e for e in entries if (e[1].other or "").startswith("floor")]
        for title, chosen in (
            ("speed over the peer's (more is better)", rivals),
            ("time over a plain copy's (less is better)", floors),
        ):
            if chosen:
                yield f"{machine}: {title}", [make_bar(*entry) for entry in chosen]


def draw_panel(top, title, bars):
    marks = [n for bar in bars for n in (bar.ratio, bar.target) if n]
    low, high = math.floor(math.log2(min(1, *marks))), math.ceil(math.log2(max(2, *marks)))

    def place(ratio):
        return LABELS + (math.log2(ratio) - low) / (high - low) * (WIDTH - LABELS - TIMES - 40)

    yield write(10, top, title, 'font-weight="bold"')
    height = len(bars) * STEP
    for power in range(low, high + 1):
        x = place(2**power)
        yield fill(x - 0.5, x + 0.5, top + 1.5 * STEP + height / 2, height, GRID if power else INK)
        yield write(
            x, top + STEP, f"{2**power}" if power >= 0 else f"1/{2**-power}", 'text-anchor="middle"'
        )
    for index, bar in enumerate(bars):
        y = top + (index + 2) * STEP
        yield write(LABELS - 10, y, bar.label, 'text-anchor="end"')
        yield fill(place(min(bar.ratio, 1)), place(max(bar.ratio, 1)), y, STEP - 8, bar.colour)
        if bar.target:
            yield fill(place(bar.target) - 1, place(bar.target) + 1, y, STEP - 4, INK)
        yield write(place(max(bar.ratio, 1, bar.target or 1)) + 6, y, f"{bar.ratio:.1f}")
        yield write(WIDTH - TIMES, y, bar.times)


def draw(machines):
    shapes, y = [], 3 * STEP
    for x, (colour, words) in zip((LABELS, LABELS + 210, LABELS + 290), LEGEND, strict=True):
        shapes += [fill(x, x + 12, STEP, 12, colour), write(x + 17, STEP, words)]
    for title, bars in list_panels(machines):
        shapes += draw_panel(y, title, bars)
        y += (len(bars) + 3) * STEP

    style = f'font-family="sans-serif" font-size="11" fill="{INK}"'
    root = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" {style}>'
    return "\n".join([root, fill(0, WIDTH, y / 2, y, "#fff"), *shapes, "</svg>\n"])
