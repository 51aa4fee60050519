"""Scores the motion in each frame, and lists the spans in which a model would have to run.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import fkfuse
from command import new_parser
from playback import Playback

# On the test picture, a disc moves from the first second to the next.
MOVING_DISC = "expr:hypot(x-320-640*clamp(t-1,0,1), y-360) < 120 ? 255 : v"


def read_scores(playback: Playback) -> Iterator[tuple[float, float]]:
    """Gives each frame's time in seconds, and its score."""
    for sample in playback:
        scores = fkfuse.measures(sample)
        if "motion" not in scores:
            raise SystemExit("the chain has no measure:motion; give one of its measures that name")
        # A model goes here, for the frames that score high enough. The sample is the whole frame.
        yield sample.get_buffer().pts / 1e9, scores["motion"].max(initial=0)


def main() -> None:
    parser = new_parser("pipelines/motion", __doc__)
    add = parser.add_argument
    add("video", nargs="?", type=Path, help="default: a test picture")
    add("--ops", help="the chain, in place of the recipe's")
    add("--threshold", type=float, default=0.5, help="a mean change in levels; default: 0.5")
    args = parser.parse_args()

    ops = args.ops if args.video else f"{MOVING_DISC}|{args.ops}"
    playback = Playback(args.video, ops, backend=args.backend)
    n_moving = 0
    try:
        for moves, span in groupby(read_scores(playback), lambda x: x[1] > args.threshold):
            times, scores = zip(*span, strict=True)
            if moves:
                n_moving += len(times)
                print(f"motion:     {times[0]:.2f} s to {times[-1]:.2f} s, up to {max(scores):.1f}")
    except fkfuse.Error as error:
        raise SystemExit(error) from None
    print(playback.summary())
    print(f"moving:     {n_moving} frames")


if __name__ == "__main__":
    main()
