"""The commands in pipelines/ that need no model, run as a user does.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import re
import subprocess
import wave

import numpy as np
import pytest
from PIL import Image, ImageOps

from harness import CLIP, PLAIN_ENV, ROOT, TIMEOUT_S, Gst, noise, skip_for_gpu
from programs import BUILD
from references import letterbox

LOGO = ROOT / "pipelines/data/logo.png"


@pytest.fixture
def video():
    if not any(map(Gst.ElementFactory.find, ["avdec_h264", "openh264dec", "nvh264dec"])):
        skip_for_gpu("GStreamer has no H.264 decoder")
    return CLIP


def recipe(name, *arguments):
    command = [ROOT / "pipelines" / name, f"--built={BUILD}", *arguments]
    return subprocess.run(command, env=PLAIN_ENV, capture_output=True, text=True, timeout=TIMEOUT_S)


def test_demo_doubles_the_values_of_a_video(video, tmp_path):
    done = recipe("demo", video, "--picture", tmp_path / "both.png")
    assert done.returncode == 0, done.stderr
    assert re.search(r"back end: +(cuda|ptx|cpu|cpu-portable)\n.*\nframe rate: \d+", done.stdout)

    before, after = np.hsplit(np.asarray(Image.open(tmp_path / "both.png")).astype(int), 2)
    assert np.abs(before - after).mean() > 5
    # The result passes through subsampled chroma, which blurs its edges.
    assert np.median(np.abs(np.minimum(2 * before, 255) - after)) <= 2


def test_demo_shows_a_photo_doubled_and_letterboxed(tmp_path):
    done = recipe("demo", "--picture", tmp_path / "row.png")
    assert done.returncode == 0, done.stderr
    row = np.asarray(Image.open(tmp_path / "row.png")).astype(int)
    before, doubled, boxed = np.hsplit(row, [480, 960])
    np.testing.assert_array_equal(doubled, np.minimum(2 * before, 255))
    assert np.abs(boxed - letterbox(before.astype("f"), (360, 360))).max() <= 1


def test_yolo_reads_a_photo(tmp_path, rng):
    picture = noise(rng, (64, 40))
    photo = tmp_path / 'a "photo" ! here.png'
    Image.fromarray(picture).save(photo)
    done = recipe("yolo", photo, "--save", tmp_path / "input.npy")
    assert done.returncode == 0, done.stderr
    assert "[0.0, -12.0, 64.0, 52.0] in the source" in done.stdout

    levels = 255 * np.load(tmp_path / "input.npy")[0].transpose(1, 2, 0)
    assert np.abs(levels - letterbox(picture, (640, 640))).max() <= 255e-5


def save_sideways(path, orientation):
    """Returns the photo as it is to be shown. It has a bright box, and a brighter one inside."""
    if not Gst.ElementFactory.find("jpegparse"):
        pytest.skip("GStreamer has no jpegparse")
    photo, exif = Image.new("L", (64, 32)), Image.Exif()
    photo.paste(210, (8, 8, 40, 24))
    photo.paste(255, (8, 8, 16, 16))
    exif[0x0112] = orientation
    photo.save(path, exif=exif, quality=100)
    return np.asarray(ImageOps.exif_transpose(Image.open(path))).astype(int)


def test_a_batch_of_photos_obeys_each_ones_exif(tmp_path):
    photos = [tmp_path / f"{orientation}.jpg" for orientation in range(1, 9)]
    shown = [save_sideways(photo, i + 1) for i, photo in enumerate(photos)]
    ops = "--ops=pad:64x64|write:chw"
    done = recipe("cameras", *photos, ops, "--save", tmp_path / "batch.npy")
    assert done.returncode == 0, done.stderr
    for item, upright in zip(np.load(tmp_path / "batch.npy"), shown, strict=True):
        assert np.abs(item[0, : len(upright), : upright.shape[1]] - upright).max() <= 2


def test_cascade_shows_both_models_a_photo_upright(tmp_path):
    upright = save_sideways(tmp_path / "photo.jpg", 6)
    ops = "--second-ops=rois:16x32,max=1|write:chw"
    done = recipe("cascade", tmp_path / "photo.jpg", ops, "--save", tmp_path / "batch.npy")
    assert done.returncode == 0, done.stderr
    assert "[[8, 8, 40, 24]]" in done.stdout
    assert np.abs(np.load(tmp_path / "batch.npy")[0, 0] - upright[8:40, 8:24]).max() <= 2


@pytest.mark.parametrize("name", ["imagenet", "clip"])
def test_classifier_inputs_read_a_video(video, name):
    done = recipe(name, video)
    assert done.returncode == 0, done.stderr
    assert "(1, 3, 224, 224) float32" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such.mp4"], "there is no file no-such.mp4"),
        ([ROOT / "COPYING"], "COPYING: "),
        (["--ops", "mull:2"], '"mul"'),
        ([LOGO, "--picture", "no-such/a.png"], "no-such/a.png"),
        ([LOGO, "--picture", "a.text"], "end it in .png"),
    ],
    ids=["missing", "text", "chain", "folder", "suffix"],
)
def test_bad_input_ends_with_a_message(arguments, message):
    done = recipe("demo", *arguments)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_the_bad_one_of_several_sources_is_named(tmp_path):
    (tmp_path / "empty.mp4").touch()
    done = recipe("cameras", tmp_path / "empty.mp4")
    assert done.returncode == 1
    assert "empty.mp4: " in done.stderr


def test_a_sound_is_no_video(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    done = recipe("yolo", tmp_path / "a.wav")
    assert done.returncode == 1
    assert "a.wav: it holds no video" in done.stderr


def run_for_picture(name, tmp_path, *arguments):
    done = recipe(name, *arguments, "--picture", tmp_path / "picture.png")
    assert done.returncode == 0, done.stderr
    return done.stdout, np.asarray(Image.open(tmp_path / "picture.png")).astype(int)


def test_hdr_spreads_a_washed_out_picture(tmp_path):
    before, after = np.hsplit(run_for_picture("hdr", tmp_path)[1], 2)
    assert before.max() == 192  # 1,000 nits in PQ.
    assert after.max() >= 250


def test_grade_takes_a_look_and_a_logo(tmp_path):
    Image.new("RGB", (64, 64), (200, 100, 50)).save(tmp_path / "photo.png")
    Image.new("RGB", (8, 8), "black").save(tmp_path / "it's a logo.png")
    (tmp_path / "negative.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    files = ["--lut", tmp_path / "negative.cube", "--logo", tmp_path / "it's a logo.png"]
    _, after = np.hsplit(run_for_picture("grade", tmp_path, tmp_path / "photo.png", *files)[1], 2)
    assert after[0, 0].tolist() == [55, 155, 205]
    assert after[28, 28].tolist() == [8, 23, 31]


def test_thermal_colours_the_band(tmp_path):
    picture = run_for_picture("thermal", tmp_path, "--celsius", "25", "30")[1][:, 160:]
    assert picture[10, 10].tolist() == [0, 0, 4]  # The ends of inferno.
    assert picture[144, 240].tolist() == [252, 255, 164]


def test_motion_finds_the_second_that_moves():
    done = recipe("motion")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"motion: +(\S+) s to (\S+) s", done.stdout) == [("1.04", "2.00")]


def test_tune_compiles_only_for_a_new_chain(tmp_path):
    text, picture = run_for_picture("tune", tmp_path)
    *before, last = re.findall(r"kernels so far: (\d+)", text)
    # The new chain's compile may still be running in the background.
    assert before == ["1"] * 4 and last in ("1", "2")
    assert "2 numbers for 3 channels" in text
    colourfulness = [np.ptp(step, axis=2).mean() for step in np.hsplit(picture, 5)]
    assert colourfulness[1] < 0.6 * colourfulness[0]


def test_cascade_crops_what_it_detects(tmp_path):
    done = recipe("cascade", "--save", tmp_path / "batch.npy")
    assert done.returncode == 0, done.stderr
    assert "[[100, 200, 300, 600], [560, 100, 640, 260], [900, 360, 1060, 680]]" in done.stdout
    batch = np.load(tmp_path / "batch.npy")
    assert batch.shape == (8, 3, 256, 128)
    assert [np.unique(item.argmax(axis=0)).tolist() for item in batch[:3]] == [[0], [1], [2]]
    assert not batch[3:].any()


def test_renditions_have_their_sizes(video, tmp_path):
    if not any(map(Gst.ElementFactory.find, ("nvh264enc", "x264enc", "vp8enc"))):
        pytest.skip("GStreamer has no video encoder")
    done = recipe("renditions", video, "--folder", tmp_path)
    assert done.returncode == 0, done.stderr
    for name, size in ("large", "720, 1280"), ("small", "360, 640"):
        played = recipe("yolo", tmp_path / f"{name}.mkv", "--ops=write:chw")
        assert f"(1, 3, {size})" in played.stdout


def test_cameras_lose_no_frame():
    done = recipe("cameras")
    assert done.returncode == 0, done.stderr
    assert "(3, 3, 640, 640) float32" in done.stdout
    assert re.findall(r"sink_\d: +(\d+) frames", done.stdout) == ["12", "6", "4"]


def test_cameras_batch_files_in_their_order(tmp_path):
    photos = [tmp_path / 'a "wide" one.png', tmp_path / "tall.png"]
    Image.new("RGB", (64, 32), (255, 0, 0)).save(photos[0])
    Image.new("L", (16, 48), 255).save(photos[1])
    done = recipe("cameras", *photos, "--save", tmp_path / "batch.npy")
    assert done.returncode == 0, done.stderr
    centres = np.load(tmp_path / "batch.npy")[:, :, 320, 320]
    assert centres.round(4).tolist() == [[1, 0, 0], [1, 1, 1]]


def test_wall_fits_each_source_into_its_cell(tmp_path):
    photos = [tmp_path / "wide.png", tmp_path / "square.png"]
    Image.new("RGB", (64, 36), (255, 0, 0)).save(photos[0])
    Image.new("L", (48, 48), 255).save(photos[1])
    picture = run_for_picture("wall", tmp_path, *photos)[1]
    assert picture.shape[:2] == (1080, 1920)
    places = picture[[270, 270, 270, 800], [10, 1000, 1440, 10]]
    assert np.abs(places - [[255, 0, 0], [0, 0, 0], [255, 255, 255], [0, 0, 0]]).max() <= 2


def test_mask_tints_only_its_classes(tmp_path):
    photo = Image.new("RGB", (64, 36), (90, 90, 90))
    photo.paste((200, 0, 0), (0, 0, 32, 36))
    photo.save(tmp_path / "photo.png")
    picture = run_for_picture("mask", tmp_path, tmp_path / "photo.png")[1]
    assert picture[360, 100].tolist() == [round(200 * (1 - 160 / 255)), 160, 160]
    assert picture[360, 1200].tolist() == [90, 90, 90]
