"""An audit's summary as Markdown, for the page of a CI job. Text from logs stands only in code spans."""

import re
from collections.abc import Iterable, Iterator, Sequence

from fetchaudit.model.enums import Verdict
from fetchaudit.render import summary
from fetchaudit.render.reading import reading_notes
from fetchaudit.render.text import count, moment, percent, printable, short_url, shorten
from fetchaudit.views.figures import Figures

_CELL_CHARS, _NOTE_CHARS = 100, 300
_EXAMPLES = 3


def markdown(figures: Figures, scope: str) -> str:
    """Write the headline, the worst of each list, and whatever could not be read."""
    return "\n\n".join(_blocks(figures, scope))


def _blocks(figures: Figures, scope: str) -> Iterator[str]:
    share = f" ({percent(figures.silent, figures.successful)})" * bool(figures.successful)
    yield f"## fetchaudit: {summary.garbage_claim(figures)}{share}"
    yield " · ".join(summary.totals(figures)) + f", only {_code(scope)}" * bool(scope)
    claims = [summary.open_claim(figures)] * bool(figures.failed_openly)
    claims += [claim.text for claim in summary.further_claims(figures)]
    if figures.missing_hosts:
        claims.append(summary.missing_claim([*map(_code, figures.missing_hosts)]))
    yield from filter(None, ["\n".join(f"- {claim}" for claim in claims)])
    verdicts = (
        (verdict, f"{number:,}", "" if verdict == Verdict.UNJUDGED else percent(number, figures.judged))
        for verdict, number in figures.verdicts.items()
        if number
    )
    yield from _table("Verdicts", ("Verdict", "Fetches", "Share of those judged"), verdicts)
    incidents = (
        (
            _code(short_url(one.url or one.host)),
            one.verdict,
            f"{one.fetches:,}",
            moment(one.start),
            "open" if one.open else "over",
            _code(one.reason),
        )
        for one in figures.top_incidents
    )
    title = f"Worst of {count(figures.incidents, 'incident')}"
    yield from _table(title, ("Where", "Verdict", "Fetches", "Since", "State", "Typical reason"), incidents)
    hosts = ((_code(one.host), f"{one.unusable:,}", f"{one.silent:,}", f"{one.fetches:,}") for one in figures.top_hosts)
    yield from _table("Worst hosts", ("Host", "Unusable", "Of those, garbage", "Judged fetches"), hosts)
    runs = ((_code(one.run_id), summary.run_standing(one), f"{one.blast_radius:,}") for one in figures.top_runs)
    yield from _table("Poisoned and suspect runs", ("Run", "Answer", "Poisoned steps"), runs)
    notes = (
        (topic, _code("".join((note.alert, note.text, note.detail)), _NOTE_CHARS))
        for topic, found in reading_notes(figures, _EXAMPLES).items()
        for note in found
    )
    yield from _table("What was read", ("Topic", "Note"), notes)


def _table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    if cells := [*rows]:
        yield f"### {title}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))


def _code(value: object, most: int = _CELL_CHARS) -> str:
    """A code span, in which no link, image, mention or markup works. A bar would end a table's cell even there."""
    text = re.sub(r"[`|]", lambda sign: "'" if sign[0] == "`" else "¦", shorten(printable(value), most)).strip()
    return f"`{text}`" if text else ""
