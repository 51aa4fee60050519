"""The examples of the README and the manual, run as a reader would, and their links.

SPDX-License-Identifier: LGPL-2.1-or-later

The blocks of a page run in their order and in one folder. A C block is main.c to the commands after
it, and the Python blocks share their names. A comment "Prints: TEXT" is checked.
"""

import importlib.util
import os
import re
import shutil
from collections import defaultdict

import cv2
import numpy as np
import pytest
from PIL import Image

import fkfuse
from harness import ROOT, Gst, Pipeline, noise, run, skip_for_gpu
from manual import PAGES, find_blocks, find_chains, find_rows, find_spans, get_prose
from programs import BUILD, FKC, call, get_flags, get_sanitizer_flags

BLOCKS = list(find_blocks())
# A chain gets the first input whose key it contains.
INPUTS = {
    "demosaic": "video/x-bayer,format=rggb",
    "bits=": "video/x-raw,format=GRAY16_LE",
    "": "video/x-raw,format=NV12",
}

# Commands that install, build, test or measure. The recipes and tests/package have their own tests.
NOT_RUN = re.compile(
    r"(\w+=\S+ )*(sudo|pip|meson|ninja|micromamba|cd|export|"
    r"\./bench-|build/|pipelines/|src/|tests/)"
)
# A block that names one of these needs the back end.
BACKENDS = {"kernel=": "ptx", "CUDAMemory": "cuda", "backend=cuda": "cuda"}

# Commands as they would be once the build is installed.
SHELL = f"""set -eo pipefail
gst-launch-1.0() {{ "$WITH_ASAN" "$FK_BUILD" gst-launch-1.0 "$@"; }}
gst-inspect-1.0() {{ "$WITH_ASAN" "$FK_BUILD" gst-inspect-1.0 "$@"; }}
cc() {{ command cc -Wall -Werror {" ".join(get_sanitizer_flags())} "$@"; }}
pkg-config() {{
  command pkg-config --cflags --libs gstreamer-1.0
  echo -I"$ROOT/include" {{-L,'-Wl,-rpath,'}}"$FK_BUILD"/{{src,gst/handoff}}
  [ "$3" = fkfuse ] || echo -l"$3"
  echo -lfkfuse
}}
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A folder for each page, with the files that the examples name."""

    def make():
        folder = tmp_path_factory.mktemp("page")
        for file in ROOT / "tests/python/clip.mp4", *(ROOT / "pipelines/data").iterdir():
            shutil.copy(file, folder)
        Image.new("L", (640, 480), 255).save(folder / "mask.png")
        np.zeros((480, 640), np.uint16).tofile(folder / "raw.bin")
        for name in "a.npy", "b.npy":
            np.save(folder / name, np.zeros((480, 640, 3), np.uint8))
        return folder

    return defaultdict(make)


@pytest.fixture(scope="module")
def python_names():
    return defaultdict(dict)


@pytest.mark.parametrize("chain", find_chains())
def test_chain(chain, folders, monkeypatch):
    monkeypatch.chdir(folders["chains"])
    caps = next(caps for mark, caps in INPUTS.items() if mark in chain)
    source = f"videotestsrc pattern=black num-buffers=1 ! {caps},width=640,height=480"
    if re.match("read:(chw|hwc)", chain):
        source += " ! fkfuse backend=cpu-portable ops=write:" + chain[5:8]
    if chain.startswith("write:cthw"):
        chain = f"history:2|{chain}"
    # Without regions, there would be no buffer.
    chain = re.sub(r"^(rois:[^|]*)", r"\1,empty=zeros", chain)
    values = ",".join(f"{name}=1" for name in re.findall(r"@(\w+)", chain))
    with Pipeline(chain, "cpu-portable", source=source, options=f'params="{values}"') as pipeline:
        assert pipeline.pull().get_buffer().get_size() > 0


@pytest.mark.parametrize(("code", "chain"), find_rows("recipes.md", "OpenCV"))
def test_chain_does_what_opencv_does(code, chain, rng):
    picture = noise(rng, (71, 53))
    theirs = np.atleast_3d(eval(code, {"cv2": cv2, "np": np, "img": picture}))
    if "write" in chain:
        with Pipeline(chain, "cpu-portable") as pipeline:
            ours = np.array(fkfuse.tensor(pipeline.process(picture)))
    else:
        ours = run(chain, "cpu-portable", picture, dtype=theirs.dtype.name)
    assert ours.shape == theirs.shape
    is_exact = "like=" in chain and "bicubic" not in chain
    assert np.abs(ours - theirs.astype(float)).max() <= (0 if is_exact else 1)


