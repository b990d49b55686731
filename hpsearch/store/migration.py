"""Reading the studies of earlier formats. Their rows are converted as they are read.

The values here are those of the release that wrote the format. They never follow today's defaults.
"""

from typing import Any

from hpsearch.core.custom_spec import COMMAND, FUNCTION, CustomSpec
from hpsearch.core.network_spec import NetworkSpec
from hpsearch.core.spec import Json, Spec

_LOG_RANGES = {"units", "filters", "lr", "lr_multiple", "l1", "l2", "batch_size", "epochs"}
_LINEAR_RANGES = {"kernel_size", "depth", "dropout", "lr_decay"}
_PROMISING = {
    ("units", "4..256"): (0.42, 0.82),
    ("filters", "4..64"): (0.0, 0.5),
    ("lr_multiple", "0.03..30.0"): (0.68, 1.0),
}
_BASE_RATES = {"sgd": 0.03, "momentum": 0.003, "adadelta": 0.3, "adamax": 0.002}
_BASE_RATES |= dict.fromkeys(("rmsprop", "adam", "adamw"), 0.001)
_DEFAULTS = {"units": 0, "filters": 0, "kernel_size": 0, "activation": "relu"}
_DEFAULTS |= {"init": "glorot_normal"} | dict.fromkeys(("dropout", "l1", "l2", "lr_decay"), 0.0)
_STEERING = {
    "first_share": 2 / 3,
    "later_share": 1 / 3,
    "peers": 256,
    "fewest_peers": 1,
    "leaders": 5,
    "spared": 0,
    "short_patience": 10,
    "hopeless": 10,
    "size_penalty": 0.015,
    "free_parameters": 1000,
    "nearly_best": 1.07,
    "first_results": 8,
    "candidates": 48,
    "tpe_history": 100,
    "gp_history": 50,
    "gp_candidates": 0,
    "widest_window": 32,
}


def spec_from(stored: Json, options: Json) -> Spec:
    """From a row of any format, and the options that are stored beside it."""
    if stored["kind"] in (FUNCTION, COMMAND):
        return CustomSpec.from_json(stored)
    is_format_1 = "steering" not in stored
    return NetworkSpec.from_json(_from_format_1(dict(stored), options) if is_format_1 else stored)


def _from_format_1(spec: Json, options: Json) -> Json:
    written, is_own = spec["space"], spec["network"] is not None
    dimensions = {name: _dimension(name, given) for name, given in written.items()}
    schedule = {name: spec.pop(name) for name in ("epochs", "batch_size")}
    epochs = dimensions.get("epochs", {"high": schedule["epochs"]})
    inputs = {"digest": spec.pop("data"), "keeps_order": True}
    return spec | {
        "inputs": inputs,
        "holdout": options.get("holdout", 0.2),
        "preset": options.get("space", "core"),
        "space": {
            "dimensions": dimensions,
            "own_network": is_own,
            "base_rates": _BASE_RATES,
            "promising": {n: at for (n, ours), at in _PROMISING.items() if written.get(n) == ours},
        },
        "defaults": _DEFAULTS | schedule | {"network": "own" if is_own else "mlp"},
        "code": None,
        "steering": _STEERING | {"rungs": _rungs(epochs.get("high") or epochs["values"][-1])},
        "given": [*options, *(f"param {name}" for name in options.get("param", ()))],
    }


def _dimension(name: str, written: Any) -> Json:
    """A range was text, and its scale followed from its name or else its span."""
    if isinstance(written, list):
        return {"values": written}
    ends = written.split("..")
    integer = all(end.lstrip("-").isdigit() for end in ends)
    low, high = map(int if integer else float, ends)
    log = name in _LOG_RANGES or (name not in _LINEAR_RANGES and 0 < low * 10 <= high)
    return {"low": low, "high": high, "log": log, "integer": integer}


def _rungs(epochs: int) -> list[int]:
    first = max(round(epochs / 27), min(7, epochs // 5), 1)
    return [first * 3**n for n in range(12) if first * 3**n * 1.5 <= epochs]
