"""fkc, as a user runs it. NumPy works out the results.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from harness import PLAIN_ENV, ROOT
from programs import FKC

# Without what a sanitized build needs only for Python.
ENV = dict(PLAIN_ENV)
ENV["ASAN_OPTIONS"] = ENV.get("ASAN_OPTIONS", "").replace("detect_leaks=0:", "")


@pytest.fixture(autouse=True)
def work_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fkc(*words, status=0, stdin=b""):
    """Returns the output, or the message of a failure."""
    done = subprocess.run([FKC, *words], input=stdin, capture_output=True, env=ENV, check=False)
    assert done.returncode == status, done.stderr.decode()
    assert b"Sanitizer" not in done.stderr
    return done.stderr.decode() if status else done.stdout


def run(*words, **options):
    return fkc("run", "--backend", "cpu-portable", *words, **options)


def test_help_and_the_man_page_have_every_command_and_option():
    page = (ROOT / "src/tool/fkc.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+) ", fkc("--help").decode(), re.MULTILINE)
    assert {"ops", "formats", "backends", "explain", "run"} <= set(commands)
    for command in commands:
        assert f"fkc {command}" in page
        text = fkc(command, "--help").decode()
        assert f"fkc {command}" in text
        assert [option for option in re.findall(r" (--[a-z-]+)", text) if option not in page] == []
    assert re.fullmatch(rb"fkc \d+\.\d+\.\d+\n", fkc("--version"))


def test_lists():
    assert re.search(rb"^letterbox +\w", fkc("ops"), re.MULTILINE)
    assert re.search(rb"antialias= +true or false; default true", fkc("ops", "Resize"))
    assert re.search(rb"^P010_10LE +YUV +10 bits, 2 planes", fkc("formats"), re.MULTILINE)
    backends = fkc("backends").decode()
    assert re.search(r"^cpu-portable +yes", backends, re.MULTILINE)
    assert re.search(r"^cuda +(yes|no) +\S", backends, re.MULTILINE)
    assert ("\nhip " in backends) == ("has not run on an AMD card" in backends)


def test_explain():
    text = fkc("explain", "Gray | MUL:2", "--in", "RGBA:100x10", "--out", "GRAY8", "--ir").decode()
    assert "gray|mul:2" in text
    assert re.search(r"^mul:2 +100x10 +1 +float32", text, re.MULTILINE)
    assert re.search(r"moved fused: +5000 ", text)
    assert re.search(rf"moved unfused: +{1000 * (8 + 8 + 5)} ", text)
    assert re.search(r"v\d+ = store", text, re.IGNORECASE)


def test_the_ir_is_printed_after_each_pass_on_request(monkeypatch):
    words = ("explain", "mul:2", "--in", "RGBA:640x480")
    assert b"after" not in fkc(*words)
    monkeypatch.setitem(ENV, "G_MESSAGES_DEBUG", "fkfuse-ir")
    dumps = dict(re.findall(r"fast body .* after (.*):\n((?:.+\n)+)", fkc(*words).decode()))
    stores = {name: ir.lower().count("= store") for name, ir in dumps.items()}
    assert stores["lowering"] > stores["load and store vectorisation"] > 0


def test_only_the_ir_of_the_chosen_plan_is_printed(monkeypatch):
    monkeypatch.setitem(ENV, "G_MESSAGES_DEBUG", "fkfuse-ir")
    text = fkc("explain", "rotate:20", "--in", "RGB:3840x2160").decode()
    explained = re.findall(r"^(pass .*): reads", text, re.MULTILINE)
    assert len(explained) > 1
    assert re.findall(r"edge body of (.*), after lowering:", text) == explained


@pytest.mark.parametrize(
    ("status", "command", "words"),
    [
        (2, "", "Usage"),
        (2, "compile", "unknown command"),
        (2, "ops a b", "too many"),
        (2, "explain --in RGB:2x2", "missing"),
        (2, "explain gray", "--in is missing"),
        (2, "explain gray --in RGB", "incomplete"),
        (2, "explain gray --in RGB:2x2 --fast", "--fast"),
        (2, "explain gray --in RGB:2x2 --out PNG", "no format"),
        (2, "explain gray --in RGB:2x2 --params g", "--params"),
        (2, "run tap:a --in RGB:2x2 a b", "a file for each"),
        (2, "run gray --in RGB:2x2 --region 1,2 a b", "X,Y,W,H"),
        (1, "ops mull", 'did you mean "mul"'),
        (1, "explain mull:2 --in RGB:2x2", 'did you mean "mul"'),
        (1, "explain write:chw --in RGB:2x2 --out chw:2x2,half", "writes chw:2x2,float32"),
        (1, "explain expr:in0+in1 -i RGB:2x2 -i RGB:4x2", "in0 is 2x2, but in1 is 4x2"),
        (1, "explain expr:in0+in2 -i RGB:2x2 -i RGB:2x2", "add in2"),
        (1, "explain expr:in0+in1 -i RGB:2x2", "an --in for each"),
        (1, "explain crop:0,0,9,9 --in RGB:2x2", "outside"),
        (1, "explain gray --in RGB:99999x2", "limit"),
        (1, "explain --file absent --in RGB:2x2", "absent"),
        (1, "run gray --in RGB:2x2 --backend abacus a b", "unknown back end"),
        (1, "run mul:@g --in RGB:2x2 -b cpu a b", "@g"),
        (1, "run gray --in RGB:2x2 -b cpu absent b", "absent: cannot open"),
        (1, "run gray --in RGB:2x2 -b cpu . b", "cannot read"),
        (1, "run gray --in RGB:2x2 -b cpu - -", "no frame"),
    ],
)
def test_exit_status(status, command, words):
    assert words in fkc(*command.split(), status=status)
    assert list(Path().iterdir()) == []


def test_pipe_with_live_values_and_the_clock(backend):
    frames = np.arange(15, dtype=np.uint8).reshape(5, 3)
    options = ["-i", "GRAY8:3x1", "-p", "g=2", "--fps", "0.1", "-b", backend]
    got = fkc("run", "expr:v*@g+n+t", *options, "-", "-", stdin=frames.tobytes())
    assert got == (frames * 2 + 11 * np.arange(5)[:, None]).astype(np.uint8).tobytes()


def test_planes_and_colour_tags():
    frame = bytes([10, 20, 30, 40, 50, 60, 70, 80, 1, 2, 3, 4])
    got = run("", "--in", "NV12:4x2", "--out", "I420", "-", "-", stdin=frame)
    assert got == frame[:8] + bytes([1, 3, 2, 4])
    gray = bytes([16] * 4 + [128] * 2)
    for tags, level in (("", 0), (",colorimetry=1:4:0:0", 16)):
        got = run("write:RGB", "-i", "I420:2x2" + tags, "-", "-", stdin=gray)
        assert got == bytes([level] * 12)


def test_npy_with_a_tap(backend, rng):
    frames = rng.integers(0, 256, (3, 4, 5, 3), np.uint8)
    np.save("in.npy", frames)
    Path("chain").write_text("tap:a,(flip:h)  # The mirror image.\n| mul:0.5 | write:chw,half")
    fkc("run", "-f", "chain", "-i", "BGR:5x4", "-b", backend, "in.npy", "out.npy", "a.npy")
    wanted = (frames[..., ::-1].transpose(0, 3, 1, 2) / 2).astype(np.float16)
    np.testing.assert_array_equal(np.load("out.npy"), wanted)
    assert np.load("out.npy").dtype == np.float16
    np.testing.assert_array_equal(np.load("a.npy"), frames[:, :, ::-1])


def test_npy_of_int64_becomes_patches_of_bfloat16(rng):
    classes = rng.integers(0, 150, (3, 4, 4), np.int64)
    np.save("in.npy", classes)
    fkc("run", "read:chw|write:patches,bfloat16,size=2", "-i", "chw:4x4,long1", "in.npy", "out.npy")
    got = (np.load("out.npy").view("<u2").astype(np.uint32) << 16).view(np.float32)
    wanted = classes.reshape(3, 2, 2, 2, 2).transpose(0, 1, 3, 2, 4).reshape(3, 4, 4)
    np.testing.assert_array_equal(got, wanted)


def test_mix_of_a_tensor_and_bayer():
    tensor = np.arange(48, dtype=np.float32).reshape(3, 4, 4)
    np.save("tensor.npy", tensor)
    np.save("raw.npy", np.full((4, 4), 65535, ">u2"))
    inputs = ["-i", "chw:4x4", "-i", "rggb16be:4x4", "tensor.npy", "raw.npy"]
    run("expr:in0+in1|write:chw", *inputs, "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), tensor[None] + 255)

    np.save("raw.npy", np.zeros((2, 4, 4), ">u2"))
    assert "tensor.npy ends after frame 1" in run("expr:in0+in1", *inputs, "out", status=1)


def test_regions_give_batches():
    picture = np.arange(16, dtype=np.uint8).reshape(4, 4)
    options = ["-i", "GRAY8:4x4", "--region", "0,0,2,2", "--region", "2,1,2,2,car"]
    run("rois:2x2,max=1|write:chw", *options, "-", "o.npy", stdin=picture.tobytes())
    np.testing.assert_array_equal(np.load("o.npy")[:, 0], [picture[:2, :2], picture[1:3, 2:]])


def test_a_failure_leaves_no_output():
    Path("link").symlink_to("behind")
    words = "tap:a|tap:b|invert", "-i", "GRAY8:2x2", "-", "out.npy", "a", "link"
    assert "partial frame: frame 3 has 3 of the 4 bytes" in run(*words, stdin=bytes(11), status=1)
    assert sorted(os.listdir()) == ["behind", "link"]
    assert Path("link").read_bytes() == b""

    assert "cannot create" in run(*words[:-1], "absent/b", stdin=bytes(4), status=1)
    Path("code.h").mkdir()
    assert "code.h" in fkc("emit", "", "-i", "GRAY8:2x2", "-t", "c", "-o", "code.c", status=1)
    assert sorted(os.listdir()) == ["behind", "code.h", "link"]


def test_a_file_with_a_partial_frame_is_refused_before_the_output_is_touched():
    Path("in").write_bytes(bytes(11))
    Path("out").write_bytes(b"old")
    assert "frame 3 has 3 of the 4 bytes" in run("", "-i", "GRAY8:2x2", "in", "out", status=1)
    assert Path("out").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("array", "cut", "words"),
    [
        (np.zeros((2, 4, 3), np.float32), 0, "holds <f4"),
        (np.zeros((4, 2, 3), np.uint8), 0, "(N, 2, 4, 3)"),
        (np.zeros((4, 3), np.uint8), 0, "(N, 2, 4, 3)"),
        (np.zeros((2, 4, 3), np.uint8, order="F"), 0, "Fortran"),
        (np.zeros(2, [("a", "u1")]), 0, "not that of an array"),
        (np.zeros((0, 2, 4, 3), np.uint8), 0, "no frame"),
        (np.zeros((2, 2, 4, 3), np.uint8), 24, "partial frame"),
        (np.zeros((2, 4, 3), np.uint8), 100, "cut short"),
    ],
)
def test_npy_that_does_not_fit(array, cut, words):
    np.save("in.npy", array)
    os.truncate("in.npy", Path("in.npy").stat().st_size - cut)
    assert words in run("", "-i", "RGB:4x2", "in.npy", "out", status=1)
    piped = Path("in.npy").read_bytes()
    assert words in run("", "-i", "RGB:4x2", "-", "out", stdin=piped, status=1)
    assert not Path("out").exists()


def test_output_that_cannot_be_written():
    Path("frame").write_bytes(b"abcd")
    assert "also an input" in run("", "-i", "GRAY8:2x2", "frame", "./frame", status=1)
    assert Path("frame").read_bytes() == b"abcd"
    assert "No space" in run("", "-i", "GRAY8:2x2", "frame", "/dev/full", status=1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run -f chain frames old chain", "the chain's file"),
        ("run -f chain frames link old", "the chain's file"),
        ("run -f chain frames old - >>chain", "the chain's file"),
        ("run -f chain frames old ./operand.npy", "a file that the chain reads"),
        ("run 'expr:in0+in1|add:\"operand.npy\"' -i GRAY8:2x2 frames old operand.npy", "reads"),
        ("run '' frames - >>frames", "also an input"),
        ("run '' - - <frames >>frames", "also an input"),
        ("run '' - frames <frames", "also an input"),
        ("run '' frames /dev/stdout >>frames", "also an input"),
        ("run tap:a frames old - >>old", "another output"),
        ("run tap:a frames new ./new", "another output"),
        ("run tap:a - - new <frames >&-", "standard output: it is closed"),
        ("run tap:a frames new /dev/stdout >&-", "cannot create"),
        ("run '' - new <&-", "cannot read"),
        ("emit -f chain -t c -o chain", "the chain's file"),
        ("emit -f chain -t c -o link.c", "the chain's file"),
    ],
)
def test_no_output_replaces_what_is_read(line, cause):
    Path("chain").write_text("tap:a,(add:'operand.npy')")
    np.save("operand.npy", np.ones((2, 2), np.uint8))
    Path("frames").write_bytes(bytes(8))
    Path("old").write_bytes(b"abcdefgh")
    for name in "link", "link.h":
        Path(name).symlink_to("chain")
    before = {file: file.read_bytes() for file in Path().iterdir()}

    backend = "-b cpu-portable" if line.startswith("run") else ""
    script = f'ulimit -f 100; exec "$0" {line} -i GRAY8:2x2 {backend}'
    done = subprocess.run(["sh", "-c", script, FKC], capture_output=True, env=ENV, check=False)
    assert done.returncode == 1 and cause in done.stderr.decode()
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_warning_goes_into_no_file_when_standard_error_is_closed():
    script = 'exec "$0" run redact -b cpu-portable -i GRAY8:2x2 - out 2>&-'
    subprocess.run(["sh", "-c", script, FKC], input=b"abcd", env=ENV, check=True)
    assert Path("out").read_bytes() == b"abcd"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE"])
def test_a_signal_leaves_no_output(name):
    number = signal.Signals[name]
    command = [FKC, "run", "tap:a|tap:b", "-b", "cpu-portable", "-i", "GRAY8:4x2"]
    with subprocess.Popen(
        [*command, "-", "-", "a.npy", "b"],
        env=ENV,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(bytes(8))
        assert process.stdout.read(8) == bytes(8)
        assert sorted(os.listdir()) == ["a.npy", "b"]
        if name == "SIGPIPE":
            process.stdout.close()
            process.stdin.write(bytes(8))
        else:
            process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir() == []


def test_a_long_run_shows_progress():
    command = [FKC, "run", "", "-b", "cpu-portable", "-i", "GRAY8:4x2", "-", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=ENV, bufsize=0, **pipes) as process:
        process.stdin.write(bytes(8))
        assert process.stdout.read(8) == bytes(8)
        time.sleep(1.1)
        _, messages = process.communicate(bytes(8))
    assert re.fullmatch(rb"(fkc: frame 2, [\d.]+ frames/s\n)+", messages)


def test_the_last_frames_come_in_a_clip():
    chain = "history:3,hop=3|write:hwc,uchar"
    clips = run(chain, "--in", "GRAY8:1x1", "-", "-", stdin=bytes(range(7)))
    assert list(clips) == [0, 1, 2, 3, 4, 5, 4, 5, 6]
