"""The model as one PyTorch module, and that module as a graph for other runtimes."""

import json
import logging
import warnings
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hpsearch.engine.modules import MlpStack, restored
from hpsearch.engine.rules import unlinked
from hpsearch.model.file import description
from hpsearch.model.model import Model

log = logging.getLogger(__name__)


class Ensemble(nn.Module):
    """Encoded rows (rows, inputs) to (rows, outputs), as `Model.outputs` does."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        target, sizes = model.encoding.target, model.sizes
        self.kind, self.is_numeric, self.link = target.kind, target.is_numeric, target.link
        self.networks = nn.ModuleList()
        for config, members in groupby(model.members, lambda member: member.config):
            weights = [member.weights for member in members]
            if config.network == "mlp":
                self.networks.append(MlpStack(config, weights, sizes[0]))
            else:
                self.networks.extend(restored(config, w, *sizes, model.build) for w in weights)
        shares = torch.tensor([member.share for member in model.members])
        self.shares = nn.Buffer((shares / shares.sum())[:, None, None])
        self.center = nn.Buffer(torch.tensor(target.center or 0.0))
        self.scale = nn.Buffer(torch.tensor(target.scale or 1.0))
        self.floor = nn.Buffer(torch.tensor(target.floor, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        outputs = [network(x) for network in self.networks]
        logits = torch.cat([each if each.ndim == 3 else each[None] for each in outputs])
        if self.is_numeric:
            numbers = unlinked(self.link, logits, self.center, self.scale)
            return torch.maximum((numbers * self.shares).sum(0), self.floor)
        chances = logits.softmax(2) if self.kind == "multiclass" else logits.sigmoid()
        return (chances * self.shares).sum(0)


def save_program(model: Model, path: Path) -> None:
    torch.export.save(
        _program(model), path, extra_files={"hpsearch.json": json.dumps(description(model))}
    )


def traced(model: Model, opset: int) -> Any:
    """As an ONNX model."""
    log.info("Tracing the networks with PyTorch, which takes some seconds.")
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)  # it warns of absent packages that these networks do not use
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            program = torch.onnx.export(
                _program(model),
                input_names=["x"],
                output_names=["output"],
                opset_version=opset,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program
    return program.model


def _program(model: Model) -> Any:
    example, rows = torch.zeros(2, model.sizes[0].inputs), {0: torch.export.Dim("rows")}
    program = torch.export.export(model.to_torch(), (example,), dynamic_shapes=(rows,))
    program.example_inputs = None  # they would be saved as a pickle
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # the paths of the machine that exported it
    return program
