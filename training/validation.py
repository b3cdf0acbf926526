"""The whole gate's figures on real pages, with a scorer that has not seen their site or source."""

from collections import Counter, defaultdict
from pathlib import Path

from fetchaudit.gate import judge
from fetchaudit.gate.scorer.features import Floats, parts_of
from fetchaudit.model.config import Profile, Thresholds
from fetchaudit.model.enums import UNUSABLE
from training.corpus import GOOD, Example


def print_figures(unit: str, real: list[Example], scores: dict[int, float]) -> None:
    """`scores` has the score of each example that the scorer reads, by its `id`."""
    limits, rules_alone = Thresholds(), Profile(Thresholds(score=2))
    judged = judge([one.fetch for one in real], [one.document for one in real], [rules_alone] * len(real))
    groups: dict[str, Counter[tuple[bool, str]]] = defaultdict(Counter)
    for example, judgement in zip(real, judged, strict=True):
        score = scores.get(id(example), 0) * (len(example.document.main) <= limits.short_chars)
        is_flagged = score >= limits.score or judgement.verdict in UNUSABLE
        outcome = "flagged" if is_flagged else "doubtful" if score >= limits.doubtful else "passed"
        groups[example.label.get("set", "crawls")][example.kind != GOOD, outcome] += 1
    print(f"\nUnseen {unit}s: garbage and then good pages, each as flagged + doubtful / all")
    for group, counts in sorted(groups.items()):
        totals = Counter(is_bad for is_bad, _ in counts.elements())
        shares = (f"{counts[bad, 'flagged']} + {counts[bad, 'doubtful']} / {totals[bad]}" for bad in (True, False))
        print(group.ljust(12) + "".join(share.rjust(22) for share in shares))


def print_errors(path: Path, examples: list[Example], scores: Floats) -> None:
    """Write a line for each real page that the scorer has wrong or nearly wrong, for a person to read."""
    with path.open("w") as file:
        for score, one in sorted(zip(scores, examples, strict=True), key=lambda pair: pair[0]):
            if one.label and (score > 0.35 if one.kind == GOOD else score < 0.5):
                facts = one.kind, one.label.get("set", one.site), one.document.kind, len(one.document.main)
                print(f"{score:.2f}", *facts, " | ".join(parts_of(one.document))[:400], file=file)
