"""The rows of a motion score: the mean change of a small copy of a frame's luma.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import numpy as np
from cpu_peers import load_opencv, time_calls
from jobs import FULL_HD
from steps import get_painted

SMALL = (240, 135)
CHAIN = "resize:{}x{},area|gray:luma=true|measure:motion,abs(v-last)|write:GRAY8".format(*SMALL)


def time_ours(timers, backend):
    """Returns our time, and that of one read of the luma."""
    words = "--read-bytes", np.prod(FULL_HD), CHAIN, "NV12:{}x{}".format(*FULL_HD)
    return tuple(map(float, timers.time_on_noise(backend, *words)[0][:2]))


def time_opencv(timers):
    """It reads the luma where that lies, with no conversion."""
    cv2 = load_opencv(timers)
    luma = get_painted("NV12", *FULL_HD).pixels[: FULL_HD[1]]
    pictures = [np.zeros(SMALL[::-1], np.uint8) for _ in range(2)]

    def score():
        pictures.reverse()
        cv2.resize(luma, SMALL, pictures[0], interpolation=cv2.INTER_AREA)
        return cv2.norm(*pictures, cv2.NORM_L1) / pictures[0].size

    return time_calls([score])


def add_motion_rows(add_row):
    work = "A motion score from 1080p NV12"
    row = add_row("gpu/motion", work)
    row.measure(("cuda", "floor"), time_ours, "cuda")
    row.compare("cuda", "floor", at_most=2)
    row = add_row("cpu/motion", work)
    row.measure(("cpu", "floor"), time_ours, "cpu")
    row.measure("OpenCV", time_opencv)
    row.compare("cpu", "OpenCV", at_least=3)
