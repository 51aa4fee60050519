"""Runs a chain on arrays and images.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from . import _core, _devices
from ._arrays import DIRECT_KINDS, HOST, Kind, Queue, get_kind
from ._boxes import read_boxes
from ._core import Error, NeedsCopy
from ._pictures import export_all, find_model
from ._programs import Runner, Variants
from ._results import Output

Layout = Literal["hwc", "chw", "thwc", "tchw"]
Position = tuple[int, float, bool, bool]
"""A frame's number and time, and whether its call starts and ends the clip."""

_LAYOUTS = (None, "hwc", "chw", "thwc", "tchw")
_KEYWORDS = {"out", "boxes", "labels", "layout", "stack", "geometry"}
_WHOLE_CLIP = (0, 0.0, True, True)
_PICKS_BY_LABEL = re.compile(r"\b(?:rois|redact|draw):[^|]*\btype=")
_POSITION = re.compile(r'\bop \d+ "(\w+)" at column (\d+)')


def _read_numbers(name: str, value: Any) -> tuple[float, ...]:
    value = value.tolist() if hasattr(value, "tolist") else value
    numbers = value if isinstance(value, (list, tuple)) else (value,)
    if not 1 <= len(numbers) <= 4 or not all(
        isinstance(x, (int, float)) or hasattr(x, "__float__") for x in numbers
    ):
        raise TypeError(f"{name}= is {value!r}; give a number, or one for each of up to 4 channels")
    return tuple(numbers)


