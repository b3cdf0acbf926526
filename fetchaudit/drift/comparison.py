"""The rules that hold one fetch against its URL's earlier good ones."""

from collections.abc import Iterator

from fetchaudit.drift.crowds import STRUCTURED
from fetchaudit.drift.findings import Finding
from fetchaudit.drift.samples import SAME_PAGE, Sample
from fetchaudit.drift.sizes import TERSE_CHARS, WELL_KNOWN, Sizes
from fetchaudit.model.config import Thresholds
from fetchaudit.model.judgement import EMPTY_LIST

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


class Comparison:
    def __init__(self, sample: Sample, normal: list[Sample], limits: Thresholds) -> None:
        measured_alike = [past for past in normal if past.extractor == sample.extractor]
        # Another extractor gives the same body another title, another sketch and a somewhat different length.
        self._is_rough = len(measured_alike) < limits.min_history
        self._sample, self._normal, self._limits = sample, normal if self._is_rough else measured_alike, limits
        self._alike = [past for past in self._normal if past.kind == sample.kind]
        self._sizes = Sizes([past.chars for past in self._alike or self._normal])

    def findings(self) -> Iterator[Finding]:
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
            yield from self._collapse(_STEADY_LEEWAY if len(self._alike) >= WELL_KNOWN else _UNSURE_LEEWAY)
        elif len(self._alike) >= 2 * WELL_KNOWN:
            yield from self._collapse(_SWINGING_FEED_LEEWAY)

    def _page_collapse(self) -> Iterator[Finding]:
        yield from self._collapse(_page_leeway(self._sizes))
        main_chars, past = self._sample.main_chars, [past.main_chars or 0 for past in self._alike]
        if main_chars is None or self._is_rough or not self._sample.main_text_lost(self._alike[-1]):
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
        sample, recent = self._sample, self._alike[-WELL_KNOWN:]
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
