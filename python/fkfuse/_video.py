"""Reads a video as batches of a chain's results.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import dataclasses
import errno
import importlib
import math
import os
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _devices, _gstreamer
from ._arrays import HOST, NUMPY, Kind, Queue, get_kind
from ._chain import Chain
from ._core import Error
from ._decoded import Decoded
from ._decoder import Decoder
from ._geometry import Geometry, Item
from ._gstreamer import SECOND
from ._programs import Runner
from ._sampling import pick_frames

if TYPE_CHECKING:
    from numpy.typing import NDArray

_URI = re.compile(r"[A-Za-z][\w+.-]*://")


@dataclasses.dataclass(frozen=True, eq=False)
class Batch:
    """The results of consecutive frames of a video."""

    frames: Any
    """They follow each other along the first axis. With taps, this is a tuple of such arrays."""
    times: NDArray[np.float64]
    """Each frame's time in seconds. With `history`, that of each result's newest frame."""
    geometry: Geometry
    """Where each item of the chain's end came from. Its `source` is its place in `times`."""


class _Download(Kind):
    """The results of frames on a GPU, which go to system memory as arrays of another kind."""

    def __init__(self, gpu: int, kind: Kind) -> None:
        self._gpu, self._kind = gpu, kind

    def find_gpu(self, array: Any) -> int:
        return self._gpu

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return self._kind.empty(shape, dtype, like)


class _Batcher:
    """Runs the chain on each frame as it comes, straight into its place in the batch."""

    def __init__(self, chain: Chain, size: int, like: Any, values: dict[str, Any]) -> None:
        self._chain, self._size, self._like, self._values = chain, size, like, values
        self._kind = NUMPY if like is None else get_kind(like, "the device's array")
        self._has_history = any(x.has_history for x in chain._variants.traits)
        self._runner: Runner | None = None
        self._gpu = HOST
        self._number = 0
        self._caps: object = None
        self._source_shape = ""
        self._shapes: list[tuple[tuple[int, ...], str]] = []
        self._start_batch()

    def _start_batch(self) -> None:
        self._arrays: list[Any] = []  # One for each output; with `history`, for each result.
        self._times: list[float] = []
        self._items: list[Item] = []
        self._in_use: list[Decoded] = []

    def _begin(self, first: Decoded) -> Runner:
        """The chain runs on the GPU if the first frame or the results lie there."""
        on_host = self._kind.find_gpu(self._like) == HOST
        downloads = on_host and first.gpu != HOST
        self._model = _Download(first.gpu, self._kind) if downloads else self._kind, self._like
        self._gpu = Queue(*self._model).gpu
        return self._chain._borrow(self._gpu)

    def close(self) -> None:
        self._wait()
        if self._runner is not None:
            self._chain._give_back(self._gpu, self._runner)

    def _find_shapes(self, frame: Decoded) -> list[tuple[tuple[int, ...], str]]:
        if frame.caps is self._caps or self._has_history:
            return self._shapes
        self._caps = frame.caps
        shapes = self._chain.shapes([frame], **self._values)
        return [entries[0] for entries in (shapes if self._chain.taps else [shapes])]

    def _make_room(self) -> Any:
        """Returns out= for the next frame."""
        if self._has_history:
            return None
        if not self._arrays:
            for (rows, *rest), dtype in self._shapes:
                self._arrays.append(self._kind.empty((self._size * rows, *rest), dtype, self._like))
        outs = self._cut(len(self._times), len(self._times) + 1)
        return outs if self._chain.taps else outs[0]

    def _cut(self, first: int, end: int) -> tuple[Any, ...]:
        rows = [shape[0] for shape, _ in self._shapes]
        return tuple(x[first * n : end * n] for x, n in zip(self._arrays, rows, strict=True))

    def _run(self, frame: Decoded, runner: Runner, is_last: bool) -> None:
        seconds = frame.time_ns / SECOND
        # The kernel of a size that comes back still has the state from back then.
        is_new = frame.caps.shape != self._source_shape and not self._has_history
        self._source_shape = frame.caps.shape
        clip = runner, (self._number, seconds, self._number == 0 or is_new, is_last)
        result, geometry = self._chain._run(
            [frame], self._make_room(), None, None, None, True, True, self._values, clip=clip
        )
        self._number += 1
        if frame.gpu != HOST:
            self._in_use.append(frame)
        if self._has_history and len(result) == 0:
            return
        if self._has_history:
            self._arrays.append(result)
        for item in (geometry[0] if self._chain.taps else geometry).items:
            self._items.append(
                dataclasses.replace(item, source=len(self._times), pts=frame.time_ns)
            )
        self._times.append(seconds)

    def add(self, frame: Decoded, is_last: bool) -> Iterator[Batch]:
        """A change of the results' size ends a batch early."""
        if self._runner is None:
            self._runner = self._begin(frame)
        frame.model = self._model
        shapes = self._find_shapes(frame)
        if shapes != self._shapes:
            yield from self.flush()
            self._shapes = shapes
        self._run(frame, self._runner, is_last)
        if len(self._times) == self._size:
            yield from self.flush()

    def _wait(self) -> None:
        """The decoder must not get its frames back while the GPU still reads them."""
        if self._in_use and self._runner is not None:
            self._runner.device.wait(Queue(*self._model).stream)
        self._in_use = []

    def flush(self) -> Iterator[Batch]:
        self._wait()
        if not self._times:
            return
        if self._has_history:
            frames = self._arrays[0] if len(self._arrays) == 1 else self._kind.join(self._arrays)
        else:
            arrays = self._cut(0, len(self._times))
            frames = arrays if self._chain.taps else arrays[0]
        batch = Batch(frames, np.array(self._times), Geometry(self._items))
        self._start_batch()
        yield batch


