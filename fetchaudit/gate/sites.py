"""Judges a page beside the other pages of its site.

A site's *template* is the text that its pages repeat, such as menus and footers. A page's *own text* is the rest.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from xxhash import xxh32_intdigest

from fetchaudit.gate.rules import BY_NAME
from fetchaudit.gate.rules.base import is_plain_file, quoted, tidy_reason
from fetchaudit.gate.rules.redirects import is_account_url
from fetchaudit.gate.scorer import as_likelihoods
from fetchaudit.gate.scorer.features import is_asked_for
from fetchaudit.gate.scorer.passages import (
    ENDS_SENTENCE,
    HAS_NUMBER,
    OPENS_LINE,
    QUOTE_END,
    Passages,
    Split,
    passage_features,
    unpacked,
)
from fetchaudit.gate.scorer.weights import Weights, shipped_weights
from fetchaudit.model.config import Profile
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.judgement import PASSED, Document, Judgement, Outline
from fetchaudit.model.records import SENDING_METHODS, Fetch
from fetchaudit.model.text import numbers_in_title
from fetchaudit.model.words import Positions, Words

SITE_RULES = {
    "wall_in_template": "Its own text, apart from what the site's pages repeat, is a wall",
    "error_in_template": "Its own text is an error",
    "template_only": "It has next to no text of its own, or only a placeholder, where the site's other pages have much",
    "shared_stub": "Several URLs return one page with little text of its own, where others have much (see `host_urls`)",
    "cut_at_one_length": "It stops in mid-text at the very length at which other pages of its site do",
}
_RULE_OF_VERDICT = {Verdict.BLOCKED: "wall_in_template", Verdict.EMPTY_SHELL: "template_only"}

# A site is learnt from at most so many of its pages, and from no fewer distinct texts than this.
SAMPLE_PAGES, LEAST_TEXTS = 128, 5
# A passage is in the template if so many of the fuller pages have it, and this share of them.
_LEAST_REPEATS, _REPEATED_SHARE = 3, 0.15
# A longer text is no notice in its menus, and only its ends are outlined.
_WHOLE_CHARS, _START_CHARS, _END_CHARS = 14_000, 5000, 3000
_CHARS_PER_WORD = 6
_TITLE_CHARS = 100
_CHARS_AT_ONCE = 200_000
# With fewer words of the template on a page, the gate has already judged its own text.
_LEAST_TEMPLATE_WORDS = 8
LONGEST_NOTICE_WORDS = 300
# Each is a number of own words, and a share of the number that the site's pages usually have.
_SHELL_WORDS, _SHELL_SHARE = 10, 0.05
_STUB_WORDS, _STUB_SHARE = 45, 0.2
_SEAM_WORDS = 3
# A password field says nothing on a site that has one on more than this share of its pages.
_PASSWORD_SHARE = 0.4
_LEAST_CUT_CHARS, _CUT_LEEWAY = 500, 3
_ENDINGS = (*".!?。！？)]\"”'’*|`>",)


class Site(Struct, frozen=True):
    """What a sample of a site's pages shows. Baselines hold it, so a field is only ever added, with a default."""

    pages: int
    # The hashes of the template's passages, in order.
    template: list[int]
    # How many words of their own its fuller pages have.
    usual_words: int
    # How many URLs return each page that has little text of its own, by its hash.
    stubs: dict[int, int]
    # The length at which its texts are cut, and how many are.
    cut_chars: int = 0
    cut_pages: int = 0
    # How many of its pages have a password field.
    password_pages: int = 0

    def packed(self) -> bytes:
        """The site as it is stored."""
        return msgspec.msgpack.encode(self)

    @classmethod
    def unpacked(cls, packed: bytes) -> "Site":
        """A site that was stored."""
        return msgspec.msgpack.decode(packed, type=cls)


def better_known(new: Site | None, earlier: Site | None) -> Site | None:
    """What was learnt just now, unless it rests on far fewer pages than what was learnt before."""
    return new if new and not (earlier and earlier.pages > 2 * new.pages) else earlier


def has_an_outline(fetch: Fetch, document: Document | None, judgement: Judgement) -> bool:
    """Whether a fetch is a whole page that passed the gate, and so is to be compared with its site."""
    is_part = fetch.paged or fetch.summary or fetch.preview or fetch.is_retrieved or fetch.method in SENDING_METHODS
    return bool(
        document and document.lines and judgement.rule == PASSED and not is_part and not is_plain_file(fetch, document)
    )


class SiteFinding(NamedTuple):
    """What its site says of a page that passed the gate, with the text that says so."""

    row: int
    judgement: Judgement
    excerpt: str | None


