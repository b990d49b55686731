"""Write hpsearch/api/keywords.py from the settings. Run it after changing one."""

import inspect
import re
import subprocess
import sys
import textwrap
from itertools import groupby
from pathlib import Path

from hpsearch.core.settings import SETTINGS, settings_of
from hpsearch.core.signatures import accepted, explained

PATH = Path(__file__).parent.parent / "hpsearch" / "api" / "keywords.py"
CLASSES = {"run": "Run", "tune": "Tune", "submit": "Submit", "worker": "Work"}
HEAD = '''"""For editors. scripts/make_keywords.py writes this file from core/settings.py."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict
'''


def source() -> str:
    """A class for the settings that the same commands share, and one for each command."""

    def users(key: str) -> list[str]:
        return [name for command, name in CLASSES.items() if key in settings_of(command)]

    lines, bases = [HEAD], {name: [] for name in CLASSES.values()}
    for names, keys in groupby(sorted(SETTINGS, key=users), users):
        shared = f"_For{''.join(names)}"
        lines += [f"class {shared}(TypedDict, total=False):", *map(entry, keys)]
        for name in names:
            bases[name].append(shared)
    lines += [f"class {name}Options({', '.join(each)}): ..." for name, each in bases.items()]
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", PATH]
    return subprocess.check_output(command, input="\n".join(lines), text=True, cwd=PATH.parent)


def entry(key: str) -> str:
    setting = SETTINGS[key]
    written = re.sub(
        r"(collections\.abc|os|typing)\.", "", inspect.formatannotation(accepted(setting))
    )
    if union := re.fullmatch(r"(?:Optional|Union)\[(.*?)(?:, NoneType)?\]", written):
        # Only the commas outside all brackets part the members.
        written = re.sub(r", (?![^[]*\])", " | ", union[1]) + " | None"
    doc = textwrap.fill(f'"""{explained(setting)}"""', 96)
    return textwrap.indent(f"{setting.name}: {written}\n{doc}", "    ")


if __name__ == "__main__":
    PATH.write_text(source(), encoding="utf-8")
