"""Finds a layout's fields in records. The work is done once for each set of keys, not once a record."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from fetchaudit.model.loose_json import Json, unstring
from fetchaudit.readers.dialects.crawls.layouts import LAYOUTS, Layout
from fetchaudit.readers.dialects.crawls.names import DETAILS, FIELDS

# The path as the log spells it, the record's own key, and the names to follow from there.
Route = tuple[str, str, tuple[str, ...]]

ABSENT = object()


@lru_cache(maxsize=10_000)
def plain(name: object) -> str:
    return re.sub(r"[\s_./-]", "", str(name).lower())


class Plan:
    """Where each field of one layout is, in records with one set of keys."""

    def __init__(self, layout: Layout, keys: Mapping[str, str], chosen: Mapping[str, str]) -> None:
        self.layout = layout
        paths = {
            **FIELDS,
            **DETAILS,
            **layout.paths,
            **{name: (path,) for name, path in chosen.items() if FIELDS.get(name)},
        }
        self.routes = {name: routes for name, options in paths.items() if (routes := _routes(options, keys))}
        self.has_url_field = any(not rest and plain(key) == "url" for _, key, rest in self.routes.get("url", ()))
        marks = [[_routes([path], keys) for path in mark] for mark in layout.marks]
        self.marks = [mark for mark in marks if all(mark)]

    def fits(self, record: Json) -> bool:
        return any(
            all(any(follow(record, route) is not ABSENT for route in routes) for routes in mark) for mark in self.marks
        )

    def values(self, record: Json) -> tuple[dict[str, Any], dict[str, str]]:
        """The value of each field that is there, and the path that gave it. An empty string yields to a fuller one."""
        found: dict[str, Any] = {}
        where: dict[str, str] = {}
        for name, routes in self.routes.items():
            for route in routes:
                value = follow(record, route) if route[2] else record[route[1]]
                if value is None or value is ABSENT or (value == "" and name in found):
                    continue
                if name == "body" and isinstance(value, dict) and plain(route[1]) != "body" and len(routes) > 1:
                    continue
                found[name], where[name] = value, route[0]
                if value != "":
                    break
        return found, where


@lru_cache(maxsize=1000)
def plans_for(record_keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> list[Plan]:
    """The layouts that records with these keys could have, the most particular first."""
    keys = {plain(key): key for key in reversed(record_keys)}
    return [plan for layout in LAYOUTS if (plan := Plan(layout, keys, dict(chosen))).marks]


def follow(record: Json, route: Route) -> object:
    value: object = record[route[1]]
    for name in route[2]:
        # Tables keep nested objects as JSON in a cell.
        if isinstance(value, str) and route[1] in ("metadata", "response", "request"):
            value = unstring(value)
        if isinstance(value, dict):
            value = next((inner for key, inner in value.items() if plain(key) == name), ABSENT)
        elif isinstance(value, list) and name.isdigit() and int(name) < len(value):
            value = value[int(name)]
        else:
            return ABSENT
    return value


def _routes(paths: Iterable[str], keys: Mapping[str, str]) -> list[Route]:
    routes: list[Route] = []
    for path in paths:
        head, *rest = path.split(".")
        if (key := keys.get(plain(path))) is not None:
            routes.append((str(key), key, ()))
        elif (key := keys.get(plain(head))) is not None:
            routes.append((".".join((key, *rest)), key, tuple(map(plain, rest))))
    return routes
