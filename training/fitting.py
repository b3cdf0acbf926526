"""The three models: the weight of wording, the trees over the features, and the kind of a notice."""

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
from sklearn.svm import LinearSVC

from fetchaudit.gate.scorer.features import (
    HASH_BITS,
    PASSAGE_CHARS,
    Floats,
    Texts,
    damping,
    opening_of,
    parts_of,
    shape_features,
)
from fetchaudit.gate.scorer.weights import KIND_SHIFT, LEAF_STEPS
from training.corpus import GOOD, Example
from training.written import SOURCE, Written, fragments

# A weight of 1 in the wording model is this many steps of its whole numbers.
_STEPS = 80
# The weight of the one passage that is taken from each page.
_MINED = 2.0
_WORDING_C = 0.1
_TREES, _DEPTH = 200, 4
# Beside a made-up example.
_REAL_WEIGHT = 3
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
            *lines, main = parts_of(example.case.page)
            starts = range(0, max(1, len(main) - PASSAGE_CHARS // 2), PASSAGE_CHARS // 2)
            for text in filter(None, (*lines, *(main[start : start + PASSAGE_CHARS] for start in starts))):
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
    page = example.case.page
    title, headings, _, main = parts_of(page)
    if example.kind == GOOD:
        yield opening_of(page), False, 1.0
        yield from ((line, False, 0.5) for line in (title, headings) if line)
        for length in (PASSAGE_CHARS // 2, PASSAGE_CHARS, 3 * PASSAGE_CHARS):
            text = dice.choice((page.main, page.main, page.text))
            start = dice.randrange(max(1, len(text) - length))
            yield text[start : start + length], False, 0.5
    # An empty shell has only its site's name to say.
    elif example.kind not in (None, "skeleton") and (example.label or {}).get("kind") != "paywall":
        yield opening_of(page), True, 1.0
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
    joined = Texts(texts)
    lengths = joined.ends - joined.starts
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    positions = np.arange(len(rows)) + np.repeat(joined.starts - (np.cumsum(lengths) - lengths), lengths)
    values, shape = (1 / damping(lengths))[rows], (len(texts), 1 << HASH_BITS - shift)
    return sum(
        sparse.csr_matrix((values, (rows, (hashes[positions] >> shift).astype(np.int32))), shape)
        for hashes in joined.hashes()
    )


def fit_wording(passages: list[Passage], rows: sparse.csr_matrix) -> NDArray[np.int8]:
    """Two rows. The first knows what notices say, and picks the passage of each page that is most like one.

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
    return np.clip(np.round(np.vstack([lenient, strict]) * _STEPS), -127, 127).astype(np.int8)


def _fit_linear(rows: sparse.csr_matrix, is_notice: NDArray[np.bool_], weights: Floats, rare_power: int) -> Floats:
    """Runs that are rare, or that one side has more often, are freer to take a large weight."""
    present = rows.sign()
    shares = [(counts := 1 + present[side].T @ weights[side]) / counts.sum() for side in (is_notice, ~is_notice)]
    rarity = np.log(len(weights) / (1 + np.asarray(present.sum(0))[0])) / 6
    scale = np.sqrt(np.abs(np.log(shares[0] / shares[1])) + 0.25) * rarity**rare_power
    scaled = sparse.csr_matrix((rows.data * scale[rows.indices], rows.indices, rows.indptr), rows.shape)
    model = LinearSVC(C=_WORDING_C, dual=True, tol=0.3, random_state=0).fit(scaled, is_notice, weights)
    return model.coef_[0] * scale


def fit_trees(features: Floats, examples: list[Example]) -> HistGradientBoostingClassifier:
    """Heavier wording can only make a page more likely garbage, which keeps the trees from the corpus's habits."""
    shapes = shape_features([examples[0].fetch], [examples[0].case.page]).shape[1]
    model = HistGradientBoostingClassifier(
        max_iter=_TREES,
        max_depth=_DEPTH,
        min_samples_leaf=40,
        l2_regularization=3,
        max_bins=48,
        max_features=0.3,
        monotonic_cst=[1] * (features.shape[1] - shapes) + [0] * shapes,
        early_stopping=False,
        random_state=0,
    )
    weights = [example.weight * (_REAL_WEIGHT if example.label else 1) for example in examples]
    return model.fit(features, [example.kind != GOOD for example in examples], sample_weight=weights)


def as_arrays(model: HistGradientBoostingClassifier) -> list[NDArray[np.generic]]:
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
    return [features, values, leaves, model._baseline_prediction[0, 0]]


def fit_kinds(examples: list[Example]) -> list[NDArray[np.generic]]:
    notices = [example for example in examples if example.kind != GOOD]
    gists = [opening_of(example.case.page) for example in notices]
    shapes = shape_features([example.fetch for example in notices], [example.case.page for example in notices])
    kinds, texts = zip(*fragments(), strict=True)
    # Shape is kept small beside wording, or the corpus's habits would decide.
    shape_scale, sharpness = 0.1, 4.0
    shapes = np.vstack([shapes, np.tile(np.median(shapes, 0), (len(texts), 1))]) * shape_scale
    rows = sparse.hstack([hashed([*gists, *texts], KIND_SHIFT), shapes], "csr")
    model = LinearSVC(C=0.3, dual=True, tol=0.3, max_iter=200, random_state=0)
    warnings.simplefilter("ignore", ConvergenceWarning)
    model.fit(
        rows,
        [example.kind for example in notices] + list(kinds),
        [example.weight for example in notices] + [0.3] * len(texts),
    )
    wording, shape = np.split(model.coef_.T * sharpness, [-shapes.shape[1]])
    step = np.abs(wording).max() / 127
    return [
        model.classes_,
        np.round(wording / step).astype(np.int8),
        step,
        shape * shape_scale,
        model.intercept_ * sharpness,
    ]
