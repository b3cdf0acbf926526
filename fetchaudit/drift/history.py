"""One URL's recent good fetches, and what becomes its new normal. Scans and the live gate share it."""

from collections import deque

from fetchaudit.drift.comparison import Comparison
from fetchaudit.drift.findings import Finding
from fetchaudit.drift.samples import Sample
from fetchaudit.drift.sizes import SAME_SIZE, TERSE_CHARS
from fetchaudit.model.config import Profile, Thresholds

URL_RULES = {
    "kind_changed": "A URL that gave JSON or XML gives something else",
    "keys_gone": "Most of the JSON keys that were always there are gone, or the XML root changed",
    "list_emptied": "A list that always had a steady size is empty",
    "text_collapse": "Less than `collapse_share` of the text that the URL has recently had",
    "page_replaced": "A stable page has another title and shares almost no wording with before",
}

# A changed text that keeps this share of its length is no stub.
_SUBSTANTIAL_SHARE = 0.5
# Beside a very long page, a notice inside the site's menus is still a stub: up to this share of it, and up to this
# many times `stub_chars`.
_STUB_SHARE, _LONGEST_STUB = 0.05, 2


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
            findings = Comparison(sample, list(self.normal), limits).findings()
            off = profile.off | {"page_replaced"} if self.rotates else profile.off
            finding = next((found for found in findings if found.rule not in off), None)
        if finding is None:
            self.normal.append(sample)
            self._candidates.clear()
        elif _is_substantial(sample, self.normal[-1], limits):
            self._candidates.append(sample)
            if len(self._candidates) >= limits.settle_after:
                self.normal.extend(self._candidates)
                self._candidates.clear()
                self.rotates |= finding.rule == "page_replaced"
        return finding


def _is_like(sample: Sample, last: Sample) -> bool:
    return sample.chars >= SAME_SIZE * last.chars and sample.form == last.form


def _is_substantial(sample: Sample, last: Sample, limits: Thresholds) -> bool:
    says_less = sample.chars < TERSE_CHARS and len(sample.key_set) < len(last.key_set)
    if sample.kind == last.kind and sample.chars >= _SUBSTANTIAL_SHARE * last.chars and not says_less:
        return True
    return sample.chars >= max(limits.stub_chars, min(_STUB_SHARE * last.chars, _LONGEST_STUB * limits.stub_chars))
