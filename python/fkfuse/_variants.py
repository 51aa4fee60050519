"""Completes a chain's `read` and `write` for a form of picture, as caps do for the element.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import re
from typing import NamedTuple

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)
_TAP = re.compile(r"((?:tap|attach):[^,]*)(?:,\((.*)\))?", re.DOTALL)
_BYTES_OF_VIDEO = re.compile(r"write:(uchar\d?)")
_NAMES_TYPE = re.compile(
    r"(read|cvt):(?:.*[,=])?(u?char|u?short|int|long|half|b?float)(\d?)(?:,.*)?"
)
_MAKES_BYTES = ("colormap", "palette", "window")
# The chain's own names, which can take a number of channels.
_TYPES = {"uint8": "uchar", "uint16": "ushort", "float16": "half", "float32": "float"}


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
    named = dict(x.split("=", 1) for x in given if "=" in x)
    layouts = [x for x in given if x.removeprefix("layout=") in ("chw", "hwc")]

    arguments = list(given)
    if [x.removeprefix("layout=") for x in layouts] != [form.memory]:
        arguments = [x for x in given if x not in layouts]
        arguments += [f"layout={form.memory}"] if form.memory else []
    if form.dtype == "uint16" and not layouts and not any(x.startswith("uchar") for x in given):
        arguments = [x for x in arguments if not x.startswith("bits=")]
        arguments.append(f"white={2 ** int(named.get('bits', 16)) - 1}")
    if form.is_turned and "orient" not in named:
        arguments.append("orient=true")
    return (["read:" + ",".join(arguments)] if arguments else []) + ops[has_read:]


def _complete_writes(ops: list[str], axes: str, type_name: str, has_alpha: bool) -> list[str]:
    """Makes each output a tensor like its picture, unless it names a layout, format or depth."""
    result, final_type = [], None
    for op in ops:
        name, final_type = op.partition(":")[0], None
        if typed := _NAMES_TYPE.fullmatch(op):
            type_name = typed[2] if typed[2] in ("uchar", "ushort") else type_name
            has_alpha = typed[3] == "4" if typed[3] else has_alpha
            final_type = typed[2] if name == "cvt" else None
        type_name = "uchar" if name in _MAKES_BYTES else type_name
        has_alpha |= name == "chromakey"
        if tap := _TAP.fullmatch(op):
            inner = _complete_writes(split_ops(tap[2] or ""), axes, type_name, has_alpha)
            op = f"{tap[1]},({'|'.join(inner)})"
        result.append(op)

    if result and result[-1].startswith("write:"):
        return [*result[:-1], _BYTES_OF_VIDEO.sub(rf"write:{axes},\1", result[-1])]
    type_name = final_type or type_name
    channels = "4" if has_alpha and type_name.isalpha() else ""
    return [*result, f"write:{axes},{type_name}{channels}"]


def complete(canonical: str, form: Form) -> str:
    """Returns the canonical text itself if it serves as it is."""
    ops = _complete_read(split_ops(canonical), form)
    type_name = _TYPES.get(form.dtype, form.dtype)
    return "|".join(_complete_writes(ops, form.axes, type_name, form.has_alpha and not form.memory))
