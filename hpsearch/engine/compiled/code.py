"""Load the kernels' machine code, compiling it the first time.

Numba's own cache needs Numba imported and started, half a second on every run. An object file
in the user's cache folder loads in milliseconds, and also serves a read-only install.
"""

import ctypes
import hashlib
import logging
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from hpsearch.core import roles
from hpsearch.core.errors import MachineError
from hpsearch.core.machine import cache_folder
from hpsearch.engine.compiled.layout import CPU_FEATURES

ENTRY = "hpsearch_advance"

log = logging.getLogger(__name__)


@cache
def advance_function() -> Any:
    """`kernels.advance` as a C function of (the job's address, epochs)."""
    _require_executable_memory()
    try:
        code = _object_code(cache_folder())
    except OSError as error:
        log.warning("cannot keep compiled code (%s); set HPSEARCH_CACHE to a folder", error)
        with tempfile.TemporaryDirectory() as folder:
            code = _object_code(Path(folder))
    linker = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    linker.add_object_file(binding.ObjectFileRef.from_data(code))
    linker.finalize_object()
    address = linker.get_function_address(ENTRY)
    linker.detach()  # the code must outlive this object, and any thread that still runs it
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)


def target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(binding.get_host_cpu_name(), CPU_FEATURES, opt=3, jit=True)


def _require_executable_memory() -> None:
    """LLVM does not report a refusal, and the first call of its code would crash."""
    try:
        binding.check_jit_execution()
    except OSError:
        raise MachineError(
            "this machine forbids running code that was compiled in memory, as systemd's "
            "MemoryDenyWriteExecute and SELinux can; lift that policy, or use --engine torch"
        ) from None


def _object_code(folder: Path) -> bytes:
    path = folder / f"kernels-{_digest()}.o"
    if code := _stored(path):
        return code
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    log.info("Compiling the engine for this machine; this happens once.")
    with FileLock(path.with_suffix(".lock")):
        if not _stored(path):
            _compile(path)
    if not (code := _stored(path)):
        raise OSError(f"{path} does not read back as it was written")
    return code


def sealed(code: bytes) -> bytes:
    """With a checksum at its end, since LLVM crashes on a damaged object file."""
    return code + hashlib.sha256(code).digest()


def _stored(path: Path) -> bytes | None:
    """The file's code, if it is there and whole."""
    content = path.read_bytes() if path.exists() else b""
    code = content[: -hashlib.sha256().digest_size]
    return code if sealed(code) == content else None


def _compile(path: Path) -> None:
    # In another process, Ctrl-C is answered at once and Numba's memory is given back.
    command = [sys.executable, "-P", "-m", "hpsearch.engine.compiled.build", str(path)]
    environment = {name: v for name, v in os.environ.items() if not name.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    environment["NUMBA_OPT"] = "0"  # or it optimises each kernel again in every caller
    done = subprocess.run(command, env=environment, capture_output=True, errors="replace")
    if done.returncode:
        reason = (done.stderr.strip() or f"exit status {done.returncode}").splitlines()[-1]
        raise MachineError(f"the engine did not compile: {reason}; try --engine torch")


def _digest() -> str:
    """Names the code by all that it depends on, so that hosts can share one cache folder."""
    here = Path(__file__).parent
    digest = hashlib.sha256(
        f"{llvmlite.__version__} {binding.get_process_triple()} {CPU_FEATURES}".encode()
    )
    for source in [here.parent / "rules.py", Path(roles.__file__), *sorted(here.glob("*.py"))]:
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
