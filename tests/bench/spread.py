"""The spread of a group of rows: the mean of their ratios, with the best and the worst row.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import statistics
from dataclasses import dataclass

from rows import ROWS

# A group's name, and what its jobs are.
GROUPS = {
    "gpu/peers": "single ops beside CV-CUDA",
    "cpu/peers": "single ops on one thread, beside the fastest of OpenCV 5, "
    "fast_image_resize and libyuv",
    "cpu/chains": "three ops, beside those libraries' calls in a row",
}


@dataclass
class Spread:
    """Of our speed over the peer's."""

    speeds: dict

    @property
    def mean(self):
        return statistics.geometric_mean(self.speeds.values())

    @property
    def n_slower(self):
        return sum(speed < 1 for speed in self.speeds.values())

    def describe_end(self, choose):
        name = choose(self.speeds, key=self.speeds.get)
        return f"{self.speeds[name]:.3g} ({name})"

    def __str__(self):
        return (
            f"geometric mean {self.mean:.2f} times the peer's speed; "
            f"worst {self.describe_end(min)}, best {self.describe_end(max)}; "
            f"slower on {self.n_slower} of {len(self.speeds)}"
        )


def find_spreads(kept):
    """Returns a Spread for each group that has results."""
    spreads = {}
    for group in GROUPS:
        speeds = {
            name.removeprefix(f"{group}/"): found["other"] / found["ours"]
            for name, row in ROWS.items()
            if name.startswith(f"{group}/") and (found := kept.get(name, {}).get(row.lines[0].key))
        }
        if speeds:
            spreads[group] = Spread(speeds)
    return spreads
