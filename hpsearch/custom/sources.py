"""A digest of the user's source files, made without running them."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from hpsearch.core.errors import InputError

_SCRIPTS = {".py", ".sh", ".bash", ".r", ".jl", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua", ".m"}


def of_function(name: str, directory: Path) -> str:
    where = name.rpartition(":")[0]
    if where.endswith(".py"):
        path = directory / where
        if not path.is_file():
            raise InputError(f"cannot import {name}: there is no file {path}")
        return _digest([path], path.parent)
    roots = (r for r in [directory, *map(Path, sys.path)] if any(_module_files(where, r)))
    root = next(roots, directory)
    return _digest(list(_module_files(where, root)), root)


def of_command(command: Sequence[str], directory: Path) -> str:
    """Of the scripts that it names. Other files may be its data or its output."""
    scripts = [directory / word for word in command if _is_script(directory / word)]
    digests = [_digest([script], script.parent) for script in scripts]
    for flag, module in pairwise(command):
        if flag == "-m" and (files := list(_module_files(f"{module}.__main__", directory))):
            digests.append(_digest(files, directory))
    return "".join(digests) or "none"


def require_unedited(digest: str, expected: str | None) -> None:
    """Or one study would hold the results of two programs."""
    if digest != expected:
        raise InputError(
            "the code was edited during the run, or a worker has other code. The run has stopped "
            "with its finished trials kept; restore the code to resume it, or run it again for a "
            "new study"
        )


def _is_script(path: Path) -> bool:
    with suppress(OSError):  # an argument need not be fit for a path
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix.lower() in _SCRIPTS or file.read(2) == b"#!"
    return False


def _digest(files: list[Path], root: Path) -> str:
    """With the modules under `root` that they import. Comments and layout do not count."""
    digest, queue = hashlib.sha256(), list(files)
    for path in queue:
        text = path.read_bytes()
        with suppress(SyntaxError, ValueError):
            if path.suffix == ".py":
                tree = ast.parse(text)
                text = ast.unparse(tree).encode(errors="replace")
                queue += [f for f in dict.fromkeys(_imports(tree, path, root)) if f not in queue]
        digest.update(hashlib.sha256(text).digest())
    return digest.hexdigest()[:24]


def _imports(tree: ast.AST, path: Path, root: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name, root)
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[min(node.level, len(path.parents)) - 1] if node.level else root
            for alias in node.names:
                yield from _module_files(f"{node.module or ''}.{alias.name}", base)


def _module_files(module: str, root: Path) -> Iterator[Path]:
    """Those that importing it runs: its packages', and its own."""
    parts = [part for part in module.split(".") if part.isidentifier()]
    for count in range(1, len(parts) + 1):
        base = root.joinpath(*parts[:count])
        yield from filter(os.path.isfile, (base / "__init__.py", base.with_suffix(".py")))
