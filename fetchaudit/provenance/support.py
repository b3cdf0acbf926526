"""Where each specific that a run states came from: a sound source, a bad body, or the agent itself."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from fetchaudit.provenance.arithmetic import is_multiple_of, is_rounded_from
from fetchaudit.provenance.claims import AMOUNTS, FIGURES, Sentence, Sort, Specific
from fetchaudit.provenance.edges import Carries
from fetchaudit.provenance.failures import Ties
from fetchaudit.provenance.sources import figures_of

_LEAST_FACTOR, _MOST_FACTORS = 3, 3
_PERCENT = 100


class Origin(NamedTuple):
    """The step at which a specific came into the run, and what stating it again passes on."""

    row: int
    # None for a source that is sound.
    carries: Carries | None = None
    # The agent stated it first, after the failures in `ties`.
    is_own: bool = False
    ties: Ties = ()
    # Stating it again draws no edge.
    is_quiet: bool = False


class Support:
    """What one run has read and said so far. The agent's own words are never a source."""

    def __init__(self) -> None:
        self.origins: dict[float, Origin] = {}
        # The keys whose origin is sound.
        self._sound: set[float] = set()
        self._figures: list[bytes] = []
        # The user's own figures, by which an agent multiplies what it reads: 8 people, or 48 months.
        self._factors: list[float] = []
        # The hosts that were read, run together. A site's name may be nowhere else.
        self._hosts = ""
        # The log holds less of some source than the agent was given.
        self.has_gaps = False

    def add_source(self, row: int, keys: set[float], figures: bytes | None) -> None:
        """Note what a prompt, a good page or a tool's result holds. It makes sound whatever it confirms."""
        self._add(keys - self._sound, Origin(row))
        self._figures.append(figures or b"")

    def add_prompt(self, row: int, keys: set[float], figures: bytes | None) -> None:
        """Note what a prompt holds."""
        self.add_source(row, keys, figures)
        factors = [one for one in figures_of(figures) if one >= _LEAST_FACTOR]
        # With many or small ones, nearly any figure would follow by chance.
        self._factors = factors if len(factors) <= _MOST_FACTORS else []

    def add_host(self, host: str) -> None:
        """Note the host of a good page."""
        if host not in self._hosts:
            self._hosts += f" {host}"

    def add_unless_known(self, keys: Iterable[float], origin: Origin) -> None:
        """Note specifics that count only where nothing else holds them."""
        self._add([key for key in keys if key not in self.origins], origin)

    def _add(self, keys: Collection[float], origin: Origin) -> None:
        self.origins |= dict.fromkeys(keys, origin)
        if origin.carries is None:
            self._sound.update(keys)

    def add_own(self, row: int, sentences: list[Sentence], ties: Ties, *, is_poisoned: bool) -> None:
        """Note the specifics that the agent is the first to state, in a step that may rest on a bad body."""
        for sentence in sentences:
            missing = self.missing(sentence) if ties or is_poisoned else []
            for specific in (one for one in sentence.specifics if one.keys[0] not in self.origins):
                is_figure = specific.sort in FIGURES
                if is_poisoned and specific.sort == Sort.RARE_FIGURE:
                    # A new figure beside a poisoned one is taken to be worked out from it.
                    origin = Origin(row, Carries.POISON, is_own=True)
                elif specific not in missing and sentence.works_out(specific):
                    origin = Origin(row, is_quiet=True)
                else:
                    origin = Origin(
                        row, Carries.SUSPICION, True, ties, is_quiet=not (is_figure and specific in missing)
                    )
                self._add(specific.keys[:1], origin)

    def has(self, key: float) -> bool:
        """Whether a sound source holds this key."""
        return key in self._sound

    def row_of(self, key: float) -> int | None:
        """The row of the first sound source that holds a key."""
        return self.origins[key].row if key in self._sound and not self.origins[key].is_quiet else None

    def rows_of(self, specifics: Iterable[Specific]) -> set[int]:
        """The rows of the sound sources from which these specifics first came."""
        return {row for one in specifics if (row := self.row_of(one.keys[0])) is not None}

    def missing(self, sentence: Sentence) -> list[Specific]:
        """The specifics of a sentence that have no support. The result of a sum has as much as its terms."""
        missing = [
            one
            for one in sentence.specifics
            if self._sound.isdisjoint(one.keys) and not self._is_implied(one, sentence)
        ]
        has_all_terms = missing and all(sentence.works_out(one) for one in missing if one.sort in FIGURES)
        return [one for one in missing if one.sort not in FIGURES] if has_all_terms else missing

    def _is_implied(self, specific: Specific, sentence: Sentence) -> bool:
        """Whether it is the name of a site that was read, or a figure of a source, rounded or multiplied."""
        if specific.sort == Sort.NAME:
            return specific.shown.lower() in self._hosts
        value = specific.keys[0]
        if value in self.origins and not self.origins[value].is_own:
            return False
        is_rare, step = specific.sort == Sort.RARE_FIGURE, specific.precision
        if value <= 0 or specific.sort not in AMOUNTS:
            return False
        # A tool gives as a fraction what an agent states as a percentage.
        is_a_share = _is_a_percentage(specific.shown, sentence.text)
        if is_a_share and is_rounded_from(value / _PERCENT, min(step, 1) / _PERCENT, self._figures):
            return True
        if step == 1 and not is_rare:
            return False
        return is_rounded_from(value, step, self._figures) or (
            is_rare and is_multiple_of(value, step, self._figures, self._factors)
        )


def _is_a_percentage(figure: str, text: str) -> bool:
    """Whether a text has the figure before a percent sign, and not only as the end of a longer one."""
    *leads, _ = text.replace(" %", "%").split(f"{figure}%")
    return any(not lead.rstrip(".,")[-1:].isdigit() for lead in leads)
