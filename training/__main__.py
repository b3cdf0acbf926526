"""python -m training CORPUS... [--validate]: fits the scorer to labelled pages, and writes its weights."""

import argparse
import os
import random
from pathlib import Path

import numpy as np

from fetchaudit.gate.scorer import is_scorable
from fetchaudit.gate.scorer.weights import Weights
from training import fitting
from training.corpus import GOOD, read_corpus
from training.folds import UNITS, unseen_features, unseen_odds
from training.validation import print_figures
from training.variants import variants
from training.written import written_examples, written_pages

# Sums must come in one order for the weights to be the same each time.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

WEIGHTS = Path(__file__).parents[1] / "fetchaudit/gate/scorer/weights.npz"
# A score of 0.5 is put where this share of the real good pages that the scorer reads, on unseen sites, lies above it.
FALSE_ALARMS = 0.007


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="where to write them")
    parser.add_argument("--validate", action="store_true", help="print figures for sites and sources left out in turn")
    options = parser.parse_args()

    dice, written = random.Random(0), written_pages()
    real = [example for folder in options.corpora for example in read_corpus(folder)]
    made = [*written_examples(written, dice), *variants(real, written, dice)]
    examples = [example for example in real + made if example.kind and is_scorable(example.case)]

    passages = list(fitting.passages(real, written, dice))
    rows = fitting.hashed([passage.text for passage in passages])
    features = {unit: unseen_features(examples, passages, rows, unit) for unit in UNITS}
    odds = {unit: unseen_odds(examples, features[unit], unit) for unit in (UNITS if options.validate else UNITS[:1])}
    is_real_and_good = [example.label is not None and example.kind == GOOD for example in examples]
    cut = np.quantile(odds["site"][is_real_and_good], 1 - FALSE_ALARMS)
    for unit in odds if options.validate else ():
        print_figures(unit, real, [one for one, odd in zip(examples, odds[unit], strict=True) if odd >= cut])

    *trees, bias = fitting.as_arrays(fitting.fit_trees(np.vstack([*features.values()]), examples * len(UNITS)))
    fitted = Weights(fitting.fit_wording(passages, rows), *trees, bias - cut, *fitting.fit_kinds(examples))
    np.savez_compressed(options.weights, **fitted._asdict())
    print(f"{options.weights}: {len(real):,} real and {len(made):,} made-up pages; a score of 0.5 is at odds {cut:.2f}")


main()
