"""Files and data frames to columns of numbers, texts and dates."""

import warnings
from importlib import import_module

from hpsearch.core.errors import MachineError

# On a processor that is too old for it, Polars only warns, and then crashes.
warnings.filterwarnings("error", "Missing required CPU features", RuntimeWarning)
try:
    import_module("polars")
except RuntimeWarning:
    raise MachineError(
        "this processor lacks instructions, such as AVX2, that the usual build of Polars needs; "
        "install its other build with pip install 'polars[rtcompat]'"
    ) from None
