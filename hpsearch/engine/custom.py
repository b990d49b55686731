"""Importing the function that builds the user's own network."""

import pkgutil
import sys
from pathlib import Path

from hpsearch.core.errors import InputError
from hpsearch.engine.network import Build


def resolve(network: str | Build | None, folder: Path | None = None) -> Build | None:
    """Only ever called with what the user named, in a command, a call or a study file."""
    if not isinstance(network, str):
        return network
    # As `python script.py` would, and last, so that nothing installed is shadowed.
    sys.path += [str(f) for f in (folder, Path.cwd()) if f and str(f) not in sys.path]
    try:
        build = pkgutil.resolve_name(network)
    except Exception as error:
        raise InputError(
            f"cannot import the network {network}: {type(error).__name__}: {error}"
        ) from None
    if not callable(build):
        raise InputError(f"the network {network} is not a function build(params, inputs, outputs)")
    return build
