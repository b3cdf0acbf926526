"""Fits the models: the weight of wording, the networks and trees over the features, and the kind of a notice."""

import random
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from fetchaudit.gate.scorer.features import Floats, Wording, damping, parts_of
from fetchaudit.gate.scorer.weights import FARTHEST_INPUT, INPUT_STEPS, KIND_SHIFT, LEAF_STEPS, Kinds, Network, Trees
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.words import HASH_BITS, Words
from training.corpus import GOOD, Example, shapes_in
from training.written import SOURCE, Written, fragments

# A weight of 1 in the wording model is this many steps of its whole numbers.
_STEPS = 25
# The weight of the one passage that is taken from each page.
_MINED = 2.0
_WORDING_C = 0.5
# About as long as a passage that the scorer weighs.
_PASSAGE_CHARS = 100
_TREES, _DEPTH, _UNITS = 200, 4, 48
# A flag that is seldom set must not swamp the other inputs where it is.
_LEAST_SPREAD = 0.2
# Beside a made-up example. Real pages that are not HTML are scarce, and their garbage most of all.
_REAL_WEIGHT, _TEXT_WEIGHT, _TEXT_GARBAGE_WEIGHT = 4, 12, 18
# A longer text holds more than the notice.
_NOTICE_CHARS = 400


class Passage(NamedTuple):
    text: str
    is_notice: bool
    weight: float
    source: str
    site: str
    # Of the passages of one page, only the heaviest is learnt from, since most of a notice's page is not the notice.
    page: int | None = None


