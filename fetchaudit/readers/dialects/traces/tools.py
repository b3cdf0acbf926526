"""What a tool call was: a fetch of one page or several, a file that the agent wrote, or a source of values."""

import json
import re
from typing import Any

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.model.records import Fetch, Step, fetch_step
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.dialects.crawls.fields import is_web_url
from fetchaudit.readers.dialects.crawls.paths import plain
from fetchaudit.readers.dialects.traces.shell import shell_fetches

_FETCHES = re.compile(
    r"fetch|scrape|crawl|visit|navigate|browse|extract|webpage|website|websurfer|archivedurl|jina|getcontents"
    r"|^(?:open|goto|reader|curl|get)$|(?:open|read|get|load|view|download)(?:url|page|document|link|article|html)|webreader|urlto|(?:requests?|http)get|httprequest"
)
_NEVER_FETCHES = re.compile(r"search$|download(?!page|html)|screenshot|upload|post$|map$")
# These have no URL argument: the result says which page is open.
_BROWSER_ACTIONS = re.compile(r"^(?:page(?:down|up)|find(?:next|onpage)|browser)")
_OPEN_PAGE = re.compile(r"(?m)^(?:Address|- Page URL): *(https?://\S+)")
_SHELLS = re.compile(r"bash|shell|terminal|(?:run|exec|execute)(?:command|cmd)")
_WRITES = re.compile(
    r"^(?:write|edit|multiedit|notebookedit|strreplace.*|(?:write|create|edit|save|append)(?:to)?file)$"
)
_URL_ARGUMENTS = ("url", "urls", "uri", "link", "href", "address", "website_url", "ids", "input", "query", "__arg1")
_BODY_KEYS = ("body", "html", "content", "text", "markdown")
_BARE_URL = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}(?:[/?]\S*)?")
_REDACTED = ("__REDACTED__", "[REDACTED]", "<redacted>")
_LOGGERS_CUT = "...[truncated]"


def tool_steps(tool: str, arguments: object, result: object, error: str | None, context: Context) -> list[Step]:
    """One record, or one for each page. The caller gives them their run and step."""
    named = _arguments(arguments)
    if isinstance(inner := named.get("tool_name"), str) and "params" in named:
        tool, named = inner, _arguments(named["params"])
    name = plain(tool.rsplit("__")[-1])
    text = text_of(_unwrapped(result))
    if _WRITES.search(name):
        written = first(named, "content", "contents", "file_text", "new_string", "new_str", "text", "edits")
        return [Step(kind=StepKind.WRITE, tool=tool, text=text_of(written))]
    if name in ("finalanswer", "finalanswertool"):
        return [Step(kind=StepKind.ANSWER, tool=tool, text=text_of(first(named, "answer", "input")) or text)]
    if _SHELLS.search(name) and (steps := _shell_records(tool, named, text, error)):
        return steps
    urls = _urls(tool, name, named, text, context)
    if not urls:
        return [Step(kind=StepKind.TOOL, tool=tool, text=text)]
    parsed = unstring(text)
    if not error and (pages := _pages(tool, parsed, urls)):
        return [*map(fetch_step, pages)]
    if len(urls) > 1 and not error:
        return [*(fetch_step(_fetch(tool, url, None)) for url in urls), Step(kind=StepKind.TOOL, tool=tool, text=text)]
    fetches = [_fetch(tool, url, text, error) for url in urls]
    _take_response(fetches[0], parsed)
    fetches[0].paged = bool(named.get("start_index")) or name.startswith("find")
    return [*map(fetch_step, fetches)]


def _unwrapped(result: object) -> object:
    """Tracers put a tool's result under a key of their own, and often log that as a string."""
    value = unstring(result) if isinstance(result, str) and result.startswith('{"output":') else None
    return value if isinstance(value, dict) and len(value) == 1 else result


def _take_response(fetch: Fetch, result: object) -> None:
    """Home-made tools return the page in an object, beside its status or its URL."""
    status, body = first(result, "status_code", "statusCode", "status"), first(result, *_BODY_KEYS)
    has_status = type(status) is int and 100 <= status <= 599
    if isinstance(body, str) and (has_status or dig(result, "url") == fetch.url):
        fetch.body, fetch.status = body, status if has_status else None
        fetch.error = fetch.error or text_of(dig(result, "error") or None)


def is_fetch_tool(tool: str, context: Context) -> bool:
    return tool in context.config.fetch_tools or bool(_FETCHES.search(plain(tool)))


