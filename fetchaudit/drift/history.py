"""One URL's recent good fetches, and what becomes its new normal. Scans and the live gate share it."""

from collections import deque
from itertools import islice
from typing import NamedTuple

from fetchaudit.drift.comparison import Comparison
from fetchaudit.drift.findings import Finding
from fetchaudit.drift.samples import Sample
from fetchaudit.drift.sizes import SAME_SIZE, TERSE_CHARS
from fetchaudit.model.config import Profile, Thresholds

URL_RULES = {
    "kind_changed": "A URL that gave JSON or XML gives something else",
    "keys_gone": "Most of the JSON keys that were always there are gone, or the XML root changed",
    "list_emptied": "A list that always had a steady size is empty",
    "text_collapse": "Less than `collapse_share` of the text, or of the main text, that the URL has recently had",
    "page_replaced": "A stable page has another title and shares almost no wording with before",
}

# A changed text that keeps this share of its length is no stub.
_SUBSTANTIAL_SHARE = 0.5
# Beside a very long page, a notice inside the site's menus is still a stub: up to this share of it, and up to this
# many times `stub_chars`.
_STUB_SHARE, _LONGEST_STUB = 0.05, 2


class _Change(NamedTuple):
    digest: str | None
    left: str
    in_a_row: int


class History:
    def __init__(self, limits: Thresholds) -> None:
        self.normal: deque[Sample] = deque(maxlen=limits.history)
        # Drifted fetches in a row that have enough text to become the new normal.
        self.pending: list[Sample] = []
        # A replacement has lasted before, as on a page of the day.
        self.rotates = False
        # The digest of the text that a settled page had, if the latest fetch has left it for one not seen to last.
        self.left_text: str | None = None
        self._change: _Change | None = None

    def restore(self, sample: Sample, *, rotates: bool, pending: bool) -> None:
        """Take back a sample that a baseline has saved."""
        (self.pending if pending else self.normal).append(sample)
        self.rotates = rotates

    def observe(self, sample: Sample, profile: Profile) -> Finding | None:
        """Judge a fetch that passed the gate by those before it, then learn from it."""
        limits = profile.thresholds
        finding = None
        self.left_text = self._text_left_for(sample, limits)
        if len(self.normal) >= limits.min_history and not _is_like(sample, self.normal[-1]):
            findings = Comparison(sample, list(self.normal), limits).findings()
            off = profile.off | {"page_replaced"} if self.rotates else profile.off
            finding = next((found for found in findings if found.rule not in off), None)
        if finding is None:
            self.normal.append(sample)
            self.pending.clear()
        elif _is_substantial(sample, self.normal[-1], limits):
            self.pending.append(sample)
            if len(self.pending) >= self._fetches_to_settle(finding, limits):
                self.normal.extend(self.pending)
                self.pending.clear()
                self.rotates |= finding.rule == "page_replaced"
        return finding

    def _fetches_to_settle(self, finding: Finding, limits: Thresholds) -> int:
        """A far smaller page under another title that never changes is what a long outage looks like."""
        is_another_page = finding.rule == "text_collapse" and self.pending[-1].title != self.normal[-1].title
        is_frozen = len({sample.digest for sample in self.pending}) == 1
        return max(limits.settle_after, limits.history) if is_another_page and is_frozen else limits.settle_after

    def _text_left_for(self, sample: Sample, limits: Thresholds) -> str | None:
        if len(self.normal) < limits.min_history or sample.chars < TERSE_CHARS:
            return None
        last = self.normal[-1]
        if self._change and sample.digest == self._change.digest:
            in_a_row = self._change.in_a_row + 1 if self.left_text else 1
            self._change = self._change._replace(in_a_row=in_a_row) if in_a_row <= limits.settle_after else None
            return self._change.left if self._change else None
        if sample.digest == last.digest or sample.extractor != last.extractor or self.rotates:
            return None
        recent = list(islice(reversed(self.normal), limits.min_history))
        was_fixed = all(past.digest == last.digest for past in recent)
        is_renamed = sample.title != last.title and all(past.title == last.title for past in recent)
        if not (last.digest and (was_fixed or is_renamed)) or any(past.digest == sample.digest for past in self.normal):
            return None
        self._change = _Change(sample.digest, last.digest, 1)
        return last.digest


def _is_like(sample: Sample, last: Sample) -> bool:
    has_shrunk = sample.chars < SAME_SIZE * last.chars or (sample.main_chars or 0) < SAME_SIZE * (last.main_chars or 0)
    return not has_shrunk and sample.form == last.form


def _is_substantial(sample: Sample, last: Sample, limits: Thresholds) -> bool:
    says_less = sample.chars < TERSE_CHARS and len(sample.key_set) < len(last.key_set)
    chars, before = sample.chars, last.chars
    if sample.main_text_lost(last):
        # Menus make no page of a stub.
        chars, before = sample.main_chars or 0, last.main_chars or 0
    if sample.kind == last.kind and chars >= _SUBSTANTIAL_SHARE * before and not says_less:
        return True
    return chars >= max(limits.stub_chars, min(_STUB_SHARE * before, _LONGEST_STUB * limits.stub_chars))
