"""fkfuse.Chain on NumPy's arrays, PIL's images and raw frames.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import io
import multiprocessing
import pickle
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

import fkfuse
from fkfuse import Chain, Frame
from references import letterbox

TO_CHW = "write:chw"


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


def chw(picture):
    return np.atleast_3d(picture).transpose(2, 0, 1)


def test_pictures_of_any_sizes_make_one_batch(rng):
    pictures = [noise(rng, 30, 50, 3), noise(rng, 41, 17, 3), noise(rng, 30, 50, 3)]
    chain = Chain("letterbox:32x32|div:255|write:chw")
    batch = chain(pictures)

    assert (type(batch), batch.shape, batch.dtype) == (np.ndarray, (3, 3, 32, 32), np.float32)
    for item, picture in zip(batch, pictures, strict=True):
        expected = letterbox(picture.astype(np.float32), (32, 32))
        assert_allclose(item * 255, chw(expected), atol=0.05)
        assert_array_equal(chain(picture), item[None])


def test_results_of_several_shapes_make_a_list(rng):
    pictures = [noise(rng, 6, 8, 3), noise(rng, 7, 5, 3)]
    chain = Chain(TO_CHW)
    assert chain.shapes(pictures) == [((1, 3, 6, 8), "float32"), ((1, 3, 7, 5), "float32")]
    for result, picture in zip(chain(pictures), pictures, strict=True):
        assert_array_equal(result, chw(picture)[None])
    assert [x.shape for x in chain(pictures[:1] * 2, stack=False)] == [(1, 3, 6, 8)] * 2


VIEWS = {
    "bgr": lambda x: x[..., 2::-1],
    "first three": lambda x: x[..., :3],
    "last three": lambda x: x[..., 1:],
    "last three reversed": lambda x: x[..., :0:-1],
    "reversed": lambda x: x[..., ::-1],
    "window": lambda x: x[2:-1, 3:-2],
    "every other row": lambda x: x[::2],
    "packed bgr": lambda x: x[..., :3].copy()[..., ::-1],
    "planar": lambda x: chw(x[..., :3]).copy().transpose(1, 2, 0),
    "planar window": lambda x: chw(x).copy()[::-1, 1:, 2:].transpose(1, 2, 0),
}
COPIED_VIEWS = {
    "upside down": lambda x: x[::-1],
    "mirrored": lambda x: x[:, ::-1],
    "every other column": lambda x: x[:, ::2],
    "transposed": lambda x: x.transpose(1, 0, 2),
    "one channel": lambda x: x[..., 1],
    "two channels": lambda x: x[..., ::2],
    "broadcast row": lambda x: np.broadcast_to(x[:1], x.shape),
    "fortran": np.asfortranarray,
}


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_any_strides_give_the_values_of_the_view(rng, dtype):
    whole = noise(rng, 12, 14, 4).astype(dtype)
    chain = Chain("add:0", backend="cpu-portable")
    for name, cut in (VIEWS | COPIED_VIEWS).items():
        view = cut(whole)
        result = chain(view)
        assert result.dtype == dtype
        assert_array_equal(result, view, name)
        if view.ndim == 3:
            assert_array_equal(chain(chw(view)), chw(view), name)


def test_common_views_are_read_in_place(rng):
    whole = noise(rng, 300, 400, 4)
    chain = Chain("crop:0,0,2,2|write:chw", backend="cpu-portable")
    for name, cut in VIEWS.items():
        view = cut(whole)
        tracemalloc.start()
        chain(view)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < view.size / 2, name


def test_batches_in_both_orders(rng):
    batch = noise(rng, 5, 6, 7, 3)
    planar = batch.transpose(0, 3, 1, 2)
    chain = Chain(TO_CHW)
    for given in batch, planar, planar.copy(), list(batch), [batch[:2], batch[2], planar[3:]]:
        assert_array_equal(chain(given), planar)
    assert_array_equal(chain(batch[::-2]), planar[::-2])
    assert_array_equal(chain(batch, layout="thwc"), planar)


def test_the_layout_settles_an_ambiguous_shape(rng):
    cube = noise(rng, 3, 3, 3)
    assert_array_equal(Chain(TO_CHW)(cube)[0], chw(cube))
    assert_array_equal(Chain(TO_CHW)(cube, layout="chw")[0], cube)
    assert_array_equal(Chain("read:chw|write:chw")(cube)[0], cube)

    logits = rng.normal(size=(21, 6, 7)).astype(np.float32)
    with pytest.raises(fkfuse.Error, match="give layout="):
        Chain("argmax")(logits)
    assert_array_equal(
        Chain("argmax|write:chw,uchar")(logits, layout="chw")[0, 0], logits.argmax(0)
    )


def test_a_chain_without_a_tensor_gives_a_picture_like_its_input(rng):
    picture, deep = noise(rng, 6, 7, 3), rng.integers(0, 65536, (6, 7), np.uint16)
    invert = Chain("invert")
    assert_array_equal(invert(picture), 255 - picture)
    assert_array_equal(invert([picture, picture]), 255 - np.stack([picture, picture]))
    assert_array_equal(invert(deep), 65535 - deep)
    assert_array_equal(invert(picture / 1.0), 255 - picture)
    assert_array_equal(invert(picture > 127), 255 - (picture > 127))
    assert_array_equal(invert(deep.astype(">u2")), 65535 - deep)
    assert_allclose(Chain("gray")(picture), picture @ [0.299, 0.587, 0.114], atol=0.51)
    assert_array_equal(Chain("write:BGR")(picture), picture[..., ::-1])


def test_such_a_picture_follows_the_ops_that_change_its_type_or_alpha(rng):
    picture, deep = noise(rng, 6, 7, 4), rng.integers(0, 4096, (6, 7), np.uint16)
    picture[0, 0] = 0, 255, 0, 255

    def run(text, given):
        return Chain(text, backend="cpu-portable")(given)

    assert_array_equal(run("div:4|cvt:float", picture[..., :3]), picture[..., :3] / 4)
    assert_array_equal(run("read:uchar3", picture), picture[..., :3])
    assert run("chromakey:(0,255,0)", picture[..., :3])[0, 0].tolist() == [0, 255, 0, 0]
    assert_array_equal(run("read:ushort,bits=12|invert", deep), 4095 - deep)
    windowed = run("window:0,4095", deep)
    assert windowed.dtype == np.uint8
    assert_allclose(windowed, deep / 4095 * 255, atol=0.51)


def test_gray_pictures_join_a_batch_of_coloured_ones(rng):
    gray, colour = noise(rng, 6, 7), noise(rng, 6, 7, 3)
    assert_array_equal(Chain(TO_CHW)([gray, colour]), [[gray] * 3, chw(colour)])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK", "YCbCr"])
def test_an_image_is_read_as_pillow_converts_it(rng, mode):
    image = Image.fromarray(noise(rng, 9, 11, 3)).convert(mode)
    chain = Chain("read:uchar3|write:chw")
    assert_array_equal(chain(image)[0], chw(image.convert("RGB")))


def test_images_of_borrowed_memory_and_of_wide_numbers(rng):
    for array in noise(rng, 9, 11), noise(rng, 9, 11, 4), noise(rng, 9, 11) * np.uint16(200):
        assert_array_equal(Chain("")(Image.fromarray(array)), array)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_an_image_upright(rng, orientation):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(rng, 8, 16, 3)).save(file, "JPEG", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file)))

    options = {"backend": "cpu-portable"}
    assert_array_equal(Chain(TO_CHW, **options)(Image.open(file))[0], chw(upright))
    assert_array_equal(Chain("write:BGR", **options)(Image.open(file)), upright[..., ::-1])
    assert_array_equal(Chain("", exif=False, **options)(Image.open(file)), Image.open(file))


@pytest.mark.parametrize(("tags", "kr", "kb"), [("bt709", 0.2126, 0.0722), ("bt601", 0.299, 0.114)])
def test_nv12_follows_its_tags(rng, tags, kr, kb):
    luma = rng.integers(60, 200, (6, 8), np.uint8)
    chroma = np.broadcast_to(np.uint8([110, 140]), (3, 4, 2))
    y, (u, v) = (luma - 16) * (255 / 219), (chroma[0, 0] - 128.0) * 255 / 224
    red, blue = y + 2 * (1 - kr) * v, y + 2 * (1 - kb) * u
    expected = [red, (y - kr * red - kb * blue) / (1 - kr - kb), blue]

    whole = np.vstack([luma, chroma.reshape(3, 8)])
    pitched = np.pad(whole, ((0, 0), (0, 5)))
    chain = Chain(TO_CHW)
    for planes, size in [
        (whole, None),
        ((luma, chroma), None),
        (pitched[:, :8], None),
        (pitched, (8, 6)),
        (whole.tobytes(), (8, 6)),
    ]:
        assert_allclose(chain(Frame(planes, size=size, colorimetry=tags))[0], expected, atol=0.05)
    assert_array_equal(Chain("write:NV12")(Frame(whole, colorimetry=tags)), whole)


@pytest.mark.parametrize("name", ["RGBP", "GBRA", "GBR_10LE", "Y444", "I420", "P010_10LE", "YUY2"])
def test_a_written_frame_reads_back(rng, name):
    write = Chain(f"write:{name}", backend="cpu-portable")
    written = write(noise(rng, 6, 8, 3))
    assert_array_equal(write(Frame(written, name)), written)


def test_out_is_written_and_returned(rng):
    pictures = noise(rng, 2, 6, 7, 3)
    expected = pictures.transpose(0, 3, 1, 2)
    chain = Chain(TO_CHW)

    out = np.empty((2, 3, 6, 7), np.float32)
    assert chain(pictures, out=out) is out
    assert_array_equal(out, expected)

    padded = np.full((2, 3, 8, 9), -1, np.float32)
    chain([pictures[0], pictures[1, :4]], out=[padded[0, :, :6, :7], padded[1, :, :4, :7]])
    assert_array_equal(padded[0, :, :6, :7], expected[0])
    assert_array_equal(padded[1, :, :4, :7], expected[1, :, :4])
    assert (padded >= 0).sum() == 3 * 7 * (6 + 4)


def test_live_values_are_keywords(rng):
    picture = noise(rng, 6, 7, 3)
    chain = Chain("mul:@gain|add:@lift|write:hwc")
    assert chain.live_names == ("gain", "lift")
    for gain, lift in (2, (1, 2, 3)), (np.float32(0.5), np.array([3, 2, 1])):
        assert_array_equal(chain(picture, gain=gain, lift=lift)[0], picture * float(gain) + lift)


def test_a_live_margin_that_is_too_wide_says_so_and_does_no_harm(rng):
    picture = noise(rng, 21, 96, 3)
    chain = Chain("pad:0,@m,@m,0,border=reflect|blur:5|resize:52x45|write:hwc")
    before = chain(picture, m=3)
    with pytest.raises(fkfuse.Error, match="live crop or pad; give milder values"):
        chain(picture, m=1e9)
    assert_array_equal(chain(picture, m=3), before)


def test_each_box_gets_its_own_row(rng):
    pictures = [noise(rng, 20, 30, 3), noise(rng, 15, 15, 3), noise(rng, 20, 30, 3)]
    corners = [[(0, 0), (5, 6), (40, 0), (7, 3)], [], [(26, 16)]]
    boxes = [[(x, y, x + 4, y + 4) for x, y in own] for own in corners]
    chain = Chain("rois:4x4,max=2|write:hwc")
    batch, geometry = chain(pictures, boxes=boxes, geometry=True)

    assert batch.shape == (5, 4, 4, 3)
    assert [item.source for item in geometry.items] == [0, 0, 0, 0, 2]
    for row, item in enumerate(geometry.items):
        x, y = corners[item.source][item.roi_index]
        if x < 30:
            assert_array_equal(batch[row], pictures[item.source][y : y + 4, x : x + 4])
            assert geometry.points_to_source([1, 2], row).tolist() == [x + 1, y + 2]
    assert not batch[2].any()
    assert_array_equal(chain(pictures[0], boxes=np.float32(boxes[0])), batch[:4])
    assert [len(x) for x in chain(pictures, boxes=boxes, stack=False)] == [4, 0, 1]
    assert_array_equal(chain(pictures, boxes=boxes, out=np.empty_like(batch)), batch)
    assert chain(pictures[0], boxes=[]).shape == (0, 4, 4, 3)


def test_detections_bring_their_labels_and_corners(rng):
    picture = noise(rng, 12, 16, 3)
    upside_down = [(6, 7), (2, 7), (2, 3), (6, 3)]
    found = [
        fkfuse.Detection((2, 3, 6, 7), "face", corners=upside_down),
        fkfuse.Detection((8, 8, 12, 12), "car"),
    ]
    batch = Chain("rois:4x4,type=face|write:hwc")(picture, boxes=found)
    assert_allclose(batch[0], picture[6:2:-1, 5:1:-1], atol=0.01)
    assert not batch[1].any()


def test_redact_covers_the_labelled_boxes(rng):
    picture = noise(rng, 12, 16, 3)
    chain = Chain("redact:fill,type=face")
    result = chain(picture, boxes=[(2.5, 3, 5.5, 7), (8, 8, 12, 12)], labels=["face", "car"])
    picture[3:7, 2:6] = 0
    assert_array_equal(result, picture)


def test_the_geometry_maps_results_back(rng):
    pictures = [noise(rng, 20, 40, 3), noise(rng, 60, 30, 3)]
    _, geometry = Chain("letterbox:20x20|write:chw")(pictures, geometry=True)
    assert geometry.boxes_to_source([0, 5, 10, 15]).tolist() == [0, 0, 20, 20]
    assert geometry.boxes_to_source([5, 0, 15, 10], item=1).tolist() == [0, 0, 30, 30]


def test_taps_give_a_tuple(rng):
    picture = noise(rng, 6, 7, 3)
    chain = Chain("tap:same|tap:dark,(mul:0|write:chw)|invert")
    inverted, same, dark = chain(picture[..., ::-1])
    assert chain.taps == ("same", "dark")
    assert_array_equal(inverted, 255 - same)
    assert_array_equal(same, picture[..., ::-1])
    assert_array_equal(dark, np.zeros((1, 3, 6, 7)))


def test_history_takes_the_pictures_as_one_clip(rng):
    frames = noise(rng, 5, 6, 7, 3)
    chain = Chain("history:2,hop=2|write:cthw")
    for _ in range(2):
        assert_array_equal(chain(frames), frames[[[0, 1], [2, 3], [3, 4]]].transpose(0, 4, 1, 2, 3))


PICTURE = np.zeros((6, 7, 3), np.uint8)
OTHER = PICTURE.copy()


@pytest.mark.parametrize(
    ("text", "pictures", "options", "error", "message"),
    [
        ("blurr:3", PICTURE, {}, fkfuse.Error, 'did you mean "blur"'),
        ("crop:0,0,7,6", [PICTURE, PICTURE[1:]], {}, fkfuse.Error, 'picture 1: op 1 "crop"'),
        ("", [], {}, fkfuse.Error, "the list is empty"),
        ("", PICTURE[:0], {}, fkfuse.Error, r"\(0, 7, 3\), which holds no pixel"),
        ("", PICTURE[0, 0], {}, fkfuse.Error, "a picture has 2 or 3 axes"),
        ("", PICTURE * 1j, {}, fkfuse.Error, "convert it to uint8 or float32"),
        ("", "photo.jpg", {}, TypeError, "PIL.Image.open"),
        ("", PICTURE, {"gain": 1}, TypeError, "the chain has no @gain"),
        ("mul:@gain", PICTURE, {}, fkfuse.Error, "@gain has no value"),
        ("mul:@gain", PICTURE, {"gain": "2"}, TypeError, "give a number"),
        ("mul:@gain", PICTURE, {"gain": (1, 2)}, fkfuse.Error, "gain"),
        ("mul:@out", PICTURE, {}, fkfuse.Error, "rename it"),
        ("", PICTURE, {"out": PICTURE}, fkfuse.Error, "overlaps the input"),
        ("", PICTURE, {"out": PICTURE / 1}, fkfuse.Error, "is float64 .* but the result is uint8"),
        ("", PICTURE, {"out": chw(PICTURE).copy()}, fkfuse.Error, r"shape \(6, 7, 3\)"),
        ("", PICTURE, {"boxes": []}, fkfuse.Error, "takes no boxes"),
        ("redact", PICTURE, {}, fkfuse.Error, "give boxes="),
        ("redact:type=face", PICTURE, {"boxes": [0, 0, 1, 1]}, fkfuse.Error, "give labels="),
        ("redact", [PICTURE], {"boxes": [[], []]}, fkfuse.Error, "2 lists for 1 pictures"),
        ("history:2|write:chw", [PICTURE, PICTURE[1:]], {}, fkfuse.Error, "one clip to a call"),
        ("", Frame(bytes(70), size=(8, 6)), {}, fkfuse.Error, "needs 72 bytes"),
        ("", Frame(PICTURE), {}, fkfuse.Error, "7 pixels of NV12 have 7 bytes in a row"),
        ("", Frame(np.zeros((6, 8, 4), "uint8"), "RGB", size=(8, 6)), {}, fkfuse.Error, "24 bytes"),
        ("", Frame(np.zeros((12, 8), "uint8"), "P010_10LE"), {}, fkfuse.Error, "16 bytes"),
        ("", Frame(np.zeros((9, 8), "float32")), {}, fkfuse.Error, "not of uint8, as NV12 is"),
        ("", Frame(np.zeros((6, 8), "uint16"), "rggb"), {}, fkfuse.Error, "not of uint8"),
        ("", Frame(np.zeros((6, 8)), "GRAY16_LE"), {}, fkfuse.Error, "not of uint16"),
        ("", [PICTURE, OTHER], {"out": [OTHER, PICTURE]}, fkfuse.Error, "overlaps the input"),
        ("add:1|crop:0,0,9,9", PICTURE, {}, fkfuse.Error, '^op 2 "crop" at column 7:'),
        ("add:1|crop:0,0,9,9", np.float32(PICTURE), {}, fkfuse.Error, '^op "crop":'),
        ("", Frame(bytes(72)), {}, fkfuse.Error, "give size="),
        ("", Frame(PICTURE, "NV13"), {}, fkfuse.Error, '"NV13" is no format'),
    ],
)
def test_a_mistake_is_named(text, pictures, options, error, message):
    with pytest.raises(error, match=message):
        Chain(text, backend="cpu-portable")(pictures, **options)


def test_threads_share_a_chain(rng):
    pictures = [noise(rng, 5 + i % 3, 8, 3) for i in range(60)]
    chain = Chain("mul:@gain|write:hwc")
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda i: chain(pictures[i], gain=i)[0], range(len(pictures))))
    for gain, (result, picture) in enumerate(zip(results, pictures, strict=True)):
        assert_array_equal(result, picture * float(gain))


def test_other_threads_run_during_a_call(rng):
    """With no switches by the clock, the other thread can run only if the call lets it."""
    picture, chain = noise(rng, 200, 300, 3), Chain("median:5", backend="cpu-portable", threads=1)
    out, signal, seen = chain(picture), threading.Event(), []
    other = threading.Thread(target=lambda: seen.append(signal.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        other.start()
        signal.set()
        deadline = time.monotonic() + 5
        while not seen and time.monotonic() < deadline:
            chain(picture, out=out)
        assert seen
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_pickled_chain_finds_its_files(rng, tmp_path, monkeypatch):
    picture, gains = noise(rng, 6, 7, 3), np.float32([1, 2, 3])
    np.save(tmp_path / "gains.npy", gains)
    (tmp_path / "chain").write_text("mul:'gains.npy' # by channel\n|write:hwc")
    monkeypatch.chdir(tmp_path)
    chains = [Chain((tmp_path / "chain").read_text()), Chain(tmp_path / "chain")]
    monkeypatch.chdir("/")
    for chain in chains:
        copy = pickle.loads(pickle.dumps(chain))
        assert copy.text == chain.text
        assert_array_equal(copy(picture)[0], picture * gains)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_chain_works_in_other_processes(rng, method):
    pictures = [noise(rng, 300 + i, 400, 3) for i in range(3)]
    chain = Chain("invert", threads=2)
    chain(pictures[0])
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.map_async(chain, pictures).get(60)
    for result, picture in zip(results, pictures, strict=True):
        assert_array_equal(result, 255 - picture)


def test_arrays_need_no_other_library():
    script = (
        "import sys, numpy, fkfuse; fkfuse.Chain('')(numpy.zeros((2, 2), 'uint8'));"
        "assert not {'gi', 'PIL', 'torch'} & set(sys.modules);"
        "assert 'libgstreamer' not in open('/proc/self/maps').read()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
