"""The library as a program outside the project meets it: headers, symbols and installed files.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import json
import os
import re
from pathlib import Path

import pytest

from harness import PLAIN_ENV, ROOT
from programs import BUILD, call, get_build_option, get_flags, get_sanitizer_flags, list_exports

HEADERS = sorted((ROOT / "include/fkfuse").glob("*.h"))


@pytest.mark.parametrize("compiler", [("cc", "-xc", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_each_header_compiles_alone(compiler, tmp_path):
    sources = [tmp_path / header.stem for header in HEADERS]
    for source in sources:
        source.write_text(f"#include <fkfuse/{source.name}.h>\n")
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"]
    call(*compiler, *strict, f"-I{ROOT}/include", *get_flags("gstreamer-1.0"), *sources)


def test_fkfuse_h_has_every_header_and_each_is_c_for_cpp():
    whole = (ROOT / "include/fkfuse/fkfuse.h").read_text()
    for header in HEADERS:
        if header.name != "fkfuse.h":
            assert "G_BEGIN_DECLS" in header.read_text()
            assert (f"<fkfuse/{header.name}>" in whole) == (header.name != "gst.h")


def test_only_the_api_is_exported():
    text = "".join(header.read_text() for header in HEADERS if header.name != "gst.h")
    declared = set(re.findall(r"^FK_API [^(]*?(\w+) \(", text, re.MULTILINE))
    assert list_exports("src/libfkfuse.so") == declared
    assert "[libfkfuse.so.0]" in call("readelf", "--dynamic", BUILD / "src/libfkfuse.so")


def need_unmoved_build():
    get_flags("gstreamer-1.0")
    info = BUILD / "meson-info"
    if Path(json.loads((info / "meson-info.json").read_text())["directories"]["build"]) != BUILD:
        pytest.skip("the build folder has moved")


def test_a_program_builds_against_the_build_folder(tmp_path):
    need_unmoved_build()
    path = os.pathsep.join([str(BUILD / "meson-uninstalled"), PLAIN_ENV.get("PKG_CONFIG_PATH", "")])
    flags = call("pkg-config", "--cflags", "--libs", "fkfuse-gst", PKG_CONFIG_PATH=path).split()
    source = tmp_path / "main.c"
    source.write_text("#include <fkfuse/gst.h>\nint main (void) { fk_tensor_new (0, 0); }\n")
    call("cc", *get_sanitizer_flags(), source, *flags, "-o", tmp_path / "main")


def test_a_program_builds_against_the_installation(tmp_path):
    need_unmoved_build()
    call("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path)
    prefix = tmp_path / get_build_option("prefix").lstrip("/")
    libraries = prefix / get_build_option("libdir")
    assert (prefix / get_build_option("mandir") / "man1/fkc.1").is_file()

    # The prefix is moved by hand, since pkg-config would move GLib's too.
    package = libraries / "pkgconfig/fkfuse.pc"
    package.write_text(re.sub(r"(?m)^prefix=.*", f"prefix={prefix}", package.read_text()))
    path = os.pathsep.join([str(package.parent), PLAIN_ENV.get("PKG_CONFIG_PATH", "")])
    flags = call("pkg-config", "--cflags", "--libs", "fkfuse", PKG_CONFIG_PATH=path).split()
    call(
        "cc",
        ROOT / "docs/examples/saxpy.c",
        "-o",
        tmp_path / "saxpy",
        *flags,
        *get_sanitizer_flags(),
    )

    path = os.pathsep.join([str(libraries), PLAIN_ENV.get("LD_LIBRARY_PATH", "")])
    assert "y[10] = 26;" in call(tmp_path / "saxpy", LD_LIBRARY_PATH=path)
    assert "letterbox" in call(prefix / "bin/fkc", "ops", LD_LIBRARY_PATH=path)


def test_the_debian_package_is_built_from_every_folder():
    copied = re.search(r'cp -R "\$root"/\{(.*)\}', (ROOT / "src/package/build-deb").read_text())
    needed = re.findall(r"subdir\('(\w+)", (ROOT / "meson.build").read_text())
    assert "src" in needed
    assert set(needed) <= set(copied[1].split(","))
