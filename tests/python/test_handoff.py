"""The package fkfuse, on tensors in system memory.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import copy
import gc

import numpy as np
import pytest

import fkfuse
from harness import FRAME_NS, Gst, Pipeline, noise, pack_rows

TYPES = ["uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32"]

needs_dlpack = pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="NumPy is before 1.22")
TAKERS = [
    pytest.param(np.asarray, id="asarray"),
    pytest.param(lambda tensor: np.from_dlpack(tensor), id="dlpack", marks=needs_dlpack),
    pytest.param(lambda t: np.from_dlpack(Consumer(t)), id="old-dlpack", marks=needs_dlpack),
]


def process(ops, picture, **settings):
    with Pipeline(ops, "cpu", **settings) as pipeline:
        return pipeline.process(picture)


class Consumer:
    """Stands between NumPy and a tensor, to ask for the capsule in another way."""

    def __init__(self, tensor, **request):
        self.__dlpack_device__ = tensor.__dlpack_device__
        self.tensor, self.request = tensor, request

    def __dlpack__(self, **ignored):
        return self.tensor.__dlpack__(**self.request)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("layout", "axes"), [("chw", (2, 0, 1)), ("hwc", (0, 1, 2))])
@pytest.mark.parametrize("take", TAKERS)
def test_numpy_takes_the_tensor_in_place(rng, dtype, layout, axes, take):
    picture = noise(rng, (5, 4)) // 2
    tensor = fkfuse.tensor(process(f"write:{layout},{dtype}", picture))
    want = picture.transpose(axes)[np.newaxis]

    assert (tensor.shape, tensor.dtype) == (want.shape, dtype)
    assert (tensor.device, tensor.stream, tensor.__dlpack_device__()) == ("cpu", None, (1, 0))
    array = take(tensor)
    assert (array.dtype, array.ctypes.data, array.flags.writeable) == (dtype, tensor.pointer, False)
    assert np.array_equal(array, want)


def test_patches_have_three_dimensions(rng):
    picture = noise(rng, (8, 8))
    sample = process("write:patches,size=4,order=hwc", picture)
    want = picture.reshape(2, 4, 2, 4, 3).transpose(0, 2, 1, 3, 4).reshape(1, 4, 48)

    assert sample.get_caps().get_structure(0).get_string("dimensions") == "48:4:1"
    assert np.array_equal(fkfuse.tensor(sample), want)
    assert fkfuse.geometry(sample).count == 1


def test_the_capsule_has_the_version_asked_for(rng):
    tensor = fkfuse.tensor(process("write:chw", noise(rng, (2, 2))))
    assert '"dltensor"' in repr(tensor.__dlpack__())
    assert '"dltensor"' in repr(tensor.__dlpack__(max_version=(0, 8)))
    assert '"dltensor_versioned"' in repr(tensor.__dlpack__(max_version=(1, 0)))


@needs_dlpack
def test_copies_are_made_only_on_request(rng):
    picture = noise(rng, (3, 2))
    tensor = fkfuse.tensor(process("write:hwc", picture))
    for array in np.array(tensor), np.from_dlpack(Consumer(tensor, copy=True)):
        assert array.ctypes.data != tensor.pointer
        assert np.array_equal(array[0], picture)
    with pytest.raises(BufferError, match="copies only to the host"):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(TypeError, match=r"numpy\.array"):
        copy.copy(tensor)


@pytest.mark.parametrize("take", TAKERS)
def test_arrays_keep_their_values_as_the_pipeline_goes_on(rng, take):
    pictures = [noise(rng, (9, 7)) for _ in range(40)]
    with Pipeline("write:hwc", "cpu") as pipeline:
        arrays = [take(fkfuse.tensor(pipeline.process(p))) for p in pictures]
    del pipeline
    gc.collect()
    assert np.array_equal(np.concatenate(arrays), pictures)


@pytest.mark.parametrize(
    "take",
    [
        lambda tensor: tensor,
        lambda tensor: np.asarray(tensor)[0, 1:],
        pytest.param(lambda tensor: np.from_dlpack(tensor)[0, 1:], marks=needs_dlpack),
        lambda tensor: tensor.__dlpack__(),
        lambda tensor: tensor.__dlpack__(max_version=(1, 0)),
    ],
    ids=["tensor", "slice", "dlpack-slice", "unused-capsule", "unused-versioned-capsule"],
)
def test_the_buffer_is_held_until_its_last_user_goes(take):
    caps = Gst.Caps.from_string("other/tensors,num_tensors=1,types=uint8,dimensions=2:2:2:1")
    buffer = Gst.Buffer.new_wrapped(bytes(8))
    references = buffer.mini_object.refcount
    user = take(fkfuse.tensor(Gst.Sample.new(buffer, caps, None, None)))
    assert buffer.mini_object.refcount == references + 1
    del user
    assert buffer.mini_object.refcount == references


def test_other_samples_are_refused(rng):
    video = process("invert", noise(rng, (4, 4)))
    with pytest.raises(fkfuse.Error, match="write:chw"):
        fkfuse.tensor(video)
    with pytest.raises(fkfuse.Error, match="has no FkGeometryMeta"):
        fkfuse.geometry(video)
    for function in fkfuse.tensor, fkfuse.geometry:
        with pytest.raises(fkfuse.Error, match="no buffer"):
            function(Gst.Sample.new(None, None, None, None))
        with pytest.raises(TypeError, match="end of the stream"):
            function(None)
        with pytest.raises(TypeError, match="not Buffer"):
            function(video.get_buffer())


def test_geometry_names_the_source(rng):
    picture = noise(rng, (40, 20))
    with Pipeline("letterbox:20x20|write:chw", "cpu", options="keep-source=true") as pipeline:
        pipeline.process(picture // 2)
        (item,) = fkfuse.geometry(pipeline.process(picture)).items

    assert (item.source, item.pts, item.roi_index) == (0, FRAME_NS, None)
    assert (item.source_width, item.source_height) == (40, 20)
    assert np.array_equal(item.to_source, [[2, 0, 0], [0, 2, -10], [0, 0, 1]])
    assert item.buffer.extract_dup(0, item.buffer.get_size()) == pack_rows(picture)
    assert fkfuse.geometry(process("write:chw", picture)).items[0].buffer is None


@pytest.mark.parametrize(
    "ops",
    [
        "letterbox:240x240,nearest",
        "resize:short=160,nearest|crop:150x150",
        "crop:10,5,100,70|rotate:90|pad:3,4,5,6",
        "flip:h|transpose|resize:240x120,nearest|rotate:180",
    ],
)
def test_a_box_found_in_the_result_goes_back_onto_its_object(ops):
    picture = np.zeros((80, 120, 1), np.uint8)
    picture[20:50, 40:64] = 255
    sample = process(ops + "|write:hwc", picture)
    y, x = np.nonzero(np.asarray(fkfuse.tensor(sample))[0, ..., 0] == 255)
    found = [x.min(), y.min(), x.max() + 1, y.max() + 1]
    assert fkfuse.geometry(sample).boxes_to_source(found) == pytest.approx([40, 20, 64, 50])


def test_boxes_and_points_come_in_any_container(rng):
    geometry = fkfuse.geometry(process("letterbox:20x20", noise(rng, (40, 20))))
    detections = np.array([[1, 6, 3, 8, 0.9], [0, 0, 20, 20, 0.8]], np.float32)
    mapped = [[2, 2, 6, 6], [0, 0, 40, 20]]

    assert geometry.boxes_to_source(detections[:, :4]).tolist() == mapped
    assert geometry.boxes_to_source([(0, 0, 20, 20)], clip=False).tolist() == [[0, -10, 40, 30]]
    assert geometry.boxes_to_source([]).shape == (0, 4)
    points = np.array([[1.0, 6.0]])
    assert geometry.points_to_source(points).tolist() == [[2, 2]]
    assert points.tolist() == [[1, 6]]
    with pytest.raises(ValueError, match="left, top, right, bottom"):
        geometry.boxes_to_source(detections)
    with pytest.raises(IndexError, match="the count is 1"):
        geometry.boxes_to_source(mapped, item=1)


def test_a_clip_has_five_dimensions(rng):
    pictures = [noise(rng, (5, 4)) for _ in range(2)]
    with Pipeline("history:2|write:cthw,uint8", "cpu") as pipeline:
        sample = [pipeline.process(picture) for picture in pictures][-1]
    want = np.stack(pictures).transpose(3, 0, 1, 2)[np.newaxis]
    assert np.array_equal(np.asarray(fkfuse.tensor(sample)), want)


def test_each_item_of_a_batch_has_its_own_geometry(rng):
    geometry = fkfuse.geometry(process("tiles:4x2|write:chw", noise(rng, (8, 4))))
    assert [item.roi_index for item in geometry.items] == [0, 1, 2, 3]
    assert geometry.boxes_to_source([1, 0, 2, 1], item=3).tolist() == [5, 2, 6, 3]

    with Pipeline("history:3|write:chw", "cpu", options="keep-source=true") as pipeline:
        sample = [pipeline.process(noise(rng, (4, 4))) for _ in range(4)][-1]
    for number, item in enumerate(fkfuse.geometry(sample).items, start=1):
        assert item.pts == item.buffer.pts == number * FRAME_NS
