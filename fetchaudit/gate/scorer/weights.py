"""The scorer's weights, which `training/` fits and the package ships."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fetchaudit.gate.scorer.features import Floats, Texts, damping

# The kind of a notice needs fewer buckets than its detection.
KIND_SHIFT = 3
LEAF_STEPS = 10_000
DIGITS = 4


class Weights(NamedTuple):
    wording: NDArray[np.int8]
    # Boosted trees from the features to the log odds of garbage. Node `n` has the children `2n + 1` and `2n + 2`.
    split_features: NDArray[np.int64]
    split_values: Floats
    leaves: NDArray[np.int64]  # in `LEAF_STEPS` to one, so that they add up alike in any batch
    bias: Floats
    # A linear model from a notice's wording and shape to its kind, which is the name of a rule.
    kinds: NDArray[np.str_]
    kind_wording: NDArray[np.int8]
    kind_scale: Floats
    kind_shape: Floats
    kind_bias: Floats

    def odds(self, features: Floats) -> Floats:
        trees, splits = self.split_features.shape
        firsts, rows = np.arange(trees) * splits, np.arange(len(features))[:, None] * features.shape[1]
        nodes = np.zeros((len(features), trees), np.int64)
        for _ in range(splits.bit_length()):
            at = nodes + firsts
            nodes = 2 * nodes + 1 + (features.take(self.split_features.take(at) + rows) > self.split_values.take(at))
        odds: Floats = self.leaves.take(nodes + (firsts + np.arange(trees) - splits)).sum(1) / LEAF_STEPS + self.bias
        return odds

    def likelihoods(self, features: Floats) -> Floats:
        rounded: Floats = np.round(1 / (1 + np.exp(-self.odds(features))), DIGITS)
        return rounded

    def kind_odds(self, opening: str, shape: Floats) -> Floats:
        texts = Texts([opening])
        length = texts.ends[0]
        wording = sum(self.kind_wording[hashes[:length] >> KIND_SHIFT].sum(0) for hashes in texts.hashes())
        odds = wording * self.kind_scale / damping(length) + shape @ self.kind_shape + self.kind_bias
        relative: Floats = np.exp(odds - odds.max())
        return relative


@cache
def shipped_weights() -> Weights:
    with (files("fetchaudit.gate.scorer") / "weights.npz").open("rb") as file, np.load(file) as arrays:
        return Weights(**arrays)
