"""Picks the frames of a video for a start, an end and a rate.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ._gstreamer import SECOND

if TYPE_CHECKING:
    from ._decoded import Decoded
    from ._decoder import Decoder

# Matroska rounds its timestamps to milliseconds.
_TOLERANCE_NS = SECOND // 1000
# A seek throws away the frames that the decoder has worked on ahead, so it must skip more.
_LEAST_SKIPPED_FRAMES = 8
# The least gain that is worth trying for, where the key frames are not known.
_LEAST_GAIN_NS = SECOND // 2


class _Cursor:
    """A frame of the video, and the one after it, which tells for how long it is shown."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._least_jump_ns: float = 2 * _LEAST_GAIN_NS
        self._knows_keys = True
        self._jump: tuple[int, int | None] | None = None  # From where, and to which key frame.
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

    def head_for(self, time_ns: int) -> None:
        """Starts a seek if that saves work, and does not wait for its frames."""
        if (coming := self._next) is None:
            return
        gap_ns, key_ns = time_ns - coming.time_ns, None
        least_gain_ns = _LEAST_SKIPPED_FRAMES * max(coming.end_ns - coming.time_ns, _TOLERANCE_NS)
        if self._knows_keys and gap_ns >= least_gain_ns:
            key_ns = self._decoder.find_key_frame(time_ns + _TOLERANCE_NS)
            self._knows_keys = key_ns is not None and key_ns <= time_ns + _TOLERANCE_NS

        if key_ns is not None and self._knows_keys:
            gains = key_ns - coming.time_ns >= least_gain_ns
        else:
            gains = not self._knows_keys and gap_ns >= self._least_jump_ns
        if gains and self._decoder.seek(time_ns + _TOLERANCE_NS):
            self._jump = coming.time_ns, key_ns if self._knows_keys else None
        elif gains:
            self._stop_jumping()

    def _stop_jumping(self) -> None:
        self._knows_keys, self._least_jump_ns = False, math.inf

    def _land(self, time_ns: int, key_ns: int | None) -> bool:
        """Returns whether the frame for the time will come, with the timestamp that it always has.

        A container without an index may land too late. It also snaps to no key frame, and the
        decoder then cuts the timestamp of the first frame to the target. So ever earlier targets
        are tried.
        """
        first = self._next = self._decoder.pull()
        if first and key_ns is not None and abs(first.time_ns - key_ns) < _TOLERANCE_NS:
            return True
        if first and first.time_ns < time_ns + _TOLERANCE_NS:
            return key_ns is None
        early_ns = SECOND
        while early_ns < time_ns and self._decoder.seek(time_ns - early_ns):
            first = self._next = self._decoder.pull()
            if first and first.end_ns <= time_ns:
                return True
            early_ns *= 4
        return False

    def go_to(self, time_ns: int) -> None:
        """Moves on to the frame that is shown at the time of the last `head_for()`, if any is."""
        if self._jump:
            (from_ns, key_ns), self._jump = self._jump, None
            if not self._land(time_ns, key_ns):
                self._stop_jumping()
                self._decoder.restart()
                self._next = self._decoder.pull()
            self.advance()
            landed_ns = self.frame.time_ns if self.frame else time_ns
            self._knows_keys &= landed_ns == key_ns
            if not self._knows_keys and landed_ns - from_ns < _LEAST_GAIN_NS:
                self._least_jump_ns = max(self._least_jump_ns, 2 * (time_ns - from_ns))
        while self.ends_by(time_ns):
            self.advance()


def pick_frames(
    decoder: Decoder, start_ns: int, end_ns: float, fps: float | None
) -> Iterator[Decoded]:
    """Yields every frame that is shown in the range, or the one at each step of `fps`."""
    cursor = _Cursor(decoder)
    cursor.head_for(start_ns)
    cursor.go_to(start_ns)
    if fps is None:
        while cursor.frame and cursor.frame.time_ns + _TOLERANCE_NS < end_ns:
            yield cursor.frame
            cursor.advance()
        return

    for step in itertools.count(1):
        frame, time_ns = cursor.frame, start_ns + round(step * SECOND / fps)
        if frame is None:
            return
        if time_ns < end_ns:
            cursor.head_for(time_ns)  # The decoder gets there while the caller works.
        yield frame
        if time_ns >= end_ns:
            return
        cursor.go_to(time_ns)
