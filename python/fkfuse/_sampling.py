"""Picks the frames of a video for a start, an end and a rate.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ._gstreamer import SECOND

if TYPE_CHECKING:
    from ._decoded import Decoded
    from ._decoder import Decoder

# Matroska rounds its timestamps to milliseconds.
_TOLERANCE_NS = SECOND // 1000
# A seek throws away the frames that the decoder has worked on ahead, so it must skip more.
_LEAST_GAIN_NS = SECOND // 2


class _Cursor:
    """A frame of the video, and the one after it, which tells for how long it is shown."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._least_jump_ns = 2 * _LEAST_GAIN_NS
        self._failure: Exception | None = None
        self.frame: Decoded | None = None
        self._next = decoder.pull()
        self.advance()

    def advance(self) -> None:
        """The frame before a failure is still shown."""
        if self._failure:
            raise self._failure
        self.frame = self._next
        try:
            self._next = self._decoder.pull() if self.frame else None
        except RuntimeError as failure:
            self._next, self._failure = None, failure

    def ends_by(self, time_ns: int) -> bool:
        """Returns whether there is a frame, and it is no longer shown at a time."""
        if self.frame is None:
            return False
        last_end_ns = max(self.frame.end_ns, self.frame.time_ns + 2 * _TOLERANCE_NS)
        return (self._next.time_ns if self._next else last_end_ns) <= time_ns + _TOLERANCE_NS

    def _jump(self, time_ns: int) -> bool:
        """Tries ever earlier targets, until the frame for the time comes with its own timestamp.

        A container without an index may land too late. It also snaps to no key frame, and the
        decoder then cuts the timestamp of the first frame to the target.
        """
        early_ns = 0
        while self._decoder.seek(target_ns := max(time_ns + _TOLERANCE_NS - early_ns, 0)):
            first = self._next = self._decoder.pull()
            if target_ns == 0 or (first and (first.time_ns < target_ns or first.end_ns <= time_ns)):
                self.advance()
                return True
            early_ns = max(4 * early_ns, SECOND)
        return False

    def go_to(self, time_ns: int) -> None:
        """Moves on to the frame that is shown at a time, if there is one."""
        before_ns = self._next.time_ns if self._next else time_ns
        if time_ns - before_ns >= self._least_jump_ns:
            has_gained = self._jump(time_ns) and (
                self.frame is None or self.frame.time_ns - before_ns >= _LEAST_GAIN_NS
            )
            if not has_gained:  # The key frames lie too far apart for such a step.
                self._least_jump_ns = 2 * (time_ns - before_ns)
        while self.ends_by(time_ns):
            self.advance()


def pick_frames(
    decoder: Decoder, start_ns: int, end_ns: float, fps: float | None
) -> Iterator[Decoded]:
    """Yields every frame that is shown in the range, or the one at each step of `fps`."""
    cursor = _Cursor(decoder)
    cursor.go_to(start_ns)
    if fps is None:
        while cursor.frame and cursor.frame.time_ns + _TOLERANCE_NS < end_ns:
            yield cursor.frame
            cursor.advance()
        return

    step = 0
    while (time_ns := start_ns + round(step * SECOND / fps)) < end_ns:
        cursor.go_to(time_ns)
        if cursor.frame is None:
            return
        yield cursor.frame
        step += 1
