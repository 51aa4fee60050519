"""The files of src/ and gst/ depend on each other in one direction only.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import graphlib
import re
from pathlib import Path

import pytest

SRC = Path(__file__).parents[2] / "src"
GST = SRC.parent / "gst"
# A room may use those after it. The hand-off is a library of its own, and uses none.
ROOMS = ["elements", "run", "caps", "memory", "meta"]
DEFINITION = re.compile(r"^(?!static|typedef|#)\w[\w *]*?\b((?:gst_)?fk_\w+) [(=]", re.MULTILINE)


def read_code(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)


def find_uses():
    """Maps each unit, a source with its header, to the others that it includes or calls."""
    paths = [path for room in ROOMS for path in (GST / room).glob("*.[ch]")]
    texts = {path: read_code(path) for path in paths}
    units = {path: f"{path.parent.name}/{path.stem}" for path in paths}
    homes = {
        name: units[path]
        for path in paths
        if path.suffix == ".c"
        for name in DEFINITION.findall(texts[path])
    }
    uses = {unit: set() for unit in units.values()}
    for path, text in texts.items():
        used = set(re.findall(r'#include "(\w+/[\w-]+)\.h"', text))
        used |= {
            homes[name]
            for name in re.findall(r"\w+", text)
            if name in homes and path.suffix == ".c"
        }
        uses[units[path]] |= used - {units[path]}
    return uses


def test_the_graph_has_calls_as_well_as_includes():
    uses = find_uses()
    assert "memory/system" in uses["memory/registry"]
    assert "run/update" in uses["run/process"]


def test_no_files_form_a_circle():
    try:
        graphlib.TopologicalSorter(find_uses()).prepare()
    except graphlib.CycleError as error:
        pytest.fail(f"these use each other in a circle: {error.args[1]}")


def test_arrows_run_down_the_list_of_rooms():
    def level(unit):
        return ROOMS.index(unit.split("/")[0])

    upward = [(a, b) for a, used in find_uses().items() for b in used if level(b) < level(a)]
    assert upward == []


def test_every_source_is_in_a_room():
    assert {path.parent.name for path in GST.rglob("*.c")} == {*ROOMS, "handoff"}


@pytest.mark.parametrize(
    ("folders", "unknown"),
    [
        ("format ops", r'"(backend|emit|runtime)/|FK_TARGET_|_is_for_gpu'),
        ("stage", r'"(backend|emit|runtime|ops)/'),
        ("backend emit interpreter ir", r'"(ops|stage|runtime)/|"plan/(?!costs)'),
        ("runtime", r'"ops/'),
    ],
)
def test_the_compilers_layers_do_not_know_each_other(folders, unknown):
    paths = [path for folder in folders.split() for path in (SRC / folder).glob("*.[ch]")]
    assert paths
    assert [path.name for path in paths if re.search(unknown, read_code(path))] == []
