"""What training fits is what the scorer works out."""

import random

import numpy as np
import pytest

from fetchaudit.gate import rule_names
from fetchaudit.gate.scorer.features import Texts, shape_features, weight_between, wording_features
from fetchaudit.gate.scorer.weights import shipped_weights
from training import fitting
from training.corpus import GOOD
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
    laid_out = Texts(texts)
    weights = weight_between(laid_out.running_weights(first), laid_out.starts, laid_out.ends).sum(0)
    is_notice = np.array([passage.is_notice for passage in passages])
    assert np.median(weights[is_notice]) > weights[~is_notice].max()


def test_the_stored_trees_give_the_odds_of_the_fitted_ones():
    examples = list(written_examples(SOME, random.Random(0)))
    pages, shipped = [example.case.page for example in examples], shipped_weights()
    shapes = shape_features([example.fetch for example in examples], pages)
    features = np.hstack((wording_features(pages, shipped.wording), shapes))
    model = fitting.fit_trees(features, examples)
    stored = dict(zip(("split_features", "split_values", "leaves", "bias"), fitting.as_arrays(model), strict=True))
    assert shipped._replace(**stored).odds(features) == pytest.approx(model.decision_function(features), abs=0.01)
