"""Compile the kernels to an object file: `python -m hpsearch.engine.compiled.build FILE`."""

import sys
from pathlib import Path
from typing import Any

from llvmlite import binding
from numba import cfunc, from_dtype, types

from hpsearch.core.files import replacing
from hpsearch.engine.compiled import kernels
from hpsearch.engine.compiled.code import ENTRY, sealed, target_machine
from hpsearch.engine.compiled.layout import JOB
from hpsearch.engine.compiled.scalars import OPTIONS

# Every array is a view of memory that Python owns, so there are no references to count.
_NO_COUNTING = """
define void @NRT_incref(ptr %array) { ret void }
define void @NRT_decref(ptr %array) { ret void }
"""
_FROM_THE_C_LIBRARY = {"log1pf", "logf", "pow"}


def build(path: Path) -> None:
    signature = types.void(types.CPointer(from_dtype(JOB)), types.int64)
    compiled = cfunc(signature, **OPTIONS)(kernels.advance)
    module = binding.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = ENTRY
    machine = target_machine()
    _cut_loose(module, machine)
    with replacing(path) as scratch:
        scratch.write_bytes(sealed(machine.emit_object(module)))


def _cut_loose(module: Any, machine: Any) -> None:
    """Optimise away each use of Numba's runtime, which is absent where the code is loaded."""
    module.link_in(binding.parse_assembly(_NO_COUNTING))
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != ENTRY:
            symbol.linkage = "internal"
    tuning = binding.create_pipeline_tuning_options(3)
    tuning.slp_vectorization = True  # for the short, unrolled loops over a level's vector
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    outside = {f.name for f in module.functions if f.is_declaration} - _FROM_THE_C_LIBRARY
    if needed := {name for name in outside if not name.startswith("llvm.")}:
        raise RuntimeError(f"a kernel allocates or raises, and so needs {sorted(needed)}")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
