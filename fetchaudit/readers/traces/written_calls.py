"""Calls and results that a model and its harness write as text: in tags, as ReAct steps, or as code."""

import re
from collections.abc import Iterator

import regex

from fetchaudit.model.loose_json import dicts, first, unstring
from fetchaudit.readers.traces.calls import Call, Event, Returned, Said, call_in
from fetchaudit.readers.traces.tool_use import Purpose, purpose_of

_CALL_TAGS = "tool_call|function_call|use_mcp_tool|tool_use|invoke"
_RESULT_TAGS = "tool_response|tool_result|tool_output|function_results?|observation|information"
_NEXT_STEP = r"(?=\n(?:Thought|Action|Observation|Final Answer)(?: \d+)?:|\Z)"
_PARTS = re.compile(
    rf"<(?P<call_tag>{_CALL_TAGS})(?P<call>[ >].*?)(?:</(?P=call_tag)>|\Z)"
    rf"|<(?P<result_tag>{_RESULT_TAGS})>\s*(?P<result>.*?)(?:</(?P=result_tag)>|\Z)"
    r"|^Calling tools:\n(?P<listed>\[\{[^\n]*)"
    rf"|^Action(?: \d+)?:\s*(?P<action>.*?){_NEXT_STEP}"
    rf"|^(?:Call id: (?P<id>\S+)\n(?:Observation|(?P<failed>Error))|Observation(?: \d+)?):\s*"
    rf"(?P<observed>.*?){_NEXT_STEP}"
    r"|<think>.*?(?:</think>|\Z)",
    re.DOTALL | re.MULTILINE,
)
# A text with none of these, after a line break is put before it, has no such part.
_SIGNS = (
    *("<tool_", "<function_", "<use_mcp", "<invoke", "<think>", "<observation>", "<information>"),
    *("\nAction", "\nObservation", "\nCall id", "\nCalling tools"),
)
# Other ways in which harnesses open a message that is a result.
_RESULT_HEADING = re.compile(
    r"(?i)\s*(?:observation(?: \d+)?:|\[[^\n]{1,300}\] result:"
    r"|(?:tool|execution|function) (?:result|output|response)[^\n]{0,60}:"
    r"|(?:code |command )?(?:output|results?|stdout):|<(?:output|result|execution_results?)>|(?=exitcode: \d))\s*"
)
_NAMED = re.compile(r"""(?:<function=|<(?:tool_)?name>|\bname=["']|\A>\s*(?=\w+\s*<arg_key>))\s*([\w.-]+)""")
_ARGUMENT = re.compile(
    r"""(?:<parameter[= ](?:name=)?["']?|<(?:arg_key>)?)(\w+)["']?(?:</arg_key>\s*<arg_value)?>\s*([^<]*+)"""
)
_ACTION = re.compile(r"(?s)`*([\w.-]+(?: [\w.-]+){0,4})`*\s*(?:\nAction Input(?: \d+)?:|[\[(:])?\s*(.*)")
_IN_A_URL = r"""[^\s<>"'`\]]"""
_URL = rf"https?://{_IN_A_URL}+"
_CODE = re.compile(
    r"(?s)(?:```(python|py|tool_code|bash|sh)\n|<(?:code|python|execute\w*)>)(.*?)(?:```|</(?:code|python|execute\w*)>|\Z)"
)
# A name, nothing but punctuation and the words of a call, and a URL. Looking back from each URL is quickest.
_CALL_OF_A_URL = regex.compile(
    r"""http(?<=(?<![\w.])([A-Za-z][\w.]{2,40})(?: ?\[|[(>"'])"""
    r"""(?:[\s"':,=({\[<>]|urls?|link|arguments|args|param(?:eter)?s?|action_input|input){0,40}http)"""
    rf"(s?://{_IN_A_URL}++)(?!\S*\]\()"
)


def events_in_text(text: str, role: str) -> Iterator[Event]:
    """Yield the speech, calls and results in the text of one message."""
    if role == "user" and (heading := _RESULT_HEADING.match(text)):
        yield Returned(None, text[heading.end() :])
        return
    # A user's prompt may describe these forms. A harness's message starts with one.
    is_plain = role == "system" or (role == "user" and not _PARTS.match(text.lstrip()))
    start = 0
    for part in _PARTS.finditer(text) if not is_plain and any(map(f"\n{text}".__contains__, _SIGNS)) else ():
        if (found := _events_of(part)) is not None:
            if any(isinstance(event, Call) and event.may_be_a_sample for event in found):
                yield Said(role, text[start : part.end()])
            else:
                yield from _said(text[start : part.start()], role)
            yield from found
            start = part.end()
    yield from _said(text[start:], role)


def _said(text: str, role: str) -> Iterator[Event]:
    if text and not text.isspace():
        yield Said(role, text)
        if role == "assistant" and ("://" in text or "final_answer" in text):
            yield from _possible_calls(text)


def _events_of(part: re.Match[str]) -> list[Event] | None:
    """The events of one tagged part of a text, or None where it is prose after all."""
    if part["result_tag"]:
        return [Returned(None, part["result"].rstrip())]
    if (observed := part["observed"]) is not None:
        return [Returned(part["id"], observed, observed if part["failed"] else None)]
    if part["listed"]:
        return [call for listed in dicts(unstring(part["listed"])) if (call := call_in(listed, expected=True))]
    if part["action"] is not None:
        return [call] if (call := action_call(part["action"])) else None
    return [_tagged_call(part["call"])] if part["call_tag"] else []


def _json_call(text: str) -> Call | None:
    value = unstring(text[text.find("{") : text.rfind("}") + 1])
    call = call_in(value, expected=True) if isinstance(value, dict) else None
    return call and call._replace(in_text=True)


def _tagged_call(inside: str) -> Call:
    if name := _NAMED.search(inside):
        arguments = {key: value.strip() for key, value in _ARGUMENT.findall(inside)}
        return Call(None, name[1], first(arguments, "arguments", "parameters") or arguments, in_text=True)
    return action_call(inside[1:].strip()) or Call(None, "tool", inside, in_text=True)


def action_call(action: str) -> Call | None:
    """The call in a ReAct action: `fetch[URL]`, `fetch(url="URL")`, a name above its `Action Input`, or JSON."""
    if action.lstrip("`json\n ").startswith("{"):
        # Models write broken JSON too.
        named, url = re.search(r'"name": *"([^"]+)"', action), re.search(_URL, action)
        return _json_call(action) or (Call(None, named[1], url and url[0], in_text=True) if named else None)
    if not (written := _ACTION.match(action.strip())):
        return None
    name, rest = written[1], written[2].strip("`\n ").removeprefix("json")
    if not rest and " " in name:
        return None
    is_explicit = "Action Input" in action
    if not isinstance(unstring(rest), (dict, list)) and purpose_of(name) not in (Purpose.SHELL, Purpose.CODE):
        url = re.search(_URL, rest)
        rest = (url[0] if is_explicit else url[0].removesuffix(")")) if url else rest.strip("\"'])")
    return Call(None, name, rest, in_text=True, may_be_a_sample=not is_explicit)


def _possible_calls(text: str) -> Iterator[Call]:
    if code := _CODE.search(text):
        yield Call(None, "bash" if code[1] in ("bash", "sh") else "python", code[2].strip(), True, True)
        return
    for name, rest in _CALL_OF_A_URL.findall(text):
        if purpose_of(name) in (Purpose.WEB_PAGE, Purpose.FETCH):
            yield Call(None, name, f"http{rest}".removesuffix(")"), True, True)
