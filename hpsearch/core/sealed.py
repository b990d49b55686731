"""Arrays and JSON facts as safetensors bytes, under a checksum."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from hpsearch.core.errors import InputError
from hpsearch.core.problem import Array

CHECKSUM = "checksum"


def save(arrays: Mapping[str, Array], facts: dict[str, Any]) -> bytes:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    sealed = facts | {CHECKSUM: _checksum(contiguous, facts)}
    return safetensors.save(contiguous, {"hpsearch": json.dumps(sealed)})


def load(data: bytes) -> tuple[dict[str, Array], dict[str, Any]]:
    """What format 1 stored has no checksum, and is taken as it is."""
    try:
        arrays = safetensors.load(data)
        # The library reads metadata from files only. The header is its length, and then JSON.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        facts = dict(json.loads(header.get("__metadata__", {}).get("hpsearch", "{}")))
    except (SafetensorError, LookupError, TypeError, ValueError):
        raise damaged() from None
    covered = {key: value for key, value in facts.items() if key != CHECKSUM}
    if CHECKSUM in facts and facts[CHECKSUM] != _checksum(arrays, covered):
        raise damaged()
    return arrays, facts


def damaged() -> InputError:
    return InputError("is damaged, or was not written by hpsearch; restore it from a copy")


def _checksum(arrays: Mapping[str, Array], facts: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(facts).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
