"""Completes a chain's `read` and `write` for a form of picture, as caps do for the element.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import re
from typing import NamedTuple

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)
_TAP = re.compile(r"((?:tap|attach):[^,]*)(?:,\((.*)\))?", re.DOTALL)
_BYTES_OF_VIDEO = re.compile(r"write:(uchar\d?)")
_SETS_WHITE = re.compile(r"(?:read|cvt):(?:.*[,=])?(uchar|ushort)\d?(?:,.*)?")


class Form(NamedTuple):
    memory: str | None
    """The layout of the tensor that the picture is read as, or None for video."""
    axes: str
    """The order of its array's axes, which a resulting picture has too."""
    dtype: str
    has_alpha: bool
    is_turned: bool


def split_ops(canonical: str) -> list[str]:
    ops, depth = [""], 0
    for token in _TOKEN.findall(canonical):
        depth += (token in "([") - (token in ")]")
        if token == "|" and depth == 0:
            ops.append("")
        else:
            ops[-1] += token
    return [op for op in ops if op]


def _complete_read(ops: list[str], form: Form) -> list[str]:
    has_read = bool(ops) and ops[0].startswith("read:")
    given = ops[0].removeprefix("read:").split(",") if has_read else []
    names = {argument.partition("=")[0] for argument in given}
    layouts = [x for x in given if x.removeprefix("layout=") in ("chw", "hwc")]

    arguments = list(given)
    if [x.removeprefix("layout=") for x in layouts] != [form.memory]:
        arguments = [x for x in given if x not in layouts]
        arguments += [f"layout={form.memory}"] if form.memory else []
    if form.dtype == "uint16" and "white" not in names and not layouts:
        arguments.append("white=65535")
    if form.is_turned and "orient" not in names:
        arguments.append("orient=true")
    return (["read:" + ",".join(arguments)] if arguments else []) + ops[has_read:]


def _complete_writes(ops: list[str], form: Form, dtype: str) -> list[str]:
    """Makes each output a tensor like the input, unless it names a layout, format or depth."""
    result = []
    for op in ops:
        if white := _SETS_WHITE.fullmatch(op):
            dtype = "uint8" if white[1] == "uchar" else "uint16"
        if tap := _TAP.fullmatch(op):
            op = f"{tap[1]},({'|'.join(_complete_writes(split_ops(tap[2] or ''), form, dtype))})"
        result.append(op)

    if result and result[-1].startswith("write:"):
        return [*result[:-1], _BYTES_OF_VIDEO.sub(rf"write:{form.axes},\1", result[-1])]
    with_alpha = {"uint8": "uchar4", "uint16": "ushort4"}.get(dtype, dtype)
    keeps_alpha = form.has_alpha and form.memory is None
    return [*result, f"write:{form.axes},{with_alpha if keeps_alpha else dtype}"]


def complete(canonical: str, form: Form) -> str:
    """Returns the canonical text itself if it serves as it is."""
    ops = _complete_read(split_ops(canonical), form)
    return "|".join(_complete_writes(ops, form, form.dtype))
