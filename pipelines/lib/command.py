"""What all recipes have in common as commands.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import sys
from types import TracebackType


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Keeps tracebacks for bugs: Ctrl-C and a file that cannot be written are none."""
    if isinstance(error, OSError):
        print(error, file=sys.stderr)
    elif not isinstance(error, KeyboardInterrupt):
        sys.__excepthook__(kind, error, trace)


def new_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    """Starts a command, and returns a parser with the options that all have."""
    sys.excepthook = _report
    parser = argparse.ArgumentParser(name, description=(description or "").partition("\n")[0])
    parser.add_argument("--backend", default="auto", help="auto, or one that fkc backends lists")
    parser.add_argument("--built", metavar="FOLDER", help="use this build and set nothing up")
    return parser
