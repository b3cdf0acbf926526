"""Turns a message of any vendor, or any other record of an agent, into events. It goes by structure alone."""

import re
from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first, unstring
from fetchaudit.readers.traces.calls import (
    ARGUMENTS,
    OUTPUTS,
    Call,
    Event,
    Returned,
    Said,
    call_in,
    error_in,
    guessed_call,
    hosted_events,
    kind_of,
    meaning_of,
    own_result,
    result_in,
    text_of,
)
from fetchaudit.readers.traces.roles import role_by_label, role_of, speaker_of, unwrapped
from fetchaudit.readers.traces.tool_use import MAY_FETCH, purpose_of
from fetchaudit.readers.traces.written_calls import action_call, events_in_text

_DEEPEST = 12
_MOST_KEYED_ARGUMENTS = 2
_COMMON_FIELDS = frozenset(("role", "content", "tool_calls", "tool_call_id"))
_TEXT_KINDS = ("", "text", "input_text", "output_text")
_UNSPOKEN_KINDS = ("thinking", "reasoning", "redacted_thinking")
_PROMPTS = ("task", "question", "prompt", "instruction", "goal", "user_input", "query", "input")
_THOUGHTS = ("thought", "reasoning", "plan", "model_output", "llm_output")
_ANSWERS = ("final_answer", "final_output", "final_result", "prediction", "model_answer", "answer")
_TEXTS = ("text", "content", "message")
_OBSERVATIONS = ("observations", "tool_results", "tool_outputs", "results", *OUTPUTS)
# These repeat what the record has elsewhere, or describe tools without calling them.
_SKIPPED = re.compile(r"(?i)input_?messages|_message$|^raw$|^functions$|schema|definition|usage|metadata|config|^lc_")
# Results that a harness joins with line ends can be told apart if each is a whole document or a guard's notice.
_RESULT_END = re.compile(r"(?<=</html>)\s*\n(?=\S)|\n(?=\[fetch unusable: |(?i:<!doctype html))")
_NOTICE_LINE = re.compile(r"(?m)^(\[fetch unusable: [^\n]*)\n")
_NUMBERED = re.compile(r"(.+)_(\d+)")


def events(node: object, role: str | None = None, key: str = "", depth: int = 0) -> Iterator[Event]:
    """Yield the speech, calls and results in any part of a log.

    `role` is that of the message around the node, and `key` what the node is stored under.
    """
    if depth > _DEEPEST:
        return
    if isinstance(node, dict) and (common := _in_the_common_shape(node)) is not None:
        yield from common
    elif isinstance(node, dict):
        yield from _object(unwrapped(node), role, key, depth + 1)
    elif isinstance(node, list):
        for item in node:
            yield from events(item, role, key, depth + 1)
        # A step of LangChain's older agents is a pair of an action and its result.
        match node:
            case [{"tool": _, "tool_input": _}, str(result)] if role is None:
                yield Returned(None, result)
    elif isinstance(node, str) and role:
        yield from events_in_text(text_of(node) or "", role)
    elif isinstance(node, str) and ("\nObservation" in node or "</tool_call>" in node) and key not in _PROMPTS:
        yield from events_in_text(node, "assistant")


def _in_the_common_shape(message: Json) -> list[Event] | None:
    """The events of an OpenAI message that has no other field, which most messages are. None for any other."""
    if not message.keys() <= _COMMON_FIELDS:
        return None
    role, content, listed = message.get("role"), message.get("content"), message.get("tool_calls")
    if role == "tool" and isinstance(content, str) and (call_id := as_id(message.get("tool_call_id"))):
        return [Returned(call_id, content)]
    if role == "assistant" and not content and isinstance(listed, list):
        calls = [call_in(one, expected=True) for one in dicts(listed) if "function" in one]
        return [call for call in calls if call] if len(calls) == len(listed) else None
    return None


