"""PyTorch takes the tensors with no copy and no race.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import importlib
import time

import numpy as np
import pytest

import fkfuse
from harness import CLIP, Gst, Pipeline, noise, skip_for_gpu

try:
    import torch
except ImportError:
    torch = None

CUDA_TENSORS = "other/tensors(memory:CUDAMemory)"
UPLOAD = "appsrc name=in format=time ! cudaupload ! video/x-raw(memory:CUDAMemory)"
BUSY_CYCLES = 4_000_000  # About 2 ms, in which the host can send several frames.


@pytest.fixture(autouse=True)
def needs_torch():
    if torch is None:
        skip_for_gpu("PyTorch is not installed")


@pytest.fixture
def cuda_memory(gpu):
    if not torch.cuda.is_available():
        skip_for_gpu("this PyTorch cannot use the GPU")
    pads = Gst.ElementFactory.find("fkfuse").get_static_pad_templates()
    if not any("memory:CUDAMemory" in pad.get_caps().to_string() for pad in pads):
        skip_for_gpu("the build has no CUDA memory")
    if not Gst.ElementFactory.find("nvh264dec"):
        skip_for_gpu("GStreamer has no nvh264dec")


@pytest.mark.parametrize(
    "dtype", ["uint8", "int8", "int16", "int64", "float16", "bfloat16", "float32"]
)
def test_host_tensors_are_taken_in_place(rng, dtype):
    picture = noise(rng, (5, 4)) // 2
    with Pipeline(f"write:hwc,{dtype}", "cpu") as pipeline:
        sample = pipeline.process(picture)
    tensor = fkfuse.tensor(sample)
    taken = torch.from_dlpack(tensor)

    assert (taken.data_ptr(), taken.dtype) == (tensor.pointer, getattr(torch, dtype))
    assert taken[0].tolist() == picture.tolist()
    boxes = torch.tensor([[1.0, 2, 3, 4]], requires_grad=True)
    assert fkfuse.geometry(sample).boxes_to_source(boxes).tolist() == [[1, 2, 3, 4]]


def test_nvdec_to_pytorch_with_no_copy(cuda_memory):
    ops = "letterbox:96x96|div:255|write:chw"
    source = f'filesrc location="{CLIP}" ! parsebin ! nvh264dec'
    with Pipeline(ops, "cpu-portable", source=source) as pipeline:
        want = [np.array(fkfuse.tensor(sample)) for sample in iter(pipeline.pull, None)]
    assert len(want) > 1
    assert not np.array_equal(want[0], want[-1])

    with Pipeline(ops, "cuda", source=source, caps=CUDA_TENSORS) as pipeline:
        tensors = [fkfuse.tensor(sample) for sample in iter(pipeline.pull, None)]
        taken = [torch.from_dlpack(tensor) for tensor in tensors]
        assert (pipeline.stat("uploads"), pipeline.stat("downloads")) == (0, 0)

    assert {tensor.device for tensor in tensors} == {str(t.device) for t in taken} == {"cuda:0"}
    assert [tensor.pointer for tensor in tensors] == [t.data_ptr() for t in taken]
    assert np.array_equal(torch.stack(taken).cpu().numpy(), want)
    assert np.array_equal(np.asarray(tensors[-1]), want[-1])


def count_wrong_frames(rng, n_frames, stream, busy, take):
    """Copies each frame's tensor on `stream`, and drops it at once, as a loop of inference does."""
    pictures = rng.integers(0, 256, (n_frames, 48, 64, 4), np.uint8)
    copies = torch.zeros(pictures.shape, device="cuda")
    torch.cuda.synchronize()
    pointers, kernel_stream = set(), None

    def delay_the_kernel(pad, info):
        if busy == "element" and kernel_stream is not None:
            with torch.cuda.stream(torch.cuda.ExternalStream(kernel_stream)):
                torch.cuda._sleep(BUSY_CYCLES)
        return Gst.PadProbeReturn.OK

    ops = "read:float4|add:0.5|write:hwc"
    with Pipeline(ops, "cuda", source=UPLOAD, caps=CUDA_TENSORS) as pipeline:
        pipeline.element.get_static_pad("sink").add_probe(Gst.PadProbeType.BUFFER, delay_the_kernel)
        for picture, copy in zip(pictures, copies, strict=True):
            tensor = fkfuse.tensor(pipeline.process(picture))
            pointers.add(tensor.pointer)
            kernel_stream = tensor.stream
            with torch.cuda.stream(stream):
                taken = take(tensor)
                if busy == "pytorch":
                    torch.cuda._sleep(BUSY_CYCLES)
                copy.copy_(taken[0])
            del tensor, taken
        torch.cuda.synchronize()

    assert kernel_stream is not None
    assert len(pointers) < 20, "the pool does not reuse its buffers, so nothing was at stake"
    return int((copies.cpu().numpy() != pictures + 0.5).any(axis=(1, 2, 3)).sum())


