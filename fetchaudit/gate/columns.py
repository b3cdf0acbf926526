"""Columns of flags and of numbers that cost as little for one row as NumPy's do for each of many."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter, truth

# A column of flags: a whole number with a byte for each row, so that `&`, `|` and `~` work on all rows in one step.
# Only the lowest bit of each byte counts, and `~` sets the others too, so ask a `Batch` for the rows of a mask.
Mask = int

mask_of = int.from_bytes


def where(values: Iterable[object]) -> Mask:
    """Where these values, one for each row, are true."""
    return mask_of(map(truth, values))


class Numbers:
    """A column of numbers. To compare it with a number gives a `Mask`."""

    __slots__ = ("values",)

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values

    def __lt__(self, limit: float) -> Mask:
        return mask_of([one < limit for one in self.values])

    def __le__(self, limit: float) -> Mask:
        return mask_of([one <= limit for one in self.values])

    def __gt__(self, limit: float) -> Mask:
        return mask_of([one > limit for one in self.values])

    def __ge__(self, limit: float) -> Mask:
        return mask_of([one >= limit for one in self.values])

    def __eq__(self, number: object) -> Mask:  # type: ignore[override]
        return mask_of([one == number for one in self.values])

    def __ne__(self, number: object) -> Mask:  # type: ignore[override]
        return mask_of([one != number for one in self.values])


class Fields:
    """Some fields of a struct, to be read from many structs at once."""

    def __init__(self, *names: str) -> None:
        self._names, self._of_one = names, attrgetter(*names)
        self._columns = [slice(at, None, len(names)) for at in range(len(names))]

    def flags(self, structs: Iterable[object]) -> dict[str, Mask]:
        """Where each field is set."""
        cells = bytes(map(truth, chain.from_iterable(map(self._of_one, structs))))
        return dict(zip(self._names, map(mask_of, map(cells.__getitem__, self._columns)), strict=True))

    def lengths(self, structs: Iterable[object]) -> dict[str, Numbers]:
        """The lengths of each field."""
        cells = [*map(len, chain.from_iterable(map(self._of_one, structs)))]
        return dict(zip(self._names, map(Numbers, map(cells.__getitem__, self._columns)), strict=True))
