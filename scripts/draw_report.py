"""Draws the pictures in the docs from the sample logs: python -m scripts.draw_report

With arguments, it draws one command's output instead: FILE.svg WIDTH [ARGUMENT...]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).parents[1]
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")


def find_browser() -> str | None:
    named = os.environ.get("FETCHAUDIT_BROWSER")
    return next(filter(None, map(shutil.which, [named] if named else _BROWSERS)), None)


def start_browser(playwright):
    if "firefox" in Path(find_browser()).name:
        return playwright.firefox.launch(channel="moz-firefox", executable_path=find_browser())
    return playwright.chromium.launch(executable_path=find_browser(), args=[*_OFFLINE, "--disable-gpu"])


def draw_terminal(target: str | Path, width: str = "120", *arguments: str) -> None:
    scan = ("scan", "sample_logs")
    with tempfile.TemporaryDirectory() as folder:
        output = _run(folder, width, *scan)
        output = _run(folder, width, *arguments) if arguments else output
    console = Console(record=True, width=int(width), file=StringIO())
    console.print(Text.from_ansi(output.rstrip()))
    picture = console.export_svg(title=" ".join(["fetchaudit", *(arguments or scan)]), unique_id="report")
    # The picture should need nothing from the web, so rich's links to fonts go.
    Path(target).write_text(re.sub(r"(?s)@font-face \{.*?\}", "", picture), "utf-8")


def draw_page(target: Path) -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        _run(folder, "120", "scan", "sample_logs", "--html", "report.html")
        page = start_browser(playwright).new_page(viewport={"width": 1180, "height": 1200})
        page.goto(Path(folder, "report.html").as_uri())
        end = page.locator("#overview > .card:has(.runs)").bounding_box()
        page.screenshot(path=target, clip={"x": 0, "y": 0, "width": 1180, "height": end["y"] + end["height"] + 13})


def _run(folder: str, width: str, *arguments: str) -> str:
    if not (samples := Path(folder, "sample_logs")).exists():
        samples.symlink_to(ROOT / samples.name)
    environment = os.environ | {"COLUMNS": width, "FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": ""}
    command = [sys.executable, "-m", "fetchaudit", *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        draw_terminal(*sys.argv[1:])
    else:
        draw_terminal(ROOT / "docs/report.svg")
        draw_page(ROOT / "docs/html-report.png")
