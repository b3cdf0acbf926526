"""Drift for one fetch at a time, in bounded memory, by the same rules as a scan."""

from collections import OrderedDict
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import astuple

from fetchaudit.drift.collapse import with_host_collapse
from fetchaudit.drift.findings import PASSED_GATE, Finding
from fetchaudit.drift.history import SAMPLE_COLUMNS, History, Sample
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import EXTRACTOR_VERSION, PASSED, Judged
from fetchaudit.model.scopes import by_profile
from fetchaudit.model.tables import BASELINE, SIGNATURE_COLUMNS, in_fetch_order

MOST_URLS = 10_000
_PAGES_PER_HOST = 200


class _Latest(NamedTuple):
    """What the host rule needs of a page's latest fetch."""

    fingerprint: str
    text_chars: int
    content_kind: str
    is_notice: bool


_LATEST_COLUMNS = ("fingerprint", "text_chars", "content_kind", "_notice")
_FETCH = ("host", "page", *SIGNATURE_COLUMNS)


def recent_samples(verdicts: pl.LazyFrame, config: Config, most_urls: int) -> pl.DataFrame:
    """What a gate would remember, had it seen these fetches."""
    series = ("page", "_view")
    passed = verdicts.filter(PASSED_GATE & pl.col("_view").is_not_null())
    last_seen = passed.group_by(series).agg(pl.col("ts", "source", "position").max())
    recent = passed.join(last_seen.sort("ts", "source", "position", *series).tail(most_urls), on=series, how="semi")
    memory = Memory(config, most_urls)
    memory.replay(in_fetch_order(recent.select(*_FETCH, "url", "fetch_id", "ts", "source", "position").collect()))
    return memory.dump()


class Memory:
    def __init__(self, config: Config, most_urls: int) -> None:
        self._config, self._most_urls = config, most_urls
        self._histories: OrderedDict[tuple[str, str, str], History] = OrderedDict()
        self._hosts: dict[str, OrderedDict[str, _Latest]] = {}

    def observe(self, judged: Judged) -> Finding | None:
        """`judged` passed the gate."""
        if judged.signature.view is None:
            return None
        fetch = dict(zip(_FETCH, (judged.host, judged.page, *astuple(judged.signature)), strict=True))
        (profile,) = self._config.profiles([(judged.url, judged.host)])
        finding = self._learn(fetch, profile)
        return (finding or self._host_finding(fetch, profile)) if judged.judgement.rule == PASSED else None

    def replay(self, fetches: pl.DataFrame) -> None:
        for profile, rows in by_profile(fetches, self._config):
            for fetch in rows.iter_rows(named=True):
                self._learn(fetch, profile)

    def load(self, samples: pl.DataFrame) -> None:
        for profile, rows in by_profile(samples.with_columns(url="https://" + pl.col("page")), self._config):
            for fetch in rows.iter_rows(named=True):
                history = self._history(fetch, profile)
                history.normal.append(_sample(fetch))
                history.rotates = fetch["rotates"]
                if fetch["fingerprint"]:
                    self._note_latest(fetch)

    def dump(self) -> pl.DataFrame:
        rows = []
        for (host, page, view), history in self._histories.items():
            latest = self._hosts.get(host, OrderedDict()).get(page)
            for sample in history.normal:
                is_latest = latest and sample is history.normal[-1] and sample.chars == latest.text_chars
                text = (latest.fingerprint, latest.is_notice) if latest and is_latest else (None, False)
                rows.append((host, page, view, *sample, *text, history.rotates))
        names = ("host", "page", "_view", *SAMPLE_COLUMNS, "fingerprint", "_notice", "rotates")
        samples = pl.DataFrame(rows, {name: BASELINE[name] for name in names}, orient="row")
        return samples.with_columns(_main_chars=None, _text_digest=None, _extractor=EXTRACTOR_VERSION)

    def _learn(self, fetch: dict[str, Any], profile: Profile) -> Finding | None:
        finding = self._history(fetch, profile).observe(_sample(fetch), profile)
        self._note_latest(fetch)
        return finding

    def _history(self, fetch: dict[str, Any], profile: Profile) -> History:
        key = fetch["host"], fetch["page"], fetch["_view"]
        history = self._histories.pop(key, None) or History(profile.thresholds)
        self._histories[key] = history
        if len(self._histories) > self._most_urls:
            (host, page, _), _ = self._histories.popitem(last=False)
            if host in self._hosts:
                self._hosts[host].pop(page, None)
                if not self._hosts[host]:
                    del self._hosts[host]
        return history

    def _note_latest(self, fetch: dict[str, Any]) -> None:
        pages = self._hosts.setdefault(fetch["host"], OrderedDict())
        pages.pop(fetch["page"], None)
        latest = pages[fetch["page"]] = _Latest(*(fetch[name] for name in _LATEST_COLUMNS))
        if len(pages) > _PAGES_PER_HOST:
            # A long outage must not push out the good pages that show it up.
            alike = (page for page, other in pages.items() if other.fingerprint == latest.fingerprint)
            crowd = list(alike)
            del pages[crowd[0] if len(crowd) > _PAGES_PER_HOST // 2 else next(iter(pages))]

    def _host_finding(self, fetch: dict[str, Any], profile: Profile) -> Finding | None:
        pages = self._hosts[fetch["host"]]
        alike = sum(latest.fingerprint == fetch["fingerprint"] for latest in pages.values())
        if not fetch["_notice"] or alike < profile.thresholds.host_urls:
            return None
        known = pl.DataFrame(
            [(page, *latest) for page, latest in pages.items()], ["page", *_LATEST_COLUMNS], orient="row"
        )
        constants = {
            "host": fetch["host"],
            "_view": "",
            "verdict": Verdict.OK.value,
            "rule": PASSED,
            "reason": "",
            "silent": False,
        }
        known = known.with_columns(**{name: pl.lit(value) for name, value in constants.items()})
        verdict, rule, reason = with_host_collapse(known, profile).select("verdict", "rule", "reason").row(-1)
        return Finding(rule, reason) if verdict == Verdict.DRIFTED else None


def _sample(fetch: dict[str, Any]) -> Sample:
    return Sample(*(fetch[name] for name in SAMPLE_COLUMNS))
