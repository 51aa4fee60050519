"""Uses the package that pip installed. The argument "bare" or "bare[llvm]" names a bare system.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import sys
import warnings
from pathlib import Path

import numpy as np

import fkfuse

system = sys.argv[1] if len(sys.argv) > 1 else ""
assert Path(fkfuse.__file__).is_relative_to(sys.prefix)
assert Path(fkfuse.__file__).with_name("py.typed").exists()

rng = np.random.default_rng(0)
pictures = [rng.integers(0, 256, (side, 2 * side, 3), np.uint8) for side in (40, 50)]
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    batch = fkfuse.Chain("crop:0,0,32,32|div:255|write:chw")(pictures)
expected = np.stack([x[:32, :32] for x in pictures]).transpose(0, 3, 1, 2) / 255
np.testing.assert_allclose(batch, expected, atol=1e-6)

if system:
    advice = [str(x.message) for x in caught]
    assert ["fkfuse[llvm]" in x for x in advice] == ([True] if system == "bare" else []), advice
    try:
        fkfuse.video(__file__)
        raise AssertionError("this system has GStreamer")
    except fkfuse.Error as error:
        assert "install gstreamer1.0-plugins-base" in str(error), error
print(f"Python {sys.version.split()[0]} runs a chain: {system or 'from git'}")
