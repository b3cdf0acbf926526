"""An index that was built from one round of the crawl, and a help desk that answers from it."""

from collections.abc import Iterator

from fetchaudit.extract import readable_text
from fetchaudit.model.records import Fetch
from scripts.synthetic.crawl import DAYS, SITES, Json, at, crawl

_HOSTS = ("news.example", "museum.example", "recipes.example")
_CHUNK_CHARS, _OVERLAP_CHARS = 800, 100


def chunks() -> Iterator[Json]:
    """The chunks of some pages, as one round of the crawl found them."""
    first_round = [*crawl(DAYS - 2, DAYS - 1)][: sum(map(len, SITES.values()))]
    for fetch in (one for one in first_round if one["url"].split("/")[2] in _HOSTS):
        text, name = readable_text(Fetch(fetch["url"], fetch["body"])), fetch["url"].rpartition("/")[2]
        for number, start in enumerate(range(0, max(1, len(text) - _OVERLAP_CHARS), _CHUNK_CHARS - _OVERLAP_CHARS)):
            chunk = {"chunk_id": f"{name}-{number}", "chunk_index": number, "ts": at(DAYS - 2, 3600)}
            yield chunk | {"url": fetch["url"], "text": text[start : start + _CHUNK_CHARS]}


def help_desk() -> Iterator[Json]:
    """Two answers from the index, by runs that fetch nothing. One of them is given a wall."""
    turns = {
        "What is new in business?": (
            "business-0",
            "Harbour dues will rise by 12.5%, says https://news.example/business.",
        ),
        "Do you have a bread recipe?": ("bread-0", "Yes, there is one at https://recipes.example/bread."),
    }
    for number, (question, (chunk_id, answer)) in enumerate(turns.items(), 1):
        steps: list[Json] = [
            {"kind": "prompt", "text": question},
            {"kind": "retrieval", "tool": "search_index", "documents": [{"chunk_id": chunk_id}]},
            {"kind": "answer", "text": answer},
        ]
        run = {"run_id": f"help-desk-{number}", "user_id": f"customer-{40 + number}"}
        for place, step in enumerate(steps, 1):
            yield run | {"step_id": f"s{place}", "ts": at(DAYS - 0.6, 60 * number + place)} | step
