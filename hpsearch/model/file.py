"""Opening a model's file, which runs no code from it."""

from dataclasses import replace

from hpsearch.core import sealed
from hpsearch.core.config import Config
from hpsearch.core.errors import InputError
from hpsearch.data.encoding import Encoding
from hpsearch.data.migration import encoding_from_format_1
from hpsearch.engine.network import Build
from hpsearch.model.intervals import Intervals
from hpsearch.model.model import Member, Model
from hpsearch.model.saving import FORMAT, description, to_bytes

__all__ = ["description", "from_bytes", "to_bytes", "with_network"]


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
