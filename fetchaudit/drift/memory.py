"""Drift for one fetch at a time, in bounded memory, by the same rules as a scan.

`Memory` runs no polars query, because polars' threads do not survive a fork.
"""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import not_
from typing import Any

from fetchaudit.drift.crowds import wrong_page
from fetchaudit.drift.findings import Finding
from fetchaudit.drift.history import History
from fetchaudit.drift.host_memory import HostMemory, Text
from fetchaudit.drift.samples import SAMPLE_COLUMNS, Sample
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.judgement import PASSED, Judged, Signature
from fetchaudit.model.tables import BASELINE

MOST_URLS = 10_000

_SERIES = ("host", "page", "_view")
_SAVED = (*_SERIES, "fingerprint", "_notice", "_quantities", "rotates", "pending", *SAMPLE_COLUMNS)


class Memory:
    def __init__(self, config: Config, most_urls: int) -> None:
        self._config, self._most_urls = config, most_urls
        self._histories: OrderedDict[tuple[str, str, str], History] = OrderedDict()
        self._hosts: dict[str, HostMemory] = {}

    def observe(self, judged: Judged) -> Finding | None:
        """`judged` passed the gate."""
        if judged.signature.view is None:
            return None
        profile = self._profile(judged.url, judged.host)
        host, page, view = judged.host, judged.page, judged.signature.view
        finding = self.learn(host, page, judged.signature, profile)
        if judged.judgement.rule != PASSED:
            return None
        return finding or self._host_finding(host, page, view, profile)

    def learn(self, host: str, page: str, signature: Signature, profile: Profile) -> Finding | None:
        sample, history = Sample.of(signature), self._history((host, page, signature.view or ""), profile)
        finding = history.observe(sample, profile)
        is_owned = not (finding or history.left_text)
        self._note(
            host,
            page,
            Text(
                signature.fingerprint or "",
                sample.chars,
                sample.kind,
                signature.is_notice,
                sample.digest,
                signature.quantities,
                is_owned,
            ),
        )
        return finding

    def load(self, samples: Mapping[str, Sequence[Any]]) -> None:
        """`samples` has the columns of a baseline."""
        rows = compress(zip(*(samples[name] for name in _SAVED), strict=True), map(not_, samples["is_earlier"]))
        for host, page, view, fingerprint, is_notice, quantities, rotates, pending, *values in rows:
            history, sample = self._history((host, page, view), self._profile(f"https://{page}", host)), Sample(*values)
            history.restore(sample, rotates=rotates, pending=pending)
            if fingerprint:
                self._note(
                    host, page, Text(fingerprint, sample.chars, sample.kind, is_notice, sample.digest, quantities)
                )

    def dump(self) -> dict[str, list[Any]]:
        """The columns of a baseline."""
        rows = []
        for (host, page, view), history in self._histories.items():
            latest = self._hosts[host].latest.get(page) if host in self._hosts else None
            for place, sample in enumerate((*history.normal, *history.pending), 1 - len(history.normal)):
                is_latest = latest and place == 0 and sample.chars == latest.chars
                text = (
                    (latest.fingerprint, latest.is_notice, latest.quantities)
                    if latest and is_latest
                    else (None, False, None)
                )
                rows.append((host, page, view, *text, history.rotates, place > 0, *sample))
        columns = {name: [row[place] for row in rows] for place, name in enumerate(_SAVED)}
        return {name: columns.get(name) or [False if name == "is_earlier" else None] * len(rows) for name in BASELINE}

    def dump_over(self, saved: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """The columns of a baseline, with those histories of an earlier one that this memory does not hold."""
        is_kept = [series not in self._histories for series in zip(*map(saved.__getitem__, _SERIES), strict=True)]
        return {name: [*compress(saved[name], is_kept), *values] for name, values in self.dump().items()}

    def _host_finding(self, host: str, page: str, view: str, profile: Profile) -> Finding | None:
        history, pages = self._histories[host, page, view], self._hosts[host]
        if "host_collapse" not in profile.off:
            sizes = (past.chars for past in history.normal)
            if finding := pages.collapse(page, sizes, profile.thresholds):
                return finding
        if history.left_text and "wrong_page" not in profile.off and (owner := pages.owner(page)):
            theirs = self._histories.get((host, owner, view))
            if theirs and all(past.digest != history.left_text for past in theirs.normal):
                return wrong_page(owner)
        return None

    def _profile(self, url: str, host: str) -> Profile:
        return self._config.profiles([(url, host)])[0]

    def _history(self, series: tuple[str, str, str], profile: Profile) -> History:
        history = self._histories.pop(series, None) or History(profile.thresholds)
        self._histories[series] = history
        if len(self._histories) > self._most_urls:
            (host, page, _), _ = self._histories.popitem(last=False)
            if host in self._hosts:
                self._hosts[host].forget(page)
                if not self._hosts[host].latest:
                    del self._hosts[host]
        return history

    def _note(self, host: str, page: str, text: Text) -> None:
        if host not in self._hosts:
            self._hosts[host] = HostMemory()
        self._hosts[host].note(page, text)
