"""What a function writes to outside itself. That is a record of its calls, not part of it."""

import dis
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

_GROWING = ("append", "extend", "add")
_LOADING_A_METHOD = ("LOAD_METHOD", "LOAD_ATTR")


class Writes:
    """Read from its bytecode. A write that this misses makes a new study, never a stale one."""

    def __init__(self, code: CodeType) -> None:
        self._assigned: set[str] = set()
        self._grown: set[str] = set()  # as by `calls.append(x)`
        self._filled: set[str] = set()  # as by `seen[x] = y`
        self._used: set[str] = set()  # in any other way
        self._keys = defaultdict[str, set[Any]](set)  # as by `config["lr"] = x`
        self._attributes = defaultdict[str, set[str]](set)  # as by `args.lr = x`
        self._read(code)

    def unwritten(self, name: str, value: Any) -> Iterator[Any]:
        """What is left of an outer variable: all of it, a part, or nothing."""
        is_collection = isinstance(value, list | set | dict | deque)
        # One that is filled and also read may hold settings, under keys that cannot be told apart.
        is_record = name in self._grown or name in self._filled - self._used
        if name in self._assigned or (is_record and is_collection):
            return
        if name in self._keys and isinstance(value, Mapping | list):
            items = value.items() if isinstance(value, Mapping) else enumerate(value)
            yield {key: item for key, item in items if key not in self._keys[name]}
        elif name in self._attributes and _has_plain_attributes(value):
            yield type(value)
            yield {key: v for key, v in vars(value).items() if key not in self._attributes[name]}
        else:
            yield value

    def _read(self, code: CodeType) -> None:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
                self._assigned.add(step.argval)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                self._read_use(step.argval, steps[index + 1 : index + 4])
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._read(constant)

    def _read_use(self, name: str, after: list[dis.Instruction]) -> None:
        first, rest = after[0], [step.opname for step in after[1:]]
        is_indexed = rest[:1] == ["STORE_SUBSCR"] or rest == ["COPY", "COPY"]  # by = or +=
        if first.opname == "STORE_ATTR":
            self._attributes[name].add(first.argval)
        elif first.opname == "COPY" and rest[:1] == ["LOAD_ATTR"]:  # state.count += 1
            self._attributes[name].add(after[1].argval)
        elif is_indexed and first.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            self._keys[name].add(first.argval)
        elif first.opname in _LOADING_A_METHOD:
            (self._grown if first.argval in _GROWING else self._used).add(name)
        elif (is_indexed or rest == ["LOAD_ATTR", "STORE_SUBSCR"]) and _loads_one(first):
            self._filled.add(name)
        else:
            self._used.add(name)


def _loads_one(step: dis.Instruction) -> bool:
    return step.opname.count("LOAD_") == 1 and step.opname.startswith("LOAD_")


def _has_plain_attributes(value: Any) -> bool:
    is_code = isinstance(value, ModuleType | type) or hasattr(value, "__code__")
    return hasattr(value, "__dict__") and not is_code and not isinstance(value, Mapping)
