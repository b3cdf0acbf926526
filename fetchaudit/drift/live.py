"""Drift for one fetch at a time, in bounded memory, by the same rules as a scan.

`Memory` runs no polars query, because polars' threads do not survive a fork.
"""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from operator import not_
from statistics import median
from typing import Any, NamedTuple

from msgspec.structs import astuple, replace

from fetchaudit.drift.host_rules import LEAF, SUMMARY, SharedText, is_home, is_reply, listing_of, place_of, wrong_page
from fetchaudit.drift.url_rules import Finding, History
from fetchaudit.model.config import Config, Profile, Thresholds
from fetchaudit.model.judgement import PASSED, Judged, Signature
from fetchaudit.model.tables import BASELINE, SIGNATURE

MOST_URLS = 10_000

_SERIES = ("host", "page", "_view")
_SAVED = ("host", "page", "rotates", "pending", *SIGNATURE)

_SUMMING: dict[str, Callable[[list[Any]], Any]] = {
    "distinct": lambda facts: len(set(facts) - {None}),
    "median": lambda facts: int(median(facts)),
    "any": any,
    "least": lambda facts: min(set(facts) - {None}, default=None),
}
_MOST_PAGES = 200


class _PageText(NamedTuple):
    """The latest text of one page."""

    signature: Signature
    # It is the page's own: no rule objects to it, and the page has not just changed to it.
    is_owned: bool = True

    @property
    def key(self) -> str:
        """What equal texts share. Copies of a notice may differ in their ids, and any longer text may not."""
        text = self.signature
        return f"{text.fingerprint}{text.quantities or 0}" if text.is_notice else text.digest or text.fingerprint or ""

    def facts(self, page: str) -> dict[str, object]:
        """What a `SharedText` is summed up from."""
        text, path, at_home = self.signature, place_of(page, "path"), is_home(page)
        names: dict[str, object] = {
            "page": page,
            "path": path,
            "section": place_of(page, "section"),
            "is_home": at_home,
        }
        kind = {"is_notice": text.is_notice, "is_reply": is_reply(text.kind, text.chars), "digest": text.digest}
        names |= dict(zip(("listing", "number"), listing_of(page), strict=True), leaf=re.findall(LEAF, page)[0])
        return names | kind | {"text_chars": text.chars, "path_beside_home": None if at_home else path}


