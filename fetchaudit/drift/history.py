"""One URL's recent good fetches, and the rules that hold a new fetch against them. Scans and the live gate share it."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property, lru_cache
from operator import eq
from typing import NamedTuple

from fetchaudit.drift.findings import Finding
from fetchaudit.model.config import Profile, Thresholds
from fetchaudit.model.judgement import EMPTY_LIST

URL_RULES = {
    "kind_changed": "A URL that gave JSON or XML gives something else",
    "keys_gone": "Most of the JSON keys that were always there are gone, or the XML root changed",
    "list_emptied": "A list that always had a steady size is empty",
    "text_collapse": "Less than `collapse_share` of the text that the URL has recently had",
    "page_replaced": "A stable page has another title and shares almost no wording with before",
}
SAMPLE_COLUMNS = ("text_chars", "content_kind", "_title", "_keys", "_sketch")
# A text that keeps this share of its length has not shrunk. No rule flags it, so a scan may skip such histories.
SAME_SIZE = 0.9

_STRUCTURED = ("json", "xml")
_KIND_NAMES = {"json": "JSON", "xml": "XML", "html": "HTML", "text": "plain text"}
# With fewer samples, a swinging size can look steady by chance.
_WELL_KNOWN = 8
# Below this, a reply has too little text to lose.
_TERSE_CHARS = 200
_SAME_PAGE = 0.6


class Sample(NamedTuple):
    chars: int
    kind: str
    title: int
    keys: str | None
    sketch: bytes | None


class History:
    def __init__(self, limits: Thresholds) -> None:
        self.normal: deque[Sample] = deque(maxlen=limits.history)
        # Drifted fetches in a row that have enough text to become the new normal.
        self._candidates: list[Sample] = []
        # A replacement has lasted before, as on a page of the day.
        self.rotates = False

    def observe(self, sample: Sample, profile: Profile) -> Finding | None:
        """Judge a fetch that passed the gate by those before it, then learn from it."""
        limits = profile.thresholds
        finding = None
        if len(self.normal) >= limits.min_history and not _is_like(sample, self.normal[-1]):
            findings = _Comparison(sample, list(self.normal), limits).findings()
            off = profile.off | {"page_replaced"} if self.rotates else profile.off
            finding = next((found for found in findings if found.rule not in off), None)
        if finding is None:
            self.normal.append(sample)
            self._candidates.clear()
        elif self._is_substantial(sample, limits):
            self._candidates.append(sample)
            if len(self._candidates) >= limits.settle_after:
                self.normal.extend(self._candidates)
                self._candidates.clear()
                self.rotates |= finding.rule == "page_replaced"
        return finding

    def _is_substantial(self, sample: Sample, limits: Thresholds) -> bool:
        last = self.normal[-1]
        says_less = sample.chars < _TERSE_CHARS and len(_key_set(sample.keys)) < len(_key_set(last.keys))
        if sample.kind == last.kind and 2 * sample.chars >= last.chars and not says_less:
            return True
        # Beside a very long page, a notice inside the site's menus is still a stub.
        return sample.chars >= max(limits.stub_chars, min(last.chars // 20, 2 * limits.stub_chars))


def _is_like(sample: Sample, last: Sample) -> bool:
    return sample[1:4] == last[1:4] and sample.chars >= SAME_SIZE * last.chars


class _Comparison:
    def __init__(self, sample: Sample, normal: list[Sample], limits: Thresholds) -> None:
        self.sample, self.normal, self.limits = sample, normal, limits
        self.alike = [past for past in normal if past.kind == sample.kind]

    def findings(self) -> Iterator[Finding]:
        if len(self.alike) < self.limits.min_history:
            yield from self._other_kind()
        elif self.sample.kind in _STRUCTURED:
            yield from self._shape()
        else:
            yield from self._page_collapse()
            yield from self._replaced()

    @cached_property
    def sizes(self) -> list[int]:
        return sorted(past.chars for past in self.alike or self.normal)

    @property
    def least(self) -> int:
        """One stray small sample must not hide every later collapse."""
        return self.sizes[1 if len(self.sizes) >= _WELL_KNOWN else 0]

    @property
    def is_steady(self) -> bool:
        sizes = self.sizes
        if len(sizes) < _WELL_KNOWN:
            return sizes[-1] <= 1.15 * sizes[0]
        return sizes[-1 - len(sizes) // 4] <= 1.3 * sizes[len(sizes) // 4] and sizes[len(sizes) // 2] <= 2 * self.least

    def _other_kind(self) -> Iterator[Finding]:
        sample, usual = self.sample, self.normal[-1].kind
        if self.alike or any(past.kind != usual for past in self.normal):
            return
        if usual in _STRUCTURED:
            was = f"the last {len(self.normal)} fetches were {_KIND_NAMES[usual]}"
            yield Finding("kind_changed", f"{sample.chars:,} characters of {_KIND_NAMES[sample.kind]}; {was}")
        # HTML and Markdown of one page differ in length, but never by this much.
        if sample.chars < _TERSE_CHARS or sample.kind in _STRUCTURED:
            yield from self._collapse(0.4)

    def _shape(self) -> Iterator[Finding]:
        keys, past_keys = _key_set(self.sample.keys), [_key_set(past.keys) for past in self.alike]
        # The keys of a list's items go with the items.
        usual = frozenset.intersection(*([keys for keys in past_keys if EMPTY_LIST not in keys] or past_keys))
        usual -= {EMPTY_LIST}
        if EMPTY_LIST in keys and (keys & usual or keys == {EMPTY_LIST} or keys in past_keys):
            # A feed whose size swings is sometimes empty.
            if self.is_steady and self.sample.chars < 0.6 * self.least:
                yield Finding("list_emptied", f"an empty list in {self._against_sizes()}")
            return
        gone = usual - keys
        has_shrunk = self.is_steady and 2 * self.sample.chars < self.least
        if usual and (gone == usual or (has_shrunk and 2 * len(gone) > len(usual))):
            names = ", ".join(sorted(gone)[:4]) + (", …" if len(gone) > 4 else "")
            yield Finding("keys_gone", f"no {names}, which the last {len(self.alike)} fetches had")
        # With its shape intact, a feed may simply have less to report.
        if self.is_steady:
            yield from self._collapse(1.0 if len(self.alike) >= _WELL_KNOWN else 0.4)
        elif len(self.alike) >= 2 * _WELL_KNOWN:
            yield from self._collapse(0.06)

    def _page_collapse(self) -> Iterator[Finding]:
        """The less a page's size has moved, the smaller the drop that counts."""
        recent = [past.chars for past in self.alike[-_WELL_KNOWN:]]
        is_fixed = len(recent) > _WELL_KNOWN // 2 and max(recent) <= 1.05 * min(recent)
        return self._collapse(1.6 if is_fixed else 1.0 if self.is_steady else 0.6)

    def _collapse(self, leeway: float) -> Iterator[Finding]:
        if (
            self.least >= _TERSE_CHARS
            and self.sample.chars < min(SAME_SIZE, leeway * self.limits.collapse_share) * self.least
        ):
            yield Finding("text_collapse", self._against_sizes())

    def _replaced(self) -> Iterator[Finding]:
        sample, recent = self.sample, self.alike[-_WELL_KNOWN:]
        last = recent[-1]
        if sample.chars > 1.5 * last.chars or any(past.title == sample.title for past in self.alike):
            return
        if any(past.title != last.title or _similarity(past, last) < _SAME_PAGE for past in recent):
            return
        if (shared := _similarity(sample, last)) < self.limits.replaced_similarity:
            wording = f"about {shared:.0%} of the wording" if sample.sketch else f"only {sample.chars:,} characters"
            yield Finding(
                "page_replaced", f"another title and {wording} of a page that was stable for {len(recent)} fetches"
            )

    def _against_sizes(self) -> str:
        low, high = self.least, self.sizes[-1]
        span = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        but_one = ", all but one," if self.sizes[0] < SAME_SIZE * low else ""
        return f"{self.sample.chars:,} characters of text; the last {len(self.sizes)} fetches{but_one} had {span}"


@lru_cache(maxsize=1024)
def _key_set(keys: str | None) -> frozenset[str]:
    return frozenset(filter(None, (keys or "").split(",")))


def _similarity(one: Sample, other: Sample) -> float:
    return sum(map(eq, one.sketch, other.sketch)) / len(one.sketch) if one.sketch and other.sketch else 0.0
