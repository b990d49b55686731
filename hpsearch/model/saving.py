"""What a model's file holds: weights as safetensors, and JSON for the rest."""

from typing import TYPE_CHECKING, Any

from hpsearch.core import sealed

if TYPE_CHECKING:
    from hpsearch.model.model import Model

FORMAT = 2


def to_bytes(model: "Model") -> bytes:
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


def description(model: "Model") -> dict[str, Any]:
    facts = {"format": FORMAT, "threshold": model.threshold, "network": model.network}
    return facts | {"encoding": model.encoding.to_json()}
