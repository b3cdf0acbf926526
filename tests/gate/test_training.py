"""What training fits is what the scorer works out."""

import random

import numpy as np
import pytest

from fetchaudit.gate import rule_names
from fetchaudit.gate.scorer.weights import shipped_weights
from training import fitting
from training.corpus import GOOD
from training.folds import features_of
from training.written import fragments, written_examples, written_pages

WRITTEN = written_pages()
SOME = random.Random(0).sample(WRITTEN, 600)


def test_written_pages_are_of_kinds_that_have_a_rule():
    assert {page.kind for page in WRITTEN} | {kind for kind, _ in fragments()} <= {GOOD, *rule_names()}


def test_the_same_passages_give_the_same_wording_and_it_tells_them_apart():
    passages = list(fitting.passages([], SOME, random.Random(0)))
    texts = [passage.text for passage in passages]
    first, second = (fitting.fit_wording(passages, fitting.hashed(texts)) for _ in range(2))
    assert np.array_equal(first, second)
    weights = fitting.hashed(texts) @ first.sum(1)
    is_notice = np.array([passage.is_notice for passage in passages])
    assert np.median(weights[is_notice]) > weights[~is_notice].max()


def test_the_stored_models_give_the_odds_of_the_fitted_ones_in_any_batch():
    examples = list(written_examples(SOME, random.Random(0)))
    features, is_garbage = (
        features_of(examples, shipped_weights().wording),
        np.array([one.kind != GOOD for one in examples]),
    )
    model = fitting.boosted(features, is_garbage, fitting.sample_weights(examples), 0)
    assert fitting.as_trees(model).odds(features) == pytest.approx(model.decision_function(features), abs=0.01)
    network = fitting.fit_network(features, is_garbage, fitting.sample_weights(examples), 2)
    odds = network.odds(features)
    assert ((odds > 0) == is_garbage).mean() > 0.97
    assert [network.odds(row[None])[0] for row in features] == odds.tolist()
