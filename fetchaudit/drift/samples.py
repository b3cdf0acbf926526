"""What a history keeps of one fetch."""

from functools import lru_cache
from operator import eq
from typing import NamedTuple

from fetchaudit.model.judgement import Signature

# Two texts that share this much wording are one page.
SAME_PAGE = 0.6
# Main text is lost if the whole text is shorter by at least this share of it.
_REALLY_GONE = 0.5
# The column for each field of a `Sample`.
SAMPLE_COLUMNS = (
    "text_chars",
    "_main_chars",
    "content_kind",
    "_title",
    "_keys",
    "_extractor",
    "_sketch",
    "_text_digest",
)


class Sample(NamedTuple):
    chars: int
    main_chars: int | None
    kind: str
    title: int | None
    keys: str | None
    extractor: int
    sketch: bytes | None
    digest: str | None

    @classmethod
    def of(cls, signature: Signature) -> "Sample":
        return cls(
            signature.text_chars or 0,
            signature.main_chars,
            signature.content_kind or "",
            signature.title,
            signature.keys,
            signature.extractor,
            signature.sketch,
            signature.text_digest,
        )

    @property
    def form(self) -> tuple[object, ...]:
        return self.kind, self.title, self.keys, self.extractor

    @property
    def key_set(self) -> frozenset[str]:
        return _key_set(self.keys)

    def main_text_lost(self, earlier: "Sample") -> int:
        """How much main text is gone from the page. Text that only passes for a menu now is still there."""
        if self.main_chars is None or earlier.main_chars is None or self.extractor != earlier.extractor:
            return 0
        lost = earlier.main_chars - self.main_chars
        return lost if lost > 0 and earlier.chars - self.chars >= _REALLY_GONE * lost else 0

    def similarity(self, other: "Sample") -> float:
        """The share of their wording that two texts have in common. 0 for a text too short to have a sketch."""
        return sum(map(eq, self.sketch, other.sketch)) / len(self.sketch) if self.sketch and other.sketch else 0.0


@lru_cache(maxsize=1024)
def _key_set(keys: str | None) -> frozenset[str]:
    return frozenset(filter(None, (keys or "").split(",")))
