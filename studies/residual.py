"""A worked example of your own network: `hpsearch run studies/boston-residual.toml`."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn


class Block(nn.Module):
    def __init__(self, units: int, dropout: float) -> None:
        super().__init__()
        self.inner = nn.Sequential(
            nn.LayerNorm(units),
            nn.Linear(units, units),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(units, units),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.inner(x)


def build(params: Mapping[str, Any], inputs: int, outputs: int) -> nn.Module:
    """From (rows, inputs) to (rows, outputs), with no final activation."""
    units = params["units"]
    blocks = [Block(units, params["dropout"]) for _ in range(params["blocks"])]
    return nn.Sequential(nn.Linear(inputs, units), *blocks, nn.Linear(units, outputs))
