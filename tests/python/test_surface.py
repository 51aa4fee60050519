"""All that users may rely on, held against surface.txt, so that nothing is lost by accident.

SPDX-License-Identifier: LGPL-2.1-or-later

A line may go or change only if CHANGELOG.md names its subject, in backquotes, under "Unreleased".
FK_ADD_TO_SURFACE=1 brings the list up to date.
"""

import inspect
import os
import re
import sys
from pathlib import Path

import numpy as np
from gi.repository import GObject

import fkfuse
from harness import FLOAT_TOLERANCE, ROOT, Gst, Pipeline
from programs import FKC, call, get_flags, list_exports

LIST = Path(__file__).with_name("surface.txt")
HEADERS = re.sub(
    r"(?s)/\*.*?\*/", "", "".join(h.read_text() for h in (ROOT / "include/fkfuse").glob("*.h"))
)


def list_symbols():
    for library in "src/libfkfuse.so.0", "gst/handoff/libfkfuse-gst.so.0":
        yield from (f"symbol {Path(library).name} {name}" for name in list_exports(library))


def list_declarations():
    """Enumerators have their places, as programs hold the numbers. Parameters have no names."""
    yield from (f"macro {name}" for name in re.findall(r"#define (FK_\w+)", HEADERS))
    for body, name in re.findall(r"typedef enum \{([^}]*)\} (\w+);", HEADERS):
        for place, entry in enumerate(filter(str.strip, body.split(","))):
            yield f"enum {name} {place} {' '.join(entry.split())}"
    for result, name, parameters in re.findall(r"(?m)^FK_API ([^(]*?)(\w+) \(([^)]*)\)", HEADERS):
        types = [re.sub(r"(?<=[ *])\w+(?=\[|$)", "", x.strip()) for x in parameters.split(",")]
        yield f"function {name} ({', '.join(x.strip() for x in types)}) {result.strip()}"


def list_layouts(folder):
    """Where compiled programs expect each field. New ones take the place of reserved ones."""
    prints = []
    for body, name in re.findall(r"typedef struct \{([^}]*)\} (\w+);", HEADERS):
        prints.append(f'"struct {name} of %zu bytes\\n", sizeof ({name})')
        for kind, fields in re.findall(r"((?:const )?\w+) ([^;]+);", body):
            for field in re.split(r",\s+", fields):
                if (word := re.search(r"(\w+)(\[|$)", field)[1]) != "reserved":
                    line = f"struct {name} {kind} {field} at %zu"
                    prints.append(f'"{line}\\n", offsetof ({name}, {word})')
    statements = "".join(f"printf ({arguments});" for arguments in prints)
    includes = "".join(f"#include <{x}.h>\n" for x in ("fkfuse/fkfuse", "fkfuse/gst", "stdio"))
    (folder / "main.c").write_text(f"{includes}int main (void) {{ {statements} }}")
    flags = f"-I{ROOT}/include", *get_flags("gstreamer-1.0")
    call("cc", *flags, folder / "main.c", "-o", folder / "main")
    return call(folder / "main").splitlines()


def list_properties(label, owner):
    for spec in owner.list_properties():
        if "Fk" in spec.owner_type.name:
            yield f"property {label} {spec.name} {spec.value_type.name}"
            if spec.flags & GObject.ParamFlags.WRITABLE:
                yield f"property {label} {spec.name} default {owner.get_property(spec.name)!r}"
            if spec.flags & Gst.PARAM_CONTROLLABLE:
                yield f"property {label} {spec.name} controllable"


def list_elements():
    for factory in Gst.Registry.get().get_feature_list_by_plugin("fkfuse"):
        name, element = factory.get_name(), factory.create(None)
        yield from list_properties(name, element)
        stats = element.get_property("stats")
        yield from (f"stats {name} {stats.nth_field_name(i)}" for i in range(stats.n_fields()))
        for template in factory.get_static_pad_templates():
            pad = f"pad {name} {template.name_template}"
            yield pad
            yield f"{pad} {template.direction.value_nick} {template.presence.value_nick}"
            # Formats and kinds of memory vary with GStreamer's version, and so are left out.
            kinds = re.findall(r"(?:^|; )([\w/-]+)", template.get_caps().to_string())
            yield from (f"{pad} caps {kind}" for kind in kinds)
            if template.name_template == "sink_%u":
                yield from list_properties(f"{name}.sink_%u", element.request_pad_simple("sink_%u"))


