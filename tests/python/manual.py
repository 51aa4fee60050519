"""Finds the examples in the README and the manual.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import re
from typing import NamedTuple

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPS = re.findall(r"(?m)^## (\w+)$", (ROOT / "docs/ops.md").read_text())

_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
_CHAIN = re.compile(rf"(?i)({'|'.join(OPS)}) ?[:|]")
# What marks a pattern of chains: a word in capitals that stands for a value, or a part left out.
_PATTERN = re.compile(r"\b(WxH|TYPE|NAME|[NE]\d?)\b|…|=$")


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def find_blocks():
    for page in PAGES:
        text = page.read_text()
        for match in _BLOCK.finditer(text):
            yield Block(page.name, text.count("\n", 0, match.start()) + 1, *match.groups())


def get_prose(page):
    return _BLOCK.sub("", page.read_text())


def find_spans(text):
    return [span.replace(r"\|", "|") for span in re.findall(r"`([^`]+)`", text)]


def find_chains():
    """Leaves out ops.md, whose examples the conformance suite runs on every back end."""
    texts = [b.text.strip() for b in find_blocks() if not b.language]
    for page in PAGES:
        texts += find_spans(get_prose(page)) if page.name != "ops.md" else []
    return sorted({text for text in texts if _CHAIN.match(text) and not _PATTERN.search(text)})


def find_rows(page, heading):
    """Returns the code in each row of the table under a heading."""
    section = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]
    return [find_spans(row) for row in section.splitlines() if row.startswith("| `")]
