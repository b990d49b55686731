"""Write the stub from which editors learn the keywords. Run it after changing a setting."""

import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path

from hpsearch import api

PATH = Path(__file__).parent.parent / "hpsearch" / "api" / "keywords.pyi"
HEAD = """# For editors. scripts/make_keywords.py writes this from api/calls.py and the settings.

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from hpsearch.api.outcome import Outcome
from hpsearch.model.model import Model
"""


def source() -> str:
    functions = api.run, api.tune, api.submit, api.work, api.evaluate
    text = "\n".join([HEAD, *map(definition, functions)])
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", PATH]
    return subprocess.check_output(command, input=text, text=True, cwd=PATH.parent)


def definition(function) -> str:
    signature = re.sub(r"(\w+\.)+(?=[A-Z])", "", str(inspect.signature(function)))
    signature = re.sub(r"Optional\[(Literal\[.*?\])\]", r"\1 | None", signature)
    doc = textwrap.indent(f'"""{function.__doc__}\n"""', "    ")
    return f"def {function.__name__}{signature}:\n{doc}"


if __name__ == "__main__":
    PATH.write_text(source(), encoding="utf-8")
