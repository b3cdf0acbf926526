"""Features that are as good as those of unseen pages: each comes from wording fitted without its site or source."""

from collections import Counter
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from xxhash import xxh32_intdigest

from fetchaudit.gate.scorer.features import Floats, shape_features, wording_features
from training.corpus import Example
from training.fitting import Passage, fit_trees, fit_wording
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


def unseen_features(examples: list[Example], passages: list[Passage], rows: sparse.csr_matrix, unit: Unit) -> Floats:
    passage_folds, folds = folds_of(passages, unit, examples), folds_of(examples, unit, examples)
    pages = [example.case.page for example in examples]
    parts = []
    for fold in range(FOLDS):
        seen = passage_folds != fold
        wording = fit_wording([*compress(passages, seen)], rows[seen])
        parts.append(wording_features([pages[number] for number in np.flatnonzero(folds == fold)], wording))
    in_order = np.vstack(parts)[np.argsort(np.argsort(folds, kind="stable"))]
    return np.hstack((in_order, shape_features([example.fetch for example in examples], pages)))


def unseen_odds(examples: list[Example], features: Floats, unit: Unit) -> Floats:
    """The log odds of garbage for each example, from trees fitted without its site or source."""
    folds, odds = folds_of(examples, unit, examples), np.zeros(len(examples))
    for fold in range(FOLDS):
        seen = folds != fold
        odds[~seen] = fit_trees(features[seen], [*compress(examples, seen)]).decision_function(features[~seen])
    return odds
