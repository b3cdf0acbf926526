from io import StringIO

import pytest
from msgspec.structs import replace
from rich.console import Console

from fetchaudit.model.intake import Doubt, Format, Intake, Skipped, Unrecognised
from fetchaudit.render.terminal.overview import draw_reading
from fetchaudit.store.audit import open_audit
from fetchaudit.views.figures import figures_of


@pytest.fixture(scope="module")
def figures(sample_out):
    return figures_of(*open_audit(str(sample_out)))


def drawn(figures, intake, in_full=False):
    console = Console(file=StringIO(), width=200)
    console.print(draw_reading(replace(figures, intake=intake), in_full=in_full))
    return console.file.getvalue()


def test_the_config_and_overruled_verdicts_are_named(figures):
    shown = drawn(figures, Intake(config="strict.toml", overruled=3))
    assert ("config strict.toml" in shown, "3 verdicts overruled" in shown) == (True, True)
    assert "no config file" in drawn(figures, Intake(score_threshold=0.5))
    assert "config" not in drawn(figures, Intake())


@pytest.mark.parametrize("in_full", [False, True])
def test_every_text_of_the_intake_is_made_printable(figures, in_full):
    odd = "\x1b[2J\u202e"
    intake = Intake(
        config=odd,
        formats=[Format(odd, odd, odd, odd), Format(odd, odd, "", odd)],
        skipped=[Skipped(odd, odd)],
        unrecognised=[Unrecognised([odd], odd)],
        doubts=[Doubt(odd, odd, 1, odd)],
    )
    shown = drawn(figures, intake, in_full)
    assert ("[2J" in shown, "\x1b" in shown, "\u202e" in shown) == (True, False, False)
