"""The data in a pickle, read without importing or calling anything that it names.

It is never unpickled. This follows the opcodes that build plain values, and an object becomes a dict of its state.
"""

import pickletools
from collections.abc import Iterator
from typing import IO, Any

from fetchaudit.model.urls import is_web_url

_LITERALS = ("INT", "LONG", "FLOAT", "UNICODE", "BYTES", "STRING", "BYTEARRAY")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_IGNORED = ("PROTO", "FRAME")
# How many values each takes from the stack, if not all since the mark.
_COLLECTIONS = {"EMPTY_LIST": 0, "EMPTY_TUPLE": 0, "EMPTY_SET": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_OBJECTS = {"EMPTY_DICT": 0, "GLOBAL": 0, "STACK_GLOBAL": 2, "REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3}
_MOST_MEMOIZED = 200_000
# On the stack: the name, its dict, a key and its value.
_NAME_TO_VALUE = 4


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


def members_of(stream: IO[bytes], name: str) -> Iterator[tuple[object, dict[Any, Any]]]:
    """Yield the key and the data of each object in the dict that a pickled object has under this name.

    They are not kept, so the pickle may be of any size. Raises ValueError.
    """
    machine = _Machine()
    try:
        for opcode, argument, _ in pickletools.genops(stream):
            if opcode.name not in _IGNORED and opcode.name != "STOP":
                machine.step(opcode.name, argument)
            if opcode.name == "BUILD":
                if name in machine.stack[-1]:
                    return
                if machine.is_in_member(name):
                    member = machine.stack.pop()
                    yield machine.stack.pop(), member
                    machine.forget_old_values()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"its pickle is damaged ({str(error)[:80]})") from None
    raise ValueError(f"its pickle has no object with a {name}")


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, object] = {}
        self._older_memo: dict[int, object] = {}
        self._urls: dict[int, object] = {}
        self._memoized = 0

    def is_in_member(self, name: str) -> bool:
        """Whether the last two values are a key and its value, in the dict that comes after this name."""
        return len(self.stack) >= _NAME_TO_VALUE and self.stack[-_NAME_TO_VALUE] == name

    def forget_old_values(self) -> None:
        """Drop what has not been referred to for long, but for URLs, which a chunk may share with any earlier one."""
        if len(self._memo) > _MOST_MEMOIZED:
            self._urls |= {place: value for place, value in self._older_memo.items() if is_web_url(value)}
            self._memo, self._older_memo = {}, self._memo

    def step(self, name: str, argument: Any) -> None:
        stack = self.stack
        if name == "MEMOIZE" or name.endswith("PUT"):
            self._memo[self._memoized if argument is None else argument] = stack[-1]
            self._memoized += 1
        elif name.endswith("GET"):
            if argument not in self._memo and self._older_memo:
                self._memo[argument] = self._older_memo.get(argument, self._urls.get(argument))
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
