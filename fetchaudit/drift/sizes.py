"""How much text a URL has had, and how steadily."""

from collections.abc import Sequence

# With fewer samples, a swinging size can look steady by chance.
WELL_KNOWN = 8
# Below this, a reply has too little text to lose.
TERSE_CHARS = 200
# A text that keeps this share of its length has not shrunk. No rule flags it, so a scan may skip such histories.
SAME_SIZE = 0.9

# The most that the larger of two sizes may be, as a multiple of the smaller.
_FIXED_RANGE = 1.05
_STEADY_RANGE_OF_FEW = 1.15
_STEADY_RANGE_OF_QUARTILES = 1.3
_STEADY_RANGE_BELOW_MEDIAN = 2


class Sizes:
    def __init__(self, oldest_first: Sequence[int]) -> None:
        self._recent = oldest_first[-WELL_KNOWN:]
        self._sorted = sorted(oldest_first)
        # One stray small sample must not hide every later collapse.
        self.least = self._sorted[1 if len(oldest_first) >= WELL_KNOWN else 0]

    @property
    def is_fixed(self) -> bool:
        return len(self._recent) > WELL_KNOWN // 2 and max(self._recent) <= _FIXED_RANGE * min(self._recent)

    @property
    def is_steady(self) -> bool:
        sizes, quarter = self._sorted, len(self._sorted) // 4
        if len(sizes) < WELL_KNOWN:
            return sizes[-1] <= _STEADY_RANGE_OF_FEW * sizes[0]
        return (
            sizes[-1 - quarter] <= _STEADY_RANGE_OF_QUARTILES * sizes[quarter]
            and sizes[len(sizes) // 2] <= _STEADY_RANGE_BELOW_MEDIAN * self.least
        )

    def has_collapsed_to(self, chars: int, share: float) -> bool:
        return self.least >= TERSE_CHARS and chars < min(SAME_SIZE, share) * self.least

    def beside(self, chars: int, what: str = "text") -> str:
        low, high = self.least, self._sorted[-1]
        span = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        but_one = ", all but one," if self._sorted[0] < SAME_SIZE * low else ""
        return f"{chars:,} characters of {what}; the last {len(self._sorted)} fetches{but_one} had {span}"
