"""The rules that compare a fetch with its page's earlier good ones. Scans and the live gate share them."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from fetchaudit.model.config import Profile, Thresholds
from fetchaudit.model.judgement import EMPTY_LIST, Signature

STRUCTURED = ("json", "xml")

# Two texts that share this much wording are one page.
SAME_PAGE = 0.6
# Main text is lost if the whole text is shorter by at least this share of it.
_REALLY_GONE = 0.5

# With fewer samples, a swinging size can look steady by chance.
_WELL_KNOWN = 8
# Below this, a reply has too little text to lose.
TERSE_CHARS = 200
# A text that keeps this share of its length has not shrunk. No rule flags it, so a scan may skip such histories.
SAME_SIZE = 0.9

# The most that the larger of two sizes may be, as a multiple of the smaller.
_FIXED_RANGE = 1.05
_STEADY_RANGE_OF_FEW = 1.15
_STEADY_RANGE_OF_QUARTILES = 1.3
_STEADY_RANGE_BELOW_MEDIAN = 2

URL_RULES = {
    "kind_changed": "A URL that gave JSON or XML gives something else",
    "keys_gone": "Most of the JSON keys that were always there are gone, or the XML root changed",
    "list_emptied": "A list that always had a steady size is empty",
    "text_collapse": "Far less text, or main text, than the URL has recently had (see `collapse_share`)",
    "page_replaced": "A stable page has another title and shares almost no wording with before",
}

# A changed text that keeps this share of its length is no stub.
_SUBSTANTIAL_SHARE = 0.5
# Beside a very long page, a notice inside the site's menus is still a stub: up to this share of it, and up to this
# many times `stub_chars`.
_STUB_SHARE, _LONGEST_STUB = 0.05, 2

# Leeways multiply `collapse_share`: the less a size has moved, the smaller the drop that counts.
_FIXED_LEEWAY, _STEADY_LEEWAY, _SWINGING_LEEWAY = 1.6, 1.0, 0.6
# For sizes that say little: those of a feed seen only a few times, of another kind of body, or by another extractor.
_UNSURE_LEEWAY = 0.4
_SWINGING_FEED_LEEWAY = 0.06
# The share of its usual size under which a reply has lost its list, its fields or its page.
_EMPTIED_SHARE, _SHRUNK_SHARE = 0.6, 0.5
# Multiplies `replaced_similarity`: the site's menus are a larger share of a page that has also shrunk.
_SHRUNK_REPLACEMENT_LEEWAY = 1.5
# A page that grows by more than this has not been replaced by garbage.
_GROWN = 1.5
_KEYS_NAMED = 4
_KIND_NAMES = {"json": "JSON", "xml": "XML", "html": "HTML", "text": "plain text"}


class Finding(NamedTuple):
    """A drift rule that holds, and its evidence."""

    rule: str
    reason: str


def _main_text_lost(now: Signature, earlier: Signature) -> int:
    """How much main text is gone from the page. Text that only passes for a menu now is still there."""
    if now.main_chars is None or earlier.main_chars is None or now.extractor != earlier.extractor:
        return 0
    lost = earlier.main_chars - now.main_chars
    return lost if lost > 0 and earlier.chars - now.chars >= _REALLY_GONE * lost else 0


class Sizes:
    """How much text a page has had, and how steadily."""

    def __init__(self, oldest_first: Sequence[int]) -> None:
        self._recent = oldest_first[-_WELL_KNOWN:]
        self._sorted = sorted(oldest_first)
        # One stray small sample must not hide every later collapse.
        self.least = self._sorted[1 if len(oldest_first) >= _WELL_KNOWN else 0]

    @property
    def is_fixed(self) -> bool:
        """Whether the recent sizes are all but equal."""
        return len(self._recent) > _WELL_KNOWN // 2 and max(self._recent) <= _FIXED_RANGE * min(self._recent)

    @property
    def is_steady(self) -> bool:
        """Whether most sizes lie in a narrow range."""
        sizes, quarter = self._sorted, len(self._sorted) // 4
        if len(sizes) < _WELL_KNOWN:
            return sizes[-1] <= _STEADY_RANGE_OF_FEW * sizes[0]
        return (
            sizes[-1 - quarter] <= _STEADY_RANGE_OF_QUARTILES * sizes[quarter]
            and sizes[len(sizes) // 2] <= _STEADY_RANGE_BELOW_MEDIAN * self.least
        )

    def has_collapsed_to(self, chars: int, share: float) -> bool:
        """Whether a length is below this share of the least that is usual."""
        return self.least >= TERSE_CHARS and chars < min(SAME_SIZE, share) * self.least

    def beside(self, chars: int, what: str = "text") -> str:
        """Word a length beside the earlier ones, as evidence."""
        low, high = self.least, self._sorted[-1]
        span = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        but_one = ", all but one," if self._sorted[0] < SAME_SIZE * low else ""
        return f"{chars:,} characters of {what}; the last {len(self._sorted)} fetches{but_one} had {span}"


class _Change(NamedTuple):
    digest: str | None
    left: str
    in_a_row: int


class History:
    """One page's recent good fetches, and the changed ones that may become its new normal."""

    def __init__(self, limits: Thresholds) -> None:
        self.normal: deque[Signature] = deque(maxlen=limits.history)
        # Drifted fetches in a row that have enough text to become the new normal.
        self.pending: list[Signature] = []
        # A replacement has lasted before, as on a page of the day.
        self.rotates = False
        # The digest of the text that a settled page had, if the latest fetch has left it for one not seen to last.
        self.left_text: str | None = None
        self._change: _Change | None = None

    def restore(self, sample: Signature, *, rotates: bool, pending: bool) -> None:
        """Take back a sample that a baseline has saved."""
        (self.pending if pending else self.normal).append(sample)
        self.rotates = rotates

    def observe(self, sample: Signature, profile: Profile) -> Finding | None:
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
        # A feed or an API that answers with a web page stays broken, however long it does so.
        elif _is_substantial(sample, self.normal[-1], limits) and (finding.rule, sample.kind) != (
            "kind_changed",
            "html",
        ):
            self.pending.append(sample)
            if len(self.pending) >= self._fetches_to_settle(finding, limits):
                self.normal.extend(self.pending)
                self.pending.clear()
                self.rotates |= finding.rule == "page_replaced"
        return finding

    def _fetches_to_settle(self, finding: Finding, limits: Thresholds) -> int:
        """How many changed fetches in a row make the new normal.

        A far smaller page under another title that never changes is what a long outage looks like.
        """
        is_another_page = finding.rule == "text_collapse" and self.pending[-1].title != self.normal[-1].title
        is_frozen = len({sample.digest for sample in self.pending}) == 1
        return max(limits.settle_after, limits.history) if is_another_page and is_frozen else limits.settle_after

    def _text_left_for(self, sample: Signature, limits: Thresholds) -> str | None:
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