class Chain:
    """A chain, ready for pictures of any size.

    `text` is the chain, or the `pathlib.Path` of a file that holds it. With the `backend` "auto" it
    runs where its input lies. `threads` is for the CPU; zero is one for each core, but one in a
    worker of a `DataLoader`. `exif=False` ignores the orientation of PIL images.

    Any number of threads may call it at once.
    """

    text: str
    live_names: tuple[str, ...]
    """The keyword arguments that every call needs."""
    taps: tuple[str, ...]
    """The names of the results that follow the first."""

    def __init__(
        self,
        text: str | os.PathLike[str],
        *,
        backend: str = "auto",
        threads: int = 0,
        exif: bool = True,
    ) -> None:
        if not isinstance(text, (str, os.PathLike)):
            raise TypeError(f"a chain must be a str or a path, not {type(text).__name__}")
        if threads < 0:
            raise ValueError(f"threads is {threads}; give 1 or more, or 0 for one for each core")
        self._variants = variants = Variants(text)
        self._options: dict[str, Any] = {"backend": backend, "threads": threads, "exif": exif}
        self._exif = exif
        self._uses_regions = any(traits.uses_regions for traits in variants.traits)
        self._is_plain = len(variants.traits) == 1 and not (
            self._uses_regions or variants.traits[0].has_history
        )
        self._idle: dict[tuple[int, int], list[Runner]] = {}
        self.text = text if isinstance(text, str) else variants.canonical
        self.live_names = tuple(variants.live_names)
        self.taps = tuple(traits.tap for traits in variants.traits if traits.tap)
        if any(traits.measures for traits in variants.traits):
            raise Error("only a pipeline carries what `measure` finds; here, write expr:mean(...)")
        for name in _KEYWORDS.intersection(self.live_names):
            raise Error(f"@{name} has the name of an argument of the call; rename it")

    def __repr__(self) -> str:
        return f"fkfuse.Chain({self.text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Chain, **self._options), (self._variants.canonical,), {"text": self.text}

    def __call__(
        self,
        pictures: Any,
        /,
        *,
        out: Any = None,
        boxes: Any = None,
        labels: Sequence[Any] | None = None,
        layout: Layout | None = None,
        stack: bool = True,
        geometry: bool = False,
        **values: Any,
    ) -> Any:
        """Returns the result for one picture, a batch or a list, in their kind of array.

        A tensor holds the items of all pictures along its first axis. Where their shapes differ, or
        with `stack=False`, the result is a list with an array for each picture. With taps it is a
        tuple. With `history`, `prev` or `last`, the pictures are the frames of one clip.

        - `out` is written and returned in place of new arrays.
        - `boxes` are rows of left, top, right, bottom for `rois`, `redact` and `draw`, and
          `labels` their labels; or they are `Detection`s. Several pictures take a list for each.
        - `layout` names the order of the arrays' axes. "thwc" and "tchw" keep a batch whole.
        - `geometry=True` returns the result together with its `Geometry`.
        - The other keywords are the chain's live values.
        """
        if out is None and boxes is None and layout is None and stack and not geometry:
            kind = DIRECT_KINDS.get(type(pictures))
            if kind is not None and self._is_plain and pictures.ndim != 4:
                try:
                    return self._run_plainly(pictures, kind, values)
                except NeedsCopy:
                    pass
        return self._run(pictures, out, boxes, labels, layout, stack, geometry, values)

    def shapes(self, pictures: Any, /, *, layout: Layout | None = None, **values: Any) -> Any:
        """Returns the shape and the type's name of each picture's result, and runs nothing.

        With taps it is a tuple of such lists. A picture's shape begins with an axis of 1.
        """
        if any(x.has_rois or x.has_history for x in self._variants.traits):
            raise Error(
                "the runs decide how many results `rois` and `history` have; call the chain"
            )
        return self._run(pictures, None, None, None, layout, True, False, values, runs=False)

    def _borrow(self, gpu: int) -> Runner:
        try:
            return self._idle[gpu, _devices.forks].pop()
        except (KeyError, IndexError):
            self._idle.setdefault((gpu, _devices.forks), [])
        device = _devices.get_device(self._options["backend"], gpu, self._options["threads"])
        return Runner(self._variants, device)

    def _give_back(self, gpu: int, runner: Runner) -> None:
        self._idle[gpu, runner.forks].append(runner)

    def _read_values(self, values: dict[str, Any]) -> dict[str, tuple[float, ...]]:
        for name in values:
            if name not in self.live_names:
                raise TypeError(
                    f"{name}= is no argument of the call, and the chain has no @{name}; its live "
                    f"names are: {', '.join(self.live_names) or 'none'}"
                )
        return {name: _read_numbers(name, value) for name, value in values.items()}

    def _read_boxes(self, boxes: Any, labels: Any, is_single: bool) -> Any:
        if not self._uses_regions:
            raise Error("the chain takes no boxes; add `rois`, `redact` or `draw` to it")
        if boxes is None:
            raise Error("the chain has `rois`, `redact` or `draw`; give boxes=, which may be empty")
        regions = read_boxes(boxes, labels, is_single)
        if _PICKS_BY_LABEL.search(self._variants.canonical) and any(
            region.label is None for own in regions for region in own
        ):
            raise Error("the chain picks its boxes with type=; give labels=, or remove type=")
        return regions

    def _split_out(self, out: Any) -> Sequence[Any]:
        """Returns out= for each output."""
        count = len(self._variants.traits)
        if out is None or count == 1:
            return [out] * count
        if not isinstance(out, tuple) or len(out) != count:
            raise TypeError(f"the chain has {count} outputs; give out= a tuple with one for each")
        return out

    def _check_positions(self, error: Error) -> None:
        """A message counts in the text as completed for the picture, which its reader never saw."""

        def check(found: re.Match[str]) -> str:
            is_right = self.text[int(found[2]) - 1 :].lower().startswith(found[1])
            return found[0] if is_right else f'op "{found[1]}"'

        error.args = (_POSITION.sub(check, str(error)),)

    def _run_plainly(self, picture: Any, kind: Kind, values: dict[str, Any]) -> Any:
        """Does what `_run` does for one array and one new result, in half of its time."""
        gpu, variants, result = kind.find_gpu(picture), self._variants, None
        stream = 0 if gpu == HOST else kind.get_stream(gpu)
        numbers = self._read_values(values) if values else values

        def allocate(shapes: list[Any]) -> list[list[Any]]:
            nonlocal result
            shape, dtype = shapes[0][0]
            result = kind.empty(shape[variants.traits[0].is_picture :], dtype, picture)
            return [[kind.export(result)]]

        runner = self._borrow(gpu)
        try:
            _core.run(
                variants.handle,
                runner,
                [kind.export(picture)],
                None,
                kind.prefers_chw,
                gpu,
                stream,
                numbers,
                None,
                False,
                allocate,
                _WHOLE_CLIP,
            )
        except Error as error:
            self._check_positions(error)
            raise
        finally:
            self._give_back(gpu, runner)
        return result

    def _launch(self, runner: Runner, pictures: Any, queue: Queue, rest: tuple[Any, ...]) -> Any:
        try:
            handles = export_all(pictures, queue, self._exif, False)
            written = _core.run(self._variants.handle, runner, handles, *rest)
        except NeedsCopy:
            handles = export_all(pictures, queue, self._exif, True)
            written = _core.run(self._variants.handle, runner, handles, *rest)
        if queue.must_wait:
            runner.device.wait(queue.stream)
        return written

    def _run_into(
        self, pictures: Any, layout: Layout | None, queue: Queue, allocate: Any, locates: bool
    ) -> Any:
        """Runs for a caller that makes the arrays itself. Returns the items if it `locates`."""
        runner = self._borrow(queue.gpu)
        rest: tuple[Any, ...] = layout, False, queue.gpu, queue.stream, {}, None
        rest += locates, allocate, _WHOLE_CLIP
        try:
            return self._launch(runner, pictures, queue, rest)[0][1]
        finally:
            self._give_back(queue.gpu, runner)

    def _run(
        self,
        pictures: Any,
        out: Any,
        boxes: Any,
        labels: Any,
        layout: str | None,
        stacks: bool,
        wants_geometry: bool,
        values: dict[str, Any],
        *,
        runs: bool = True,
        clip: tuple[Runner, Position] | None = None,
    ) -> Any:
        """`clip` makes the call a part of a longer clip, whose history its runner keeps."""
        if isinstance(pictures, (list, tuple)):
            is_single = False
            if not pictures:
                raise Error("the list is empty; give at least one picture")
        else:
            is_single = len(getattr(pictures, "shape", ())) != 4
            pictures = (pictures,)
        if layout not in _LAYOUTS:
            raise ValueError(f"layout is {layout!r}; give one of {_LAYOUTS}")
        numbers = self._read_values(values) if values else values
        regions = None
        if runs and (self._uses_regions or boxes is not None):
            regions = self._read_boxes(boxes, labels, is_single)

        kind, like = find_model(pictures[0])
        queue = Queue(kind, like)
        outs = self._split_out(out)
        if out is not None:
            queue = _prefer_gpu(queue, outs)
        outputs = [
            Output(x, outs[i], kind, like, queue) for i, x in enumerate(self._variants.traits)
        ]

        def allocate(shapes: list[Any]) -> list[list[Any]]:
            return [x.allocate(shapes[i], is_single, stacks) for i, x in enumerate(outputs)]

        runner, position = clip or (self._borrow(queue.gpu), _WHOLE_CLIP)
        rest: tuple[Any, ...] = (
            layout,
            kind.prefers_chw,
            queue.gpu,
            queue.stream,
            numbers,
            regions,
        )
        rest += wants_geometry, allocate if runs else None, position
        try:
            written = self._launch(runner, pictures, queue, rest)
        except Error as error:
            self._check_positions(error)
            raise
        finally:
            if clip is None:
                self._give_back(queue.gpu, runner)

        if not runs:
            return tuple(written) if self.taps else written[0]
        if len(outputs) == 1:
            result = outputs[0].finish(written[0], regions, stacks, wants_geometry)
        else:
            ends = [
                x.finish(written[i], regions, stacks, wants_geometry) for i, x in enumerate(outputs)
            ]
            result = tuple(zip(*ends, strict=True))
        return result if wants_geometry else result[0]


def _prefer_gpu(queue: Queue, outs: Sequence[Any]) -> Queue:
    """Returns the queue of the first array of out= if that is on a GPU, and else `queue`."""
    first = next((x for x in outs if x is not None), None)
    first = first[0] if isinstance(first, (list, tuple)) and first else first
    if first is None or isinstance(first, (list, tuple)):
        return queue
    other = Queue(get_kind(first, "out="), first)
    return queue if other.gpu == HOST else other
