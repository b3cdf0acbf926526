"""An audit as Prometheus text, for the node exporter's textfile collector."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from fetchaudit.render.text import printable
from fetchaudit.views.figures import Figures
from fetchaudit.views.metrics import HostMetrics

# Every file of metrics has this in its first line, by which it may be replaced.
METRICS_SIGNATURE = b"# HELP fetchaudit_"
_OF_A_HOST = {
    "judged_pages": "Pages that have a judged fetch.",
    "bad_pages": "Pages whose latest judged fetch is unusable, known ones too.",
    "known_pages": "Those of them that are marked as known.",
    "open_incidents": "Incidents that the logs show no end of.",
}


def metrics_text(figures: Figures, hosts: list[HostMetrics], now: datetime) -> bytes:
    """Write the gauges in Prometheus's text format."""
    return generate_latest(_Gauges(figures, hosts, now))


@dataclass
class _Gauges:
    figures: Figures
    hosts: list[HostMetrics]
    now: datetime

    def collect(self) -> Iterator[GaugeMetricFamily]:
        figures, hosts = self.figures, self.hosts
        for name, about in _OF_A_HOST.items():
            yield _gauge(name, about, ["host"], {(one.host,): getattr(one, name) for one in hosts})
        fetches = {(one.host, verdict): count for one in hosts for verdict, count in one.fetches.items()}
        yield _gauge("fetches", "Fetches, by their verdict.", ["host", "verdict"], fetches)
        times = {(one.host,): one.last_fetch.timestamp() for one in hosts if one.last_fetch}
        yield _gauge("last_fetch_timestamp_seconds", "When the host was last fetched.", ["host"], times)
        answers = {(state.value,): count for state, count in figures.answers.items()}
        yield _gauge("answers", "Runs, by the worst state of their answers.", ["state"], answers)
        totals = {
            "missing_hosts": ("Hosts that were fetched regularly, and no longer are.", len(figures.missing_hosts)),
            "rejects": ("Lines and files that could not be read.", figures.rejects),
            "unread_calls": ("Calls of agents whose page could not be found or judged.", figures.unread),
            "written_timestamp_seconds": ("When these metrics were written.", self.now.timestamp()),
        }
        yield from (_gauge(name, about, [], {(): value}) for name, (about, value) in totals.items())


def _gauge(name: str, about: str, labels: list[str], values: Mapping[Any, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"fetchaudit_{name}", about, labels=labels)
    for names, value in values.items():
        gauge.add_metric([*map(printable, names)], value)
    return gauge
