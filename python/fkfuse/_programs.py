"""A chain's programs: one for each form of picture, each device and each thread.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import os
from typing import Any

from . import _core, _devices
from ._results import Traits
from ._variants import Form, complete


class Variants:
    """A parsed chain, with the texts that complete it for each form of picture."""

    def __init__(self, text: str | os.PathLike[str]) -> None:
        is_path = not isinstance(text, str)
        self.handle, canonical, files, self.live_names, traits = _core.parse(
            os.fsencode(text), is_path
        )
        self.traits = [Traits(*row) for row in traits]
        # A variant or a copy reads the files again, perhaps in another working directory.
        for path in files:
            for quote in "'\"":
                if quote not in (whole := os.path.abspath(path)):
                    canonical = canonical.replace(quote + path + quote, quote + whole + quote)
        self.canonical = canonical
        self._parsed = {canonical: (self.handle, self.traits)}

    def _parse(self, form: Form) -> tuple[object, list[Traits]]:
        text = complete(self.canonical, form)
        if text not in self._parsed:
            handle, *_, traits = _core.parse(os.fsencode(text), False)
            self._parsed[text] = handle, [Traits(*row) for row in traits]
        return self._parsed[text]

    def get(self, form: Form) -> object:
        """A tensor is turned upright anyway, so only video needs a variant for that."""
        handle, traits = self._parse(form._replace(is_turned=False))
        return self._parse(form)[0] if any(x.is_picture for x in traits) else handle


class Runner(dict[tuple[Any, ...], object]):
    """A chain's program for each form of picture, on one device and for one thread at a time."""

    def __init__(self, variants: Variants, device: _devices.Device) -> None:
        self.device = device
        self.forks = _devices.forks
        self._variants = variants
        self._programs: dict[object, object] = {}

    def __missing__(self, form: tuple[Any, ...]) -> object:
        chain = self._variants.get(Form(*form))
        if chain not in self._programs:
            self._programs[chain] = _core.new_program(chain, self.device.handle)
        self[form] = self._programs[chain]
        return self[form]