class HostMemory:
    """The latest text of a host's latest pages, from which a live gate feeds the rules that compare pages."""

    def __init__(self) -> None:
        self.latest: OrderedDict[str, _PageText] = OrderedDict()
        # The pages that have each key, oldest first.
        self._sharing: dict[str, dict[str, _PageText]] = {}

    def note(self, page: str, text: _PageText) -> None:
        """Remember a page's latest text."""
        self.forget(page)
        alike = self._sharing.setdefault(text.key, {})
        self.latest[page] = alike[page] = text
        if len(self.latest) > _MOST_PAGES:
            # A long outage must not push out the good pages that show it up.
            self.forget(next(iter(alike if len(alike) > _MOST_PAGES // 2 else self.latest)))

    def forget(self, page: str) -> None:
        """Drop a page's text, if it is held."""
        if text := self.latest.pop(page, None):
            del self._sharing[text.key][page]
            if not self._sharing[text.key]:
                del self._sharing[text.key]

    def owner(self, page: str) -> str | None:
        """The one other page whose own text is exactly that just noted for this page."""
        own = self.latest[page]
        alike = self._sharing[own.key].items()
        same = (name for name, text in alike if text.is_owned and text.signature.digest == own.signature.digest)
        owners = [name for name in same if name != page]
        return owners[0] if len(owners) == 1 else None

    def collapse(self, page: str, own_sizes: Iterable[int], limits: Thresholds) -> Finding | None:
        """Whether the text just noted for this page is one that the host has collapsed to."""
        own = self.latest[page]
        alike = self._sharing[own.key]
        if len(alike) < limits.host_urls:
            return None
        facts = [text.facts(name) for name, text in alike.items()]
        shared_text = SharedText(*(_SUMMING[how]([one[fact] for one in facts]) for how, fact in SUMMARY.values()))
        if shared_text.spares(page, max(own_sizes, default=0), limits):
            return None
        neighbourhood = shared_text.neighbourhood(limits)
        place = min(place_of(name, neighbourhood) for name in alike)
        others = {
            text.key: text.signature.chars
            for name, text in self.latest.items()
            if text.key != own.key and place_of(name, neighbourhood) == place
        }
        return shared_text.finding(others.values(), limits)


class Memory:
    """The histories of the pages that a live gate saw most recently, and the texts of their hosts."""

    def __init__(self, config: Config, most_urls: int) -> None:
        self._config, self._most_urls = config, most_urls
        self._histories: OrderedDict[tuple[str, str, str], History] = OrderedDict()
        self._hosts: dict[str, HostMemory] = {}

    def observe(self, judged: Judged) -> Finding | None:
        """Learn from a fetch that passed the gate, and return what drift has against it."""
        if judged.signature is None or judged.signature.view is None:
            return None
        profile = self._profile(judged.url, judged.host)
        host, page, view = judged.host, judged.page, judged.signature.view
        finding = self.learn(host, page, judged.signature, profile)
        if judged.judgement.rule != PASSED:
            return None
        return finding or self._host_finding(host, page, view, profile)

    def learn(self, host: str, page: str, signature: Signature, profile: Profile) -> Finding | None:
        """Add a fetch to its page's history. Returns what the rules for one URL have against it."""
        history = self._history((host, page, signature.view or ""), profile)
        finding = history.observe(signature, profile)
        self._note(host, page, _PageText(signature, is_owned=not (finding or history.left_text)))
        return finding

    def load(self, samples: Mapping[str, Sequence[Any]]) -> None:
        """Take in the columns of a baseline."""
        rows = compress(zip(*(samples[name] for name in _SAVED), strict=True), map(not_, samples["is_earlier"]))
        for host, page, rotates, pending, *values in rows:
            sample = Signature(*values)
            history = self._history((host, page, sample.view or ""), self._profile(f"https://{page}", host))
            history.restore(sample, rotates=rotates, pending=pending)
            if sample.fingerprint:
                self._note(host, page, _PageText(sample))

    def dump(self) -> dict[str, list[Any]]:
        """The columns of a baseline."""
        rows = []
        for (host, page, _), history in self._histories.items():
            latest = self._hosts[host].latest.get(page) if host in self._hosts else None
            for place, sample in enumerate((*history.normal, *history.pending), 1 - len(history.normal)):
                # Only a page's current text counts among the texts of its host.
                is_latest = latest and place == 0 and sample.chars == latest.signature.chars
                kept = sample if is_latest else replace(sample, fingerprint=None, is_notice=False, quantities=None)
                rows.append((host, page, history.rotates, place > 0, *astuple(kept)))
        columns = {name: [row[place] for row in rows] for place, name in enumerate(_SAVED)}
        return {name: columns.get(name) or [False if name == "is_earlier" else None] * len(rows) for name in BASELINE}

    def dump_over(self, saved: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """The columns of a baseline, with those histories of an earlier one that this memory does not hold."""
        is_kept = [series not in self._histories for series in zip(*map(saved.__getitem__, _SERIES), strict=True)]
        return {name: [*compress(saved[name], is_kept), *values] for name, values in self.dump().items()}

    def _host_finding(self, host: str, page: str, view: str, profile: Profile) -> Finding | None:
        history, pages = self._histories[host, page, view], self._hosts[host]
        finding = pages.collapse(page, (past.chars for past in history.normal), profile.thresholds)
        if finding and finding.rule not in profile.off:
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

    def _note(self, host: str, page: str, text: _PageText) -> None:
        if host not in self._hosts:
            self._hosts[host] = HostMemory()
        self._hosts[host].note(page, text)
