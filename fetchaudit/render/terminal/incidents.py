"""The table of incidents, in the report and under a host."""

from rich.table import Table
from rich.text import Text

from fetchaudit.render.terminal.text import WIDE_SCREEN, label, listing, plain, right, wide
from fetchaudit.render.text import duration, moment, short_url, shorten
from fetchaudit.views.rows import IncidentRow

_LEAST_HOST_CHARS = 24


def incident_table(incidents: list[IncidentRow], width: int) -> Table:
    is_wide = width >= WIDE_SCREEN
    numbers = map(right, ("for", "fetches", "runs"))
    table = listing(wide("where", share=2), "verdict", "from", *numbers, "", *[wide("evidence", share=3)] * is_wide)
    table.width = width
    for incident in incidents:
        urls = "" if incident.url else f" {incident.urls:,} URLs"
        where = short_url(incident.url) or shorten(incident.host, max(_LEAST_HOST_CHARS, width // 5) - len(urls))
        table.add_row(
            Text.assemble(plain(where), (urls, "dim")),
            label(incident.verdict),
            moment(incident.start, (other.start for other in incidents)),
            duration(incident.start, incident.end),
            f"{incident.fetches:,}",
            f"{incident.runs or ''}",
            Text("open", "bold red") if incident.open else Text("over", "dim"),
            *[plain(incident.reason, "dim")] * is_wide,
        )
    return table