@pytest.mark.parametrize("busy", ["pytorch", "element"])
def test_a_thousand_frames_beside_a_busy_stream(cuda_memory, rng, busy):
    assert count_wrong_frames(rng, 1000, torch.cuda.Stream(), busy, torch.from_dlpack) == 0


def test_the_default_stream_is_ordered_too(cuda_memory, rng):
    stream = torch.cuda.default_stream()
    assert count_wrong_frames(rng, 100, stream, "pytorch", torch.from_dlpack) == 0


def test_the_race_shows_without_ordering(cuda_memory, rng):
    def take_unordered(tensor):
        return torch.from_dlpack(tensor.__dlpack__(stream=-1))

    assert count_wrong_frames(rng, 100, torch.cuda.Stream(), "pytorch", take_unordered) > 0


def process_on_gpu(picture):
    with Pipeline("write:hwc", "cuda", source=UPLOAD, caps=CUDA_TENSORS) as pipeline:
        return fkfuse.tensor(pipeline.process(picture))


def test_a_copy_stays_on_the_gpu(cuda_memory, rng):
    picture = noise(rng, (33, 7))
    tensor = process_on_gpu(picture)
    copy = torch.from_dlpack(tensor, copy=True)
    assert copy.is_cuda
    assert copy.data_ptr() != tensor.pointer
    assert copy[0].tolist() == picture.tolist()
    copy.zero_()
    assert torch.from_dlpack(tensor)[0].tolist() == picture.tolist()


class Endless:
    """A pipeline that makes frames as fast as it can, and drops them."""

    OPS = "letterbox:96x96|div:255|write:chw"
    RAW = "videotestsrc pattern=black ! video/x-raw,format=NV12,width=320,height=240"
    SOURCES = {  # noqa: RUF012
        "system": RAW,
        "cuda": f"{RAW} ! cudaupload ! video/x-raw(memory:CUDAMemory)",
        "nvh264dec": f'multifilesrc loop=true location="{CLIP}" ! h264parse ! nvh264dec',
    }

    def __init__(self, memory):
        caps = "other/tensors" if memory == "system" else CUDA_TENSORS
        self.pipeline = Pipeline(self.OPS, "cuda", source=self.SOURCES[memory], caps=caps)
        self.pipeline.sink.set_property("drop", True)

    def __enter__(self):
        self.await_frames(200)
        return self

    def __exit__(self, *exception):
        self.pipeline.__exit__(*exception)

    def await_frames(self, count):
        goal, deadline = self.pipeline.stat("frames") + count, time.monotonic() + 20
        while self.pipeline.stat("frames") < goal:
            self.pipeline.raise_any_error()
            assert time.monotonic() < deadline, "the pipeline has stalled"
            time.sleep(0.001)

    def measure_rate(self, seconds):
        before = self.pipeline.stat("frames")
        time.sleep(seconds)
        return (self.pipeline.stat("frames") - before) / seconds


@pytest.mark.parametrize("memory", Endless.SOURCES)
def test_a_busy_default_stream_stalls_no_pipeline(cuda_memory, capsys, memory):
    torch.cuda._sleep(1)  # The first launch loads its code, which waits for the whole context.
    with Endless(memory) as endless:
        idle = endless.measure_rate(0.3)
        torch.cuda._sleep(400 * BUSY_CYCLES)
        busy = endless.measure_rate(0.3)
        assert not torch.cuda.default_stream().query(), "it was not busy for long enough"
    with capsys.disabled():
        print(f"\n{memory}: {idle:.0f} frames a second, and {busy:.0f} beside the default stream")
    assert busy > idle / 20, "it may slow down on a shared GPU, but not stall"


@pytest.mark.parametrize("changes", [False, True], ids=["steady", "new-chain"])
@pytest.mark.parametrize("memory", Endless.SOURCES)
def test_a_graph_is_captured_beside_a_pipeline(cuda_memory, memory, changes):
    values, graph = torch.zeros(4, device="cuda").add_(1), torch.cuda.CUDAGraph()
    with Endless(memory) as endless:
        with torch.cuda.graph(graph):
            values.add_(1)
            endless.await_frames(50)
            if changes:  # This loads a module, allocates, and frees the old kernel and its pool.
                endless.pipeline.element.set_property("ops", "resize:40x30|blur:5|write:chw")
            endless.await_frames(50)
        endless.await_frames(50)
    graph.replay()
    assert values.tolist() == [2] * 4


# This comes last: once JAX has started, a thread that polls its streams spoils any capture.
@pytest.mark.parametrize("copy", [None, True])
@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_libraries_take_the_tensor(cuda_memory, rng, monkeypatch, name, copy):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        consumer = importlib.import_module(name)
    except ImportError:
        pytest.skip(f"{name} is not installed")
    picture = noise(rng, (33, 7))
    try:
        consumer.from_dlpack(torch.zeros(4, device="cuda"), copy=copy)
    except RuntimeError as error:
        pytest.skip(f"{name} cannot take PyTorch's tensors so either: {error}")
    taken = consumer.from_dlpack(process_on_gpu(picture), copy=copy)
    assert (taken[0] + 1).tolist() == (picture + 1.0).tolist()