def list_tensor_fields():
    with Pipeline("write:chw", "cpu-portable", options="keep-source=true") as pipeline:
        sample = pipeline.process(np.zeros((1, 1, 1), np.uint8))
    buffer, caps = sample.get_buffer(), sample.get_caps()
    meta = buffer.get_custom_meta("FkGeometryMeta").get_structure()
    for label, text in ("meta FkGeometryMeta", meta.to_string()), ("tensor caps", caps.to_string()):
        fields = re.findall(r", ([\w-]+)=\((\w+)\)", text)
        yield from (f"{label} {name} {kind}" for name, kind in fields)


def list_ops():
    for section in call(FKC, "ops", "--markdown").split("\n## ")[1:]:
        op = section.partition("\n")[0]
        yield f"op {op}"
        rows = re.findall(r"(?m)^- `([\w-]+)(=?)`: (.*)", section)
        places = [name for name, needs_name, _ in rows if not needs_name]
        for name, needs_name, rest in rows:
            start = f"op {op} {name}"
            takes = rest.partition("; default")[0]
            defaults = re.findall(r"(?:; default |(?<![`*])\*\*)`([^`]+)`", rest)
            yield start if needs_name else f"{start} place {places.index(name)}"
            yield from (f"{start} choice {word}" for word in re.findall("`([^`]+)`", takes))
            yield from (f"{start} default {word}" for word in defaults)
            if rest.endswith("*live*"):
                yield f"{start} live"


def list_formats():
    video, tensors = call(FKC, "formats").split("\n\n")
    yield from (f"format {line.split()[0]}" for line in video.splitlines())
    yield from (f"tensor {word}" for word in re.findall(r"\b(?:\w*hw\w*|\w+\d)\b", tensors))
    yield from (
        f"backend {x}" for x in re.findall(r"(?m)^(\S+) +(?:yes|no) ", call(FKC, "backends"))
    )


def list_commands():
    for command in re.findall(r"(?m)^  (\w+)  ", call(FKC, "--help")):
        yield f"fkc {command}"
        for names in re.findall(r"(?m)^  (-\w, --[\w-]+|--[\w-]+)", call(FKC, command, "--help")):
            yield from (f"fkc {command} {name}" for name in names.split(", "))
    targets = re.search(r"What to write: (.*)", call(FKC, "emit", "--help"))[1]
    yield from (f"fkc emit --to {name}" for name in re.split(", | or ", targets))


def list_members(label, member):
    yield label
    if inspect.isfunction(member):
        for place, parameter in enumerate(inspect.signature(member).parameters.values()):
            default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
            yield f"{label} {place} {parameter.name}{default}"
    elif inspect.isclass(member):
        for name in *vars(member), *inspect.get_annotations(member):
            if not name.startswith("_") or name.startswith(("__dlpack", "__array")):
                yield from list_members(f"{label}.{name}", vars(member).get(name))


def list_python():
    for name in fkfuse.__all__:
        yield from list_members(f"python {name}", getattr(fkfuse, name))


def get_subject(line):
    """The names that a changelog must show for a line of the list to go."""
    kind, *words = line.split()
    if kind == "op":
        return set(words[:2])
    if kind == "python":
        return {words[0].rpartition(".")[2]}
    place = {"symbol": 1, "enum": 2, "property": 1, "stats": 1, "pad": 1, "meta": 1, "fkc": -1}
    return {words[1] if words[0] == "caps" else words[place.get(kind, 0)]}


def find_unannounced(lines, changelog):
    unreleased = changelog.partition("\n## Unreleased\n")[2].partition("\n## ")[0]
    named = set(re.findall(r"[\w%-]+", " ".join(re.findall(r"`([^`]+)`", unreleased))))
    return {line for line in lines if not get_subject(line) <= named}


