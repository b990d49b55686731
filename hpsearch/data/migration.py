"""Encodings that earlier formats stored."""

from typing import Any

from hpsearch.data.schema import NUMBER, TEXT


def encoding_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """What `Encoding.from_json` takes, from what a model of format 1 holds."""
    target, features = stored["target"], stored["features"]
    kind = NUMBER if target["numbered"] or not target["classes"] else TEXT
    schema = {name: {"kind": kind, "format_1": True} for name in target["names"]}
    for feature in features:
        known = {"kind": feature["kind"], "date_order": feature.get("order")}
        schema[feature["name"]] = known | {"format_1": True}
    types = [_label_type(classes, target["numbered"]) for classes in target["classes"]]
    return stored | {
        "features": [_feature(feature) for feature in features],
        "target": target | {"types": types},
        "schema": schema,
        "text_encoding": "utf-8",
    }


def _feature(stored: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in stored.items() if key not in ("order", "kind")}
    kept["type"] = {"number": "Number", "text": "Category", "date": "Date"}[stored["kind"]]
    return kept | {"rare": bool(kept["rare"])} if "rare" in kept else kept


def _label_type(classes: list[str], numbered: bool) -> str:
    if {label.lower() for label in classes} == {"true", "false"}:
        return "bool"
    if not numbered:
        return "str"
    return "int" if all(float(label) % 1 == 0 for label in classes) else "float"
