"""Bodies: good pages of any size, and one of each kind of garbage."""

import json
import zlib
from random import Random

_WORDS = (
    "harbour council winter market survey railway garden museum copper valley budget festival orchard bridge library "
    "weather season village report supply timber island pottery canal meadow engine ledger lantern quarry vineyard "
    "opens follows raises shows joins keeps brings covers measures reaches plans builds carries welcomes restores "
    "early northern quiet annual local modest bright narrow steady public coastal older second wooden careful "
    "the a with for near after before beside across under and while"
)
WORDS = _WORDS.split()


def prose(seed: object, words: int) -> str:
    random = Random(str(seed))
    return " ".join(" ".join(random.choices(WORDS, k=12)).capitalize() + "." for _ in range(max(1, words // 12)))


def html(title: str, content: str, head: str = "") -> str:
    return f'<!DOCTYPE html>\n<html lang="en"><head><title>{title}</title>{head}</head>\n<body>{content}</body></html>'


def article(seed: object, words: int = 400, fact: str = "") -> str:
    title = prose(f"title {seed}", 12)[:40].rpartition(" ")[0]
    menu = "".join(f'<li><a href="/{word}">{word.title()}</a></li>' for word in WORDS[:8])
    paragraphs = "\n".join(f"<p>{prose((seed, part), words // 4)}</p>" for part in range(4))
    story = f"<article><h1>{title}</h1><p>{fact}</p>{paragraphs}</article>"
    content = f"<nav><ul>{menu}</ul></nav><div><main>{story}</main></div>"
    return html(title, content, '<script src="/site.js"></script><style>body{margin:0}</style>')


def markdown(seed: object, words: int = 400, fact: str = "") -> str:
    return f"# {prose(f'title {seed}', 12)[:40]}\n\n{fact}\n\n{prose(seed, words)}\n"


def feed(seed: object, items: int) -> str:
    random = Random(str(seed))
    rows = [{"station": random.choice(WORDS[:30]), "level": random.randrange(900), "unit": "cm"} for _ in range(items)]
    return json.dumps({"updated": str(seed), "readings": rows})


def challenge(ray: object = "8f2c1d") -> str:
    script = f"<script>window._cf_chl_opt={{cRay:'{ray}'}};</script>"
    return html("Just a moment...", f"<h1>Verify you are human</h1><p>Ray ID: {ray}</p>", script)


def unknown_wall(ticket: object = 4711) -> str:
    """No rule knows this wording, so only history gives it away."""
    return html(
        "Lantern Goods", f"<p>Our shopkeeper is counting the stock and will be with you anon. Ticket {ticket}</p>"
    )


def cut(page: str) -> str:
    return page[: len(page) // 2]


def garbled(page: str) -> str:
    return (b"\x1f\x8b\x08\x00" + bytes(zlib.crc32(page[:n].encode()) % 256 for n in range(600))).decode(
        errors="replace"
    )


SHELL = html("Listings", '<div id="root"></div>', '<script type="module" src="/assets/app.js"></script>')
NOT_FOUND = html("Page not found", "<h1>Page not found</h1><p>The page you are looking for does not exist.</p>")
MAINTENANCE = html("Maintenance", "<h1>We are down for maintenance</h1><p>Please try again later.</p>")
STUB = html("Terms of carriage", "<h1>Terms of carriage</h1><p>Section one follows in the printed edition.</p>")
