"""NVMM beside DeepStream's own elements, where those are installed. tests/nvmm has a fake.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import zlib

import numpy as np
import pytest

import fkfuse
from harness import CLIP, ROOT, TIMEOUT_S, Gst

pytestmark = pytest.mark.skipif(
    not Gst.ElementFactory.find("nvvideoconvert"), reason="DeepStream is not installed"
)

NVMM = "video/x-raw(memory:NVMM)"
DECODED = f"filesrc location={ROOT}/tests/bench/waves.h264 ! h264parse ! nvv4l2decoder"
TO_HOST = "nvvideoconvert ! video/x-raw"


def source(name, size=(320, 240), frames=3, fields=""):
    return (
        f"videotestsrc num-buffers={frames} pattern=zone-plate kx2=20 ky2=20 kt=9 "
        f"! video/x-raw,format={name},width={size[0]},height={size[1]}{fields}"
    )


def read(sample):
    buffer = sample.get_buffer()
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8)


def play(description, take=read, prepare=None):
    """Returns what `take` makes of each sample, and the transfers of the element named f."""
    pipeline = Gst.parse_launch(f"{description} ! appsink name=out sync=false max-buffers=2")
    sink, element = pipeline.get_by_name("out"), pipeline.get_by_name("f")
    if prepare:
        prepare(element)
    pipeline.set_state(Gst.State.PLAYING)
    results = []
    try:
        for _ in range(TIMEOUT_S * 20):
            while (sample := sink.emit("try-pull-sample", Gst.SECOND // 20)) is not None:
                results.append(take(sample))
            error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
            assert error is None, error.parse_error()
            if sink.get_property("eos"):
                break
        assert results
        stats = element and element.get_property("stats")
        return results, stats and sum(stats.get_uint64(x)[1] for x in ("uploads", "downloads"))
    finally:
        pipeline.set_state(Gst.State.NULL)


def checksum(sample):
    return zlib.crc32(read(sample))


def test_decoder_to_converter_with_no_copy():
    ops = "ops=resize:640x360|flip:h"
    ours, transfers = play(f"{DECODED} ! fkfuse name=f {ops} ! {NVMM} ! {TO_HOST},format=NV12")
    plain, _ = play(f"{DECODED} ! {TO_HOST},format=NV12 ! fkfuse backend=cpu {ops}")
    assert transfers == 0
    assert np.array_equal(ours, plain)
    assert play(f"{DECODED} ! fkfuse name=f {ops} ! nvvideoconvert", checksum)[1] == 0


FORMATS = "NV12 I420 P010_10LE Y444 UYVY RGBA BGRx RGB BGR BGRA64_LE GRAY8 GRAY16_LE"


@pytest.mark.parametrize("name", FORMATS.split())
def test_both_sides_agree_on_a_format(name):
    start = f"{source('RGBA')} ! fkfuse backend=cpu ops=mul:(1,0.7,0.4) ! video/x-raw,format={name}"
    there, back = f"{NVMM},format={name}", f"video/x-raw,format={name}"
    wanted, _ = play(start)
    assert np.array_equal(play(f"{start} ! nvvideoconvert ! {there} ! fkfuse ! {back}")[0], wanted)
    assert np.array_equal(play(f"{start} ! fkfuse ! {there} ! nvvideoconvert ! {back}")[0], wanted)


@pytest.mark.parametrize("tags", ["bt601", "bt709", "bt2020", "1:4:0:0", "1:3:5:1"])
def test_both_sides_agree_on_colours(tags):
    start = (
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc86432 "
        f"! video/x-raw,format=RGBA,width=64,height=48 ! fkfuse backend=cpu "
        f"! video/x-raw,format=NV12,colorimetry={tags}"
    )
    ours, _ = play(f"{start} ! nvvideoconvert ! {NVMM} ! fkfuse ! video/x-raw,format=RGBA")
    plain, _ = play(f"{start} ! fkfuse backend=cpu ! video/x-raw,format=RGBA")
    assert np.array_equal(ours, plain)
    theirs, _ = play(f"{start} ! fkfuse ! {NVMM} ! {TO_HOST},format=RGBA")
    if tags == "bt2020":  # In 8 bits, nvvideoconvert by itself takes this for BT.601.
        assert np.abs(np.array(theirs, int) - plain).max() <= 2
    else:
        stock, _ = play(f"{start} ! nvvideoconvert ! {NVMM} ! {TO_HOST},format=RGBA")
        assert np.array_equal(theirs, stock)


@pytest.mark.parametrize("name", ["NV12", "I420", "RGB"])
def test_odd_sides(name):
    start, back = source(name, (321, 243)), "fkfuse ops=write:hwc,uchar"
    ours, _ = play(f"{start} ! fkfuse ! {NVMM} ! {back}")
    assert np.array_equal(ours, play(f"{start} ! {back}")[0])


def test_a_decoder_changes_its_size(tmp_path):
    clips = [CLIP, ROOT / "tests/bench/waves.h264", CLIP]
    (tmp_path / "joined.h264").write_bytes(b"".join(clip.read_bytes() for clip in clips))
    start = f"filesrc location={tmp_path}/joined.h264 ! h264parse ! nvv4l2decoder"
    end = "fkfuse ops=letterbox:64x64|write:chw"
    ours, _ = play(f"{start} ! {end} ! other/tensors(memory:CUDAMemory)", checksum)
    assert ours == play(f"{start} ! {TO_HOST},format=NV12 ! {end}", checksum)[0]


@pytest.mark.parametrize("memory", ["cuda-pinned", "cuda-unified"])
def test_other_memories(memory):
    there = f"nvvideoconvert nvbuf-memory-type=nvbuf-mem-{memory} ! {NVMM}"
    ours, _ = play(
        f"{source('NV12')} ! {there} ! fkfuse ops=invert ! {NVMM} ! {TO_HOST},format=NV12"
    )
    assert np.array_equal(ours, play(f"{source('NV12')} ! fkfuse backend=cpu ops=invert")[0])


def test_large_frames_are_in_order_with_slow_neighbours():
    """Each side would read a half-written frame if it did not wait for the other."""
    start, ops = source("RGBA", frames=40), "ops=blur:31|flip:v"
    larger = f"nvvideoconvert interpolation-method=4 ! {NVMM},format=RGBA,width=3840,height=2160"
    smaller = f"nvvideoconvert ! {NVMM},width=480,height=270 ! {TO_HOST},format=RGBA"
    ours, transfers = play(
        f"{start} ! {larger} ! queue ! fkfuse name=f {ops} ! {smaller}", checksum
    )
    through_host = f"{TO_HOST},format=RGBA ! fkfuse {ops} ! video/x-raw ! nvvideoconvert ! {NVMM}"
    assert ours == play(f"{start} ! {larger} ! {through_host} ! {smaller}", checksum)[0]
    assert transfers == 0


def test_fkbatch_and_fkmix_read_decoders():
    def count_items(sample):
        assert np.array_equal(*np.asarray(fkfuse.tensor(sample)))
        return fkfuse.geometry(sample).count

    pads = f"{DECODED} ! f.sink_0 {DECODED} ! f.sink_1"
    counts, _ = play(f"{pads} fkbatch name=f ops=letterbox:64x64|write:chw", count_items)
    assert set(counts) == {2}
    mixed = (
        f"{pads} fkmix name=f ops=expr:abs(in0-in1)+9 ! {NVMM},format=RGBA ! {TO_HOST},format=RGBA"
    )
    levels, transfers = play(mixed, lambda sample: set(read(sample)[::4001].tolist()) - {255})
    assert (levels, transfers) == ([{9}] * len(counts), 0)


def test_a_detector_gets_the_decoders_frames_on_the_gpu():
    devices = set()

    def find(tensor):
        devices.add(tensor.device)
        return [fkfuse.Detection((0, 0, 32, 64))]

    ops = "ops=attach:a,(resize:64x64|write:chw) ! fkfuse ops=redact:fill,fill=0"
    edges, transfers = play(
        f"{DECODED} ! fkfuse name=f {ops} ! {TO_HOST},format=NV12",
        lambda sample: set(read(sample)[:960].tolist()),
        lambda element: fkfuse.detect(element, "a", find),
    )
    assert (devices, transfers) == ({"cuda:0"}, 0)
    assert all(edge == {16} for edge in edges)
