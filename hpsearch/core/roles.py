"""What each input of a network is, and so which of its parts read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

PLAIN = "plain"  # goes in as it is
NUMBER = "number"  # also gets an embedding
SQUASHED = "squashed"  # a number whose tails were drawn in; the linear path reads its RAW twin
RAW = "raw"  # for the linear path alone
Role = str | int  # a count stands for the code of one of that many levels

SINE_OUTPUTS = 3  # values that a number's sines are mixed into
LEVEL_WIDTH = 8  # values in a level's vector


@dataclass(frozen=True, eq=False)
class Roles:
    """Indices of inputs."""

    inputs: int
    numbers: Any
    dense: Any  # all that the first layer reads directly: the numbers, and then the plain inputs
    linear: Any
    lookups: Any
    first_levels: Any  # for each lookup, where its levels start among those of all
    levels: int

    @classmethod
    def of(cls, roles: Sequence[Role]) -> "Roles":
        def having(*wanted: Role) -> Any:
            return np.flatnonzero([role in wanted for role in roles])

        counts = [role for role in roles if isinstance(role, int)]
        numbers, starts = having(NUMBER, SQUASHED), np.cumsum([0, *counts])
        dense, linear = np.append(numbers, having(PLAIN)), having(PLAIN, NUMBER, RAW)
        return cls(
            len(roles), numbers, dense, linear, having(*counts), starts[:-1], int(starts[-1])
        )

    @classmethod
    def plain(cls, inputs: int) -> "Roles":
        return cls.of([PLAIN] * inputs)

    @property
    def are_plain(self) -> bool:
        return len(self.dense) == self.inputs and not len(self.numbers)

    def learned_inputs(self, sines: int) -> int:
        """How many inputs to the first layer are embeddings. They come before the dense ones."""
        return SINE_OUTPUTS * len(self.numbers) * bool(sines) + LEVEL_WIDTH * len(self.lookups)

    def embedding_parameters(self, sines: int) -> int:
        return len(self.numbers) * sines * (2 + SINE_OUTPUTS) + self.levels * LEVEL_WIDTH