def passages(real: list[Example], written: list[Written], dice: random.Random) -> Iterator[Passage]:
    for number, example in enumerate(real):
        for text, is_notice, weight in _passages_of(example, dice):
            yield Passage(text, is_notice, weight, example.source, example.site)
        if example.kind not in (None, "skeleton"):
            *lines, main = parts_of(example.document)
            starts = range(0, max(1, len(main) - _PASSAGE_CHARS // 2), _PASSAGE_CHARS // 2)
            for text in filter(None, (*lines, *(main[start : start + _PASSAGE_CHARS] for start in starts))):
                yield Passage(text, example.kind != GOOD, _MINED, example.source, example.site, number)
    for number, page in enumerate(written):
        if page.kind == "skeleton":
            continue
        text = page.text.replace("\n", " ")
        for form in dict.fromkeys((text, f"{page.title} {text}".strip(), _unaccented(text))):
            yield Passage(form, page.kind != GOOD, 0.8 * page.weight, SOURCE, f"{SOURCE} {number}")
    for menu in dict.fromkeys(tuple(page.menu) for page in written):
        yield Passage(" ".join(menu), False, 2.0, SOURCE, SOURCE)
    yield from (Passage(text, True, 1.5, SOURCE, SOURCE) for _, text in fragments())


def _passages_of(example: Example, dice: random.Random) -> Iterator[tuple[str, bool, float]]:
    page = example.document
    title, headings, _, main = parts_of(page)
    if example.kind == GOOD:
        yield parts_of(page).opening, False, 1.0
        yield from ((line, False, 0.5) for line in (title, headings) if line)
        for length in (_PASSAGE_CHARS // 2, _PASSAGE_CHARS, 3 * _PASSAGE_CHARS):
            text = dice.choice((page.main, page.main, page.text))
            start = dice.randrange(max(1, len(text) - length))
            yield text[start : start + length], False, 0.5
    # An empty shell has only its site's name to say.
    elif example.kind not in (None, "skeleton") and (example.label or {}).get("kind") != "paywall":
        yield parts_of(page).opening, True, 1.0
        yield from ((line, True, 0.4) for line in (title, headings) if line)
        if len(main) <= _NOTICE_CHARS and example.kind != "placeholder":
            yield main, True, 0.5


def _unaccented(text: str) -> str:
    bare = "".join(
        letter for letter in unicodedata.normalize("NFKD", text.replace("ł", "l")) if not unicodedata.combining(letter)
    )
    return bare if bare.isascii() else text


def hashed(texts: Sequence[str], shift: int = 0) -> sparse.csr_matrix:
    """A row for each text, whose product with the weights is what the scorer works out."""
    words = Words(texts)
    return _hashed_spans(words, [*map(slice, words.firsts, words.firsts[1:])], shift)


def _hashed_spans(words: Words, spans: list[slice], shift: int) -> sparse.csr_matrix:
    lengths = np.array([span.stop - span.start for span in spans])
    rows, places = np.repeat(np.arange(len(spans), dtype=np.int32), lengths), np.r_[*spans]
    values, shape = (1 / damping(lengths))[rows], (len(spans), 1 << HASH_BITS - shift)
    return sum(
        sparse.csr_matrix((values, (rows, (buckets[places] >> shift).astype(np.int32))), shape)
        for buckets in words.buckets
    )


def fit_wording(passages: list[Passage], rows: sparse.csr_matrix) -> NDArray[np.int8]:
    """Two weights for each bucket.

    The first knows what notices say, and picks the passage of each page that is most like one.
    The second learns from those passages too, and so knows the banners and side remarks of good pages.
    """
    is_notice, weights = np.array([one.is_notice for one in passages]), np.array([one.weight for one in passages])
    is_used = np.array([one.page is None for one in passages])
    is_written = np.array([one.source == SOURCE for one in passages])
    lenient = _fit_linear(
        rows[is_used], is_notice[is_used], (weights * np.where(is_notice & is_written, 3, 1))[is_used], rare_power=0
    )
    first_weights = rows @ lenient
    heaviest = {passages[row].page: row for row in np.argsort(first_weights, kind="stable")}
    is_used[list(heaviest.values())] = True
    strict = _fit_linear(rows[is_used], is_notice[is_used], weights[is_used], rare_power=2)
    return np.clip(np.round(np.column_stack([lenient, strict]) * _STEPS), -127, 127).astype(np.int8)


def _fit_linear(rows: sparse.csr_matrix, is_notice: NDArray[np.bool_], weights: Floats, rare_power: int) -> Floats:
    """Runs that are rare, or that one side has more often, are freer to take a large weight."""
    present = rows.sign()
    shares = [(counts := 1 + present[side].T @ weights[side]) / counts.sum() for side in (is_notice, ~is_notice)]
    rarity = np.log(len(weights) / (1 + np.asarray(present.sum(0))[0])) / 6
    scale = np.sqrt(np.abs(np.log(shares[0] / shares[1])) + 0.25) * rarity**rare_power
    scaled = sparse.csr_matrix((rows.data * scale[rows.indices], rows.indices, rows.indptr), rows.shape)
    model = LinearSVC(C=_WORDING_C, dual=True, tol=0.3, random_state=0).fit(scaled, is_notice, weights)
    return model.coef_[0] * scale


def sample_weights(examples: Sequence[Example]) -> Floats:
    def factor(example: Example) -> int:
        if not example.label:
            return 1
        if example.document.kind == ContentKind.HTML:
            return _REAL_WEIGHT
        return _TEXT_WEIGHT if example.kind == GOOD else _TEXT_GARBAGE_WEIGHT

    return np.array([example.weight * factor(example) for example in examples])


def fit_network(features: Floats, is_garbage: NDArray[np.bool_], weights: Floats, members: int) -> Network:
    """The mean of several small networks, as one."""
    mean, scale = features.mean(0), INPUT_STEPS / np.maximum(features.std(0), _LEAST_SPREAD)
    inputs = np.clip(np.rint((features - mean) * scale), -FARTHEST_INPUT, FARTHEST_INPUT) / INPUT_STEPS
    warnings.simplefilter("ignore", ConvergenceWarning)
    models = [
        MLPClassifier((_UNITS,), alpha=0.03, max_iter=20, learning_rate_init=0.002, random_state=seed).fit(
            inputs.astype(np.float32), is_garbage, sample_weight=weights
        )
        for seed in range(members)
    ]
    hidden, hidden_bias = (
        np.hstack([one.coefs_[0] for one in models]),
        np.hstack([one.intercepts_[0] for one in models]),
    )
    output = np.vstack([one.coefs_[1] for one in models])[:, 0].astype(np.float64) / members
    inner, outer = 255 / np.abs(hidden).max(), 1023 / np.abs(output).max()
    return Network(
        mean,
        scale,
        np.rint(hidden * inner),
        np.rint(hidden_bias * inner * INPUT_STEPS),
        np.rint(output * outer),
        np.float64(1 / (inner * INPUT_STEPS * outer)),
        np.mean([one.intercepts_[1][0] for one in models], dtype=np.float64),
    )


def boosted(
    features: Floats, is_garbage: NDArray[np.bool_], weights: Floats, worded: int
) -> HistGradientBoostingClassifier:
    """The first `worded` features are weights of wording, which can only make a page more likely garbage."""
    model = HistGradientBoostingClassifier(
        max_iter=_TREES,
        max_depth=_DEPTH,
        min_samples_leaf=40,
        l2_regularization=3,
        max_bins=48,
        max_features=0.3,
        monotonic_cst=[1] * worded + [0] * (features.shape[1] - worded),
        early_stopping=False,
        random_state=0,
    )
    return model.fit(features, is_garbage, sample_weight=weights)


def as_trees(model: HistGradientBoostingClassifier) -> Trees:
    """Every tree is filled out to the full depth, so that all can be walked at once."""
    splits = 2**_DEPTH - 1
    features, values = np.zeros((_TREES, splits), np.int64), np.zeros((_TREES, splits))
    leaves = np.zeros((_TREES, splits + 1), np.int64)
    for number, (tree,) in enumerate(model._predictors):
        nodes = [tree.nodes[0]]
        for place in range(splits):
            node = nodes[place]
            features[number, place], values[number, place] = node["feature_idx"], node["num_threshold"]
            nodes += [node, node] if node["is_leaf"] else [tree.nodes[node["left"]], tree.nodes[node["right"]]]
        leaves[number] = [round(node["value"] * LEAF_STEPS) for node in nodes[splits:]]
    return Trees(features, values, leaves, model._baseline_prediction[0, 0])


def fit_kinds(examples: list[Example]) -> Kinds:
    notices = [example for example in examples if example.kind != GOOD]
    read = Wording([parts_of(example.document) for example in notices], np.zeros((1 << HASH_BITS, 2), np.int8))
    shapes = shapes_in(notices)
    kinds, texts = zip(*fragments(), strict=True)
    # Shape is kept small beside wording, or the corpus's habits would decide.
    shape_scale, sharpness = 0.1, 4.0
    shapes = np.vstack([shapes, np.tile(np.median(shapes, 0), (len(texts), 1))]) * shape_scale
    openings = _hashed_spans(read.words, read.openings(range(len(notices))), KIND_SHIFT)
    rows = sparse.hstack([sparse.vstack([openings, hashed(texts, KIND_SHIFT)]), shapes], "csr")
    model = LinearSVC(C=0.5, dual=True, tol=0.3, max_iter=200, random_state=0)
    warnings.simplefilter("ignore", ConvergenceWarning)
    model.fit(
        rows,
        [example.kind for example in notices] + list(kinds),
        [example.weight for example in notices] + [0.3] * len(texts),
    )
    wording, shape = np.split(model.coef_.T * sharpness, [-shapes.shape[1]])
    step = np.abs(wording).max() / 127
    whole_numbers = np.ascontiguousarray(np.round(wording / step), np.int8)
    return Kinds(
        model.classes_, whole_numbers, step, shape * shape_scale, shapes[-1] / shape_scale, model.intercept_ * sharpness
    )
