"""Makes a labelled corpus of folders of HTML that is known to be good, such as manuals in many languages.

python -m training.good_pages CORPUS FOLDER...
"""

import json
import random
import sys
from pathlib import Path

from fetchaudit.extract import parse_body

PAGES_PER_FOLDER = 16
# Less is a stub or a redirect, which may well be garbage.
_LEAST_CHARS = 80


def main(corpus: Path, *folders: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    with (corpus / "labels.jsonl").open("w") as labels, (corpus / "pages.jsonl").open("w") as log:
        for folder in folders:
            paths, taken = sorted(folder.rglob("*.html")), 0
            random.Random(folder.name).shuffle(paths)
            for path in paths:
                body = path.read_text("utf-8", "replace")
                if (
                    taken < PAGES_PER_FOLDER
                    and (page := parse_body(body)).is_examined
                    and len(page.main) >= _LEAST_CHARS
                ):
                    taken += 1
                    name = f"{folder.parent.name}/{folder.name}:{path.relative_to(folder)}"
                    print(json.dumps({"id": name, "label": "OK", "set": "manuals", "from": name}), file=labels)
                    print(json.dumps({"id": name, "url": "https://manual.example/page", "body": body}), file=log)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
