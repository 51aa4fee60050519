"""The compilers that other wheels bring.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN = """
import numpy, fkfuse
picture = numpy.random.default_rng(0).integers(0, 256, (70, 150, 3), "uint8")
def run(text, backend):
    return fkfuse.Chain(text, backend=backend)(picture)
"""


def find_in_wheel(package, pattern):
    spec = importlib.util.find_spec(package)
    folders = spec.submodule_search_locations if spec else []
    found = [path for folder in folders for path in Path(folder).glob(pattern)]
    return found[0].resolve() if found else pytest.skip(f"no wheel has {package}/{pattern}")


def run_script(script, **env):
    """Returns the files that the process has loaded by its end."""
    command = [sys.executable, "-c", f"{RUN}{script}\nprint(open('/proc/self/maps').read())"]
    env = {**os.environ, "FK_CACHE_DIR": "", **env}
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_llvmlite_gives_the_interpreters_bytes():
    library = find_in_wheel("llvmlite", "binding/libllvmlite.so")
    script = """
for text in "resize:40x30,bicubic|normalize:imagenet|write:chw,half", "blur:5|gamma:2|write:NV12":
    assert run(text, "cpu").tobytes() == run(text, "cpu-portable").tobytes()
device = fkfuse._devices.get_device("cpu", -1, 0)
assert "libllvmlite" in device.description and fkfuse._core.get_stats(device.handle)["compiles"]
"""
    assert "libLLVM" not in run_script(script, FK_LLVM=str(library))


def test_cuda_takes_nvrtc_from_nvidias_wheel(gpu):
    library = find_in_wheel("nvidia", "*/lib/libnvrtc.so.1[23]")
    script = "assert (run('invert', 'cuda') == 255 - picture).all()"
    assert str(library) in run_script(script, FK_NVRTC="", LD_LIBRARY_PATH="")