def _make_batches(frames: Iterator[Decoded], batcher: _Batcher) -> Iterator[Batch]:
    """Each frame waits for the next, since `history` must know the last. An error loses none."""
    last, failure = None, None
    while True:
        try:
            frame = next(frames, None)
        except Error as error:
            frame, failure = None, error
        if last is not None:
            yield from batcher.add(last, frame is None)
        if (last := frame) is None:
            break
    yield from batcher.flush()
    if failure:
        raise failure


def _find_uri(source: str | os.PathLike[str]) -> str:
    if isinstance(source, str) and _URI.match(source):
        return source
    path = Path(source)
    if path.is_dir() or not path.exists():
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), os.fspath(source))
    return path.absolute().as_uri()


def _choose_gpu(chain: Chain, like: Any) -> tuple[int, int]:
    """Returns the GPU to decode on and its CUDA context, or HOST."""
    backend, threads = chain._options["backend"], chain._options["threads"]
    if backend.startswith("cpu") or not _gstreamer.load_cuda():
        return HOST, 0
    gpu = 0 if like is None else max(get_kind(like, "the device's array").find_gpu(like), 0)
    try:
        return gpu, _devices.get_device(backend, gpu, threads).cuda_context
    except Error:
        return HOST, 0


def video(
    source: str | os.PathLike[str],
    chain: Chain | str = "",
    *,
    batch: int = 1,
    start: float = 0,
    end: float | None = None,
    fps: float | None = None,
    device: Any = None,
    **values: Any,
) -> Generator[Batch, None, None]:
    """Decodes a file or a URI, and yields the chain's results for `batch` frames at a time.

    The frames are upright, and HDR is tone-mapped. They are those shown from `start` to before
    `end`, in seconds from the first frame; with `fps`, those shown at `start`, `start + 1 / fps`
    and so on. The last batch may be shorter. The results are NumPy's, or with a `device` such as
    "cuda" PyTorch's. The other keywords are the chain's live values.

    It needs GStreamer, and decodes on an NVIDIA GPU where that can.
    """
    if batch < 1 or int(batch) != batch:
        raise ValueError(f"batch is {batch}; give a whole number of 1 or more")
    if not 0 <= start < (math.inf if end is None else end):
        raise ValueError(f"start is {start} and end is {end}; give 0 <= start < end")
    if fps is not None and not 0 < fps < math.inf:
        raise ValueError(f"fps is {fps}; give a rate above 0, or None for every frame")
    chain = chain if isinstance(chain, Chain) else Chain(chain)
    traits = chain._variants.traits
    if any(x.uses_regions for x in traits):
        raise Error("a video has no boxes for the chain; call that chain on its batches")
    if chain.taps and any(x.has_history for x in traits):
        raise Error("`history` and taps give results at different rates; read the video for each")
    uri = _find_uri(source)
    like = None if device is None else importlib.import_module("torch").empty(0, device=device)
    gpu, context = _choose_gpu(chain, like)
    batcher = _Batcher(chain, int(batch), like, values)

    def read() -> Generator[Batch, None, None]:
        is_software = chain._options["backend"].startswith("cpu")
        decoder = Decoder(
            uri, os.fspath(source), gpu=gpu, cuda_context=context, is_software=is_software
        )
        try:
            end_ns = math.inf if end is None else end * SECOND
            frames = pick_frames(decoder, round(start * SECOND), end_ns, fps)
            yield from _make_batches(frames, batcher)
        finally:
            batcher.close()
            decoder.close()

    _gstreamer.load()
    return read()