def _is_like(sample: Signature, last: Signature) -> bool:
    has_shrunk = sample.chars < SAME_SIZE * last.chars or (sample.main_chars or 0) < SAME_SIZE * (last.main_chars or 0)
    return not has_shrunk and sample.form == last.form


def _is_substantial(sample: Signature, last: Signature, limits: Thresholds) -> bool:
    says_less = sample.chars < TERSE_CHARS and len(sample.key_set) < len(last.key_set)
    chars, before = sample.chars, last.chars
    if _main_text_lost(sample, last):
        # Menus make no page of a stub.
        chars, before = sample.main_chars or 0, last.main_chars or 0
    if sample.kind == last.kind and chars >= _SUBSTANTIAL_SHARE * before and not says_less:
        return True
    return chars >= max(limits.stub_chars, min(_STUB_SHARE * before, _LONGEST_STUB * limits.stub_chars))


class Comparison:
    """One fetch, held against its page's earlier good ones."""

    def __init__(self, sample: Signature, normal: list[Signature], limits: Thresholds) -> None:
        measured_alike = [past for past in normal if past.extractor == sample.extractor]
        # Another extractor gives the same body another title, another sketch and a somewhat different length.
        self._is_rough = len(measured_alike) < limits.min_history
        self._sample, self._normal, self._limits = sample, normal if self._is_rough else measured_alike, limits
        self._alike = [past for past in self._normal if past.kind == sample.kind]
        self._sizes = Sizes([past.chars for past in self._alike or self._normal])

    def findings(self) -> Iterator[Finding]:
        """Yield each rule that holds, the most telling first."""
        if len(self._alike) < self._limits.min_history:
            yield from self._other_kind()
        elif self._sample.kind in STRUCTURED:
            yield from self._shape()
        else:
            yield from self._page_collapse()
            yield from self._replaced()

    def _other_kind(self) -> Iterator[Finding]:
        sample, usual = self._sample, self._normal[-1].kind
        if self._alike or any(past.kind != usual for past in self._normal):
            return
        if usual in STRUCTURED:
            was = f"the last {len(self._normal)} fetches were {_KIND_NAMES[usual]}"
            yield Finding("kind_changed", f"{sample.chars:,} characters of {_KIND_NAMES[sample.kind]}; {was}")
        # HTML and Markdown of one page differ in length, but never by this much.
        if sample.chars < TERSE_CHARS or sample.kind in STRUCTURED:
            yield from self._collapse(_UNSURE_LEEWAY)

    def _shape(self) -> Iterator[Finding]:
        chars, sizes = self._sample.chars, self._sizes
        keys, past_keys = self._sample.key_set, [past.key_set for past in self._alike]
        # The keys of a list's items go with the items.
        usual = frozenset.intersection(*([keys for keys in past_keys if EMPTY_LIST not in keys] or past_keys))
        usual -= {EMPTY_LIST}
        if EMPTY_LIST in keys and (keys & usual or keys == {EMPTY_LIST} or keys in past_keys):
            # A feed whose size swings is sometimes empty.
            if sizes.is_steady and chars < _EMPTIED_SHARE * sizes.least:
                yield Finding("list_emptied", f"an empty list in {sizes.beside(chars)}")
            return
        gone = usual - keys
        has_shrunk = sizes.is_steady and chars < _SHRUNK_SHARE * sizes.least
        if usual and (gone == usual or (has_shrunk and len(gone) > len(usual - gone))):
            names = ", ".join(sorted(gone)[:_KEYS_NAMED]) + (", …" if len(gone) > _KEYS_NAMED else "")
            yield Finding("keys_gone", f"no {names}, which the last {len(self._alike)} fetches had")
        # With its shape intact, a feed may simply have less to report.
        if sizes.is_steady:
            yield from self._collapse(_STEADY_LEEWAY if len(self._alike) >= _WELL_KNOWN else _UNSURE_LEEWAY)
        elif len(self._alike) >= 2 * _WELL_KNOWN:
            yield from self._collapse(_SWINGING_FEED_LEEWAY)

    def _page_collapse(self) -> Iterator[Finding]:
        yield from self._collapse(_page_leeway(self._sizes))
        main_chars, past = self._sample.main_chars, [past.main_chars or 0 for past in self._alike]
        if main_chars is None or self._is_rough or not _main_text_lost(self._sample, self._alike[-1]):
            return
        # What counts as main text is a judgement, so a fixed size earns no extra leeway.
        sizes = Sizes(past)
        if sizes.has_collapsed_to(main_chars, min(_STEADY_LEEWAY, _page_leeway(sizes)) * self._limits.collapse_share):
            yield Finding("text_collapse", sizes.beside(main_chars, "main text"))

    def _collapse(self, leeway: float) -> Iterator[Finding]:
        chars = self._sample.chars
        if self._is_rough:
            if chars >= self._limits.stub_chars:
                return
            leeway = min(leeway, _UNSURE_LEEWAY)
        if self._sizes.has_collapsed_to(chars, leeway * self._limits.collapse_share):
            yield Finding("text_collapse", self._sizes.beside(chars))

    def _replaced(self) -> Iterator[Finding]:
        sample, recent = self._sample, self._alike[-_WELL_KNOWN:]
        last = recent[-1]
        if self._is_rough or sample.chars > _GROWN * last.chars:
            return
        if any(past.title == sample.title for past in self._alike):
            return
        if any(past.title != last.title or past.similarity(last) < SAME_PAGE for past in recent):
            return
        leeway = _SHRUNK_REPLACEMENT_LEEWAY if sample.chars < _SHRUNK_SHARE * last.chars else 1
        if (shared := sample.similarity(last)) < leeway * self._limits.replaced_similarity:
            wording = f"about {shared:.0%} of the wording" if sample.sketch else f"only {sample.chars:,} characters"
            yield Finding(
                "page_replaced", f"another title and {wording} of a page that was stable for {len(recent)} fetches"
            )


def _page_leeway(sizes: Sizes) -> float:
    return _FIXED_LEEWAY if sizes.is_fixed else _STEADY_LEEWAY if sizes.is_steady else _SWINGING_LEEWAY
