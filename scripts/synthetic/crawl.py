"""Two weeks of a crawler that visits a dozen hosts four times a day."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from scripts.synthetic import pages

Json = dict[str, Any]

START = datetime(2026, 3, 1, tzinfo=UTC)
DAYS, VISITS_A_DAY = 14, 4
SITES = {
    "shop.example": [f"/p/{name}" for name in ("kettle", "lamp", "stool", "rug", "clock", "vase")],
    "news.example": ["/world", "/business", "/science", "/sport"],
    "jobs.example": ["/engineering", "/design", "/sales"],
    "rail.example": ["/terms", "/timetable"],
    "api.rivers.example": ["/v1/levels", "/v1/alerts"],
    "docs.example": ["/install", "/guide", "/v1/migrate"],
    "reviews.example": ["/kettle", "/lamp", "/stool"],
    "library.example": ["/catalogue", "/hours"],
    "blog.example": ["/", "/feed-me", "/logo.png"],
    "museum.example": ["/visit", "/collection"],
    "weather.example": ["/coast", "/hills"],
    "recipes.example": ["/soup", "/bread"],
}


def at(day: float, seconds: int = 0) -> str:
    return (START + timedelta(days=day, seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def fetch_id(visit: int, host: str, path: str) -> str:
    return f"{host.split('.')[-2]}-{visit}-{SITES[host].index(path)}"


def crawl(first_day: int, last_day: int) -> Iterator[Json]:
    for visit in range(first_day * VISITS_A_DAY, last_day * VISITS_A_DAY):
        day, urls = visit / VISITS_A_DAY, [(host, path) for host, paths in SITES.items() for path in paths]
        for number, (host, path) in enumerate(urls):
            fetch = {"id": fetch_id(visit, host, path), "ts": at(day, 7 * number), "url": f"https://{host}{path}"}
            yield fetch | {"status": 200} | _response(host, path, day, Random(f"{visit}{host}{path}"))


def _response(host: str, path: str, day: float, random: Random) -> Json:
    page = pages.article(host + path)
    match host, path:
        case "shop.example", _ if 8 <= day < 10.5:
            return {"body": pages.unknown_wall(random.randrange(10_000))}
        case "news.example", _:
            is_walled = day >= 11 and random.random() < 0.8
            page = pages.article(host + path, fact=pages.prose(day, random.randrange(400)))
            return {"body": pages.challenge(f"{random.getrandbits(48):x}") if is_walled else page}
        case "jobs.example", _ if 3 <= day < 5:
            return {"body": pages.SHELL}
        case "rail.example", "/terms":
            return {"body": pages.STUB if day >= 9.5 else pages.article(path, 3000)}
        case "api.rivers.example", _:
            items = 20 if path == "/v1/levels" else random.choice((0, 0, 1, 4, 15))
            return {"body": pages.feed(at(day), items), "content_type": "application/json"}
        case "docs.example", "/v1/migrate" if day >= 6:
            return {"body": pages.NOT_FOUND}
        case "reviews.example", _ if random.random() < 0.06:
            return {"body": pages.cut(page)}
        case "library.example", "/catalogue" if 1 <= day < 2.5:
            return {"body": pages.garbled(page)}
        case "blog.example", "/logo.png":
            return {"content_type": "image/png"}
        case "weather.example", _ if 7 <= day < 8:
            return {"status": 503, "body": "Service Unavailable"}
        case "museum.example", _:
            # A redesign, which is no failure.
            return {"body": pages.article(host + path, 400 if day < 7 else 700)}
    return {"body": page}
