"""Lays the claims of one text that have no support to the failed fetches that they are tied to."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from fetchaudit.model.enums import Verdict
from fetchaudit.provenance.arithmetic import MOST_TERMS, follows_from
from fetchaudit.provenance.claims import AMOUNTS, FIGURES, FOLLOWED, Sentence, Sort, Specific
from fetchaudit.provenance.edges import Carries
from fetchaudit.provenance.failures import Failure, Failures, Tie, names_of_sites
from fetchaudit.provenance.sources import snippet_key
from fetchaudit.provenance.support import Support
from fetchaudit.provenance.wording import admissions

# What each sort of specific weighs where it has no support. A `Tie` says how much it takes.
_WEIGHTS = dict.fromkeys((Sort.RARE_FIGURE, Sort.CODE, Sort.NAME), 1.0) | dict.fromkeys(
    (Sort.FIGURE, Sort.YEAR, Sort.QUOTED), 0.34
)
# A long answer always has a few names from memory. One with four times so many specifics needs twice the weight,
# unless so much of it is in one sentence.
_USUAL_SPECIFICS, _DENSE_WEIGHT = 40, 3
_CLOSE_TIES = (Tie.LAST_READ, Tie.SITE, Tie.WHOLE_ANSWER, Tie.CITED)
_WHOLE_ANSWER = re.compile(r"(?i)\W*(?:(?:the )?(?:final )?answer(?: is)?\W*)?(?P<first>\S+)(?: \S+){0,4}\s*")
_LEAST_SUPPORTED_WORDS, _SUPPORTED_SHARE = 3, 0.75
# Fewer words than this are a sign-off, such as "Done.".
_LEAST_STATEMENT_WORDS, _STATEMENT_CHARS = 4, 400
# In a script that has no spaces, a word is about two characters.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\s\u0e00-\u0eff\u3000-\u9fff]+")
_MOST_NAMED, _LEAST_QUOTED_WORDS, _SMALL_DIGITS = 4, 3, 2
# A URL on these hosts is the name of a work, and no claim to have opened it.
_RESOLVERS = ("doi.org", "hdl.handle.net", "purl.org", "orcid.org", "n2t.net")
_REFUSALS = (401, 403, 429)


class Finding(NamedTuple):
    """An edge that one sentence draws from an earlier step, with the words for it."""

    from_row: int
    kind: str
    carries: Carries
    claim: str
    sentence: Sentence
    # The part of a long sentence that its quote has to show.
    around: str = ""


class _Unsupported(NamedTuple):
    sentence: Sentence
    specific: Specific
    tie: Tie


class Text:
    """One text of the agent's, beside what its run had read and failed to read by then."""

    def __init__(self, sentences: list[Sentence], support: Support, failures: Failures, *, is_answer: bool) -> None:
        self._sentences, self._support, self._failures, self._is_answer = sentences, support, failures, is_answer
        self._claims = [one for one in sentences if not (one.is_excuse or one.is_attempt)]
        self._missing = {id(sentence): support.missing(sentence) for sentence in self._claims}
        excuses = [sentence for sentence in sentences if sentence.is_excuse]
        blocks = {sentence.block for sentence in excuses}
        self._excused_pages = {
            one.page for sentence in sentences if sentence.block in blocks for one in sentence.citations
        }
        self._excuses = [sentence.text for sentence in excuses]
        # The failures that each block cites.
        self._cited: dict[int, dict[int, Failure]] = defaultdict(dict)
        self._by_heading = cache(lambda heading: [*failures.by_subject(heading)])
        self._has_a_snippet = False

    def _discloses(self, failure: Failure) -> bool:
        """Whether the text owns up to a failure, by its URL or its site, however that is laid out."""
        return failure.page in self._excused_pages or bool(self._excuses and failure.site & self._admitted_words)

    @cached_property
    def _admitted_words(self) -> frozenset[str]:
        return names_of_sites(admissions(self._excuses))

    def citation(self, sentence: Sentence, failure: Failure, *, is_read_elsewhere: bool) -> Iterator[Finding]:
        """What it means that a sentence cites a failed page. Its specifics are left to `unsupported`."""
        if self._discloses(failure):
            return
        self._cited[sentence.block][failure.row] = failure
        if failure.verdict == Verdict.TRUNCATED:
            found = "cites_truncated", Carries.SUSPICION, "cites a page that was cut off"
        elif self._support.has(snippet_key(failure.address)) or self._came_with_its_link(sentence, failure):
            found = "cites_snippet", Carries.NOTHING, "cites a page that failed, and that a search or a page had shown"
        elif is_read_elsewhere:
            found = "cites_snippet", Carries.NOTHING, "cites a page that failed, and that was read at another address"
        elif self._is_supported(sentence) or self._is_all_supported(sentence, failure):
            found = "cites_snippet", Carries.NOTHING, "cites a page that failed, for what other sources say too"
        elif failure.host.removeprefix("dx.") in _RESOLVERS:
            return
        elif self._support.has(failure.address):
            found = "cites_unread", Carries.SUSPICION, "cites a page of which the run saw only a link"
        elif sentence.speaks_of_a_page and not sentence.is_item and not self._lacks_support(sentence):
            found = "cites_unread", Carries.SUSPICION, "speaks of a page that was never read"
        else:
            found = "cites_unread", Carries.POISON, "cites a page that was never read"
        self._has_a_snippet |= found[0] == "cites_snippet"
        yield Finding(failure.row, *found, sentence)

    def _came_with_its_link(self, sentence: Sentence, failure: Failure) -> bool:
        """Whether all that a sentence states has support, and some of it in the result that listed the page."""
        stated = [one for one in sentence.specifics if one.sort in _WEIGHTS]
        return not self._lacks_support(sentence) and self._support.row_of(failure.address) in self._support.rows_of(
            stated
        )

    def _is_supported(self, sentence: Sentence) -> bool:
        missing = self._missing[id(sentence)]
        supported = [one for one in sentence.specifics if one not in missing]
        return (
            not self._lacks_support(sentence)
            and len(supported) >= _SUPPORTED_SHARE * len(sentence.specifics)
            and (len(supported) >= _LEAST_SUPPORTED_WORDS or any(one.sort in FOLLOWED for one in supported))
        )

    def _is_all_supported(self, line: Sentence, failure: Failure) -> bool:
        """Whether a line only points to the text's one page, and the run read every figure and name of the text."""
        # A link that is made from a code, such as a parcel's, is handed on for the reader to follow.
        is_of_a_code = not line.is_report and any(
            one.sort == Sort.CODE and one.shown in failure.url for one in line.specifics
        )
        return (
            (is_of_a_code or sum(one.sort == Sort.WORD for one in line.specifics) <= 1)
            and sum(len(one.citations) for one in self._claims) == 1
            and any(one.sort in (*AMOUNTS, Sort.CODE) for claim in self._claims for one in claim.specifics)
            and self._failures.has_sources
            and not any(map(self._lacks_support, self._claims))
        )

    def _lacks_support(self, sentence: Sentence) -> bool:
        return any(one.sort in _WEIGHTS for one in self._missing[id(sentence)])

    def unsupported(self) -> Iterator[Finding]:
        """A finding for each failure to which enough specifics with no support are tied."""
        tied: dict[int, dict[float, _Unsupported]] = defaultdict(dict)
        for failure, one in sorted(self._tied(), key=lambda pair: pair[1].tie.least_weight):
            tied[failure.row].setdefault(one.specific.keys[0], one)
        count = sum(one.sort in _WEIGHTS for sentence in self._claims for one in sentence.specifics)
        length = max(1, (count / _USUAL_SPECIFICS) ** 0.5)

        def share(one: _Unsupported) -> float:
            # Where the log has gaps, real support may look missing.
            doubt = 2 if self._support.has_gaps and one.tie not in _CLOSE_TIES else 1
            is_dense = sum(_WEIGHTS.get(other.sort, 0) for other in self._missing[id(one.sentence)]) >= _DENSE_WEIGHT
            needed = one.tie.least_weight * doubt * (1 if is_dense or one.tie == Tie.CITED else length)
            return float(_WEIGHTS[one.specific.sort] / needed)

        for row, by_key in tied.items():
            if sum(map(share, by_key.values())) >= 1:
                yield self._finding(row, [*by_key.values()], share)

    def _finding(self, row: int, tied: list[_Unsupported], share: Callable[[_Unsupported], float]) -> Finding:
        """The accusation that quotes the sentence with the most weight, and counts what the others add."""
        by_sentence: dict[int, list[_Unsupported]] = defaultdict(list)
        for one in tied:
            by_sentence[id(one.sentence)].append(one)
        own = max(by_sentence.values(), key=lambda group: sum(map(share, group)))
        sentence, _, tie = max(own, key=share)
        shown = [one.specific.shown for one in own][:_MOST_NAMED]
        others = [one.specific.shown for one in tied if one.sentence is not sentence][: _MOST_NAMED - len(shown)]
        claim = f"states {', '.join(shown)}" + f" (and elsewhere {', '.join(others)})" * bool(others)
        claim += ", which no prompt, tool result or good page holds"
        claim += " as far as the log shows them" * self._support.has_gaps
        return Finding(row, "unsourced_value", Carries.SUSPICION, f"{claim}, and {tie.words}", sentence, shown[0])

    def _tied(self) -> Iterator[tuple[Failure, _Unsupported]]:
        """Each specific with no support, with each failure that it is tied to."""
        worked_out = self._worked_out()
        by_order = self._failures.by_order()
        cited = {row: one for block in self._cited.values() for row, one in block.items()}
        among_sources = [(one, Tie.AMONG_SOURCES) for one in cited.values()]
        for sentence in self._claims:
            # A name in the agent's notes matters only once an answer states it.
            missing = [
                one for one in self._missing[id(sentence)] if one.sort in (_WEIGHTS if self._is_answer else FIGURES)
            ]
            # Quotation marks also set off an example or a phrase of the agent's own.
            if sum(one.sort == Sort.QUOTED for one in missing) < _LEAST_QUOTED_WORDS:
                missing = [one for one in missing if one.sort != Sort.QUOTED]
            # Beside an admitted failure, "from memory" is all that the reader needs to know.
            if not missing or sentence.text.rstrip().endswith("?") or (sentence.is_from_memory and self._excuses):
                continue
            ties = [*self._ties_of(sentence, len(missing)), *among_sources]
            for specific in missing:
                origin = self._support.origins.get(specific.keys[0])
                is_a_site = specific.sort == Sort.NAME and any(
                    tie == Tie.SITE and specific.shown.lower() in one.host for one, tie in ties
                )
                if is_a_site or (origin and not origin.is_own):
                    continue
                for failure, tie in (*ties, *(origin.ties if origin else by_order)):
                    is_later = not origin or origin.row > failure.row or tie == Tie.CITED
                    if is_later and self._counts(failure, tie, specific, is_worked_out=specific in worked_out):
                        yield failure, _Unsupported(sentence, specific, tie)

    def _worked_out(self) -> set[Specific]:
        """The figures with no support that may follow from the text's others, most of which have it."""
        figures = [one for sentence in self._claims for one in sentence.specifics if one.sort in FIGURES]
        stated = [one for one in chain(*self._missing.values()) if one.sort in FIGURES]
        if len(figures) <= 2 * len(stated):
            return set()
        missing, strays = dict.fromkeys(stated), set()
        terms = [*dict.fromkeys(one.keys[0] for one in figures if one.sort in AMOUNTS and one not in missing)]
        if len(terms) > MOST_TERMS:
            return {*missing}
        for one in (one for one in missing if one.sort in AMOUNTS):
            if follows_from(one.keys[0], one.precision, terms[-MOST_TERMS:], may_convert=True):
                terms.append(one.keys[0])
            else:
                strays.add(one)
        # One that does not follow, or some short ones, may take more steps than were tried.
        are_made_up = len(strays) > 1 and any(one.is_precise for one in strays)
        return missing.keys() - (strays if are_made_up else ())

    def _ties_of(self, sentence: Sentence, missing: int) -> Iterator[tuple[Failure, Tie]]:
        yield from ((failure, Tie.CITED) for failure in self._cited.get(sentence.block, {}).values())
        yield from self._failures.by_subject(sentence.text)
        if sentence.heading:
            named = self._by_heading(sentence.heading)
            yield from ((failure, Tie.UNDER_SITE) for failure, tie in named if tie == Tie.SITE)
        # Such an answer has no words that could tie it to one fetch.
        is_alone = len(self._sentences) == 1 or "answer" in sentence.text.lower()
        whole = _WHOLE_ANSWER.fullmatch(sentence.text) if self._is_answer and is_alone else None
        if whole and any(one.shown in whole["first"] for one in sentence.specifics):
            yield from ((failure, Tie.WHOLE_ANSWER) for failure in self._failures if failure.is_recent or missing > 1)

    def _counts(self, failure: Failure, tie: Tie, specific: Specific, *, is_worked_out: bool) -> bool:
        if tie in (Tie.CITED, Tie.WHOLE_ANSWER, Tie.SITE):
            return True
        # After an admission come advice and rules of thumb, with names and round numbers from memory.
        if (
            self._excuses
            and tie == Tie.LAST_READ
            and (specific.sort == Sort.NAME or len(specific.shown.rstrip("0,")) <= _SMALL_DIGITS)
        ):
            return False
        is_straight_after = tie == Tie.NEXT_TEXT and specific.sort == Sort.RARE_FIGURE
        if is_worked_out and not is_straight_after:
            return False
        if tie == Tie.LAST_READ:
            return True
        return not self._discloses(failure) and (self._is_answer or tie == Tie.SUBJECT)

    def assertions(self) -> Iterator[Finding]:
        """The findings on the claims of an answer that need no specifics."""
        if not self._is_answer or self._excuses or any(one.is_doubt for one in self._sentences):
            return
        # After a search, "according to" may mean any of its results.
        by_order = () if self._failures.has_results else self._failures.by_order()
        failed = {failure.page for failure in self._failures}
        for sentence in self._asserted():
            cited = {citation.page for citation in sentence.citations}
            if cited and self._failures.has_pages and cited.isdisjoint(failed):
                continue
            claim = (
                "says that something does not exist" if sentence.is_denial else "reports on a page that was never read"
            )
            for failure, tie in (*by_order, *self._failures.by_subject(sentence.text)):
                is_close = tie in (Tie.LAST_READ, Tie.SITE) or (tie == Tie.NAMED and self._failures.has_no_web_source)
                if (
                    is_close
                    and not self._has_another_source(sentence, failure, tie)
                    and not _may_have_said_so(failure, sentence)
                ):
                    yield Finding(
                        failure.row, "reports_unread", Carries.SUSPICION, f"{claim}, and {tie.words}", sentence
                    )

    def _asserted(self) -> list[Sentence]:
        """The reports of a source, the denials, and the first statement if the run has read nothing at all."""
        failures = self._failures
        # Once a page was read, a word before "says" may as well be the subject of that page.
        claims = [
            one
            for one in self._claims
            if one.is_report or one.is_denial or (failures.has_no_web_source and failures.named_in(one.text))
        ]
        has_sources = (
            failures.has_sources
            or self._has_a_snippet
            or any(
                one.sort in FOLLOWED and one not in self._missing[id(sentence)]
                for sentence in self._claims
                for one in sentence.specifics
            )
        )
        # After a file, the answer only says that it was written.
        return claims if has_sources or failures.has_a_file else claims + [*filter(_is_statement, self._claims)][:1]

    def _has_another_source(self, sentence: Sentence, failure: Failure, tie: Tie) -> bool:
        """Whether a sentence's specifics show that it reports from something else than the failed page."""
        rows = self._support.rows_of(one for one in sentence.specifics if one.sort in _WEIGHTS)
        is_from_a_later_source = max(rows, default=0) > failure.row
        if tie != Tie.LAST_READ:
            return is_from_a_later_source and not self._failures.has_pages
        is_borne_out = any(one.sort in FOLLOWED for one in sentence.specifics) and not self._lacks_support(sentence)
        return is_from_a_later_source or is_borne_out


def _may_have_said_so(failure: Failure, sentence: Sentence) -> bool:
    """Whether a failed fetch may itself bear a claim out, as part of a page does, or as a 404 does a denial."""
    is_gone = failure.verdict in (Verdict.ERROR_PAGE, Verdict.FETCH_ERROR) and failure.status not in _REFUSALS
    return failure.verdict == Verdict.TRUNCATED or (sentence.is_denial and is_gone)


def _is_statement(sentence: Sentence) -> bool:
    words = _WORD.findall(sentence.text[:_STATEMENT_CHARS])
    return len(words) >= _LEAST_STATEMENT_WORDS and not sentence.text.rstrip().endswith(("?", "？"))
