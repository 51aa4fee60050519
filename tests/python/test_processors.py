"""`fkfuse.processor` against the originals.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import fkfuse
from harness import Pipeline

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers", minversion="5.4")

TOLERANCE = 1e-5
LLAVA = {"size": {"shortest_edge": 336}, "crop_size": {"height": 336, "width": 336}}
# The name of each class, and its settings.
FAMILIES = {
    "vit": ("ViT", {}),
    "clip": ("CLIP", {}),
    "dinov2": ("Bit", {"size": {"shortest_edge": 256}, "image_mean": 0.4, "image_std": 0.25}),
    "resnet": ("ConvNext", {"size": 224, "crop_pct": 0.9}),
    "convnext-384": ("ConvNext", {"resample": 1}),
    "siglip": ("Siglip", {"resample": 0}),
    "siglip2": ("Siglip2", {}),
    "detr": ("Detr", {}),
    "sam": ("Sam", {}),
    "qwen2-vl": ("Qwen2VL", {}),
    "llava-next": ("LlavaNext", LLAVA),
    "internvl": ("GotOcr2", {"size": {"height": 448, "width": 448}, "crop_to_patches": True}),
}
SETTINGS = {
    "padded-crop": ("CLIP", {"size": 21, "crop_size": {"height": 30, "width": 24}}),
    "bytes": ("ViT", {"size": [20, 30], "do_rescale": False, "do_normalize": False}),
    "rescaled": ("Blip", {"size": 30, "do_normalize": False, "rescale_factor": 0.01}),
    "unscaled": ("DeiT", {"size": 40, "crop_size": 33, "do_rescale": False}),
    "unresized": ("ChineseCLIP", {"do_resize": False, "crop_size": 32}),
    "padded": ("ViT", {"size": {"max_height": 49, "max_width": 53}, "do_pad": True}),
    "detr-to-a-size": (
        "Detr",
        {"size": 40, "max_size": 60, "pad_size": {"height": 64, "width": 60}},
    ),
    "few-pixels": ("Qwen2VL", {"min_pixels": 784, "max_pixels": 5000, "temporal_patch_size": 1}),
    "untiled": ("GotOcr2", {"size": {"height": 20, "width": 36}}),
}

variants = pytest.mark.parametrize("variant", ["", "Pil"], ids=["torchvision", "pil"])


def make_original(name, variant, settings):
    return getattr(transformers, f"{name}ImageProcessor{variant}")(**settings)


def draw(rng, width, height, channels=3):
    return rng.integers(0, 256, (height, width, channels), np.uint8)


def draw_sizes(rng, count, least=5, most=1400):
    """Sides are spread evenly over their logarithms, and neither is over four times the other."""
    widths = np.exp(rng.uniform(np.log(least), np.log(most), count))
    heights = np.clip(widths * 4 ** rng.uniform(-1, 1, count), least, most)
    return list(zip(widths.astype(int), heights.astype(int), strict=True))


def assert_same(got, wanted, key="the result"):
    if hasattr(wanted, "keys"):
        assert list(got) == list(wanted)
        for name in wanted:
            assert_same(got[name], wanted[name], name)
    elif isinstance(wanted, (list, tuple)):
        assert isinstance(got, (list, tuple)) and len(got) == len(wanted), key
        for ours, theirs in zip(got, wanted, strict=True):
            assert_same(ours, theirs, key)
    elif isinstance(wanted, int):
        assert got == wanted, key
    else:
        assert (type(got), got.dtype, got.shape) == (type(wanted), wanted.dtype, wanted.shape), key
        ours, theirs = (torch.as_tensor(x).cpu().double() for x in (got, wanted))
        assert (ours - theirs).abs().max() <= TOLERANCE, key


def compare(ours, original, pictures, **settings):
    assert_same(ours(pictures, **settings), original(pictures, **settings))


@variants
@pytest.mark.parametrize("family", FAMILIES)
def test_sizes_from_tiny_to_4k(rng, family, variant):
    original = make_original(FAMILIES[family][0], variant, FAMILIES[family][1])
    ours = fkfuse.processor(original)
    images = [Image.fromarray(draw(rng, *size)) for size in [(1, 2), *draw_sizes(rng, 3)]]

    compare(ours, original, images, return_tensors="pt")
    compare(ours, original, Image.fromarray(draw(rng, 3840, 2160)), return_tensors="np")
    compare(ours, original, images[:2])


@variants
@pytest.mark.parametrize("case", SETTINGS)
def test_settings_from_a_saved_config(rng, tmp_path, case, variant):
    original = make_original(SETTINGS[case][0], variant, SETTINGS[case][1])
    original.save_pretrained(tmp_path)
    ours = fkfuse.processor(tmp_path, use_fast=not variant)
    compare(ours, original, [draw(rng, *x) for x in draw_sizes(rng, 5, 5, 90)], return_tensors="pt")


@variants
def test_kinds_of_picture(rng, variant):
    original = make_original("CLIP", variant, {"size": 24, "crop_size": 24})
    ours, rgba = fkfuse.processor(original), draw(rng, 41, 30, 4)
    image = Image.fromarray(rgba[..., :3])
    image.getexif()[0x0112] = 6
    images = [image, Image.fromarray(rgba), *map(image.convert, ("L", "P", "CMYK", "1", "LA"))]
    planar = torch.from_numpy(rgba).permute(2, 0, 1)

    compare(ours, original, images, return_tensors="pt")
    compare(ours, original, [rgba[..., :3], rgba[..., :1], planar[:3]], return_tensors="pt")
    compare(ours, original, torch.stack([planar[:3], planar[1:]]), return_tensors="np")
    compare(ours, original, [[image], [image, image]], return_tensors="pt", crop_size=20)
    compare(ours, original, rgba[:3, :, :3], return_tensors="pt", input_data_format="channels_last")
    if tuple(map(int, transformers.__version__.split(".")[:2])) >= (5, 21):
        compare(ours, original, [rgba, planar], return_tensors="pt")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("VideoMAEImageProcessor", {}),
        ("VideoMAEImageProcessorPil", {}),
        ("VideoMAEVideoProcessor", {}),
        ("InternVLVideoProcessor", {}),
        ("Qwen2VLVideoProcessor", {"cap_pixels_per_frame": False}),
        ("Qwen2VLVideoProcessor", {"cap_pixels_per_frame": True, "max_video_tokens": 450}),
    ],
)
def test_videos(rng, name, settings):
    original = getattr(transformers, name)(**settings)
    ours = fkfuse.processor(original)
    videos = [[draw(rng, *x) for _ in range(3)] for x in [(900, 700), *draw_sizes(rng, 1, 20, 400)]]

    compare(ours, original, videos, return_tensors="pt")
    compare(ours, original, np.stack(videos[1]), return_tensors="np")
    compare(ours, original, [Image.fromarray(x) for x in videos[1][:2]])


def test_a_folder_of_qwen2_vl_takes_videos_too(rng, tmp_path):
    config = {
        "image_processor_type": "Qwen2VLImageProcessor",
        "max_pixels": 20000,
        "min_pixels": 900,
    }
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    original = transformers.Qwen2VLVideoProcessor(**config, cap_pixels_per_frame=False)
    video = [draw(rng, 211, 160) for _ in range(4)]

    got = fkfuse.processor(tmp_path)(videos=[video], return_tensors="pt")
    assert_same(got, original([video], return_tensors="pt"))


@pytest.mark.parametrize(
    "config",
    [
        {"input_size": (3, 224, 224), "interpolation": "bicubic", "crop_pct": 0.95},
        {"input_size": (3, 96, 160), "interpolation": "bilinear", "crop_pct": 0.875},
        {"input_size": (3, 64, 80), "interpolation": "lanczos", "crop_mode": "squash"},
        {
            "input_size": (3, 99, 99),
            "crop_mode": "border",
            "crop_pct": 1.0,
            "mean": (0.5, 0.1, 0.3),
        },
    ],
)
def test_timm(rng, config):
    timm = pytest.importorskip("timm")
    config = timm.data.resolve_data_config(config)
    ours, original = fkfuse.processor(config), timm.data.create_transform(**config)
    for size in [(3840, 2160), *draw_sizes(rng, 6)]:
        compare(ours, original, Image.fromarray(draw(rng, *size)))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"auto": True},
        {"new_shape": (96, 160), "center": False, "scaleup": False, "padding_value": 0},
        {"new_shape": 64, "scale_fill": True, "interpolation": 3},
    ],
)
def test_ultralytics(rng, settings):
    original = pytest.importorskip("ultralytics.data.augment").LetterBox(**settings)
    ours, named = fkfuse.processor(original), fkfuse.processor("ultralytics", **settings)
    for size in [(3840, 2160), (1280, 720), *draw_sizes(rng, 6)]:
        picture = draw(rng, *size)
        wanted = original(image=picture)
        assert_same(ours(image=picture), wanted)
        batch = torch.from_numpy(wanted).permute(2, 0, 1)[None] / 255
        assert_same(named(picture, return_tensors="pt"), {"pixel_values": batch})


def load_from_hub(load, name):
    try:
        return load(name)
    except OSError as error:
        pytest.skip(f"{name} cannot be fetched: {error}")


@pytest.mark.parametrize(
    "name",
    [
        "google/vit-base-patch16-224",
        "microsoft/resnet-50",
        "facebook/detr-resnet-50",
        "timm/resnet18.a1_in1k",
    ],
)
def test_configs_on_the_hub(rng, name):
    original = load_from_hub(transformers.AutoImageProcessor.from_pretrained, name)
    images = [Image.fromarray(draw(rng, *size)) for size in draw_sizes(rng, 2)]
    compare(fkfuse.processor(name), original, images, return_tensors="pt")


def test_dinov2_gives_the_same_output(rng):
    name = "facebook/dinov2-small"
    original = load_from_hub(transformers.AutoImageProcessor.from_pretrained, name)
    model = load_from_hub(transformers.AutoModel.from_pretrained, name)
    image = Image.fromarray(draw(rng, 64, 36)).resize((1920, 1080), Image.BICUBIC)

    with torch.no_grad():
        got = model(**fkfuse.processor(name)(image, return_tensors="pt")).last_hidden_state
        wanted = model(**original(image, return_tensors="pt")).last_hidden_state
    # The model's own rounding carries differences of 1e-7 in its input this far.
    torch.testing.assert_close(got, wanted, rtol=0, atol=1e-3)


def test_a_whole_processor_keeps_its_tokenizer(rng):
    tokenizers = pytest.importorskip("tokenizers")
    words = {"[UNK]": 0, "cat": 1, "<|image_pad|>": 2, "<|video_pad|>": 3}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "[UNK]")),
        extra_special_tokens=list(words)[2:],
    )
    videos = transformers.Qwen2VLVideoProcessor(cap_pixels_per_frame=False)
    original = transformers.Qwen2VLProcessor(make_original("Qwen2VL", "", {}), tokenizer, videos)
    ours, text = fkfuse.processor(original), "<|image_pad|>cat<|video_pad|>"
    given = {"images": draw(rng, 100, 70), "videos": [np.stack([draw(rng, 60, 50)] * 2)]}

    assert "write:patches" in ours.chain
    assert_same(
        ours(text=text, **given, return_tensors="pt"),
        original(text=text, **given, return_tensors="pt"),
    )


def test_it_stands_in_for_the_original(rng):
    original = make_original("Detr", "", {"size": 32, "max_size": 48})
    ours, picture = fkfuse.processor(original), draw(rng, 50, 40)

    assert ours.post_process_object_detection == original.post_process_object_detection
    compare(pickle.loads(pickle.dumps(ours)), original, picture, return_tensors="pt")
    ours.do_normalize = original.do_normalize = False
    halves = ours(picture, return_tensors="pt").to(torch.float16)
    assert_same(halves, original(picture, return_tensors="pt").to(torch.float16))
    assert halves.pixel_mask is halves["pixel_mask"]


def test_the_printed_chain_runs_in_a_pipeline(rng, tmp_path):
    original = make_original("Siglip2", "Pil", {"max_num_patches": 12})
    original.save_pretrained(tmp_path)
    picture = draw(rng, 150, 70)
    # A folder needs neither library.
    program = "import runpy, sys; sys.modules.update(transformers=None, torch=None); "
    program += "runpy.run_module('fkfuse', run_name='__main__')"
    command = [sys.executable, "-c", program, "chain", tmp_path, "backend=pil"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout

    with Pipeline(text, "cpu") as pipeline:
        got = np.array(fkfuse.tensor(pipeline.process(picture)))
    assert_same(got, original(picture, return_tensors="np").pixel_values)


@pytest.mark.parametrize(
    ("config", "call", "message"),
    [
        ({"image_processor_type": "DonutImageProcessor"}, {}, "DonutImageProcessor"),
        ({"image_processor_type": None}, {}, "image_processor_type"),
        ({"resample": 5}, {}, "resample=5; torchvision has no hamming"),
        ({"size": {"longest_edge": 5}}, {}, "size={'longest_edge': 5}"),
        ({"image_std": [1, 2]}, {}, r"image_std=\[1, 2\]"),
        ({"image_processor_type": "LlavaNextImageProcessor"}, {}, "image_grid_pinpoints="),
        (
            {"image_processor_type": "Qwen2VLVideoProcessor"},
            {"do_sample_frames": True},
            "do_sample",
        ),
        ({}, {"annotations": []}, "annotations="),
        ({}, {"return_tensors": "tf"}, "return_tensors='tf'"),
        ({}, {"images": np.zeros((3, 8, 8), "float32")}, "a picture of float32"),
        ({}, {"images": Image.new("P", (8, 8))}, "the mode P"),
    ],
)
def test_refusals_name_their_cause(config, call, message):
    config = {"image_processor_type": "ViTImageProcessor", **config}
    with pytest.raises(fkfuse.Error, match=message):
        fkfuse.processor(config, use_fast=True)(**{"images": Image.new("RGB", (8, 8)), **call})


def test_a_subclass_is_refused():
    class Mine(transformers.ViTImageProcessor):
        pass

    with pytest.raises(fkfuse.Error, match="Mine"):
        fkfuse.processor(Mine())


@pytest.mark.parametrize(
    "family", ["clip", "siglip2", "detr", "qwen2-vl", "llava-next", "internvl"]
)
def test_on_cuda(gpu, rng, family):
    original = make_original(FAMILIES[family][0], "", FAMILIES[family][1])
    ours = fkfuse.processor(original)
    pictures = [torch.from_numpy(draw(rng, *size)) for size in draw_sizes(rng, 3)]

    for given in pictures, pictures[:1]:
        wanted = original(given, return_tensors="pt")
        for got in (
            ours([x.cuda() for x in given], return_tensors="pt"),
            ours(given, return_tensors="pt", device="cuda"),
        ):
            assert got.pixel_values.is_cuda
            assert_same(got, wanted)
