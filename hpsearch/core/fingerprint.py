"""A digest of what a function does: its code, and all that it has bound or refers to."""

import hashlib
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from hpsearch.core.writes import Writes

_STANDARD_LIBRARY, _INSTALLED = sysconfig.get_path("stdlib"), ("site-packages", "dist-packages")
_PLAIN = (type(None), type(...), bool, int, float, complex, str)
_BOOKKEEPING = {"__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__annotations__", "__slotnames__", "__dataclass_fields__"}


def name_of(function: str | Callable[..., Any]) -> str:
    """As `module:function`."""
    if isinstance(function, str):
        return function
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def fingerprint(function: Callable[..., Any]) -> str:
    """Comments, layout and the file's place do not count. Libraries count by name alone."""
    inner = function
    while isinstance(inner, partial):
        inner = inner.func
    home = str(getattr(inner, "__module__", "")).partition(".")[0]
    return _Walk(home).digest(function)[:24]


class _Walk:
    def __init__(self, home: str) -> None:
        self._home = home  # the user's package, even if it is installed
        self._digests: dict[int, tuple[Any, str]] = {}  # each object is kept, so that its id is too

    def digest(self, value: Any) -> str:
        if isinstance(value, bytes):  # an array's may be many
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self._digests:
            self._digests[id(value)] = value, "itself"
            parts = repr([self.digest(part) for part in self._parts(value)])
            self._digests[id(value)] = value, hashlib.sha256(parts.encode()).hexdigest()
        return self._digests[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, FunctionType | type):
            yield from self._definition(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, staticmethod | classmethod | property):
            yield value.fget if isinstance(value, property) else value.__func__
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self.digest, value))
        elif isinstance(value, list | tuple | Mapping):
            yield from value.items() if isinstance(value, Mapping) else value
        else:
            yield from _state(value)

    def _definition(self, value: FunctionType | type) -> Iterator[Any]:
        is_ours = self._is_the_users(value.__module__)
        if not is_ours:
            yield from (value.__module__, value.__qualname__)
        if isinstance(value, type):
            members = {n: v for n, v in vars(value).items() if n not in _BOOKKEEPING}
            yield from (value.__bases__, members) if is_ours else ()
            return
        writes = Writes(value.__code__)
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                # A library's decorator may hold the user's function.
                if is_ours or callable(cell.cell_contents):
                    yield from writes.unwritten(name, cell.cell_contents)
        if is_ours:
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            names = set(_names(value.__code__))
            for name, found in self._referred_to(value.__globals__, names, set()):
                yield from writes.unwritten(name, found)

    def _referred_to(
        self, scope: dict[str, Any], names: set[str], seen: set[str]
    ) -> Iterator[tuple[str, Any]]:
        """`names` with their values in `scope`, and in the user's modules that they lead to."""
        for name in sorted(names & scope.keys() - {"__file__", "__name__"}):
            yield name, (value := scope[name])
            if isinstance(value, ModuleType) and value.__name__ not in seen:
                seen.add(value.__name__)
                if self._is_the_users(value.__name__):
                    yield from self._referred_to(vars(value), names, seen)

    def _is_the_users(self, module: str | None) -> bool:
        name = module or "__main__"
        if name == "__main__" or name.partition(".")[0] == self._home:
            return True
        file = getattr(sys.modules.get(name), "__file__", None)
        is_library = str(file).startswith(_STANDARD_LIBRARY) or any(
            f in str(file) for f in _INSTALLED
        )
        return bool(file) and not is_library


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _state(value: Any) -> Iterator[Any]:
    """Any other object: what pickling it would keep, as far as it allows."""
    yield type(value)
    if hasattr(value, "detach") and hasattr(value, "numpy"):  # a tensor
        value = value.detach().cpu().numpy()
    if hasattr(value, "__array_interface__") and hasattr(value, "tobytes"):
        yield from (value.shape, value.tolist() if value.dtype.hasobject else value.tobytes())
        return
    with suppress(Exception):  # an open file or a lock is known by its type alone
        reduced = value.__reduce_ex__(4)
        for part in [reduced] if isinstance(reduced, str) else reduced:
            yield list(part) if isinstance(part, Iterator) else part
