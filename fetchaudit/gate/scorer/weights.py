"""The scorer's weights, which `training/` fits and the package ships."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fetchaudit.gate.scorer.wording import Floats, Texts, damping

# The kind of a notice needs fewer buckets than its detection.
KIND_SHIFT = 3
_DIGITS = 4


class Weights(NamedTuple):
    wording: NDArray[np.int8]
    # A network with one hidden layer, from the features to the log odds of garbage.
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats
    # A linear model from a notice's wording and shape to its kind, which is the name of a rule.
    kinds: NDArray[np.str_]
    kind_wording: NDArray[np.int8]
    kind_scale: Floats
    kind_shape: Floats
    kind_bias: Floats

    def likelihoods(self, features: Floats) -> Floats:
        odds = np.maximum(features @ self.hidden + self.hidden_bias, 0) @ self.output + self.output_bias
        # Rounded, since the last bits of a sum depend on the size of the batch.
        rounded: Floats = np.round(0.5 + np.tanh(odds / 2) / 2, _DIGITS)
        return rounded

    def kind_odds(self, gist: str, shape: Floats) -> Floats:
        texts = Texts([gist])
        length = texts.ends[0]
        wording = sum(self.kind_wording[hashes[:length] >> KIND_SHIFT].sum(0) for hashes in texts.hashes())
        odds = wording * self.kind_scale / damping(length) + shape @ self.kind_shape + self.kind_bias
        relative: Floats = np.exp(odds - odds.max())
        return relative


@cache
def shipped_weights() -> Weights:
    with (files("fetchaudit.gate.scorer") / "weights.npz").open("rb") as file, np.load(file) as arrays:
        return Weights(**arrays)
