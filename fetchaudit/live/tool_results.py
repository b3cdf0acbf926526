"""Turns whatever a guarded tool returns into data for the envelope opener, and cuts its unusable pages out again."""

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from email.message import Message
from enum import Enum
from typing import Any

from fetchaudit.extract.envelopes.structure import decoded_result
from fetchaudit.live.inputs import is_response, native_record
from fetchaudit.model.headers import header_map
from fetchaudit.model.records import DECODED, Place, ToolObject
from fetchaudit.readers import read_fetch

BODIES = (str, bytes, bytearray, memoryview)
_DEEPEST = 16
_HEADING = re.compile(r"[^\n]{0,60}https?://\S+\n")
# A shorter page may be a few words of another text.
_LEAST_COPY_CHARS = 20


def members_of(value: Any) -> dict[Any, Any] | list[Any] | None:
    """What a collection or an object is made of, or None for a plain value."""
    if isinstance(value, Mapping) or hasattr(type(value), "model_fields"):
        return dict(value)
    if isinstance(value, Message):
        return dict(value.items())
    if isinstance(value, (*BODIES, int, float, Enum, type, BaseException, Iterator)) or callable(value):
        return None
    if isinstance(value, (list, tuple, Set)) or type(value).__module__ == "collections":
        return list(value) if isinstance(value, Iterable) else None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    slots = (name for kind in type(value).__mro__ for name in _listed(vars(kind).get("__slots__", ())))
    own = {name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)}
    return own | getattr(value, "__dict__", {}) or None


def _listed(names: str | Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


class ResultData:
    """A tool's result as plain data, in which a `Fetch` stands for each response, bytes or exception."""

    def __init__(self, result: object) -> None:
        # Its JSON says all that the data does, so a scan of that would find the same pages.
        self.is_json = True
        self.has_responses = False
        self._seen: set[int] = set()
        self.value = self._data(result, 0, None)

    def as_text(self) -> str:
        """The data as JSON."""
        return json.dumps(self.value, ensure_ascii=False, default=lambda response: response.body)

    def _data(self, value: Any, depth: int, headers: object) -> object:
        if value is None or type(value) in (str, int, float, bool):
            return value
        if isinstance(value, (str, int, float)):
            return str.__str__(value) if isinstance(value, str) else value + 0
        if isinstance(value, (*BODIES, Exception)) or is_response(value):
            self.is_json, self.has_responses = False, self.has_responses or is_response(value)
            if isinstance(value, Exception):
                return read_fetch(native_record(None, None, error=value))
            return read_fetch(native_record(value, None, header_map(headers) if isinstance(value, BODIES) else None))
        members = members_of(value) if depth < _DEEPEST else None
        is_collection = isinstance(value, (Mapping, list, tuple))
        if members is None or hasattr(value, "scheme") or (not is_collection and _prints_as_markup(value)):
            return str(value)
        if id(value) in self._seen:
            return None
        self._seen.add(id(value))
        headers = next(filter(_may_be_headers, members.values() if isinstance(members, dict) else members), None)
        if isinstance(members, dict):
            fields = {_name(key): self._data(member, depth + 1, headers) for key, member in members.items()}
            data: object = fields if isinstance(value, (Mapping, Message)) else ToolObject(fields)
        else:
            items = [self._data(member, depth + 1, headers) for member in members]
            data = items if isinstance(value, list) else tuple(items)
        # The same collection may stand twice, but an object that refers back to its holder would never end.
        if is_collection or dataclasses.is_dataclass(value):
            self._seen.remove(id(value))
        self.is_json &= type(data) in (dict, list)
        return data


def _name(key: object) -> str:
    return key.decode("latin-1") if isinstance(key, bytes) else str(key)


def _may_be_headers(value: object) -> bool:
    return isinstance(value, Mapping) and any(_name(key).lower() == "content-type" for key in value)


def _prints_as_markup(value: object) -> bool:
    """Whether an object is a parsed document, which stands for its markup and not for its nodes."""
    return type(value).__str__ is not object.__str__ and str(value).lstrip().startswith("<") and "</" in str(value)


def with_notices(result: object, notices: Mapping[Place, str], kept: Set[Place], bodies: Mapping[str, str]) -> object:
    """The result with a notice at each of these places, and for each copy of these bodies outside the `kept` places."""
    if () in notices:
        return notices[()]
    if () in kept or isinstance(result, Exception):
        return result
    by_step: dict[object, dict[Place, str]] = defaultdict(dict)
    kept_by_step: dict[object, set[Place]] = defaultdict(set)
    for place, notice in notices.items():
        by_step[place[0]][place[1:]] = notice
    for place in kept:
        kept_by_step[place[0]].add(place[1:])
    if isinstance(result, BODIES) or is_response(result):
        text = result if isinstance(result, str) else read_fetch(native_record(result, None)).body or ""
        changed = _text_with_notices(text, by_step, kept_by_step, bodies)
        return result if changed == text else changed
    if (members := members_of(result)) is None or not (notices or isinstance(result, (Mapping, list, tuple))):
        return result
    steps = [*map(_name, members)] if isinstance(members, dict) else range(len(members))
    old = [*members.values()] if isinstance(members, dict) else members
    new = [with_notices(one, by_step[step], kept_by_step[step], bodies) for step, one in zip(steps, old, strict=True)]
    if all(one is other for one, other in zip(new, old, strict=True)):
        return result
    if isinstance(members, dict):
        return dict(zip(members, new, strict=True))
    return result._make(new) if hasattr(result, "_make") else tuple(new) if isinstance(result, tuple) else new


def _text_with_notices(
    text: str, notices: Mapping[Any, dict[Place, str]], kept: Mapping[Any, set[Place]], bodies: Mapping[str, str]
) -> str:
    if DECODED in notices:
        inner = with_notices(decoded_result(text), notices[DECODED], kept.get(DECODED, set()), bodies)
        return json.dumps(inner, ensure_ascii=False)
    for start, end in sorted(notices, reverse=True):
        # A section's first line names its URL.
        heading = _HEADING.match(text, start, end)
        text = text[: heading.end() if heading else start] + next(iter(notices[start, end].values())) + text[end:]
    for body, notice in () if notices or kept else bodies.items():
        if len(body) >= _LEAST_COPY_CHARS:
            for spell in (
                str,
                lambda one: json.dumps(one)[1:-1],
                lambda one: json.dumps(one, ensure_ascii=False)[1:-1],
            ):
                text = text.replace(spell(body), spell(notice))
    return text
