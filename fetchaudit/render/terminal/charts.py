"""One-line charts of fetches over time. Their shapes carry the meaning, so they work without colour too."""

from rich.text import Text

from fetchaudit.render.terminal.text import STYLES
from fetchaudit.render.text import axis_labels
from fetchaudit.views.timeline import Span, Timeline

LEGEND = "· all good   ▁▄█ share unusable"
_LEVELS = "▁▂▃▄▅▆▇█"
_EIGHTHS = ("", *"▏▎▍▌▋▊▉")
_LABELS_BY_LEAST_WIDTH = {60: 5, 36: 3, 0: 2}


def failure_strip(timeline: Timeline | None) -> Text:
    if not (timeline and timeline.cells):
        return Text("no times", "dim")
    marks = [(" ", "")] * timeline.width
    for cell in timeline.cells:
        marks[cell.place] = _level(cell.unusable / cell.judged) if cell.verdict else "·", STYLES[cell.verdict or "OK"]
    return Text.assemble(*marks, no_wrap=True)


def size_strip(timeline: Timeline) -> Text:
    marks = [(" ", "")] * timeline.width
    largest = max(cell.least_chars or 0 for cell in timeline.cells) or 1
    for cell in timeline.cells:
        marks[cell.place] = _level((cell.least_chars or 0) / largest), STYLES[cell.verdict or "OK"]
    return Text.assemble(*marks, no_wrap=True)


def axis(span: Span, width: int) -> str:
    number = next(number for least, number in _LABELS_BY_LEAST_WIDTH.items() if width >= least)
    line = ""
    for place, text in enumerate(axis_labels(span.start, span.end, number)):
        line = line.ljust(round((width - len(text)) * place / (number - 1))) + text
    return line or "in log order"


def bar(share: float, width: int, style: str) -> Text:
    whole, rest = divmod(max(1, round(share * width * len(_EIGHTHS))), len(_EIGHTHS))
    return Text("█" * whole + _EIGHTHS[rest], style)


def _level(share: float) -> str:
    return _LEVELS[round(share * (len(_LEVELS) - 1))]
