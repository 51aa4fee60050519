"""fkfuse.Chain on the arrays of PyTorch, CuPy, JAX and any other producer of DLPack.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fkfuse
from fkfuse import Chain, Frame
from harness import skip_for_gpu

BUSY_CYCLES = 40_000_000  # About 20 ms.


def load(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        skip_for_gpu(f"{name} is not installed")


@pytest.fixture
def torch():
    return load("torch")


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        skip_for_gpu("PyTorch finds no GPU")
    return torch.device("cuda", 0)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    return request.getfixturevalue("cuda") if request.param == "cuda" else torch.device("cpu")


def noise(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


class Foreign:
    """An array of which nothing but DLPack is known."""

    def __init__(self, array):
        self.array, self.shape = array, array.shape

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="NumPy has DLPack from 1.23")
def test_a_producer_without_a_namespace_gets_numpys_arrays(rng):
    picture = noise(rng, 6, 7, 3)
    for view in picture, picture[::-1, ::2]:
        assert_array_equal(Chain("invert")(Foreign(view)), 255 - view)


def test_tensors_stay_on_their_device(rng, torch, device):
    pictures = [noise(rng, 3, 30, 50), noise(rng, 3, 41, 17), noise(rng, 3, 30, 50)]
    chain = Chain("letterbox:32x32|div:255|write:chw,half")
    batch = chain([torch.from_numpy(x).to(device) for x in pictures])
    assert (type(batch), batch.device, batch.dtype) == (torch.Tensor, device, torch.float16)
    assert_array_equal(batch.cpu(), chain(pictures))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_tensors_of_any_strides(rng, torch, device, dtype):
    batch = torch.from_numpy(noise(rng, 2, 3, 10, 12).astype(dtype)).to(device)
    last = batch.contiguous(memory_format=torch.channels_last)
    gray = batch[:, :1].expand(-1, 3, -1, -1)
    chain = Chain("add:1|write:chw")
    for view in batch, last, last[..., 1:, 3:], batch[..., ::2], batch.mT, gray:
        assert torch.equal(chain(view), view.float() + 1)
        assert torch.equal(chain(view.permute(0, 2, 3, 1)), view.float() + 1)
    assert torch.equal(chain(batch.float().requires_grad_()), batch.float() + 1)


def test_out_may_be_of_another_kind_and_device(rng, torch, device):
    picture = noise(rng, 6, 7, 3)
    chain = Chain("write:hwc")
    for out in torch.zeros(6, 7, 3, device=device), torch.zeros(6, 9, 3, device=device)[:, 2:]:
        assert chain(Image.fromarray(picture), out=out) is out
        assert_array_equal(out.cpu(), picture)
    host = np.zeros((1, 6, 7, 3), np.float32)
    assert_array_equal(chain(torch.from_numpy(picture).to(device), out=host)[0], picture)


def test_frames_and_boxes_as_tensors(rng, torch, device):
    nv12, boxes = noise(rng, 30, 24), np.float32([[1, 2, 11, 9], [30, 0, 40, 5], [0, 0, 24, 20]])
    chain = Chain("rois:8x8,max=2|write:chw")
    planes, tensor = (torch.from_numpy(x).to(device) for x in (nv12, boxes))
    batch = chain(Frame(planes, colorimetry="bt709"), boxes=tensor)
    assert batch.device == device
    assert_array_equal(batch.cpu(), chain(Frame(nv12, colorimetry="bt709"), boxes=boxes))


def test_cuda_work_follows_the_callers_stream_and_does_not_wait(torch, cuda):
    chain, stream = Chain("add:1|write:chw"), torch.cuda.Stream()
    picture = torch.zeros(3, 64, 64, dtype=torch.uint8, device=cuda)
    with torch.cuda.stream(stream):
        for value in range(4):
            torch.cuda.synchronize()
            torch.cuda._sleep(BUSY_CYCLES)
            picture.fill_(value)
            total = chain(picture).sum()
            was_busy = not stream.query()
            assert total.item() == (value + 1) * picture.numel()
    assert was_busy


def test_cuda_arrays_are_refused_on_the_cpu_and_among_others(torch, cuda):
    picture = torch.zeros(3, 6, 7, dtype=torch.uint8)
    with pytest.raises(fkfuse.Error, match="the arrays are on GPU 0"):
        Chain("", backend="cpu")(picture.to(cuda))
    with pytest.raises(fkfuse.Error, match="move them all to one device"):
        Chain("")([picture, picture.to(cuda)])


def test_cuda_arrays_of_cupy(rng, torch, cuda):
    cupy, picture = load("cupy"), noise(rng, 10, 12, 3)
    chain = Chain("invert")
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.asarray(picture)
        for cut in np.s_[:], np.s_[..., ::-1], np.s_[::-1, ::2]:
            assert_array_equal(chain(array[cut]).get(), 255 - picture[cut])
        out = torch.zeros(picture.shape, dtype=torch.uint8, device=cuda)
        assert_array_equal(chain(array, out=out).cpu(), 255 - picture)


def test_arrays_of_jax(rng, device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax, picture = load("jax"), noise(rng, 10, 12, 3)
    array = jax.device_put(picture, jax.devices(device.type)[0])
    first, second = (Chain(f"add:{x}|write:hwc")(array) for x in (1, 2))
    assert isinstance(first, jax.Array)
    assert first.device == array.device
    assert_array_equal(first[0], picture + 1.0)
    assert_array_equal(second[0], picture + 2.0)


class Photos:
    def __init__(self, pictures):
        self.pictures, self.chain = pictures, Chain("crop:0,0,8,8|write:chw")

    def __len__(self):
        return len(self.pictures)

    def __getitem__(self, index):
        return self.chain(Image.fromarray(self.pictures[index]))[0]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loaders_workers_run_the_chain(rng, torch, method):
    photos = Photos([noise(rng, 8 + i, 20 - i, 3) for i in range(4)])
    photos[0]
    loader = torch.utils.data.DataLoader(
        photos, batch_size=4, num_workers=1, multiprocessing_context=method, timeout=120
    )
    (batch,) = loader
    assert_array_equal(batch.permute(0, 2, 3, 1), [x[:8, :8] for x in photos.pictures])


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_cuda_graphs_are_refused(torch, cuda):
    chain, picture = Chain("invert"), torch.zeros(3, 6, 7, dtype=torch.uint8, device=cuda)
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(fkfuse.Error, match="replay"):
        chain(picture)
