"""Writing a file so that it is either whole or untouched, and knowing one again."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpsearch.core.errors import HpsearchError, InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
        yield path
        return
    final = path.resolve()  # write through a link, not over it
    if not final.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist; create it first")
    scratch = final.with_name(f".{final.stem}.{os.urandom(4).hex()}{final.suffix}")
    try:
        scratch.touch(mode=final.stat().st_mode & 0o777 if final.exists() else 0o666)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(final)
    except OSError as error:
        raise HpsearchError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def file_digest(path: str | Path) -> str:
    """Of a file's bytes. Empty for what can be read only once, such as a pipe."""
    if not Path(path).is_file():
        return ""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
