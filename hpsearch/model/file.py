"""The model as safetensors: weights, and JSON for the rest. Reading one runs no code from it."""

from dataclasses import replace
from typing import Any

from hpsearch.core import sealed
from hpsearch.core.config import Config
from hpsearch.core.errors import InputError
from hpsearch.data.encoding import Encoding
from hpsearch.data.migration import encoding_from_format_1
from hpsearch.engine.network import Build
from hpsearch.model.intervals import Intervals
from hpsearch.model.model import Member, Model

FORMAT = 2


def to_bytes(model: Model) -> bytes:
    tensors = {
        f"{index}/{name}": array
        for index, member in enumerate(model.members)
        for name, array in member.weights.items()
    }
    facts = {
        "members": [member.config.params for member in model.members],
        "shares": [member.share for member in model.members],
        "table": model.table,
        "intervals": [each.to_json() for each in model.intervals],
    }
    return sealed.save(tensors, description(model) | facts)


def description(model: Model) -> dict[str, Any]:
    facts = {"format": FORMAT, "threshold": model.threshold, "network": model.network}
    return facts | {"encoding": model.encoding.to_json()}


def from_bytes(data: bytes) -> Model:
    tensors, stored = sealed.load(data)
    try:
        if stored["format"] > FORMAT:
            raise InputError(
                f"is in format {stored['format']} from a newer hpsearch; upgrade hpsearch"
            )
        if stored["format"] == 1:
            stored |= {"encoding": encoding_from_format_1(stored["encoding"]), "table": None}
            stored["shares"] = [1.0] * len(stored["members"])
        elif sealed.CHECKSUM not in stored:
            raise sealed.damaged()
        pairs = zip(stored["members"], stored["shares"], strict=True)
        members = tuple(Member(Config.of(params), {}, share) for params, share in pairs)
        for key in sorted(tensors):
            index, _, name = key.partition("/")
            members[int(index)].weights[name] = tensors[key]
        facts = stored["threshold"], stored["network"], stored["table"]
        intervals = tuple(map(Intervals.from_json, stored.get("intervals", ())))
        return Model(Encoding.from_json(stored["encoding"]), members, *facts, intervals=intervals)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError):
        raise sealed.damaged() from None


def with_network(model: Model, build: Build | None) -> Model:
    """The model ready to run. The name that it holds is only ever shown, never imported."""
    if model.network and build is None:
        raise InputError(
            f"the model has its own network; if you trust that code, give --network {model.network}"
        )
    return replace(model, build=build)
