"""Makes the arrays that a call writes, and turns them into what it returns.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._arrays import Kind, Queue, get_kind
from ._core import Error
from ._geometry import Geometry, Item

if TYPE_CHECKING:
    from ._boxes import Region

Shape = tuple[int, ...]
Entry = tuple[Shape, str]
"""The shape and the type of one picture's result."""


class Traits(NamedTuple):
    tap: str | None
    is_picture: int
    uses_regions: int
    has_rois: int
    has_history: int
    measures: int


def _join_entries(entries: list[Entry]) -> Entry | None:
    """Returns the entry of one array for all, if there is one."""
    shape, dtype = entries[0]
    if entries.count(entries[0]) == len(entries):
        return (shape[0] * len(entries), *shape[1:]), dtype
    if all(other[1:] == shape[1:] and name == dtype for other, name in entries):
        return (sum(other[0] for other, _ in entries), *shape[1:]), dtype
    return None


def _squeeze(shape: Shape) -> list[int]:
    return [side for side in shape if side != 1]


def _check_out(out: Any, shape: Shape, dtype: str) -> None:
    if type(out).__module__.startswith("jax"):
        raise Error("JAX's arrays never change; leave out out=")
    given = tuple(out.shape), get_kind(out, "out=").get_dtype(out)
    if given != (shape, dtype) and (_squeeze(given[0]), given[1]) != (_squeeze(shape), dtype):
        raise Error(
            f"out= is {given[1]} of shape {given[0]}, but the result is {dtype} of shape {shape}; "
            "make the two agree"
        )


def _make_item(
    picture: int, region: int, size: tuple[int, int], used: tuple[int, int], matrix: Any
) -> Item:
    return Item(
        source=picture,
        pts=None,
        roi_index=None if region < 0 else region,
        source_width=size[0],
        source_height=size[1],
        to_source=None if matrix is None else np.array(matrix),
        buffer=None,
        used_width=used[0],
        used_height=used[1],
    )


class Output:
    """One output of one call."""

    __slots__ = ("_kind", "_like", "_out", "_pending", "_queue", "_result", "_traits")

    def __init__(self, traits: Traits, out: Any, kind: Kind, like: Any, queue: Queue) -> None:
        self._traits = traits
        self._out = out
        self._kind = kind
        self._like = like
        self._queue = queue
        self._result: Any = None
        self._pending: list[tuple[Any, Any]] = []  # Arrays of out=, and what to copy into them.

    def _new(self, entry: Entry, out: Any) -> tuple[Any, Any]:
        """Returns an array like `out` or else like the input, and its handle."""
        kind = self._kind if out is None else get_kind(out, "out=")
        array = kind.empty(*entry, self._like if out is None else out)
        return array, self._queue.export(get_kind(array, "a result"), array)

    def _take(self, entry: Entry, out: Any) -> tuple[Any, Any]:
        if out is None:
            return self._new(entry, None)
        _check_out(out, *entry)
        kind = get_kind(out, "out=")
        if kind.is_contiguous(out):
            return out, self._queue.export(kind, out)
        array, handle = self._new(entry, out)
        self._pending.append((out, array))
        return out, handle

    def _allocate_open(self, entry: Entry) -> list[Any]:
        """The runs decide the count, so out= is written in place only if it has room for any."""
        out: Any = None if isinstance(self._out, (list, tuple)) else self._out
        kind = None if out is None else get_kind(out, "out=")
        fits = kind and (tuple(out.shape), kind.get_dtype(out)) == entry and kind.is_contiguous(out)
        self._result, handle = self._take(entry, out) if fits else self._new(entry, out)
        return [handle]

    def allocate(self, entries: list[Entry], is_single: bool, stacks: bool) -> list[Any]:
        """Returns the handles of the arrays: one for each entry, or one for all."""
        traits, out = self._traits, self._out
        if traits.has_rois or traits.has_history:
            return self._allocate_open(entries[0])

        is_single &= len(entries) == 1  # Not every array tells its shape.
        has_list = isinstance(out, (list, tuple))
        joined = _join_entries(entries) if not has_list and (stacks or out is not None) else None
        if traits.is_picture and (is_single or not joined):
            entries = [(x[1:] if x[0] == 1 else x, dtype) for x, dtype in entries]
        if joined:
            self._result, handle = self._take(entries[0] if is_single else joined, out)
            return [handle]

        if out is not None and (not has_list or len(out) != len(entries)):
            raise Error(
                f"out= does not fit {len(entries)} results of the shapes "
                f"{sorted({x for x, _ in entries})}; give a list with an array for each picture"
            )
        pairs = [self._take(x, out[i] if has_list else None) for i, x in enumerate(entries)]
        self._result = [array for array, _ in pairs]
        return [handle for _, handle in pairs]

    def _spread(self, items: list[Any], regions: list[list[Region]]) -> list[Any]:
        """Gives each box its own row, of zeros if it was skipped. Returns the rows' items."""
        places = {item[:2]: row for row, item in enumerate(items)}
        boxes = [(p, r) for p, own in enumerate(regions) for r in range(len(own))]
        array, kind = self._result, get_kind(self._result, "a result")
        if len(items) == len(boxes):
            self._result = array if array.shape[0] == len(boxes) else array[: len(boxes)]
            return items
        zeros = kind.get_namespace(array).zeros_like(array[:1])
        rows = [places.get(box) for box in boxes]
        self._result = kind.join([zeros if k is None else array[k : k + 1] for k in rows])
        return [(*x, (0, 0), (0, 0), None) if x not in places else items[places[x]] for x in boxes]

    def _close(self, rows: int, items: list[Any], regions: Any, stacks: bool) -> list[Any]:
        """Cuts the array of `rois` or `history` to what was written."""
        if self._traits.has_rois:
            items = self._spread(items, regions)
        elif rows != self._result.shape[0]:
            self._result = self._result[:rows]

        has_list = isinstance(self._out, (list, tuple))
        if has_list or (not stacks and self._out is None):
            ends = accumulate(map(len, regions), initial=0) if self._traits.has_rois else (0, rows)
            self._result = [self._result[start:end] for start, end in pairwise(ends)]
        if self._out is not None and self._out is not self._result:
            outs, arrays = (self._out, self._result) if has_list else ([self._out], [self._result])
            for out, array in zip(outs, arrays, strict=True):
                _check_out(out, tuple(array.shape), get_kind(array, "a result").get_dtype(array))
                self._pending.append((out, array))
            self._result = self._out
        return items

    def finish(
        self, written: tuple[int, list[Any]], regions: Any, stacks: bool, wants_geometry: bool
    ) -> tuple[Any, Geometry | None]:
        rows, items = written
        if self._traits.has_rois or self._traits.has_history:
            items = self._close(rows, items, regions, stacks)
        for out, array in self._pending:
            out[...] = array.reshape(out.shape)
        return self._result, Geometry(_make_item(*x) for x in items) if wants_geometry else None
