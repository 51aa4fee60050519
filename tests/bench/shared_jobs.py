"""The jobs on which fkfuse is timed beside image libraries, by their names.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from jobs import FULL_HD, UHD
from steps import (
    Bilateral,
    Clahe,
    Convert,
    Equalize,
    Filter,
    Gamma,
    Mirror,
    Remap,
    Resize,
    Sharpen,
    Turn,
    Undistort,
    Warp,
)
from steps import SharedJob as Job

HD = (1280, 720)
TILT = Warp((0.9, 0.3, -100, -0.3, 0.9, 300))
KEYSTONE = Warp((1.05, 0.04, -30, 0.02, 1.1, -20, 2e-5, 5e-5, 1))

ON_CPU = {
    "nv12-to-bgra": Job("NV12", FULL_HD, Convert("BGRA")),
    "i420-to-rgb": Job("I420", FULL_HD, Convert("RGB")),
    "bgra-to-i420": Job("BGRA", FULL_HD, Convert("I420")),
    "yuy2-to-nv12": Job("YUY2", FULL_HD, Convert("NV12")),
    "gray": Job("RGB", FULL_HD, Convert("GRAY8")),
    "resize-bicubic": Job("RGB", FULL_HD, Resize((224, 224), "bicubic")),
    "resize-lanczos": Job("RGB", FULL_HD, Resize(HD, "lanczos")),
    "resize-bilinear": Job("RGB", FULL_HD, Resize((854, 480))),
    "resize-bgrx": Job("BGRx", FULL_HD, Resize((1316, 728), "bicubic")),
    "resize-area": Job("RGB", FULL_HD, Resize((640, 360), "area")),
    "resize-two-taps": Job("RGB", FULL_HD, Resize((1138, 640), antialias=False)),
    "resize-nv12": Job("NV12", FULL_HD, Resize(HD, antialias=False)),
    "resize-up": Job("RGB", HD, Resize(FULL_HD, "bicubic", antialias=False)),
    "blur-5": Job("RGB", FULL_HD, Filter("blur", 5)),
    "blur-21": Job("RGB", FULL_HD, Filter("blur", 21)),
    "box-31": Job("RGB", FULL_HD, Filter("box", 31)),
    "median-3": Job("RGB", FULL_HD, Filter("median", 3)),
    "median-5": Job("RGB", FULL_HD, Filter("median", 5)),
    "erode-3": Job("RGB", FULL_HD, Filter("erode", 3)),
    "dilate-15": Job("GRAY8", FULL_HD, Filter("dilate", 15)),
    "conv": Job("RGB", FULL_HD, Sharpen()),
    "warp-affine": Job("RGB", FULL_HD, TILT),
    "warp-perspective": Job("BGRA", FULL_HD, KEYSTONE),
    "undistort": Job("RGB", FULL_HD, Undistort()),
    "remap": Job("RGB", FULL_HD, Remap(FULL_HD)),
    "bilateral-5": Job("RGB", FULL_HD, Bilateral(5, 50, 50)),
    "bilateral-9": Job("RGB", FULL_HD, Bilateral(9, 75, 75)),
    "bilateral-15": Job("GRAY8", FULL_HD, Bilateral(15, 30, 5)),
    "equalize": Job("GRAY8", FULL_HD, Equalize()),
    "clahe": Job("GRAY8", FULL_HD, Clahe()),
    "gamma": Job("RGB", FULL_HD, Gamma()),
    "turn": Job("BGRA", FULL_HD, Turn()),
}

CHAINS_ON_CPU = {
    "preview": Job("NV12", FULL_HD, Convert("RGB"), Resize((854, 480)), Mirror()),
    "thumbnail": Job("RGB", FULL_HD, Resize((640, 360), "lanczos"), Gamma(), Turn()),
    "mask": Job("RGB", FULL_HD, Convert("GRAY8"), Filter("blur", 5), Filter("dilate", 5)),
    "straighten": Job("RGB", FULL_HD, TILT, Gamma(), Filter("blur", 3)),
    "screen": Job("BGRx", FULL_HD, Resize(HD, "bicubic"), Mirror(), Convert("I420")),
}

ON_GPU = {
    "resize-lanczos": Job("RGB", UHD, Resize(FULL_HD, "lanczos")),
    "resize-bicubic": Job("RGB", UHD, Resize((1316, 728), "bicubic")),
    "resize-two-taps": Job("RGB", UHD, Resize((2276, 1280), antialias=False)),
    "resize-up": Job("RGB", FULL_HD, Resize(UHD, "bicubic", antialias=False)),
    "warp-affine": Job("RGB", UHD, Warp((0.9, 0.3, -100, -0.3, 0.9, 500))),
    "warp-perspective": Job("BGRA", UHD, KEYSTONE),
    "blur-5": Job("RGB", UHD, Filter("blur", 5)),
    "blur-15": Job("RGB", UHD, Filter("blur", 15, 3)),
    "blur-51": Job("RGB", UHD, Filter("blur", 51, 8)),
    "box-31": Job("RGB", UHD, Filter("box", 31)),
    "median-3": Job("RGB", UHD, Filter("median", 3)),
    "median-5": Job("RGB", UHD, Filter("median", 5)),
    "dilate-15": Job("GRAY8", UHD, Filter("dilate", 15)),
    "remap": Job("RGB", UHD, Remap(UHD)),
    "bilateral-5": Job("RGB", UHD, Bilateral(5, 50, 50)),
    "bilateral-9": Job("RGB", UHD, Bilateral(9, 75, 75)),
    "bilateral-15": Job("GRAY8", UHD, Bilateral(15, 30, 5)),
    "equalize": Job("GRAY8", UHD, Equalize()),
    "clahe": Job("GRAY8", UHD, Clahe()),
    "mirror": Job("RGB", UHD, Mirror()),
    "gray": Job("RGB", UHD, Convert("GRAY8")),
}
