"""The scorer's models, which `training/` fits and the package ships as one file of weights.

All of them add up whole numbers, so that a page gets the same score in any batch and on any machine.
"""

from functools import cache
from importlib.resources import files
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fetchaudit.gate.scorer.features import Floats, damping
from fetchaudit.model.words import Words

# The kind of a notice needs fewer buckets than its detection.
KIND_SHIFT = 3
LEAF_STEPS = 10_000
# A network's inputs are in so many steps to one standard deviation, and at most so many steps from their mean.
INPUT_STEPS, FARTHEST_INPUT = 32, 160


class Network(NamedTuple):
    """A network with one hidden layer, from features to the log odds of garbage."""

    mean: Floats
    scale: Floats
    hidden: NDArray[np.float32]
    hidden_bias: NDArray[np.float32]
    output: Floats
    output_step: Floats
    bias: Floats

    def odds(self, features: Floats) -> Floats:
        """The log odds of garbage for each row."""
        inputs = np.rint((features - self.mean) * self.scale).astype(np.float32)
        layer = np.minimum(np.maximum(inputs, -FARTHEST_INPUT), FARTHEST_INPUT) @ self.hidden + self.hidden_bias
        odds: Floats = (np.maximum(layer, 0) @ self.output) * self.output_step + self.bias
        return odds


class Trees(NamedTuple):
    """Boosted trees of one depth. Node `n` has the children `2n + 1` and `2n + 2`."""

    split_features: NDArray[np.int64]
    split_values: Floats
    leaves: NDArray[np.int64]
    bias: Floats

    def odds(self, features: Floats) -> Floats:
        """The log odds of garbage for each row."""
        trees, splits = self.split_features.shape
        firsts, rows = np.arange(trees) * splits, np.arange(len(features))[:, None] * features.shape[1]
        nodes = np.zeros((len(features), trees), np.int64)
        for _ in range(splits.bit_length()):
            at = nodes + firsts
            nodes = 2 * nodes + 1 + (features.take(self.split_features.take(at) + rows) > self.split_values.take(at))
        odds: Floats = self.leaves.take(nodes + (firsts + np.arange(trees) - splits)).sum(1) / LEAF_STEPS + self.bias
        return odds


class Kinds(NamedTuple):
    """A linear model from a notice's wording and shape to its kind, which is the name of a rule."""

    names: NDArray[np.str_]
    wording: NDArray[np.int8]
    wording_step: Floats
    shape: Floats
    usual_shape: Floats
    bias: Floats

    def odds(self, words: Words, notices: list[slice], shapes: Floats | None) -> Floats:
        """For each notice, the odds of each kind beside the likeliest. With no shapes, the usual one is taken."""
        buckets = (words.buckets[:, notice].ravel() >> KIND_SHIFT for notice in notices)
        sums = np.array([self.wording.take(some, 0).sum(0) for some in buckets])
        wording = sums / damping(np.array([notice.stop - notice.start for notice in notices]))[:, None]
        odds = np.round(
            wording * self.wording_step + (self.usual_shape if shapes is None else shapes) @ self.shape + self.bias, 6
        )
        relative: Floats = np.exp(odds - odds.max(1, keepdims=True))
        return relative


class Weights(NamedTuple):
    """Everything that the scorer has learnt."""

    wording: NDArray[np.int8]
    # It clears most pages from the features that are cheap. The next two take a close look at the others.
    screen: Network
    network: Network
    trees: Trees
    kinds: Kinds
    # It scores a page's own text, apart from its site's template.
    own_text: Network

    def save(self, file: IO[bytes]) -> None:
        """Write the weights as one NumPy archive."""
        models = {name: getattr(self, name)._asdict() for name in self._fields[1:]}
        arrays = {f"{name}.{field}": array for name, model in models.items() for field, array in model.items()}
        np.savez_compressed(file, wording=self.wording, **arrays)


@cache
def shipped_weights() -> Weights:
    """The weights that come with the package."""
    with (files(__package__) / "weights.npz").open("rb") as file, np.load(file) as arrays:
        kinds = [*Weights.__annotations__.items()][1:]
        models = (kind(*(arrays[f"{name}.{field}"] for field in kind._fields)) for name, kind in kinds)
        return Weights(arrays["wording"], *models)
