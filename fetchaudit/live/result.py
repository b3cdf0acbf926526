"""What a live check says of one fetch."""

from dataclasses import dataclass

from fetchaudit.model.enums import UNUSABLE, Verdict


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    rule: str
    reason: str
    url: str
    # What to show the model: the body if it is usable, and otherwise what went wrong.
    observation: str
    # From 0 to 1: how likely the body is garbage. None where no body was judged.
    score: float | None = None

    @property
    def usable(self) -> bool:
        return self.verdict not in UNUSABLE

    def __bool__(self) -> bool:
        return self.usable
