"""What a tool call asks for: the purpose that the tool's name shows, and the URLs among its arguments."""

import re
from enum import Enum, auto
from functools import lru_cache

from fetchaudit.model.loose_json import Json, dicts, first, unstring
from fetchaudit.model.urls import is_web_url

_WORD_END = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NAME_CHARS = 200

URL_NAMES = ("url", "urls", "uri", "link", "links", "href", "address", "website_url", "page_url", "target_url")
_LOOSE_NAMES = ("ids", "input", "query", "__arg1")
_QUESTIONS = ("prompt", "goal", "question", "info_to_extract", "instruction", "objective")
_BARE_URL = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,9}[a-z]{2,}(?:[/?]\S*)?")
_URL_IN_TEXT = re.compile(r"""https?://[^\s<>"'`]*[^\s<>"'`.,;:!?)]""")


class Purpose(Enum):
    """What a tool does, as far as its name says."""

    ANSWER = auto()
    WRITE = auto()
    SHELL = auto()
    CODE = auto()
    # It searches, downloads or sends, so a URL among its arguments is no page that the agent read.
    OTHER_ACTION = auto()
    # It gives the text of the page that the browser is on.
    OPEN_PAGE = auto()
    # It acts in a browser, and its result may show a page.
    BROWSER = auto()
    # It can only mean a web page.
    WEB_PAGE = auto()
    # It fetches, but perhaps a file or a record.
    FETCH = auto()
    # It reads something: a page, if it is given a `url`.
    READ = auto()
    UNKNOWN = auto()


# Tried in order on the name in lower case, with its words joined by spaces.
_PATTERNS = {
    Purpose.ANSWER: r"^(?:final answer(?: tool)?|submit answer|attempt completion)$",
    Purpose.WRITE: r"^(?:write|edit|multi edit|notebook edit|str replace.*"
    r"|(?:write|create|edit|save|append)(?: to)? file)$",
    Purpose.CODE: r"python|interpreter|\brepl\b|\b(?:run|exec|execute) code\b|\bcode (?:exec|run)",
    Purpose.SHELL: r"bash|shell|terminal|\b(?:run|exec|execute|start) ?(?:command|cmd|process)|^(?:run|exec)$",
    Purpose.OTHER_ACTION: r"^(?!.*archive).*(?:\bsearch|search$|download(?! ?page| ?html)|screenshot|upload|map$"
    r"|\b(?:post|put|patch|delete|send|create|add|save|set|update|register|submit|share|notify|clone|install|generate"
    r"|shorten|bookmark|cite|status|close|image|video|audio|validate)\b)",
    Purpose.OPEN_PAGE: r"get visible (?:text|html)"
    r"|^(?:browser )?(?:get|extract) (?:page )?(?:text|html|markdown|content)$",
    Purpose.BROWSER: r"^(?:page (?:down|up)|find (?:next|on page)"
    r"|(?:browser|playwright) (?!navigate$|open|visit|go ?to))"
    r"|web ?surfer|navigate (?:back|forward)",
    Purpose.WEB_PAGE: r"scrape|crawl|browse|web ?page|website|jina|web ?(?:fetch|read)"
    r"|^(?:fetch|visit|access|go ?to|curl)$"
    r"|\b(?:fetch|visit|open|read|get|load|view|to|archived) (?:url|link)"
    r"|(?:fetch|visit|open) page|requests? get|http get",
    Purpose.FETCH: r"fetch|visit|navigate|extract|get contents|^(?:open|reader|get)$|url to|http request"
    r"|(?:open|read|get|load|view|download) ?(?:url|page|document|link|article|html)",
    Purpose.READ: r"\b(?:read|reader|get|load|open|view|parse|summari[sz]e|retrieve|inspect|snapshot|wayback|archive"
    r"|content|pdf|markdown|web|http|request|url|page)s?\b",
}

MAY_FETCH = (Purpose.OPEN_PAGE, Purpose.BROWSER, Purpose.WEB_PAGE, Purpose.FETCH)


@lru_cache(maxsize=4096)
def purpose_of(tool: str) -> Purpose:
    """The purpose of a tool with this name."""
    words = _WORD_END.sub(" ", tool[-_NAME_CHARS:].rsplit("__")[-1]).strip().lower()
    return next((purpose for purpose, pattern in _PATTERNS.items() if re.search(pattern, words)), Purpose.UNKNOWN)


def named_arguments(arguments: object) -> Json:
    """A call's arguments by name, however a tracer packed them."""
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
    """The real tool and its arguments, where a router has taken them as its own arguments."""
    if named.get("type") == "open_page":
        return "open_page", named
    inner, arguments = named.get("tool_name"), first(named, "params", "arguments", "args", "tool_input")
    return (inner, named_arguments(arguments)) if isinstance(inner, str) and arguments is not None else (tool, named)


def urls_in(value: object, *, is_named: bool) -> list[str]:
    """The URLs in one argument. A name such as notes.txt is an address only if the argument says so."""
    value = unstring(value)
    urls = [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
    kept = (
        url for url in urls if is_web_url(url) or ((is_named or url.startswith("www.")) and _BARE_URL.fullmatch(url))
    )
    return [*dict.fromkeys(kept)]


def named_urls(named: Json) -> list[str]:
    """The URLs in the arguments that are named for one, such as `url` or `link`."""
    return urls_in(first(named, *URL_NAMES), is_named="url" in named)


def any_urls(named: Json) -> list[str]:
    """The URLs of a tool that reads something, whatever it calls the argument and wherever it nests it."""
    values = (first(named, *_LOOSE_NAMES), *named.values())
    nested = [inner for value in values for holder in dicts(value) or dicts([value]) for inner in holder.values()]
    found = (urls_in(value, is_named=False) for value in (*values, nested))
    return named_urls(named) or next(filter(None, found), [])


def urls_in_prompt(named: Json) -> list[str]:
    """The URLs that stand in the text of a `prompt` argument."""
    prompt = named.get("prompt")
    return urls_in(_URL_IN_TEXT.findall(prompt), is_named=False) if isinstance(prompt, str) else []


def lone_urls(named: Json) -> list[str]:
    """The arguments that are one URL each. A list of them under another name is more often a list of sources."""
    return named_urls(named) or [value for value in named.values() if is_web_url(value) and " " not in value][:1]


def asks_a_question(named: Json) -> bool:
    """Whether a call has a question beside its URL, so that its result is a model's answer about the page."""
    return any(named.get(name) for name in _QUESTIONS)