def text_of(content: object) -> str | None:
    """The text of a message or result, whether it is a string, content blocks or an object."""
    if content is None or isinstance(content, str):
        return None if content in _REDACTED else content
    if isinstance(content, list) and all(isinstance(part, str) or _is_block(part) for part in content):
        texts = [text for part in content if (text := text_of(part)) is not None]
        return "\n".join(texts) if texts or not content else None
    if isinstance(content, dict):
        if content.get("type") == "document":
            return text_of(dig(content, "source", "data")) if dig(content, "source", "type") == "text" else None
        if _is_block(content):
            return text_of(first(content, "text", "content", "value"))
        # A LangChain tool message, an MCP result or a server's fetch result.
        if "content" in content and not content.keys().isdisjoint(("tool_call_id", "isError", "retrieved_at", "role")):
            return text_of(content["content"])
        if len(content) == 1 and content.keys() < {"content", "output", "result"}:
            return text_of(next(iter(content.values())))
    return json.dumps(content, ensure_ascii=False, default=str)


def _is_block(part: object) -> bool:
    is_bare_text = isinstance(part, dict) and part.keys() == {"text"}
    return is_bare_text or dig(part, "type") in (
        "text",
        "input_text",
        "output_text",
        "image",
        "image_url",
        "input_image",
        "document",
    )


def _arguments(arguments: object) -> Json:
    value = unstring(arguments)
    if isinstance(value, dict) and len(value) == 1 and isinstance(inner := unstring(value.get("input")), dict):
        value = inner
    if isinstance(value, dict) and "args" in value and "kwargs" in value:
        return _arguments(value["args"]) | _arguments(value["kwargs"])
    if isinstance(value, (list, tuple)):
        return _arguments(value[0]) if value else {}
    return value if isinstance(value, dict) else {"input": value}


def _urls(tool: str, name: str, named: Json, text: str | None, context: Context) -> list[str]:
    if (path := context.config.fetch_tools.get(tool)) is not None:
        value = dig(named, *path.split("."))
    elif _NEVER_FETCHES.search(name) and "archive" not in name:
        return []
    else:
        value = first(named, *_URL_ARGUMENTS) if _FETCHES.search(name) else None
        if not value and _BROWSER_ACTIONS.search(name) and (shown := _OPEN_PAGE.search((text or "")[:3000])):
            value = shown[1]
    values = value if isinstance(value, list) else [value]
    # A name such as notes.txt is an address only if the argument says so.
    is_named = path is not None or "url" in named
    urls = [
        url.strip()
        for url in values
        if is_web_url(url)
        or (isinstance(url, str) and (is_named or url.startswith("www.")) and _BARE_URL.fullmatch(url))
    ]
    if not urls and is_web_url(named.get("url")):
        context.note("a tool with a url was not taken for a fetch (name it under [fetch_tools] in the config)", tool)
    return urls


def _fetch(tool: str, url: str, body: str | None, error: object = None) -> Fetch:
    cut_by_logger = bool(body and body.endswith(_LOGGERS_CUT))
    return Fetch(url, body, tool=tool, error=text_of(error), preview=cut_by_logger)


def _pages(tool: str, result: Any, urls: list[str]) -> list[Fetch]:
    """The pages of a call that returns several, as Tavily's, Exa's and Firecrawl's do."""
    pages = []
    for page in dicts(result if isinstance(result, list) else first(result, "results", "data")):
        url = first(page, "url") or dig(page, "metadata", "sourceURL")
        if is_web_url(url) and not page.keys().isdisjoint(("raw_content", "markdown", "text", "content")):
            pages.append(_fetch(tool, url, text_of(first(page, "raw_content", "markdown", "text", "content"))))
    failures = dicts(dig(result, "failed_results"))
    failures += [status for status in dicts(dig(result, "statuses")) if status.get("status") == "error"]
    pages += [_fetch(tool, str(first(page, "url", "id")), None, page.get("error") or "failed") for page in failures]
    # An API that was fetched may itself answer with a list of URLs and texts.
    asked_for = {url.rstrip("/") for url in urls}
    is_batch = len(urls) > 1 or "crawl" in tool or any(str(page.url).rstrip("/") in asked_for for page in pages)
    return pages if is_batch else []


def _shell_records(tool: str, named: Json, output: str | None, error: str | None) -> list[Step]:
    command = first(named, "command", "cmd", "input")
    found = shell_fetches(command[-1] if isinstance(command, list) and command else str(command))
    if len(found) == 1 and found[0].verbatim:
        # Claude Code writes this in place of no output.
        body = "" if output and re.fullmatch(r"\(\w+ completed with no output\)", output) else output
        fetch = _fetch(tool, found[0].url, body, error)
        fetch.preview |= found[0].shortened
        return [fetch_step(fetch)]
    fetches = [_fetch(tool, fetch.url, None) for fetch in found]
    for fetch in fetches:
        fetch.absence = "the command filtered the page, or mixed it with other output"
    return [*map(fetch_step, fetches), Step(kind=StepKind.TOOL, tool=tool, text=output)] if fetches else []
