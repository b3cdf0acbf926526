"""What a tool call was: a fetch, a file that the agent wrote, its answer, or a source of values."""

import re

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, dig, first
from fetchaudit.model.records import SENDING_METHODS, Fetch, Step, fetch_step
from fetchaudit.readers.base import WRONG_TYPE_ERRORS, Context
from fetchaudit.readers.traces.calls import Call, Returned, text_of
from fetchaudit.readers.traces.programs import program_steps
from fetchaudit.readers.traces.tool_use import (
    MAY_FETCH,
    Purpose,
    any_urls,
    asks_a_question,
    lone_urls,
    named_arguments,
    named_urls,
    purpose_of,
    routed,
    urls_in,
    urls_in_prompt,
)

# Stands for the call of a result whose call is not in the log.
NO_CALL = Call(None, "tool", None)

_WRITTEN = ("content", "contents", "file_text", "new_string", "new_str", "text", "edits")
_LOGGERS_CUT = "...[truncated]"
_PAGING_ARGUMENTS = ("start_index", "offset", "start_char", "cursor")
_DOCUMENT = re.compile(r"(?i)\s*<(?:!doctype html|html[\s>])")
_SHOWS_A_SEARCH = re.compile(r"\]\(https?://(?:www\.)?(?:bing|google|duckduckgo)\.[a-z.]+/(?:search)?\?")
_HEADER_CHARS = 1500
_NAME_IT = "name it and its URL argument under [fetch_tools] in the config"


def tool_steps(call: Call, result: Returned, context: Context, open_page: str | None = None) -> list[Step]:
    """The steps of one call, at least one, with no run or id yet. `open_page` is where the run's browser is."""
    try:
        return _steps(call, result, context, open_page)
    except WRONG_TYPE_ERRORS:
        unread = "its arguments or result have a shape that could not be read: log them as JSON"
        return [Step(StepKind.TOOL, tool=call.tool, unread=unread)]


def is_fetch_tool(tool: str, context: Context) -> bool:
    """Whether a tool may fetch pages, by its name or by the config."""
    return tool in context.config.fetch_tools or purpose_of(tool) in MAY_FETCH


def _steps(call: Call, result: Returned, context: Context, open_page: str | None) -> list[Step]:
    tool, named = routed(call.tool, named_arguments(call.arguments))
    purpose, text = purpose_of(tool), text_of(result.content)
    if (path := context.config.fetch_tools.get(tool)) is not None:
        urls = urls_in(dig(named, *path.split(".")), is_named=True)
        unread = None if urls else f"{tool} has no URL at {path}: correct [fetch_tools] in the config"
        return [_fetch(tool, urls, named, text, result.error, unread)]
    if purpose is Purpose.WRITE:
        return [Step(StepKind.WRITE, text_of(first(named, *_WRITTEN)), tool)]
    if purpose is Purpose.ANSWER:
        return [Step(StepKind.ANSWER, text_of(first(named, "answer", "input", "result") or named or text), tool)]
    if purpose in (Purpose.SHELL, Purpose.CODE):
        return program_steps(tool, named, text, result.error)
    if purpose is Purpose.OTHER_ACTION or str(named.get("method")).upper() in SENDING_METHODS:
        return [Step(StepKind.TOOL, text, tool)]
    urls = _urls(purpose, named)
    if urls and purpose is Purpose.UNKNOWN and not _DOCUMENT.match(text or ""):
        context.note("a tool with a url was not taken for a fetch (name it under [fetch_tools] in the config)", tool)
        return [Step(StepKind.TOOL, text, tool, unread=f"{tool} was given a URL: if it fetches pages, {_NAME_IT}")]
    if urls or (purpose is Purpose.OPEN_PAGE and open_page):
        return [_fetch(tool, urls or [str(open_page)], named, text, result.error)]
    return [_without_url(call, tool, named, text, result.error)]


def _urls(purpose: Purpose, named: Json) -> list[str]:
    if purpose is Purpose.UNKNOWN:
        return lone_urls(named)
    if purpose in (Purpose.BROWSER, Purpose.OPEN_PAGE):
        # What is typed into a page may be a URL too.
        return named_urls(named)
    return any_urls(named) or (urls_in_prompt(named) if purpose is Purpose.WEB_PAGE else [])


def _without_url(call: Call, tool: str, named: Json, text: str | None, error: str | None) -> Step:
    """The step of a call that has no URL.

    The result may yet name its page. If it does not, the step is a plain tool's, and keeps its `unread`.
    """
    purpose, is_page = purpose_of(tool), bool(text and _DOCUMENT.match(text))
    may_show_a_page = purpose in MAY_FETCH or call.arguments is None
    if not may_show_a_page or (text and _SHOWS_A_SEARCH.search(text, 0, _HEADER_CHARS)):
        return Step(StepKind.TOOL, text, tool)
    if call.arguments is None and (is_page or purpose in (Purpose.WEB_PAGE, Purpose.FETCH)):
        unread = f"the log has no arguments for this call of {tool}, and so no URL: record each tool's arguments"
    elif (purpose is Purpose.WEB_PAGE and not error) or is_page or (purpose is Purpose.OPEN_PAGE and not named):
        unread = f"no URL was found in this call of {tool}: have the tool return it, or {_NAME_IT}"
    else:
        unread = None
    return _fetch(tool, [], named, text, error, unread)


def _fetch(
    tool: str, urls: list[str], named: Json, body: str | None, error: str | None, unread: str | None = None
) -> Step:
    url, *others = urls or [""]
    fetch = Fetch(url, body, tool=tool, error=error, also_asked=tuple(others), summary=asks_a_question(named))
    fetch.preview = bool(body and body.endswith(_LOGGERS_CUT))
    fetch.paged = any(named.get(name) for name in _PAGING_ARGUMENTS) or tool.lower().startswith("find")
    step = fetch_step(fetch)
    step.unread = unread
    return step
