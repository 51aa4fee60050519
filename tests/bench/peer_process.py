"""Asks gpu_peers.py for figures. One process gives them all, since PyTorch is slow to start.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import atexit
import importlib.util
import json
import select
import subprocess
import sys
from functools import cache
from pathlib import Path

from timers import LIMIT_SECONDS, FailedError, MissingError, Noted


def stop(process):
    process.kill()
    process.wait()


@cache
def get_process(timers):
    if not importlib.util.find_spec("torch"):
        raise MissingError("PyTorch is not installed")
    command = [sys.executable, Path(__file__).with_name("gpu_peers.py")]
    process = subprocess.Popen(
        command, env=timers.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(stop, process)
    return process


@cache
def ask(timers, request):
    process = get_process(timers)
    print(request, file=process.stdin, flush=True)
    is_ready = select.select([process.stdout], [], [], 2 * LIMIT_SECONDS)[0]
    answer = json.loads(process.stdout.readline() or "{}") if is_ready else {}
    if not answer.get("forms") and "missing" not in answer:
        # A fault on the GPU would spoil all later answers too.
        stop(process)
        get_process.cache_clear()
    return answer


def time_peer(timers, name, peer, form=None, figure="us"):
    """Returns the figure of `form`, or that of the fastest form which passed the check."""
    answer = ask(timers, f"{name}:{peer}")
    if "missing" in answer:
        raise MissingError(answer["missing"])
    forms = answer.get("forms")
    if not forms or (form and form not in forms):
        raise FailedError("it did not give the right output in time; see above")
    timers.versions.add(answer["version"])
    if form:
        return forms[form][figure]
    best = min(forms, key=lambda form: forms[form][figure])
    return Noted(forms[best][figure], best)


def time_beside_cvcuda(timers, name):
    timers.require_gpu()
    theirs = time_peer(timers, name, "CV-CUDA")
    return ask(timers, f"{name}:CV-CUDA")["ours"], theirs
