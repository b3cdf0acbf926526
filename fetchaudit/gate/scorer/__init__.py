"""The learned part of the gate: how likely a short text is garbage. It is a pure function of text, shape and URL."""

from collections.abc import Sequence

import numpy as np

from fetchaudit.gate.scorer.features import Floats, Wording, close_features
from fetchaudit.gate.scorer.weights import Weights

DIGITS = 4
# Below these log odds from the screen, a close look hardly ever finds garbage.
CLEARED_ODDS = -3.2


def quick_features(wording: Wording, shapes: Floats) -> Floats:
    """The features that are worked out for every short page."""
    return np.concatenate((wording.features(), np.log1p(wording.word_counts()), shapes), 1)


def likelihoods(wording: Wording, shapes: Floats, urls: Sequence[str], weights: Weights) -> Floats:
    """How likely each document is garbage, from 0 to 1."""
    features = quick_features(wording, shapes)
    odds = weights.screen.odds(features)
    if rows := (odds > CLEARED_ODDS).nonzero()[0].tolist():
        close = close_features([wording.parts[row] for row in rows], [urls[row] for row in rows], weights.wording)
        features = np.concatenate((features.take(rows, 0), close), 1)
        odds[rows] = (weights.network.odds(features) + weights.trees.odds(features)) / 2
    return as_likelihoods(odds)


def as_likelihoods(odds: Floats) -> Floats:
    """Turn log odds into scores from 0 to 1."""
    scores: Floats = (1 / (1 + np.exp(-np.maximum(odds, -30)))).round(DIGITS)
    return scores
