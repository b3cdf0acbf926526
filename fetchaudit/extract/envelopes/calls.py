"""What is known of the call behind a result: the URLs that it asked for, and the habits of its tool."""

import re
import tomllib
from functools import cached_property
from importlib.resources import files

import msgspec
from msgspec.structs import replace

from fetchaudit.model.records import Fetch
from fetchaudit.model.urls import page_read

TOOL_FACTS = tomllib.loads((files(__package__) / "tools.toml").read_text("utf-8"))
# They return the server's reply as it is.
_VERBATIM = re.compile(r"(?i)^(?:bash|curl|wget|requests_get)$")

# By the field that holds the page.
OBJECT_NAMES = {"crawledcontent": "crawl_tool", "markdown": "firecrawl"}
OBJECT_CAPS = {"crawledcontent": 1000}


class Habit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What some tools do to a page without saying so. `tools.toml` lists them."""

    source: str = ""
    tools: tuple[str, ...] = ()
    # The result is a model's answer about the page.
    summarises: bool = False
    # The tool splits any long page, and lets the agent read on.
    splits_pages: bool = False
    # The length at which the tool cuts a result that starts with `capped_start`.
    cap: int | None = None
    capped_start: str = ""


_HABITS = {tool: habit for habit in msgspec.convert(TOOL_FACTS["habit"], list[Habit]) for tool in habit.tools}


class OtherUrls(tuple[str, ...]):
    """The `also_asked` of a call, with an index, since there may be thousands."""

    @cached_property
    def by_spelling(self) -> dict[str, str]:
        """Each URL under the page that it reads, and under itself."""
        return {page_read(url): url for url in reversed(self)} | {url: url for url in self}


def asked_for(fetch: Fetch, url: str | None) -> str | None:
    """The call's own spelling of this URL."""
    if not url or url == fetch.url:
        return url or None
    others = fetch.also_asked.by_spelling if isinstance(fetch.also_asked, OtherUrls) else {}
    if url in others:
        return others[url]
    return fetch.url if page_read(url) == page_read(fetch.url) else others.get(page_read(url))


def at_url(fetch: Fetch, url: str | None) -> Fetch:
    """The fetch of one page of a result."""
    return replace(fetch, url=asked_for(fetch, url) or url, also_asked=()) if url else fetch


def under(fetch: Fetch, *steps: str | int | tuple[int, int] | None) -> Fetch:
    """The fetch whose text stands one step further into the result, by any of these steps."""
    return (
        replace(fetch, places=tuple((*place, step) for place in fetch.places for step in steps))
        if fetch.places
        else fetch
    )


def may_wrap(fetch: Fetch) -> bool:
    """Whether a tool stands between the server and the log."""
    return bool(fetch.tool and not _VERBATIM.match(fetch.tool))


def crawls(fetch: Fetch) -> bool:
    """Whether the tool follows links, and so returns pages that it was not asked for."""
    return "crawl" in (fetch.tool or "").lower()


def with_tool_facts(page: Fetch) -> Fetch:
    """Add to a page what the habits of its tool say of it."""
    body, habit = page.body or "", _HABITS.get(page.tool or "", Habit())
    is_prose = not body.lstrip().startswith(("<", "{"))
    return replace(
        page,
        summary=is_prose and (page.summary or habit.summarises),
        pageable=page.pageable or habit.splits_pages,
        tool_cap=habit.cap if len(body) == habit.cap and body.startswith(habit.capped_start) else page.tool_cap,
    )
