"""Fits the network that scores a page's own text, apart from its site's template."""

from collections import defaultdict
from itertools import compress

import numpy as np

from fetchaudit.gate.scorer.features import Floats
from fetchaudit.gate.scorer.passages import Split, passage_features
from fetchaudit.gate.scorer.weights import Network
from fetchaudit.gate.sites import LONGEST_NOTICE_WORDS, learn_site
from fetchaudit.model.judgement import Outline
from training.corpus import GOOD, Example
from training.fitting import fit_network, sample_weights
from training.folds import FOLDS, folds_of

# A page with no more text than this, beside its main text and title, has no menus, and so stands for an own text.
_BARE = 1.25
# The default threshold is put where this share of the short own texts of real good pages lies above it.
FALSE_ALARMS = 0.004


def fit_own_text(real: list[Example], made: list[Example], tables: list) -> Network:
    """`tables` has the wording that was fitted without each fold of sites."""
    by_site = defaultdict(list)
    for example in real:
        if "crawl" in example.label or example.label.get("set") == "manuals":
            by_site[example.label.get("crawl") or example.source].append(example)
    templates = {id(one): site for pages in by_site.values() for site in [_template(pages, tables[0])] for one in pages}
    examples = [one for one in real + made if _is_useful(one, has_template=id(one) in templates)]
    folds, kept, rows = folds_of(examples, "site", real), [], []
    for fold, table in enumerate(tables):
        some = [*compress(examples, folds == fold)]
        has_row, features = _features(some, [templates.get(id(one), []) for one in some], table)
        kept, rows = [*kept, *compress(some, has_row)], [*rows, features]
    features, folds = np.vstack(rows), folds_of(kept, "site", real)
    is_garbage, weights, odds = np.array([one.kind != GOOD for one in kept]), sample_weights(kept), np.zeros(len(kept))
    for fold in range(FOLDS):
        seen = folds != fold
        odds[~seen] = fit_network(features[seen], is_garbage[seen], weights[seen], 2).odds(features[~seen])
    cut = np.quantile(odds[np.array([bool(one.label) for one in kept]) & ~is_garbage], 1 - FALSE_ALARMS)
    network = fit_network(features, is_garbage, weights, 2)
    return network._replace(bias=network.bias - cut)


def _is_useful(example: Example, *, has_template: bool) -> bool:
    """A shell is told by its length, and a teaser's own text is real."""
    document = example.document
    is_bare = len(document.text) <= _BARE * (len(document.main) + len(document.title))
    is_worded = example.kind not in (None, "skeleton") and (example.label or {}).get("kind") != "paywall"
    return is_worded and bool(document.lines) and not example.fetch.tool and (is_bare or has_template)


def _template(pages: list[Example], table) -> list[int]:
    site = learn_site([*map(Outline, Split([one.document.lines[:20_000] for one in pages], table).packed())])
    return site.template if site else []


def _features(examples: list[Example], templates: list[list[int]], table) -> tuple[np.ndarray, Floats]:
    split = Split([one.document.lines[:20_000] for one in examples], table)
    owners, is_own = np.repeat(np.arange(len(examples)), np.diff(split.firsts)), np.ones(len(split.passages), bool)
    for template, first, stop in zip(templates, split.firsts, split.firsts[1:], strict=False):
        if template:
            is_own[first:stop] = ~np.isin(split.passages["hash"][first:stop], template)
    words = np.bincount(owners[is_own], split.passages["words"][is_own], len(examples))
    has_row = (words > 0) & (words <= LONGEST_NOTICE_WORDS)
    is_own &= has_row[owners]
    return has_row, passage_features(split.passages[is_own], owners[is_own])
