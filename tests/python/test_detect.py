"""fkfuse.detect and the tensors that ride on frames.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import gc

import numpy as np
import pytest

import fkfuse
from harness import Gst, Pipeline, PipelineError, noise

HALF = "attach:input,(resize:32x24|write:chw)"


def detecting(ops, find, backend="cpu-portable"):
    return Pipeline(ops, backend, prepare=lambda element: fkfuse.detect(element, "input", find))


def read_picture(sample):
    buffer = sample.get_buffer()
    return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8).reshape(48, 64, 3)


def test_detections_are_redacted_by_the_same_chain(backend, rng):
    picture = noise(rng, (64, 48))

    def find(tensor):
        assert (tensor.shape, tensor.geometry.items[0].source_width) == ((1, 3, 24, 32), 64)
        yield fkfuse.Detection(np.array([1, 2, 5, 9], np.float32), "person", 0.9)
        yield fkfuse.Detection((20, 2, 30, 9), 7.0)
        yield fkfuse.Detection((10, 20, 12, 22), "dog")

    with detecting(f"{HALF}|redact:fill,fill=0,type=(person,'7')", find, backend) as pipeline:
        gc.collect()
        result = read_picture(pipeline.process(picture))
    picture[4:18, 2:10] = picture[4:18, 40:60] = 0
    np.testing.assert_array_equal(result, picture)


def test_a_second_model_finds_its_crops_on_the_frame(backend, rng):
    picture = noise(rng, (64, 48))
    boxes = [(2 * i, i, 2 * i + 4, i + 3) for i in range(5)]
    ops = f"{HALF}|attach:crops,(rois:8x6,max=4|write:hwc,uchar)"
    with detecting(ops, lambda tensor: map(fkfuse.Detection, boxes), backend) as pipeline:
        sample = pipeline.process(picture)
    batches = fkfuse.attached(sample, "crops")
    assert [batch.geometry.count for batch in batches] == [4, 1]
    crops = np.concatenate([np.asarray(batch) for batch in batches])
    for crop, (left, top, right, bottom) in zip(crops, boxes, strict=False):
        np.testing.assert_array_equal(crop, picture[2 * top : 2 * bottom, 2 * left : 2 * right])
    assert len(fkfuse.attached(sample.get_buffer(), "input")) == 1
    assert fkfuse.attached(sample, "other") == []


def test_a_turned_box_comes_out_upright(rng):
    picture = noise(rng, (64, 48))
    turned = fkfuse.Detection((8, 9, 16, 13), angle=90)
    ops = f"{HALF}|attach:crops,(rois:16x8,max=1|write:hwc,uchar)"
    with detecting(ops, lambda tensor: [turned]) as pipeline:
        (batch,) = fkfuse.attached(pipeline.process(picture), "crops")
    np.testing.assert_array_equal(np.asarray(batch)[0], np.rot90(picture[14:30, 20:28]))


def test_key_points_align_a_crop(rng):
    picture = noise(rng, (64, 48))
    face = fkfuse.Detection((0, 0, 32, 24), points=[[6, 5], [10, 5], [np.nan, np.nan]])
    ops = f"{HALF}|attach:crops,(rois:12x12,max=1,align=((2,2),(10,2),(6,9))|write:hwc,uchar)"
    with detecting(ops, lambda tensor: [face]) as pipeline:
        (batch,) = fkfuse.attached(pipeline.process(picture), "crops")
    np.testing.assert_array_equal(np.asarray(batch)[0], picture[8:20, 10:22])


def fail(tensor):
    raise ZeroDivisionError("the model broke")


def interrupt(tensor):
    yield fkfuse.Detection((0, 0, 1, 1))
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("find", "message"),
    [
        (fail, "ZeroDivisionError: the model broke"),
        (interrupt, "KeyboardInterrupt"),
        (lambda tensor: None, "returned None"),
        (lambda tensor: [(0, 0, 1, 1)], "list of fkfuse.Detection"),
        (lambda tensor: [fkfuse.Detection((0, 0, 1))], "left, top, right, bottom"),
        (lambda tensor: [fkfuse.Detection((5, 5, 2, 2))], "left, top, right and bottom"),
        (lambda tensor: [fkfuse.Detection((0, 0, 1, 1), corners=[[0, 0]])], r"give \(4, 2\)"),
    ],
)
def test_a_failure_is_an_error_and_no_frame(find, message, rng):
    with detecting(f"{HALF}|redact", find) as pipeline:
        pipeline.push(noise(rng, (64, 48)))
        with pytest.raises(PipelineError, match=f'detector of "input" failed: .*{message}'):
            pipeline.pull()
        assert pipeline.stat("frames") == 0


def test_detect_refuses_what_it_cannot_serve():
    with Pipeline(HALF, "cpu-portable") as pipeline:
        with pytest.raises(fkfuse.Error, match="before the pipeline starts"):
            fkfuse.detect(pipeline.element, "input", list)
        with pytest.raises(TypeError, match="get_by_name"):
            fkfuse.detect(pipeline.pipeline.get_by_name("nobody"), "input", list)
    with pytest.raises(fkfuse.Error, match="attaches no tensors"):
        fkfuse.detect(Gst.ElementFactory.make("identity"), "input", list)


def test_the_element_keeps_its_detector_alive():
    pipeline = Gst.parse_launch(f"videotestsrc num-buffers=3 ! fkfuse name=f ops={HALF} ! fakesink")
    shapes = []
    fkfuse.detect(pipeline.get_by_name("f"), "input", lambda x: shapes.append(x.shape) or [])
    gc.collect()
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    end = pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, ends)
    pipeline.set_state(Gst.State.NULL)
    assert (end.type, shapes) == (Gst.MessageType.EOS, [(1, 3, 24, 32)] * 3)
