"""Draws a command's output on the sample logs: python -m scripts.draw_report [FILE.svg [WIDTH [ARGUMENT...]]]"""

import os
import re
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.text import Text

SAMPLES = Path(__file__).parents[1] / "sample_logs"


def draw(target: str = "docs/report.svg", width: str = "120", *arguments: str) -> None:
    environment = os.environ | {"COLUMNS": width, "FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": ""}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, SAMPLES.name).symlink_to(SAMPLES)
        for command in filter(None, [("scan", SAMPLES.name), arguments]):
            output = subprocess.check_output(
                [sys.executable, "-m", "fetchaudit", *command], cwd=folder, env=environment
            )
            title = " ".join(["fetchaudit", *command])
    console = Console(record=True, width=int(width), file=StringIO())
    console.print(Text.from_ansi(output.decode().rstrip()))
    # The picture should need nothing from the web, so rich's links to fonts go.
    picture = re.sub(r"(?s)@font-face \{.*?\}", "", console.export_svg(title=title, unique_id="report"))
    Path(target).write_text(picture, "utf-8")


if __name__ == "__main__":
    draw(*sys.argv[1:])