def test_only_the_next_releases_entries_announce_a_change():
    changelog = "#\n## Unreleased\n`blur:sigma=1` and `fk_a()`, not pad\n## 0.1\n`crop`"
    announced = {"op blur sigma live", "symbol libfkfuse.so.0 fk_a"}
    others = {"op blur size live", "op pad", "op crop", "function fk_ab () void"}
    assert find_unannounced(announced | others, changelog) == others


def test_the_surface_changes_only_with_the_changelog(tmp_path):
    today = {*list_symbols(), *list_declarations(), *list_python(), *list_commands()}
    today |= {*list_elements(), *list_tensor_fields(), *list_ops(), *list_formats()}
    promised = set(LIST.read_text().splitlines())
    if sys.maxsize > 2**32:
        today.update(list_layouts(tmp_path))
    else:
        today.update(line for line in promised if line.startswith("struct "))
    gone = find_unannounced(promised - today, (ROOT / "CHANGELOG.md").read_text())
    if os.environ.get("FK_ADD_TO_SURFACE") == "1":
        promised = today | gone
        LIST.write_text("".join(f"{line}\n" for line in sorted(promised)))
    gone, new = ("\n".join(sorted(lines)) for lines in (gone, today - promised))
    assert not gone, f"bring these back, or give the upgrade step in CHANGELOG.md:\n{gone}"
    assert not new, f"run again with FK_ADD_TO_SURFACE=1 to add these to the list:\n{new}"


def expect_of_stored_chain(v, gain, fps):
    """Each output of release-0.1.chain, for frames `v` of 8 by 6."""
    r, g, b = np.moveaxis(v, 3, 0)
    n, y, x, c = np.indices(v.shape)
    share = b / 255
    truths = r < g, r <= g, g > b, g >= b, r == b, r != b, (r < g) & (g < b)
    terms = [
        [v.min(3), np.maximum(r, g), b.clip(50, 200), r + (g - r) / 4, abs(r - g)],
        [r // 4, np.ceil(g / 4), np.rint(b / 4), r**0.5, g**0.75, np.exp(b / 64), np.log(r + 1)],
        [10 * np.sin(r), 20 * np.cos(g), 30 * np.arctan2(r, g + 1), np.hypot(g, b)],
    ]
    terms[2] += [40 * (r >= 128), 50 * share**2 * (3 - 2 * share)]
    operators = [
        -4 + r * 2 - g / 4 + (b - 100) % 7,
        sum(truth * 2**bit for bit, truth in enumerate(truths)),
        np.where((r > 99) & (g <= 99) | (b > 199), r, g),
    ]
    others = v[n, y, np.minimum(x + 1, 7), c] + (v[n, y, x // 2, c] + v[n, y, (x + 1) // 2, c]) / 2
    return {
        "end": 255 - v,
        "types": v // 2,
        "values": ((v * [1, 0.5, 2] + 1.1) / (2 * np.pi) * [2 * gain, gain, 1])[..., [1, 0, 2]],
        "truths": v,
        "operators": np.stack(operators, 3),
        "functions": np.stack([sum(channel) for channel in terms], 3),
        "names": v + c + 3 * x + 5 * y + 8 - 6 + 255 + 7 * n + 100 * n / fps + others,
        "colours": v @ [[0.299], [0.587], [0.114]],
    }


def test_a_chain_file_of_the_first_release_means_the_same(rng, tmp_path):
    frames = rng.integers(0, 256, (2, 6, 8, 3), np.uint8)
    np.save(tmp_path / "in.npy", frames)
    expected = expect_of_stored_chain(frames.astype(float), gain=1.5, fps=25)
    files = [tmp_path / f"{name}.npy" for name in ("in", *expected)]
    options = ["--in=RGB:8x6", "--params=gain=1.5", "--fps=25", "--backend=cpu-portable"]
    call(FKC, "run", "--file", LIST.with_name("release-0.1.chain"), *options, *files)
    for name, values in expected.items():
        ours = np.load(tmp_path / f"{name}.npy")
        np.testing.assert_allclose(ours, values, atol=FLOAT_TOLERANCE, err_msg=name)
