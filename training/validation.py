"""The whole gate's figures on real pages, with a scorer that has not seen their site or source."""

from collections import Counter, defaultdict

from fetchaudit.gate.engine import findings
from fetchaudit.gate.rules import BY_NAME
from fetchaudit.model.enums import UNUSABLE
from training.corpus import GOOD, Example

# Smaller sources are counted together.
_LEAST_PAGES = 50


def print_figures(unit: str, real: list[Example], scored_as_garbage: list[Example]) -> None:
    scored = {id(one) for one in scored_as_garbage if len(one.case.page.main) <= one.case.limits.short_chars}
    sizes = Counter(example.source for example in real)
    groups: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for example in real:
        is_flagged = id(example) in scored or any(BY_NAME[name].verdict in UNUSABLE for name in findings(example.case))
        name = (example.label or {}).get("set", "all")
        for group in (name, f"{name}: {example.source if sizes[example.source] >= _LEAST_PAGES else 'other sources'}"):
            groups[group][example.kind != GOOD, is_flagged] += 1
    print(f"\nUnseen {unit}s: garbage caught, and false alarms")
    for group, counts in sorted(groups.items()):
        shares = (f"{counts[is_bad, True]}/{counts[is_bad, True] + counts[is_bad, False]}" for is_bad in (True, False))
        print(f"{group[:70]:72}" + "".join(share.rjust(12) for share in shares))