def _object(node: Json, role: str | None, key: str, depth: int) -> Iterator[Event]:
    kind, own_role = kind_of(node), role_of(node)
    announced = meaning_of(kind) or (None if own_role or kind in _TEXT_KINDS[1:] else meaning_of(key))
    if "observation" in node and "content" in node and "action" not in node:
        announced = "result"
    if kind in _UNSPOKEN_KINDS or node.get("thought") is True:
        return
    if hosted := hosted_events(node):
        yield from hosted
    elif own_role == "tool" and (call := call_in(node, expected=True)) and call.arguments is not None:
        yield from filter(None, (call, own_result(node, call)))
    elif own_role == "tool":
        yield from _tool_message(node, depth)
    elif (not own_role or announced or "action" in node) and (call := call_in(node, expected=announced == "call")):
        yield from _spoken(node, _THOUGHTS, "assistant")
        if announced != "result" or call.id is None:
            yield call
        if result := result_in(node, expected=True) if announced == "result" else own_result(node, call):
            yield result
    elif (not own_role or announced) and (result := result_in(node, expected=announced == "result")):
        yield result
    elif own_role:
        yield from _call_with_a_role(node, own_role) or _message(node, own_role, depth)
    elif (
        role
        and (kind in _TEXT_KINDS or isinstance(node.get("text"), str))
        and (text := text_of(first(node, "text", "content"))) is not None
    ):
        notes = dicts(node.get("annotations")) + dicts(node.get("citations"))
        cited = [url for note in notes if isinstance(url := note.get("url"), str) and url not in text]
        yield from events_in_text("\n".join([text, *cited]), role)
    else:
        yield from _fields(node, role, depth)


def _call_with_a_role(node: Json, role: str) -> list[Event]:
    """The events of a message that is a call too.

    A tool's name beside arguments is a call, whoever is said to speak.
    """
    if node.keys().isdisjoint(ARGUMENTS) or node.get("tool_calls") or isinstance(node.get("content"), list):
        return []
    is_announced = meaning_of(speaker_of(node) or "") == "call"
    if not (call := call_in(node, expected=is_announced)) or call.arguments is None:
        return []
    # A speaker's content is what it says, not what the tool returned.
    result = own_result(node if is_announced else node | {"content": None}, call)
    said = _spoken(node, _THOUGHTS if is_announced else (*_TEXTS, *_THOUGHTS), role)
    return [*said, call, *([result] if result else [])]


def _message(message: Json, role: str, depth: int) -> Iterator[Event]:
    content = first(message, "parts", "content", "value", "text", "message", "description")
    if role == "assistant" and (tool := message.get("recipient")) not in (None, "all", "user", "assistant"):
        yield Call(None, str(tool), text_of(content))
        return
    if meaning_of(speaker_of(message) or "") == "call" and isinstance(call := unstring(content), dict):
        yield from events(call, role, "tool_call", depth)
        return
    found = [*events(content, role, "", depth)]
    more = {key: value for key, value in message.items() if value and value is not content and _is_about_tools(key)}
    if not more and (calls := dig(message, "additional_kwargs", "tool_calls")):
        more = {"tool_calls": calls}
    listed = [event for event in found if isinstance(event, Call) and not event.in_text]
    added = [*_fields(more, None, depth)] if more else []
    if listed:
        # The calls are in the content too.
        ids = {call.id for call in listed}
        added = [event for event in added if isinstance(event, Said) or event.id not in ids]
    # Where a message holds the results of its own calls, its text is what the model made of them.
    yield from added + found if "toolInvocations" in more else found + added


def _is_about_tools(key: str) -> bool:
    return key in ("actions", "observation") or (meaning_of(key) is not None and not key.startswith("invalid"))


def _tool_message(message: Json, depth: int) -> Iterator[Event]:
    content = first(message, "content", "parts")
    blocks = dicts(content)
    if any(meaning_of(kind_of(block) or next(iter(block), "")) == "result" or "output" in block for block in blocks):
        yield from events(blocks, None, "tool_result", depth)
    elif result := result_in(message, expected=True):
        text = text_of(result.content) if result.id is None else None
        if text and text.startswith(("Call id: ", "Observation:", "<tool_response>")):
            yield from events_in_text(text, "user")
        else:
            speaker = speaker_of(message) or ""
            yield result._replace(tool=speaker) if purpose_of(speaker) in MAY_FETCH else result


