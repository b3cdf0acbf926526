"""Features that are as good as those of unseen pages: each comes from wording fitted without its site or source."""

from collections import Counter
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from xxhash import xxh32_intdigest

from fetchaudit.gate.scorer import quick_features
from fetchaudit.gate.scorer.features import Floats, Wording, close_features, parts_of
from fetchaudit.gate.scorer.weights import Network, Trees
from fetchaudit.model.words import HASH_BITS
from training.corpus import GOOD, Example, shapes_in
from training.fitting import Passage, as_trees, boosted, fit_network, fit_wording, sample_weights
from training.written import SOURCE

Unit = Literal["site", "source"]
UNITS: tuple[Unit, ...] = ("site", "source")
FOLDS = 5


def folds_of(items: list[Example] | list[Passage], unit: Unit, examples: list[Example]) -> NDArray[np.int64]:
    """Sources are dealt out by how much garbage they have, so that the few large ones are in different folds."""
    sizes = Counter(example.source for example in examples if example.label and example.label["label"] != "OK")
    dealt = {source: number for number, (source, _) in enumerate(sizes.most_common())}

    def fold(item: Example | Passage) -> int:
        if unit == "site" or item.source == SOURCE:
            return xxh32_intdigest(item.site.encode())
        return dealt.get(item.source, xxh32_intdigest(item.source.encode()))

    return np.array(list(map(fold, items))) % FOLDS


def features_of(examples: list[Example], table: NDArray[np.int8]) -> Floats:
    """The quick features and then the close ones, under this table of wording."""
    parts = [parts_of(example.document) for example in examples]
    quick = quick_features(Wording(parts, table), shapes_in(examples))
    return np.hstack((quick, close_features(parts, [example.fetch.url for example in examples], table)))


def unseen_tables(examples: list[Example], passages: list[Passage], rows: sparse.csr_matrix, unit: Unit) -> list:
    """For each fold, the wording that is fitted without it."""
    folds = folds_of(passages, unit, examples)
    return [fit_wording([*compress(passages, folds != fold)], rows[folds != fold]) for fold in range(FOLDS)]


def unseen_features(examples: list[Example], tables: list, unit: Unit) -> Floats:
    folds = folds_of(examples, unit, examples)
    parts = [features_of([*compress(examples, folds == fold)], table) for fold, table in enumerate(tables)]
    return np.vstack(parts)[np.argsort(np.argsort(folds, kind="stable"))]


def fit_models(features: Floats, examples: list[Example]) -> tuple[Network, Network, Trees]:
    """The screen, and the two models of the close look."""
    is_garbage, weights = np.array([example.kind != GOOD for example in examples]), sample_weights(examples)
    wording = Wording([parts_of(examples[0].document)], np.zeros((1 << HASH_BITS, 2), np.int8))
    quick = quick_features(wording, shapes_in(examples[:1])).shape[1]
    return (
        fit_network(features[:, :quick], is_garbage, weights, members=1),
        fit_network(features, is_garbage, weights, members=4),
        as_trees(boosted(features, is_garbage, weights, wording.features().shape[1])),
    )


def unseen_odds(examples: list[Example], features: Floats, unit: Unit) -> tuple[Floats, Floats]:
    """The log odds of each example, by the screen and by the close look, fitted without its site or source."""
    folds, odds = folds_of(examples, unit, examples), np.zeros((2, len(examples)))
    for fold in range(FOLDS):
        seen, rest = folds != fold, features[folds == fold]
        screen, network, trees = fit_models(features[seen], [*compress(examples, seen)])
        odds[:, ~seen] = screen.odds(rest[:, : len(screen.mean)]), (network.odds(rest) + trees.odds(rest)) / 2
    return odds[0], odds[1]
