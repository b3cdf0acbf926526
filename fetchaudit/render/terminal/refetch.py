"""The URLs to fetch again, with what to try."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.render.terminal.text import label, listing, plain, right, wide
from fetchaudit.render.text import count, short_url
from fetchaudit.views.refetch import Refetch, advice

_MOST_ROWS = 30


def draw_refetch(urls: list[Refetch]) -> Iterator[RenderableType]:
    yield Text.assemble((f"{count(len(urls), 'URL')} to fetch again", "bold"), ("  most damage first", "dim"))
    table = listing(wide("url"), "latest", right("fails"), right("answers"), right("radius"), "try")
    for url in urls[:_MOST_ROWS]:
        harm = (url.failures, url.poisoned_answers + url.suspect_answers, url.blast_radius)
        numbers = (f"{number:,}" if number else "" for number in harm)
        table.add_row(
            plain(short_url(url.url)), label(url.verdict), *numbers, advice(url.verdict, url.rule, url.status)
        )
    yield table
    more = f"and {len(urls) - _MOST_ROWS:,} more. " * (len(urls) > _MOST_ROWS)
    yield Text(f"  {more}answers: poisoned or suspect. Piped, this prints every URL, one a line.", "dim")
