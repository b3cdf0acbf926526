"""Finds the phrases and the markup of all rules in one pass each, so that a rule sees only the pages with its own."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise

from ahocorasick_rs import BytesAhoCorasick, Implementation

from fetchaudit.gate.batch import Batch
from fetchaudit.gate.rules.base import Rule, headline
from fetchaudit.gate.rules.vendors import markup_ends
from fetchaudit.gate.scorer.features import PARTS
from fetchaudit.model.words import Positions, Words

Candidates = dict[Rule, set[int]]


class Search:
    """The phrases and markup of some rules, ready to be searched for."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._by_phrase = [rule for rule in rules for _ in rule.phrases]
        self._by_title = [rule for rule in rules for _ in rule.titles]
        self._by_markup = [rule for rule in rules for _ in rule.markup]
        # A phrase is sought as the hashes of its words, so that case and punctuation do not matter.
        words = Words([phrase for rule in rules for phrase in rule.phrases])
        phrases = [words.hashes[first + 1 : stop].tobytes() for first, stop in pairwise(words.firsts)]
        self._phrases = BytesAhoCorasick(phrases, implementation=Implementation.DFA)
        self._titles = BytesAhoCorasick([title.encode() for rule in rules for title in rule.titles])
        self._markup = BytesAhoCorasick([text.encode() for rule in rules for text in rule.markup])

    def in_words(self, words: Words, rows: list[int]) -> Candidates:
        """The rows that have a phrase of each rule. `words` has the parts of those rows."""
        firsts = words.firsts[::PARTS] * words.hashes.itemsize
        return _candidates(self._phrases, self._by_phrase, words.hashes.tobytes(), firsts, rows)

    def in_titles(self, batch: Batch) -> Candidates:
        """The rows that have a title of each rule somewhere in their headline."""
        lines = [headline(document).lower().encode(errors="replace") for document in batch.documents]
        firsts = [0, *accumulate(map(len, lines))]
        return _candidates(self._titles, self._by_title, b"".join(lines), firsts, range(batch.size))

    def in_markup(self, batch: Batch) -> Candidates:
        """The rows that have some markup of each rule. Good pages load the same scripts, so they are not searched."""
        found: Candidates = defaultdict(set)
        is_thin = batch.is_short & (batch.readable_chars <= batch.limits.shell_chars)
        for row in {*batch.rows(is_thin | batch.flag.headers), *batch.scored}:
            markup = f"{batch.fetches[row].headers}\n{markup_ends(batch.documents[row])}".encode(errors="replace")
            for pattern, _, _ in self._markup.find_matches_as_indexes(markup, overlapping=True):
                found[self._by_markup[pattern]].add(row)
        return found


def _candidates(
    search: BytesAhoCorasick, rules: list[Rule], joined: bytes, firsts: Sequence[int] | Positions, rows: Sequence[int]
) -> Candidates:
    """Search texts that are joined. Each starts at its place in `firsts`, and belongs to its one of the `rows`."""
    found: Candidates = defaultdict(set)
    for pattern, start, _ in search.find_matches_as_indexes(joined, overlapping=True):
        found[rules[pattern]].add(rows[bisect_right(firsts, start) - 1])
    return found
