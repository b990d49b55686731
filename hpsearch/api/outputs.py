"""Writing a study's model, study file or page, and never over its data."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpsearch.api.stored import Storage, model_of
from hpsearch.core import values
from hpsearch.core.errors import InputError, missing_extra, unknown, within
from hpsearch.core.files import file_digest, replacing
from hpsearch.core.request import IN_MEMORY, parse_options, study_file, with_paths
from hpsearch.engine.custom import resolve
from hpsearch.engine.network import Build
from hpsearch.model import file
from hpsearch.model.model import Model

if TYPE_CHECKING:
    from hpsearch.report.summary import Summary

_EXPORTS = (".safetensors", ".pt2", ".onnx", ".toml")

log = logging.getLogger(__name__)


def export(
    summary: "Summary",
    path: Path,
    storage: Storage,
    network: str | Build | None = None,
    *,
    raw: bool = False,
    trial: int | None = None,
    tables: Mapping[str, Any] | None = None,
) -> None:
    """Write the model or the study file, by the extension of `path`.

    A `trial` is trained again, on the study's files or on its `tables` in memory.
    """
    suffix = _format(path, storage, raw)
    if summary.superseded:
        log.warning("%s", summary.superseded)
    if suffix != ".toml":
        build = resolve(network)
        model = model_of(summary) if trial is None else _refitted(summary, trial, build, tables)
        _write(model, path, build, raw)
    elif trial is not None:
        raise InputError(f"{path}: --trial makes a model; end the name with .safetensors or .onnx")
    else:
        with replacing(path) as scratch:
            scratch.write_text(_study_file(summary, path), encoding="utf-8")


def convert(model: Model, path: Path, storage: Storage, *, raw: bool = False) -> None:
    """Write a model that has no study, by the extension of `path`."""
    if _format(path, storage, raw) == ".toml":
        raise InputError(f"{path}: a model holds no study file; give its study's name")
    _write(model, path, model.build, raw)


def report(summaries: Sequence["Summary"], path: Path, storage: Storage) -> None:
    """Write the page of the first study, with the others beside it."""
    from hpsearch.report.page import render

    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is a web page; end its name with .html")
    protect_tables(path, storage)
    page = render(summaries)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def protect_tables(output: Path, storage: Storage, model: Model | None = None) -> None:
    """Refuse an output that would replace the database, or a table that a study or `model` read."""
    if not output.is_file():
        return
    from hpsearch.store.location import Location
    from hpsearch.store.studies import peek

    location = Location.of(storage)
    read = [study.options.get(key) for study in peek(location) for key in ("source", "test")]
    paths = (Path(path) for path in [location.path, *read] if path)
    is_read = any(path.is_file() and path.samefile(output) for path in paths)
    if is_read or (model and model.table and model.table == file_digest(output)):
        raise InputError(f"{output} would replace a study's own data; choose another name")


def _format(path: Path, storage: Storage, raw: bool) -> str:
    protect_tables(path, storage)
    if (suffix := path.suffix.lower()) not in _EXPORTS:
        raise unknown("export format", suffix, _EXPORTS)
    if raw and suffix != ".onnx":
        raise InputError(f"{path}: --raw is for a .onnx file")
    return suffix


def _write(model: Model, path: Path, build: Build | None, raw: bool) -> None:
    with replacing(path) as scratch:
        if path.suffix.lower() == ".safetensors":
            scratch.write_bytes(file.to_bytes(model))
        elif path.suffix.lower() == ".pt2":
            from hpsearch.model.ensemble import save_program

            save_program(file.with_network(model, build), scratch)
        elif find_spec("onnxscript"):
            from hpsearch.model.onnx_file import save_onnx

            save_onnx(file.with_network(model, build), scratch, raw)
        else:
            raise missing_extra("ONNX export", "onnx")


def _study_file(summary: "Summary", path: Path) -> str:
    if summary.study.options.get("objective") == IN_MEMORY:
        raise InputError("a study file cannot hold a function that was given in Python")
    folder = path.resolve().parent
    options = with_paths(summary.repeating_options(), partial(_relative, folder=folder))
    for key in ("source", "test"):
        if options.get(key) == IN_MEMORY:
            log.warning("the study's %s was a table in memory; put its path in %s", key, path)
    return study_file(options)


def _relative(path: str, folder: Path) -> str:
    try:
        return os.path.relpath(path, folder)
    except ValueError:  # on Windows, no relative path leads to another drive
        return path


def _refitted(
    summary: "Summary", trial: int, build: Build | None, tables: Mapping[str, Any] | None
) -> Model:
    from hpsearch.study.refit import refit

    with within("trial"):
        number = values.whole(0)(trial)
    options = {**summary.study.options, **(tables or {}), **({"network": build} if build else {})}
    return refit(parse_options(options, {}), summary, number, build)
