"""What a tool's name says that it does."""

import re
from enum import Enum, auto
from functools import lru_cache


class Purpose(Enum):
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
_WORD_END = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NAME_CHARS = 200

MAY_FETCH = (Purpose.OPEN_PAGE, Purpose.BROWSER, Purpose.WEB_PAGE, Purpose.FETCH)


@lru_cache(maxsize=4096)
def purpose_of(tool: str) -> Purpose:
    words = _WORD_END.sub(" ", tool[-_NAME_CHARS:].rsplit("__")[-1]).strip().lower()
    return next((purpose for purpose, pattern in _PATTERNS.items() if re.search(pattern, words)), Purpose.UNKNOWN)
