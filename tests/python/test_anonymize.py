"""pipelines/anonymize, with a tiny DETR that sees one person in the same place in every frame.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import importlib
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import fkfuse
from harness import CLIP, PLAIN_ENV, ROOT, TIMEOUT_S, Gst, Pipeline, skip_for_gpu
from programs import BUILD

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

N_FRAMES = 3


def need(*names):
    if not any(map(Gst.ElementFactory.find, ("nvh264enc", "x264enc", "openh264enc", "vp9enc"))):
        pytest.skip("GStreamer has no video encoder")
    if not all(map(Gst.ElementFactory.find, names)):
        pytest.skip(f"GStreamer lacks one of {', '.join(names)}")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its box has the centre (0.25, 0.5) and the sides (0.25, 0.5), as shares of the picture."""
    backbone = transformers.ResNetConfig(
        embedding_size=2, hidden_sizes=[4] * 4, depths=[1] * 4, out_features=["stage4"]
    )
    sizes = {"d_model": 8, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 1}
    config = transformers.DetrConfig(
        backbone_config=backbone, id2label={0: "cat", 1: "person"}, encoder_ffn_dim=8, **sizes
    )
    detr = transformers.DetrForObjectDetection(config).requires_grad_(False)
    for layer, bias in (
        (detr.class_labels_classifier, torch.tensor([0, 9, 0])),
        (detr.bbox_predictor.layers[-1], torch.tensor([0.25, 0.5, 0.25, 0.5]).logit()),
    ):
        layer.weight.zero_()
        layer.bias.copy_(bias)
    folder = tmp_path_factory.mktemp("detr")
    detr.save_pretrained(folder)
    return folder


def anonymize(*arguments):
    command = [ROOT / "pipelines/anonymize", f"--built={BUILD}", *arguments]
    env = PLAIN_ENV | {"FK_PYTHON": sys.executable}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=3 * TIMEOUT_S)


def pull_all(source, ops):
    with Pipeline(ops, "cpu", source=source) as pipeline:
        return [np.array(fkfuse.tensor(sample))[0] for sample in iter(pipeline.pull, None)]


def play(description):
    pipeline = Gst.parse_launch(description)
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    end = pipeline.get_bus().timed_pop_filtered(TIMEOUT_S * Gst.SECOND, ends)
    pipeline.set_state(Gst.State.NULL)
    assert end.type == Gst.MessageType.EOS


def test_a_person_is_hidden_and_the_sound_stays(model, tmp_path):
    """The sides are odd, and MP4 cannot hold the sound as it is."""
    need("matroskamux", "audiotestsrc", "mp4mux", "decodebin")
    video, out, sound = tmp_path / "in.mkv", tmp_path / "a b.mp4", tmp_path / "sound"
    play(
        f"videotestsrc num-buffers={N_FRAMES} pattern=checkers-4 ! videobalance saturation=0 "
        f"! video/x-raw,format=I420,width=319,height=159,framerate=3/1 ! matroskamux name=m "
        f"! filesink location={video} audiotestsrc num-buffers=10 samplesperbuffer=4800 "
        f"! audio/x-raw,rate=48000,channels=1,format=S16LE ! m."
    )
    done = anonymize(video, out, "--model", model)
    assert done.returncode == 0, done.stderr
    assert "100%" in done.stderr

    frames = pull_all(f'filesrc location="{out}" ! decodebin', "write:hwc")
    assert [frame.shape for frame in frames] == [(160, 320, 3)] * N_FRAMES
    contrast = pull_all(f"filesrc location={video} ! decodebin", "write:hwc")[0].std(axis=(0, 1))
    for frame in frames:
        assert frame[50:110, 50:110].std(axis=(0, 1)).max() < 5
        assert frame[:, 140:].std(axis=(0, 1)).max() > 0.9 * contrast.max()
        assert np.abs(frame[45:115, 40].mean(0) - frame[80, 80]).max() > 40, "it has an outline"
    play(
        f'filesrc location="{out}" ! decodebin ! audioconvert ! audio/x-raw,format=F32LE,channels=1'
        f" ! filesink location={sound}"
    )
    assert np.fromfile(sound, np.float32)[4800:43200].std() == pytest.approx(0.8 / 2**0.5, rel=0.1)


def test_frames_stay_on_the_gpu_until_the_encoder(gpu, model, tmp_path):
    if not Gst.ElementFactory.find("nvh264dec"):
        skip_for_gpu("GStreamer has no nvh264dec")
    need("mp4mux")
    done = anonymize(CLIP, tmp_path / "out.mp4", "--model", model)
    assert done.returncode == 0, done.stderr
    assert re.search(r"frames: +[1-9]\d*, with 0 uploads and 0 downloads", done.stdout)
    assert "back end:   cuda" in done.stdout


@pytest.fixture
def transcoding(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "pipelines/lib")
    return importlib.import_module("transcoding").Transcoding


def test_frames_that_share_a_timestamp_are_all_kept(transcoding, tmp_path):
    need("matroskamux", "mp4mux", "decodebin")
    video, out = tmp_path / "in.mkv", tmp_path / "out.mp4"
    # Matroska counts milliseconds.
    play(
        "videotestsrc num-buffers=12 ! video/x-raw,format=I420,framerate=3000/1 "
        f"! matroskamux ! filesink location={video}"
    )
    transcoding(video, out, lambda *size: "invert", backend="cpu").write()
    assert len(pull_all(f"filesrc location={out} ! decodebin", "resize:1x1|write:hwc")) == 12


def test_a_sideways_picture_comes_out_upright(transcoding, tmp_path):
    need("mp4mux", "jpegparse", "decodebin")
    photo, exif, out = Image.new("L", (64, 32)), Image.Exif(), tmp_path / "out.mp4"
    photo.paste(255, (0, 0, 32, 16))
    exif[0x0112] = 6  # It is to be turned clockwise.
    photo.save(tmp_path / "photo.jpg", exif=exif)
    transcoding(tmp_path / "photo.jpg", out, lambda *size: "invert", backend="cpu").write()
    (frame,) = pull_all(f"filesrc location={out} ! decodebin", "read:orient=false|write:hwc")
    assert (frame[16::32, 8::16, 0] > 128).tolist() == [[True, False], [True, True]]


def test_a_stream_that_is_refused_is_no_success(transcoding, tmp_path, monkeypatch):
    need("mp4mux", "vp9enc")
    monkeypatch.setattr("transcoding._VIDEO_ENCODERS", {"vp9enc": "deadline=1"})  # No parser.
    with pytest.raises(SystemExit):
        transcoding(CLIP, tmp_path / "out.mp4", lambda *size: "invert", backend="cpu").write()
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_the_old_result(transcoding, tmp_path):
    need("mp4mux")
    out = tmp_path / "out.mp4"
    out.write_text("old")
    with pytest.raises(SystemExit, match="COPYING: "):
        transcoding(ROOT / "COPYING", out, lambda *size: "invert", backend="cpu").write()
    with pytest.raises(SystemExit, match="is the input"):
        transcoding(out, out, lambda *size: "invert", backend="cpu")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "old")]