def _fields(node: Json, role: str | None, depth: int) -> Iterator[Event]:
    """The events of an object that is no message, call or result: a run, a step of one, or a layer around either."""
    if steps := _numbered_steps(node):
        yield from events(steps, role, "", depth)
        return
    observed = next((key for key in _OBSERVATIONS if node.get(key) is not None), None)
    inside = [event for key, value in node.items() if key != observed for event in _field(key, value, role, depth)]
    if not inside and role is None and (labelled := _labelled(node)):
        yield labelled
        return
    if not inside and observed == "observation" and "url" in node:
        inside = [Call(None, "visit", {"url": node["url"]})]
    elif not inside and (guessed := guessed_call(node)):
        inside = [guessed]
    waiting = (
        [event for event in inside if isinstance(event, Call)]
        if not any(isinstance(event, Returned) for event in inside)
        else []
    )
    if role is None:
        yield from _spoken(node, _PROMPTS[:-1] if waiting else _PROMPTS, "user")
        yield from _spoken(node, _THOUGHTS, "assistant")
    yield from inside
    if observed and (waiting or observed.startswith("observation")):
        yield from _observed(node, node[observed], waiting, depth)
    elif len(waiting) == 1 and (error := error_in(node, None)):
        yield Returned(waiting[0].id, None, error)
    elif observed and not isinstance(node[observed], str):
        yield from events(node[observed], role, observed, depth)
    if role is None and not waiting:
        yield from _spoken(node, (*_ANSWERS, "response", "output", "result") if inside else _ANSWERS, "assistant")


def _labelled(node: Json) -> Said | None:
    """The task or answer in a record such as `{"type": "answer", "text": ...}`."""
    if not (role := role_by_label(node)):
        return None
    keys = (*_TEXTS, *_PROMPTS, "value") if role == "user" else (*_ANSWERS, *_TEXTS, *OUTPUTS, "value")
    value = first(node, *keys, "data", "payload")
    text = text_of(first(value, *keys) or value)
    return Said(role, text) if text and text.strip() else None


def _field(key: str, value: object, role: str | None, depth: int) -> Iterator[Event]:
    if not value or _SKIPPED.search(str(key)):
        return
    if key == "action" and isinstance(value, str):
        yield from filter(None, [action_call(value)])
    elif (
        isinstance(value, dict)
        and "url" in value
        and value.keys().isdisjoint(("status", "body"))
        and purpose_of(key) in MAY_FETCH
        and len(value) <= _MOST_KEYED_ARGUMENTS
    ):
        # The key is the tool, and its value the arguments.
        yield Call(None, key, value)
    elif not isinstance(value, str) or role is None:
        yield from events(value, role, str(key), depth)


def _observed(step: Json, observed: object, calls: list[Call], depth: int) -> Iterator[Event]:
    error = error_in(step, observed)
    if results := [event for event in events(observed, None, "", depth) if isinstance(event, Returned) and event.id]:
        yield from results
    elif isinstance(observed, list) and len(observed) == len(calls):
        yield from (Returned(call.id, one) for call, one in zip(calls, observed, strict=True))
    elif isinstance(observed, str) and len(parts := _joined_results(observed)) == len(calls) > 1:
        yield from (Returned(call.id, part) for call, part in zip(calls, parts, strict=True))
    elif len(calls) == 1:
        yield Returned(calls[0].id, observed, error)
    elif observed or error:
        yield Returned(None, observed, error)


def _joined_results(text: str) -> list[str]:
    return [part for piece in _RESULT_END.split(text.strip()) for part in _NOTICE_LINE.split(piece) if part]


def _numbered_steps(node: Json) -> list[Json]:
    """Gather the steps that a log has flattened into `tool_name_0`, `observation_0` and so on."""
    steps: dict[str, Json] = {}
    for key, value in node.items() if "observation_0" in node else ():
        if numbered := _NUMBERED.fullmatch(key):
            steps.setdefault(numbered[2], {})[numbered[1]] = value
    return [*steps.values()]


def _spoken(node: Json, keys: tuple[str, ...], role: str) -> Iterator[Event]:
    if isinstance(text := first(node, *keys), str) and text.strip():
        yield Said(role, text)