def need_backend(text):
    for backend in (backend for mark, backend in BACKENDS.items() if mark in text):
        if not re.search(rf"(?m)^{backend} +yes", call(FKC, "backends")):
            skip_for_gpu(f"there is no GPU for {backend}")


def need_elements(text):
    names = re.findall(r"! (\w+)(?=[ \"]|$)", text)
    names += (
        ["avdec_h264"] if "decodebin" in names and not Gst.ElementFactory.find("nvh264dec") else []
    )
    if missing := [name for name in names if not Gst.ElementFactory.find(name)]:
        pytest.skip(f"GStreamer lacks {missing[0]}")


def check_prints(source, output):
    for expected in re.findall(r"Prints: (.*?)(?: \*/)?$", source, re.MULTILINE):
        assert expected in output.splitlines()


def run_shell(script, folder):
    need_backend(script)
    script = script.replace("autovideosink", "fakesink")
    script = re.sub(r"videotestsrc(?! num-buffers)", "videotestsrc num-buffers=2", script)
    if not Gst.ElementFactory.find("nvh264dec"):
        script = script.replace("nvh264dec", "avdec_h264")
    need_elements(script)
    if "model-file=" in script:
        pytest.skip("it needs a model's files")
    for program in "ffmpeg", "cc":
        if re.search(rf"(?m)^{program} ", script) and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if "pkg-config" in script:
        get_flags("gstreamer-1.0")
    env = {"ROOT": str(ROOT), "FOLDER": str(folder)}
    env["WITH_ASAN"] = str(ROOT / "src/package/with-asan")
    env["PATH"] = f"{FKC.parent}{os.pathsep}{os.environ['PATH']}"
    if "backend=hip" in script and not re.search(r"(?m)^hip +yes", call(FKC, "backends")):
        env["FK_HIPRTC"] = str(BUILD / "tests/hip/libamdhip64.so.6")  # The fake.
    return call("bash", "-c", f'{SHELL}cd "$FOLDER"\n{script}', **env)


def get_commands(block):
    lines = block.text.replace("\\\n", "").splitlines()
    return "\n".join(line for line in lines if not NOT_RUN.match(line))


@pytest.mark.parametrize(
    "block", [b for b in BLOCKS if b.language == "sh" and get_commands(b)], ids=str
)
def test_commands(block, folders):
    folder, source = folders[block.page], ""
    if "main.c" in block.text:
        source = BLOCKS[BLOCKS.index(block) - 1].text
        (folder / "main.c").write_text(source)
    check_prints(source, run_shell(get_commands(block), folder))


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.text.startswith("$ ")], ids=str)
def test_transcript(block, folders):
    command, *expected = block.text[2:].splitlines()
    output = run_shell(command, folders[block.page]).splitlines()
    # The planner's choices may change.
    assert [x for x in output if "cells" not in x] == [x for x in expected if "cells" not in x]


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language == "python"], ids=str)
def test_python(block, folders, python_names, monkeypatch, capsys):
    need_backend(block.text)
    need_elements(block.text)
    if "torch" in block.text and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    if "processor(" in block.text and not importlib.util.find_spec("transformers"):
        pytest.skip("transformers is not installed")
    monkeypatch.chdir(folders[block.page])
    exec(block.text, python_names[block.page])
    check_prints(block.text, capsys.readouterr().out)


def test_no_example_escapes():
    assert len(find_chains()) > 80
    for block, after in zip(BLOCKS, [*BLOCKS[1:], BLOCKS[0]], strict=True):
        assert block.language in ("", "sh", "python", "c"), block
        if block.language == "c" and not block.text.startswith("struct "):
            assert "cc " in after.text and "main.c" in after.text, f"nothing compiles {block}"
        assert block.language or "gst-launch" not in block.text, f"{block} must be marked sh"


def get_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", get_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    prose = get_prose(page)
    for file, anchor in re.findall(
        r"\]\((?!https:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]+`", "", prose)
    ):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or anchor in get_anchors(target), f"{file}#{anchor}"

    commands = [line for b in BLOCKS if b.page == page.name for line in b.text.splitlines()]
    for text in find_spans(prose) + commands:
        if path := re.match(r"(\.ci|docs|gst|include|pipelines|src|tests)/[\w./*-]+", text):
            assert any(ROOT.glob(path[0])) or any(BUILD.glob(path[0])), path[0]
    assert page == PAGES[0] or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()
