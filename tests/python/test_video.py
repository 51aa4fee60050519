"""fkfuse.video() on files that FFmpeg makes, and whose frames show their own numbers.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import contextlib
import functools
import http.server
import itertools
import multiprocessing
import os
import shutil
import subprocess
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fkfuse
from fkfuse import Chain, _gstreamer, _pipeline
from fkfuse._decoder import Decoder
from harness import CLIP, PLAIN_ENV, ROOT, Pipeline, skip_for_gpu

RATE, FRAMES, BITS = 10, 120, 8
MP4 = ROOT / "tests/python/clip.mp4"
H264 = "-c:v libx264 -preset ultrafast -bf 2 -pix_fmt yuv420p"
NUMBER = Chain("resize:8x1,area|gray|threshold:128|write:hwc,uchar", backend="cpu")


def encode(frames, path, options, rate=RATE):
    if not shutil.which("ffmpeg"):
        pytest.skip("FFmpeg is not installed")
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    command = (
        f"ffmpeg -loglevel error -f rawvideo -pix_fmt rgb24 -s {size} -r {rate} -i - {options}"
    )
    subprocess.run([*command.split(), path], input=frames.tobytes(), env=PLAIN_ENV, check=True)
    return path


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    """Returns a file whose frames have a white or black bar for each bit of their number."""
    bits = np.unpackbits(np.arange(FRAMES, dtype=np.uint8)[:, None], axis=1) * np.uint8(255)
    frames = np.broadcast_to(bits.repeat(8, 1)[:, None, :, None], (FRAMES, 32, 8 * BITS, 3))
    folder = tmp_path_factory.mktemp("video")

    @functools.cache
    def make(name="a clip #1.mp4", options=f"{H264} -g 10"):
        return encode(frames, folder / name, options)

    return make


def read_numbers(path, **options):
    """Returns the numbers of the frames, once it has checked their times."""
    batches = list(fkfuse.video(path, NUMBER, batch=16, **options))
    numbers = [int(np.packbits(x > 0)[0]) for batch in batches for x in batch.frames]
    assert_allclose([x for batch in batches for x in batch.times], np.divide(numbers, RATE))
    return numbers


def test_every_frame_comes_once_in_batches(numbered):
    assert read_numbers(numbered()) == list(range(FRAMES))
    batches = list(fkfuse.video(str(numbered()), "letterbox:16x16|write:chw", batch=50))
    assert [x.frames.shape for x in batches] == [(n, 3, 16, 16) for n in (50, 50, 20)]
    assert batches[2].geometry.boxes_to_source([0, 4, 8, 12], item=19).tolist() == [0, 0, 32, 32]


@pytest.mark.parametrize(
    "file",
    [
        ("a.mp4", f"{H264} -g 10"),
        ("one-key-frame.mp4", f"{H264} -g 1000"),
        ("with-sound.mkv", f"-f lavfi -i sine=d=12:r=8000 -c:a flac {H264} -g 7"),
        ("open-gop.mp4", f"{H264} -g 12 -x264-params open-gop=1"),
        ("fragments.mp4", f"{H264} -g 10 -movflags frag_keyframe+empty_moov"),
        ("a.avi", "-c:v mjpeg"),
        ("reordered.avi", "-c:v mpeg4 -bf 2 -q:v 2"),
        ("a.ts", f"{H264} -g 10"),
        ("a.h264", f"{H264} -g 10"),
        ("a.y4m", "-pix_fmt yuv420p"),
    ],
    ids=lambda file: file[0],
)
def test_start_end_and_rate_pick_the_frames_that_are_shown(numbered, file):
    path = numbered(*file)
    assert read_numbers(path, start=7.25, end=7.6) == [72, 73, 74, 75]
    assert read_numbers(path, start=11.8) == [118, 119]
    assert read_numbers(path, start=30) == []
    assert read_numbers(path, fps=3, end=2) == [0, 3, 6, 10, 13, 16]
    assert read_numbers(path, fps=0.4, start=0.2) == [2, 27, 52, 77, 102]
    assert read_numbers(path, fps=20, start=11.7) == [117, 117, 118, 118, 119, 119]


def test_frames_without_times_come_at_25_a_second(numbered):
    (batch,) = fkfuse.video(numbered("bare.mjpeg", "-q:v 2"), NUMBER, batch=1000)
    assert [int(np.packbits(x > 0)[0]) for x in batch.frames] == list(range(FRAMES))
    assert_allclose(batch.times, np.arange(FRAMES) / 25)


def test_a_seek_behind_the_last_key_frame_loses_nothing(tmp_path):
    frames = np.random.default_rng(1).integers(0, 256, (75, 32, 48, 3), np.uint8)
    path = encode(frames, tmp_path / "a.mpg", "-g 50", rate=25)
    (whole,) = fkfuse.video(path, batch=100)
    (part,) = fkfuse.video(path, batch=100, start=2.8)
    assert_array_equal(part.frames, whole.frames[70:])


@pytest.mark.parametrize(("gop", "most"), [(20, 6 * 12), (1000, 112)])
def test_only_the_frames_from_a_key_frame_on_are_decoded(numbered, monkeypatch, gop, most):
    """Each step needs its frame and the next, and those back to the key frame or the last step."""
    pull, pulled = Decoder.pull, []
    monkeypatch.setattr(Decoder, "pull", lambda x: pulled.append(None) or pull(x))
    path = numbered(f"gop-{gop}.mp4", f"{H264} -g {gop}")
    assert read_numbers(path, fps=1, end=12) == list(range(0, FRAMES, 10))
    assert len(pulled) <= most


def test_a_key_frame_at_ntscs_second_needs_one_seek(tmp_path, monkeypatch):
    seek, targets = Decoder.seek, []
    monkeypatch.setattr(Decoder, "seek", lambda x, ns: targets.append(ns) or seek(x, ns))
    monkeypatch.delattr(Decoder, "restart")
    frames = np.zeros((40, 32, 32, 3), np.uint8)
    path = encode(frames, tmp_path / "ntsc.mp4", f"{H264} -g 30", rate="30000/1001")
    assert [x.times[0] for x in fkfuse.video(path, fps=1)] == [0, 1.001]
    assert len(targets) == 1


@contextlib.contextmanager
def serve(data):
    """Gives the URI of a server that answers one request."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", len(data))
            self.send_header("Accept-Ranges", "none")
            self.end_headers()
            self.wfile.write(data)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/clip"


