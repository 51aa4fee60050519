"""pipelines/ray-dataset, on a Ray of two workers that stays on this machine.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import time

import numpy as np
import pytest

from harness import FRAME_NS, PLAIN_ENV, ROOT, Gst
from programs import BUILD

sys.path.append(str(ROOT / "pipelines/lib"))
from cluster import share_out
from convert import convert

OPS = "mul:2|add:1|write:chw,ushort"
VIDEOS = {"a.mkv": 600, "a.MOV": 500, "deep/er/a.mkv": 400, 'a "b" ! c.mkv': 300, "one.mkv": 1}
PATIENCE_S = 280


@pytest.fixture(scope="module")
def env():
    """The recipe's environment. A named interpreter keeps it from installing anything."""
    for python in os.environ.get("FK_PYTHON", ""), str(BUILD / "ray-venv/bin/python"):
        probe = [ROOT / "src/package/find-python", "gi", "numpy", "PIL", "ray", "tqdm"]
        found = subprocess.run(probe, env=PLAIN_ENV | {"FK_PYTHON": python}, capture_output=True)
        if found.returncode == 0:
            break
    else:
        pytest.skip("Ray is not installed; pipelines/ray-dataset --help installs it")
    # pytest's own folders have paths that are too long for Ray's sockets.
    with tempfile.TemporaryDirectory(dir="/tmp") as logs:
        yield PLAIN_ENV | {"FK_PYTHON": found.stdout.decode().strip(), "RAY_TMPDIR": logs}


def frames_of(name):
    return np.random.default_rng(VIDEOS[name]).integers(0, 256, (VIDEOS[name], 16, 16), np.uint8)


def write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    caps = "video/x-raw,format=GRAY8,width=16,height=16,framerate=25/1"
    pipeline = Gst.parse_launch(
        f"appsrc name=in format=time ! {caps} ! matroskamux ! filesink name=out"
    )
    pipeline.get_by_name("out").set_property("location", str(path))
    pipeline.set_state(Gst.State.PLAYING)
    for number, frame in enumerate(frames):
        buffer = Gst.Buffer.new_wrapped(frame.tobytes())
        buffer.pts, buffer.duration = number * FRAME_NS, FRAME_NS
        pipeline.get_by_name("in").emit("push-buffer", buffer)
    pipeline.get_by_name("in").emit("end-of-stream")
    assert pipeline.get_bus().timed_pop_filtered(PATIENCE_S * Gst.SECOND, Gst.MessageType.EOS)
    pipeline.set_state(Gst.State.NULL)


def start(env, folder, ops=OPS):
    command = [ROOT / "pipelines/ray-dataset", "--built", BUILD, folder / "in", folder / "out"]
    command += ["--workers=2", f"--ops={ops}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, env=env, text=True, **pipes)


def finish(run, status):
    try:
        text = run.communicate(timeout=PATIENCE_S)[0]
    finally:
        run.terminate()
    assert run.returncode == status, text
    return text


def kill_a_writer(run, drafts):
    """Kills a worker in the middle of a file. A draft's name begins with its writer's id."""
    deadline = time.monotonic() + PATIENCE_S
    while run.poll() is None and time.monotonic() < deadline:
        for draft in drafts.glob("*"):
            worker = int(draft.name.partition("-")[0])
            os.kill(worker, signal.SIGSTOP)
            time.sleep(0.1)
            if draft.exists():
                os.kill(worker, signal.SIGKILL)
                return
            os.kill(worker, signal.SIGCONT)
        time.sleep(0.01)
    run.terminate()
    pytest.fail(f"no worker was caught writing:\n{run.communicate()[0]}")


def check_results(folder):
    """Returns what tells each result from a rewritten one."""
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert files == {"chain.txt"} | {f"{name}.npy" for name in VIDEOS}
    for name in VIDEOS:
        expected = 2 * frames_of(name)[:, None].astype(np.uint16) + 1
        assert np.array_equal(np.load(folder / f"{name}.npy"), expected), name
    return {name: (folder / f"{name}.npy").stat().st_mtime_ns for name in VIDEOS}


def test_each_result_is_whole_and_made_once_despite_a_killed_worker(env, tmp_path):
    videos, tensors = tmp_path / "in", tmp_path / "out"
    for name in VIDEOS:
        write_video(videos / name, frames_of(name))
    (videos / "notes.txt").write_text("This is left alone.")

    run = start(env, tmp_path)
    kill_a_writer(run, tensors / ".drafts")
    text = finish(run, 0)
    assert "5 converted, 0 done earlier, 0 failed" in text
    assert [text.count(f"{tensors / name}.npy: ") for name in VIDEOS] == [1] * 5
    first = check_results(tensors)

    # A run that is resumed makes what is missing or stale, and goes on after a bad file.
    (tensors / "a.mkv.npy").unlink()
    (videos / "one.mkv").touch()
    (videos / "broken.mp4").write_bytes(bytes(1000))
    text = finish(start(env, tmp_path), 1)
    assert "2 converted, 3 done earlier, 1 failed" in text
    assert f"{videos}/broken.mp4: " in text
    second = check_results(tensors)
    assert {name for name in VIDEOS if first[name] != second[name]} == {"a.mkv", "one.mkv"}

    assert f"holds the results of {OPS}" in finish(start(env, tmp_path, "write:hwc"), 1)


def test_a_worker_keeps_nothing_of_a_video(tmp_path):
    write_video(tmp_path / "one.mkv", frames_of("one.mkv"))
    (tmp_path / "broken.mp4").write_bytes(bytes(1000))
    open_files = []
    for _ in range(3):
        for name, works in ("one.mkv", True), ("broken.mp4", False):
            outcome = convert(tmp_path / name, tmp_path / "a.npy", tmp_path, OPS, "cpu-portable")
            assert outcome[0] == works, outcome
        gc.collect()
        open_files.append(len(os.listdir("/proc/self/fd")))
    assert open_files[0] == open_files[-1]


@pytest.mark.parametrize(
    ("cpus", "gpus", "wanted", "expected"),
    [(8, 0, None, (8, 0)), (8, 2, None, (2, 1)), (8, 2, 1, (1, 1)), (8, 2, 5, (5, 0.3333))],
)
def test_workers_get_a_gpu_each_or_share_them(cpus, gpus, wanted, expected):
    assert share_out(cpus, gpus, wanted) == expected
