"""The data in a pickle, read without importing or calling anything that it names.

It is never unpickled. This follows the opcodes that build plain values, and an object becomes a dict of its state.
"""

import pickletools
from typing import Any

_LITERALS = ("INT", "LONG", "FLOAT", "UNICODE", "BYTES", "STRING", "BYTEARRAY")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_IGNORED = ("PROTO", "FRAME")
# How many values each takes from the stack, if not all since the mark.
_COLLECTIONS = {"EMPTY_LIST": 0, "EMPTY_TUPLE": 0, "EMPTY_SET": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_OBJECTS = {"EMPTY_DICT": 0, "GLOBAL": 0, "STACK_GLOBAL": 2, "REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3}


def data_of(pickled: bytes) -> object:
    """Read the data in a pickle. Tuples and sets come back as lists. Raises ValueError."""
    machine = _Machine()
    try:
        for opcode, argument, _ in pickletools.genops(pickled):
            if opcode.name not in _IGNORED and opcode.name != "STOP":
                machine.step(opcode.name, argument)
        return machine.stack[-1]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"its pickle is damaged ({str(error)[:80]})") from None


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, object] = {}

    def step(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name == "MEMOIZE" or name.endswith("PUT"):
            self._memo[len(self._memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(self._memo[argument])
        elif name == "MARK":
            self._marks.append(len(stack))
        elif name in _CONSTANTS:
            stack.append(_CONSTANTS[name])
        elif name in _COLLECTIONS or name in ("LIST", "TUPLE", "FROZENSET"):
            stack.append(self._take(_COLLECTIONS.get(name)))
        elif name in _OBJECTS:
            self._take(_OBJECTS[name])
            stack.append({})
        elif name in ("SETITEM", "SETITEMS"):
            items = self._take(2 if name == "SETITEM" else None)
            stack[-1].update(pair for pair in zip(items[::2], items[1::2], strict=True) if _is_key(pair[0]))
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            items = self._take(1 if name == "APPEND" else None)
            if isinstance(stack[-1], list):
                stack[-1].extend(items)
        elif name == "BUILD":
            state = stack.pop()
            stack[-1].update(state if isinstance(state, dict) else {})
        elif name in ("POP", "POP_MARK"):
            self._take(1 if name == "POP" else None)
        elif any(word in name for word in _LITERALS):
            stack.append(bytes(argument) if isinstance(argument, bytearray) else argument)
        else:
            raise ValueError(f"{name} builds no data")

    def _take(self, count: int | None) -> list[Any]:
        start = self._marks.pop() if count is None else len(self.stack) - count
        taken, self.stack[start:] = self.stack[start:], []
        return taken


def _is_key(value: object) -> bool:
    return isinstance(value, (str, bytes, int))