def test_a_uri_is_read_even_if_it_cannot_seek(numbered):
    path = numbered("streamed.mp4", f"{H264} -g 10 -movflags faststart")
    assert read_numbers(path.as_uri(), end=0.3) == [0, 1, 2]
    with serve(path.read_bytes()) as uri:
        assert read_numbers(uri, start=5, fps=0.5) == [50, 70, 90, 110]


def decode_with_ffmpeg(path, shape):
    options = "-sws_flags bilinear+accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -"
    command = ["ffmpeg", "-loglevel", "error", "-i", path, *options.split()]
    raw = subprocess.run(command, env=PLAIN_ENV, capture_output=True, check=True).stdout
    return np.frombuffer(raw, np.uint8).reshape(shape)


def test_a_phones_video_is_upright_and_has_its_colours(tmp_path):
    y, x = np.mgrid[:36, :50]
    frames = np.uint8([np.dstack([180 + x, y, 120 - x])] * 2)
    stored = encode(frames, tmp_path / "stored.mp4", f"{H264} -colorspace bt709 -qp 1")
    turned = tmp_path / "turned.mp4"
    data = bytearray(stored.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = (np.array([0, 1, 0, -1, 0]) << 16).astype(">i4").tobytes()
    turned.write_bytes(data)

    (batch,) = fkfuse.video(turned, batch=2)
    assert (batch.frames.shape, batch.frames.dtype) == ((2, 50, 36, 3), np.uint8)
    assert_allclose(batch.frames, decode_with_ffmpeg(turned, batch.frames.shape), atol=3)


def test_hdr_is_tone_mapped_as_the_element_does(rng, tmp_path):
    tags = "-color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc"
    frames = rng.integers(0, 200, (1, 32, 48, 3), np.uint8)
    path = encode(frames, tmp_path / "pq.mkv", f"-c:v libx264 -pix_fmt yuv420p10le {tags}")
    with Pipeline("tonemap|write:chw", "cpu", source=f"filesrc location={path} ! decodebin") as p:
        expected = np.array(fkfuse.tensor(p.pull()))
    (batch,) = fkfuse.video(path, "write:chw")
    assert_allclose(batch.frames, expected, atol=0.1)


def test_a_palette_is_looked_up(rng, tmp_path):
    frames = rng.integers(0, 2, (1, 8, 12, 3), np.uint8) * np.uint8(255)
    path = encode(frames, tmp_path / "a.png", "-pix_fmt pal8")
    (batch,) = fkfuse.video(path)
    assert_array_equal(batch.frames, decode_with_ffmpeg(path, frames.shape))


def test_frames_follow_each_other_where_timestamps_do_not(numbered):
    assert read_numbers(numbered("a.gif", ""), end=1) == list(range(10))


def test_a_new_size_ends_a_batch(tmp_path):
    parts = [
        encode(np.zeros((3, 32, w, 3), np.uint8), tmp_path / f"{w}.h264", H264) for w in (32, 64)
    ]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    shapes = [x.frames.shape for x in fkfuse.video(tmp_path / "both.h264", batch=4)]
    assert shapes == [(3, 32, 32, 3), (3, 32, 64, 3)]


def test_state_lasts_until_a_new_size(tmp_path):
    parts = [
        encode(np.zeros((3, 32, w, 3), np.uint8), tmp_path / f"{w}.h264", H264) for w in (32, 64)
    ]
    (tmp_path / "all.h264").write_bytes(b"".join(parts[i].read_bytes() for i in (0, 1, 0)))
    batches = fkfuse.video(
        tmp_path / "all.h264", "crop:0,0,1,1|expr:0|expr:prev+1|write:chw", batch=2
    )
    assert [x for batch in batches for x in batch.frames[:, 0, 0, 0]] == [1, 2, 3] * 3


def test_live_values_the_clock_taps_and_history(numbered):
    chain = "crop:0,0,1,1|tap:clock,(expr:n,t,@x|write:hwc)|write:hwc"
    (batch,) = fkfuse.video(numbered(), chain, batch=3, start=1, end=2, fps=2, x=5)
    assert_array_equal(batch.frames[1].reshape(2, 3), [[0, 1, 5], [1, 1.5, 5]])

    chain = "crop:0,0,1,1|expr:n|history:3,hop=3|write:cthw"
    batches = list(fkfuse.video(numbered(), chain, batch=2, end=0.7))
    assert [x.frames[:, 0, :, 0, 0].tolist() for x in batches] == [
        [[0, 1, 2], [3, 4, 5]],
        [[4, 5, 6]],
    ]
    assert_allclose(np.concatenate([x.times for x in batches]), [0.2, 0.5, 0.6])


def test_an_error_comes_after_the_frames_before_it(numbered, monkeypatch):
    pull, numbers = Decoder.pull, itertools.count()

    def fail_at_the_sixth(decoder):
        if next(numbers) == 5:
            raise fkfuse.Error("the disk failed")
        return pull(decoder)

    monkeypatch.setattr(Decoder, "pull", fail_at_the_sixth)
    batches = fkfuse.video(numbered(), batch=4)
    assert [len(next(batches).frames) for _ in range(2)] == [4, 1]
    with pytest.raises(fkfuse.Error, match="the disk failed"):
        next(batches)


def test_a_stalled_file_is_an_error(numbered, monkeypatch):
    monkeypatch.setattr(_pipeline, "_MOST_IDLE_PULLS", 2)
    monkeypatch.setattr(_pipeline.Pipeline, "play", lambda pipeline: None)
    monkeypatch.setattr(_gstreamer.load(), "app_sink_is_eos", lambda sink: False)
    with pytest.raises(fkfuse.Error, match="neither a frame nor the end"):
        next(fkfuse.video(numbered()))


def test_mistakes_are_named(numbered, tmp_path):
    (tmp_path / "text.mp4").write_text("This is no video. " * 100)
    (tmp_path / "empty.mp4").touch()
    sound = numbered("sound.wav", "-f lavfi -i sine=d=1 -vn")
    for source in tmp_path / "text.mp4", tmp_path / "empty.mp4", sound, "absent://clip":
        with pytest.raises(fkfuse.Error, match="cannot read a video from"):
            next(fkfuse.video(source))
    with pytest.raises(FileNotFoundError, match=r"absent\.mp4"):
        fkfuse.video("absent.mp4")
    for options in {"batch": 0}, {"start": 2, "end": 1}, {"fps": 0}:
        with pytest.raises(ValueError, match="give"):
            fkfuse.video(numbered(), **options)


def test_leaving_early_stops_the_pipeline(numbered):
    def count_open():
        return sum(os.path.realpath(x) == str(numbered()) for x in os.scandir("/proc/self/fd"))

    for _ in fkfuse.video(numbered()):
        assert count_open() == 1
        break
    assert count_open() == 0


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_spawn(numbered):
    read_numbers(numbered(), end=0.1)
    context = multiprocessing.get_context("fork")
    with context.Pool(1) as pool, pytest.raises(fkfuse.Error, match="spawn"):
        pool.apply_async(read_numbers, [numbered()]).get(60)


@pytest.mark.parametrize("device", [None, "cpu", "cuda"])
def test_cuda_decodes_and_gives_the_cpus_bytes(gpu, device):
    if not _gstreamer.load_cuda():
        skip_for_gpu("GStreamer has no nvh264dec")
    text = "read:colorimetry=bt709|letterbox:64x64|div:255|write:chw"
    with Pipeline(text, "cpu", source=f"filesrc location={CLIP} ! h264parse ! nvh264dec") as cpu:
        expected = np.concatenate([fkfuse.tensor(x) for x in iter(cpu.pull, None)])
    handle = fkfuse._devices.get_device("auto", 0, 0).handle
    before = fkfuse._core.get_stats(handle)
    frames = [x.frames for x in fkfuse.video(CLIP, text, batch=4, device=device)]
    after = fkfuse._core.get_stats(handle)

    assert (after["runs"] - before["runs"], after["uploads"]) == (len(expected), before["uploads"])
    assert device is None or frames[0].device.type == device
    assert_array_equal(np.concatenate([x.cpu() if device else x for x in frames]), expected)


def test_cuda_seeks_to_the_same_frames(gpu):
    if not _gstreamer.load_cuda():
        skip_for_gpu("GStreamer has no nvh264dec")
    (whole,) = fkfuse.video(MP4, batch=1000, device="cuda")
    for index in 0, len(whole.times) // 2, len(whole.times) - 1:
        (part,) = fkfuse.video(MP4, batch=1000, start=whole.times[index], device="cuda")
        assert_array_equal(part.frames.cpu(), whole.frames[index:].cpu())
