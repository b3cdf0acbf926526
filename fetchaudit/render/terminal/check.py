"""The verdict for a saved body."""

from rich.text import Text

from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import Judgement
from fetchaudit.render.terminal.text import label, plain

_VERDICT_WIDTH = max(map(len, Verdict))


def judgement_line(judgement: Judgement, file: str | None) -> Text:
    """With a file's name, it is one of several, whose verdicts form a column."""
    verdict = label(judgement.verdict)
    if file is not None:
        verdict = Text.assemble(verdict, " " * (_VERDICT_WIDTH - len(verdict) + 2), plain(file, "bold"))
    return Text.assemble(verdict, "  ", plain(judgement.reason), plain(f" ({judgement.rule})", "dim"))