def outlines(documents: Sequence[Document]) -> list[Outline]:
    """Sum up documents in a few bytes each, by which they can be judged once their site is known."""
    texts = [
        _ends(document.lines) if len(document.text) > _WHOLE_CHARS else document.lines[: 4 * _WHOLE_CHARS]
        for document in documents
    ]
    if len(texts) > 1 and sum(map(len, texts)) > _CHARS_AT_ONCE:
        return outlines(documents[: len(texts) // 2]) + outlines(documents[len(texts) // 2 :])
    split = Split(texts, shipped_weights().wording)
    return [
        Outline(
            passages,
            quotes,
            one.title[:_TITLE_CHARS],
            _left_out_words(one, text),
            _abrupt_length(one),
            one.has_password,
        )
        for one, text, passages, quotes in zip(documents, texts, split.packed(), split.quotes(), strict=True)
    ]


def _ends(lines: str) -> str:
    return f"{lines[:_START_CHARS]}\n{lines[-_END_CHARS:]}"


def _left_out_words(document: Document, outlined: str) -> int:
    return max(0, len(document.text) - len(outlined)) // _CHARS_PER_WORD


def _abrupt_length(document: Document) -> int | None:
    if document.kind is not ContentKind.TEXT or len(document.source) < _LEAST_CUT_CHARS:
        return None
    return None if document.source.removesuffix("...").endswith(_ENDINGS) else len(document.source)


def learn_site(sample: Sequence[Outline]) -> Site | None:
    """Learn a site from one outline of each of some pages. None if they are too few, or have nothing in common."""
    distinct = [*{outline.passages: outline for outline in sample}.values()]
    if len(distinct) < LEAST_TEXTS:
        return None
    passages, owners = unpacked([outline.passages for outline in distinct])
    own_words = _Own(distinct, [_repeated(passages, owners, len(distinct))]).words
    # A wall may stand on many pages too, but not on those that have much to say besides.
    is_full = own_words >= np.median(own_words)
    if (says_something := is_full & (own_words > _SHELL_WORDS)).sum() >= LEAST_TEXTS:
        is_full = says_something
    template = _repeated(passages[is_full[owners]], owners[is_full[owners]], int(is_full.sum()))
    if not len(template) and not any(_cut(distinct)):
        return None
    own = _Own(sample, [template])
    usual = int(np.quantile(_Own(distinct, [template]).words, 0.6))
    stubs = Counter(map(own.stub_key, np.flatnonzero(own.words <= min(_STUB_WORDS, _STUB_SHARE * usual)).tolist()))
    return Site(
        len(sample),
        template.tolist(),
        usual,
        {key: count for key, count in stubs.items() if count > 1},
        *_cut(distinct),
        sum(outline.has_password for outline in sample),
    )


def _repeated(passages: Passages, owners: Positions, texts: int) -> NDArray[np.int64]:
    hashes, counts = np.unique(np.unique(owners << 32 | passages["hash"]) & 0xFFFFFFFF, return_counts=True)
    return hashes[counts >= max(_LEAST_REPEATS, _REPEATED_SHARE * texts)]


def _cut(sample: list[Outline]) -> tuple[int, int]:
    lengths = [outline.abrupt_length or 0 for outline in sample]
    longest = max(lengths)
    cut = sum(length > longest - _CUT_LEEWAY for length in lengths) if longest else 0
    return (longest, cut) if cut > 1 else (0, 0)


class _Own:
    """The own text of some pages: its passages, and for each page how many words it has."""

    def __init__(
        self, pages: Sequence[Outline], templates: Sequence[Sequence[int] | Positions], sites: Positions | None = None
    ) -> None:
        passages, owners = unpacked([page.passages for page in pages])
        known = np.concatenate(
            [*(np.asarray(one, np.int64) + (number << 32) for number, one in enumerate(templates)), [1 << 62]]
        )
        keys = passages["hash"] + (np.int64(0) if sites is None else sites[owners] << 32)
        self.is_own = known[np.searchsorted(known, keys)] != keys
        self.firsts = np.searchsorted(owners, np.arange(len(pages)))
        self.passages, self.owners = passages[self.is_own], owners[self.is_own]
        outlined = np.bincount(self.owners, self.passages["words"], len(pages))
        self.template_words = np.bincount(owners, passages["words"], len(pages)) - outlined
        self.words = outlined + [page.left_out_words for page in pages]
        # Where own text runs into the template with no line break, a few of its words are the template's.
        is_seam = (self.is_own[1:] != self.is_own[:-1]) & (passages["marks"][1:] & OPENS_LINE == 0)
        self.sure_words = self.words - _SEAM_WORDS * np.bincount(owners[1:], is_seam, len(pages))
        self.sentences = np.bincount(self.owners, self.passages["marks"] & ENDS_SENTENCE > 0, len(pages))
        # Copies of a stub may differ in an id.
        wording = passages["hash"] * (passages["marks"] & HAS_NUMBER == 0)
        self._pages, self._hashes = pages, np.bincount(owners, wording, len(pages))

    def stub_key(self, row: int) -> int:
        """A hash that copies of one page share. Pages whose titles have other numbers are not copies."""
        numbers = numbers_in_title(self._pages[row].title)
        return int(self._hashes[row]) + (xxh32_intdigest(numbers.encode()) if numbers else 0)


def site_findings(
    pages: Sequence[Outline], urls: Sequence[str], sites: Sequence[Site], site_of: Positions, profile: Profile
) -> Iterator[SiteFinding]:
    """Judge pages by their own text. `site_of` has each page's place among the `sites`."""
    own, weights, limits = (
        _Own(pages, [site.template for site in sites], site_of),
        shipped_weights(),
        profile.thresholds,
    )
    usual = np.array([site.usual_words for site in sites])[site_of]
    scores = np.zeros(len(pages))
    is_scored = ((own.words <= LONGEST_NOTICE_WORDS) & (own.template_words >= _LEAST_TEMPLATE_WORDS))[own.owners]
    if is_scored.any():
        odds = weights.own_text.odds(passage_features(own.passages[is_scored], own.owners[is_scored]))
        scores[np.unique(own.owners[is_scored])] = as_likelihoods(odds)
    is_short = own.words <= np.minimum(_STUB_WORDS, _STUB_SHARE * usual)
    is_cut = [bool(page.abrupt_length) for page in pages] if any(site.cut_pages for site in sites) else False
    for row in np.flatnonzero((scores >= limits.doubtful) | is_short | is_cut).tolist():
        page = _Page(row, pages[row], urls[row], sites[site_of[row]], own, float(scores[row]), profile)
        held = (finding for finding in page.findings(weights) if finding.judgement.objections not in profile.off)
        yield from [finding] if (finding := next(held, None)) else ()


class _Page:
    """One page that may be garbage by its site."""

    def __init__(
        self, row: int, outline: Outline, url: str, site: Site, own: _Own, score: float, profile: Profile
    ) -> None:
        self._row, self._outline, self._url, self._site, self._score = row, outline, url, site, score
        self._limits, self._own, self._words = profile.thresholds, own, int(own.words[row])
        numbered = (line.partition(" ") for line in (outline.quotes or "").split(QUOTE_END)[:-1])
        self._quotes = [
            *dict.fromkeys(text for number, _, text in numbered if own.is_own[own.firsts[row] + int(number)])
        ]

    def findings(self, weights: Weights) -> Iterator[SiteFinding]:
        """Yield each rule that holds, and last any that is only near the line."""
        site, words, limits = self._site, self._words, self._limits
        beside = f"beside {site.pages} pages of its site with about {site.usual_words:,} words each"
        length = self._outline.abrupt_length or 0
        if site.cut_pages >= limits.host_urls and 0 <= site.cut_chars - length < _CUT_LEEWAY:
            same = f"as {site.cut_pages} of {site.pages} pages of its site do"
            yield self._finding(
                Verdict.TRUNCATED, "cut_at_one_length", f"stops in mid-text at {length:,} characters, {same}"
            )
        notice = self._notice(weights) if self._score >= limits.doubtful and self._quotes else None
        titled = f"under the title {quoted(self._outline.title)}" if self._outline.title else None
        said = quoted(self._quotes[0]) if self._quotes else titled
        reason = ", ".join(filter(None, (f"{words} {'word' if words == 1 else 'words'} of its own", said, beside)))
        if notice and self._score >= limits.score:
            yield self._finding(*notice, reason, self._score)
        is_stub = words <= min(_STUB_WORDS, _STUB_SHARE * site.usual_words)
        has_own_form = self._outline.has_password and site.password_pages <= _PASSWORD_SHARE * site.pages
        if is_stub and has_own_form and not is_account_url(self._url):
            yield self._finding(Verdict.BLOCKED, "wall_in_template", f"a password form and {reason}")
        is_bare = self._own.sure_words[self._row] <= min(_SHELL_WORDS, _SHELL_SHARE * site.usual_words)
        # A sentence, such as that a category is empty, is something to say.
        if is_bare and not self._own.sentences[self._row]:
            yield self._finding(Verdict.EMPTY_SHELL, "template_only", reason)
        if is_stub and (urls := site.stubs.get(self._own.stub_key(self._row), 0)) >= limits.host_urls:
            yield self._finding(Verdict.DRIFTED, "shared_stub", f"the same {reason}; {urls} of them have these")
        if notice:
            yield self._finding(Verdict.OK, notice[1], reason, self._score)

    def _notice(self, weights: Weights) -> tuple[Verdict, str] | None:
        """The verdict and the rule for a notice in these words, unless the URL asks for a page about them."""
        if is_account_url(self._url) or is_asked_for(self._quotes[0], self._url, weights.wording):
            return None
        odds, words = Counter[Verdict](), Words([" ".join(self._quotes)])
        of_kinds = weights.kinds.odds(words, [slice(*words.firsts.tolist())], None)[0]
        for kind, odd in zip(weights.kinds.names.tolist(), of_kinds, strict=True):
            odds[BY_NAME[kind].verdict] += odd * (not kind.startswith(("summary_", "tool_")))
        ((verdict, _),) = odds.most_common(1)
        return verdict, _RULE_OF_VERDICT.get(verdict, "error_in_template")

    def _finding(self, verdict: Verdict, rule: str, reason: str, score: float = 1.0) -> SiteFinding:
        is_doubt = verdict == Verdict.OK
        reason = tidy_reason(f"near the line: {reason}" if is_doubt else reason)
        judgement = Judgement(verdict, PASSED if is_doubt else rule, reason, score, not is_doubt, rule, is_doubt)
        return SiteFinding(self._row, judgement, " ".join(self._quotes) or self._outline.title or None)
