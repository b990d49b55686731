"""Encodings that earlier formats stored."""

from typing import Any


def encoding_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """What `Encoding.from_json` takes, from what a model of format 1 holds."""
    return stored
