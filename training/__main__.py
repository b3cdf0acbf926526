"""python -m training CORPUS... [--validate]: fits the scorer to labelled pages, and writes its weights."""

import os

# Sums must come in one order for the weights to be the same each time.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import random
from pathlib import Path

import numpy as np

from fetchaudit.gate.scorer import CLEARED_ODDS
from fetchaudit.gate.scorer.features import Floats
from fetchaudit.gate.scorer.weights import Weights
from fetchaudit.gate.scoring import scorable_rows
from fetchaudit.model.config import Thresholds
from training import fitting
from training.corpus import GOOD, Example, batch_of, read_corpus
from training.folds import UNITS, fit_models, unseen_features, unseen_odds, unseen_tables
from training.own_text import fit_own_text
from training.validation import print_errors, print_figures
from training.variants import variants, with_urls
from training.written import written_examples, written_pages

WEIGHTS = Path(__file__).parents[1] / "fetchaudit/gate/scorer/weights.npz"
# The thresholds `score` and `doubtful` are put where these shares of unseen sites' short good pages lie above them.
FALSE_ALARMS, DOUBTS = 0.017, 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="where to write them")
    parser.add_argument("--set-aside", default="", metavar="CRAWL,...", help="crawls that are kept for testing")
    parser.add_argument("--validate", action="store_true", help="print figures for sites and sources left out in turn")
    parser.add_argument("--errors", type=Path, metavar="FILE", help="with --validate: write what is wrong to this file")
    options = parser.parse_args()

    dice, written = random.Random(1), written_pages()
    real = [one for folder in options.corpora for one in read_corpus(folder, options.set_aside.split(","))]
    made = with_urls([*written_examples(written, dice), *variants(real, written, dice)], dice)
    examples = [one for one in real + made if one.kind]
    examples = [examples[row] for row in scorable_rows(batch_of(examples))]

    passages = list(fitting.passages(real, written, dice))
    rows = fitting.hashed([passage.text for passage in passages])
    tables = {unit: unseen_tables(examples, passages, rows, unit) for unit in UNITS}
    features = {unit: unseen_features(examples, tables[unit], unit) for unit in UNITS}
    odds = {unit: unseen_odds(examples, features[unit], unit) for unit in (UNITS if options.validate else UNITS[:1])}
    slope, shift = calibration(examples, odds["site"][1])
    screen, network, trees = fit_models(np.vstack([*features.values()]), examples * len(UNITS))
    screen, network = (
        one._replace(output_step=one.output_step * slope, bias=one.bias * slope + shift) for one in (screen, network)
    )
    trees = trees._replace(leaves=np.rint(trees.leaves * slope).astype(np.int64), bias=trees.bias * slope + shift)
    wording, own_text = fitting.fit_wording(passages, rows), fit_own_text(real, made, tables["site"])
    weights = Weights(wording, screen, network, trees, fitting.fit_kinds(examples), own_text)
    with options.weights.open("wb") as file:
        weights.save(file)
    print(
        f"{options.weights}: {len(real):,} real and {len(made):,} made-up pages; slope {slope:.2f}, shift {shift:.2f}"
    )

    for unit, (screened, close) in odds.items() if options.validate else ():
        scores = 1 / (1 + np.exp(-(np.where(screened * slope + shift > CLEARED_ODDS, close, screened) * slope + shift)))
        print_figures(unit, real, dict(zip(map(id, examples), scores, strict=True)))
        if options.errors and unit == "source":
            print_errors(options.errors, examples, scores)


def calibration(examples: list[Example], odds: Floats) -> tuple[float, float]:
    """The slope and shift of the log odds that put the default thresholds where they should be."""
    is_counted = [bool(one.label) and one.kind == GOOD and one.label.get("set") != "manuals" for one in examples]
    cut, doubt = np.quantile(odds[is_counted], [1 - FALSE_ALARMS, 1 - DOUBTS])
    slope = -np.log(1 / Thresholds().doubtful - 1) / (doubt - cut)
    return slope, -cut * slope


main()
