"""However the next version of an SDK changes its logs, a wall in them is either judged or unread."""

import json
from functools import partial

from agent_logs import records_of
from bodies import judgements
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import DATA
from stories import STORIES

from fetchaudit.model.records import Step

TRACES = STORIES | {path.stem: [*map(json.loads, path.read_text().splitlines())] for path in (DATA / "sdk").iterdir()}
WALL = "Just a moment"
TYPE_KEYS = ("type", "kind", "part_kind", "run_type", "openinference.span.kind", "gen_ai.operation.name")
KEYED_TYPES = ("toolUse", "toolResult", "functionCall", "functionResponse", "function_call", "function_response")
WRAPPERS = {
    "a result": lambda text: {"result": text},
    "an unknown key": lambda text: {"fetched_resource": text},
    "a list": lambda text: [text],
    "a text block": lambda text: [{"type": "text", "text": text}],
    "an unknown block": lambda text: [{"type": "page_snapshot", "snapshot": {"markup": text}}],
    "an object with more": lambda text: {"outcome": {"value": text, "tokens": 3}, "schema_version": 2},
    "JSON text": lambda text: json.dumps({"delivery": {"value": text}}),
    "a JSON string": json.dumps,
}


def changed(value, change):
    """Apply a change to every part of a value, also inside JSON that is held as text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return json.dumps(changed(json.loads(value), change))
        except ValueError:
            pass
    if isinstance(value, dict):
        if value.keys() == {"stringValue"}:
            inner = changed(value["stringValue"], change)
            return {"stringValue": inner if isinstance(inner, str) else json.dumps(inner)}
        value = {key: changed(inner, change) for key, inner in value.items()}
    elif isinstance(value, list):
        value = [changed(inner, change) for inner in value]
    return change(value)


def types_of(part):
    if not isinstance(part, dict):
        return []
    attribute = [part["value"].get("stringValue")] if part.get("key") in TYPE_KEYS else []
    named = [*attribute, *map(part.get, TYPE_KEYS), *(key for key in KEYED_TYPES if part.get(key))]
    return [name for name in named if isinstance(name, str)]


def renamed(old, new, part):
    if old not in types_of(part):
        return part
    if part.get("key") in TYPE_KEYS:
        return part | {"value": {"stringValue": new}}
    return {
        new if key == old and key in KEYED_TYPES else key: new if key in TYPE_KEYS and value == old else value
        for key, value in part.items()
    }


def with_a_key(keys, value, part):
    return part | {"next_version": value} if isinstance(part, dict) and (*part,) == keys else part


def with_a_sibling(keys, place, part):
    if isinstance(part, list) and any(isinstance(item, dict) and (*item,) == keys for item in part):
        return [*part[:place], {"type": "next_version", "budget": {"left": 3}}, *part[place:]]
    return part


def wrapped(wrapper, part):
    return WRAPPERS[wrapper](part) if isinstance(part, str) and WALL in part else part


def changes_of(trace):
    parts = []
    changed(trace, lambda part: parts.append(part) or part)
    types = sorted({name for part in parts for name in types_of(part)})
    shapes = sorted({(*part,) for part in parts if isinstance(part, dict)})
    return [
        [partial(renamed, old, new) for old in types for new in ("novelty", f"{old}_20280101", f"beta.{old}")],
        [partial(with_a_key, keys, value) for keys in shapes for value in (1, "on", {"type": "new", "level": [1]})],
        [partial(with_a_sibling, keys, place) for keys in shapes for place in (0, 1, 1000)],
        [partial(wrapped, wrapper) for wrapper in WRAPPERS],
    ]


def is_judged_or_unread(trace):
    records = records_of(trace)
    fetches = [fetch for one in records if (fetch := one.fetch if isinstance(one, Step) else one)]
    is_judged = any(one.verdict == "BLOCKED" for one in judgements(*fetches))
    return is_judged or any(one.unread for one in records if isinstance(one, Step))


@settings(max_examples=400)
@given(st.sampled_from(sorted(TRACES)), st.data())
def test_a_wall_is_judged_or_unread_after_any_change(name, data):
    change = data.draw(st.one_of(map(st.sampled_from, filter(None, changes_of(TRACES[name])))))
    assert is_judged_or_unread([changed(record, change) for record in TRACES[name]])
