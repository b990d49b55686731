"""What networks can be trained to minimise. Settings, specs and problems hold a loss by name."""

from typing import Any, NamedTuple

from hpsearch.core import values
from hpsearch.core.errors import InputError

NUMERIC = ("mse", "mae", "msle", "poisson", "tweedie", "quantile")
# The open range of each family's parameter, and its default.
_PARAMETERS = {"tweedie": (1, 2, 1.5), "quantile": (0, 1, 0.5)}


class Loss(NamedTuple):
    family: str
    parameter: float = 0.0  # Tweedie's power, or the quantile

    @classmethod
    def of(cls, name: str) -> "Loss":
        """From a name such as `mse` or `quantile=0.9`."""
        family, _, parameter = name.partition("=")
        return cls(family, float(parameter or 0))

    @property
    def is_numeric(self) -> bool:
        return self.family in NUMERIC

    @property
    def link(self) -> str:
        """What networks predict of a numeric target: its `identity`, `log` or `log1p`."""
        return {"poisson": "log", "tweedie": "log", "msle": "log1p"}.get(self.family, "identity")

    @property
    def degree(self) -> float:
        """Scaling a numeric target and its prediction scales the loss by this power."""
        return {"mse": 2, "msle": 2, "tweedie": 2 - self.parameter}.get(self.family, 1)


def parse_loss(value: Any) -> str:
    """A numeric loss, in one spelling."""
    name, has_parameter, written = str(value).partition("=")
    family = values.one_of("loss", NUMERIC)(name)
    if family not in _PARAMETERS:
        if has_parameter:
            raise InputError(f"{family} takes no value; leave out ={written}")
        return family
    low, high, usual = _PARAMETERS[family]
    parameter = values.number(written) if has_parameter else usual
    if not low < parameter < high:
        raise InputError(f"{value!r} is not between {low} and {high}; try {family}={usual}")
    return f"{family}={parameter}"
