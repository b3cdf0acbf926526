"""A call's arguments, however a tracer packed them, and the URLs among them."""

import re

from fetchaudit.model.loose_json import Json, dicts, first, unstring
from fetchaudit.readers.dialects.crawls.fields import is_web_url

URL_NAMES = ("url", "urls", "uri", "link", "links", "href", "address", "website_url", "page_url", "target_url")
_LOOSE_NAMES = ("ids", "input", "query", "__arg1")
_QUESTIONS = ("prompt", "goal", "question", "info_to_extract", "instruction", "objective")
_BARE_URL = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,9}[a-z]{2,}(?:[/?]\S*)?")
_URL_IN_TEXT = re.compile(r"""https?://[^\s<>"'`]*[^\s<>"'`.,;:!?)]""")


def named_arguments(arguments: object) -> Json:
    value = unstring(arguments)
    if isinstance(value, (list, tuple)):
        return (
            {"urls": value}
            if len(value) > 1 and all(map(is_web_url, value))
            else named_arguments(next(iter(value), {}))
        )
    if not isinstance(value, dict):
        return {} if value is None else {"input": value}
    if "input_str" in value:
        return named_arguments(value.get("inputs") or value["input_str"])
    if "args" in value and "kwargs" in value:
        return named_arguments(value["args"]) | named_arguments(value["kwargs"])
    if len(value) == 1 and isinstance(inner := unstring(first(value, "input", "kwargs", "params", "request")), dict):
        return inner
    return value


def routed(tool: str, named: Json) -> tuple[str, Json]:
    """A router takes the real tool's name and arguments as its own."""
    if named.get("type") == "open_page":
        return "open_page", named
    inner, arguments = named.get("tool_name"), first(named, "params", "arguments", "args", "tool_input")
    return (inner, named_arguments(arguments)) if isinstance(inner, str) and arguments is not None else (tool, named)


def urls_in(value: object, *, is_named: bool) -> list[str]:
    """A name such as notes.txt is an address only if the argument says so."""
    value = unstring(value)
    urls = [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
    kept = (
        url for url in urls if is_web_url(url) or ((is_named or url.startswith("www.")) and _BARE_URL.fullmatch(url))
    )
    return [*dict.fromkeys(kept)]


def named_urls(named: Json) -> list[str]:
    return urls_in(first(named, *URL_NAMES), is_named="url" in named)


def any_urls(named: Json) -> list[str]:
    """For a tool that reads something, whatever it calls the argument and wherever it nests it."""
    values = (first(named, *_LOOSE_NAMES), *named.values())
    nested = [inner for value in values for holder in dicts(value) or dicts([value]) for inner in holder.values()]
    found = (urls_in(value, is_named=False) for value in (*values, nested))
    return named_urls(named) or next(filter(None, found), [])


def urls_in_prompt(named: Json) -> list[str]:
    prompt = named.get("prompt")
    return urls_in(_URL_IN_TEXT.findall(prompt), is_named=False) if isinstance(prompt, str) else []


def lone_urls(named: Json) -> list[str]:
    """Arguments that are one URL each. A list of them under another name is more often a list of sources."""
    return named_urls(named) or [value for value in named.values() if is_web_url(value) and " " not in value][:1]


def asks_a_question(named: Json) -> bool:
    """Then the result is a model's answer about the page."""
    return any(named.get(name) for name in _QUESTIONS)
