"""The ways in which a figure follows from others: rounding, sums, ratios and units."""

from collections.abc import Iterator, Sequence
from itertools import chain, permutations

import numpy as np

# An agent may round a figure, or give it in thousands, in millions, in the myriads of East Asia or as a percentage.
_SCALES = np.array([1, 1e3, 1e6, 1e9, 1e12, 1e-2, 1e2, 1e-3, 1e4, 1e8, 1e-1, 1e1])
# Metres to feet, miles to kilometres, inches to centimetres, kilograms to pounds and gallons to litres.
_CONVERSIONS = (3.28084, 1.609344, 2.54, 2.20462, 3.785412)
# From more figures than this, nearly any other follows.
MOST_TERMS = 6


def is_precise(value: float, step: float) -> bool:
    """Whether a value, rounded to `step`, has three digits that count. A shorter one matches many by chance."""
    return value >= 100 * step


def follows_from(value: float, step: float, terms: Sequence[float], *, may_convert: bool) -> bool:
    """Whether a value, rounded to `step`, is a sum, ratio or mean of the last terms, or the last in another unit."""
    if not (terms := [one for one in terms if one > 0][-MOST_TERMS:]):
        return False
    results = chain(_combined(terms), _converted(terms[-1]) if may_convert else ())
    return any(abs(result - value) <= step / 2 for result in results)


def _combined(terms: Sequence[float]) -> Iterator[float]:
    yield from (sum(terms), sum(terms) / len(terms))
    for a, b in permutations(terms, 2):
        yield from (a + b, a - b, a * b, a / b, 100 * a / b, 100 * abs(a - b) / b)


def _converted(value: float) -> Iterator[float]:
    """A value in the other common units, the last two of which are degrees."""
    for factor in _CONVERSIONS:
        yield from (value * factor, value / factor)
    yield from (value * 1.8 + 32, (value - 32) / 1.8)


# A figure of hundreds of digits overflows, and then matches nothing.
@np.errstate(all="ignore")
def is_rounded_from(value: float, step: float, figures: Sequence[bytes]) -> bool:
    """Whether any of the figures gives this value, at some scale, when it is rounded to a multiple of `step`."""
    held = np.frombuffer(b"".join(figures), np.float64)
    # Any short figure is near some other at some scale.
    scales = _SCALES if is_precise(value, step) and step < 1 else _SCALES[:1]
    return bool((np.abs(held[:, None] - value * scales) <= step / 2 * scales).any())


@np.errstate(all="ignore")
def is_multiple_of(value: float, step: float, figures: Sequence[bytes], factors: Sequence[float]) -> bool:
    """Whether any of the figures gives this value when it is multiplied by one of the factors."""
    if not factors:
        return False
    # Only a long figure may be rounded, since a short one is near some product by chance.
    leeway = step / 2 if value >= 1000 * step else 1e-6
    held = np.frombuffer(b"".join(figures), np.float64)
    return bool((np.abs(np.outer(held, factors) - value) <= leeway).any())
