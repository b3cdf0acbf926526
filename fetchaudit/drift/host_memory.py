"""The latest text of a host's latest pages, from which a live gate feeds the rules that look across URLs."""

from collections import OrderedDict
from statistics import median
from typing import NamedTuple

from fetchaudit.drift.crowds import PAGE_LIKE_CHARS, STRUCTURED, Crowd, place_of
from fetchaudit.drift.findings import Finding
from fetchaudit.model.config import Thresholds

_MOST_PAGES = 200


class Text(NamedTuple):
    fingerprint: str
    chars: int
    kind: str
    is_notice: bool


class HostMemory:
    def __init__(self) -> None:
        self.latest: OrderedDict[str, Text] = OrderedDict()
        # The pages that have each fingerprint, oldest first.
        self._sharing: dict[str, dict[str, Text]] = {}

    def note(self, page: str, text: Text) -> None:
        self.forget(page)
        alike = self._sharing.setdefault(text.fingerprint, {})
        self.latest[page] = alike[page] = text
        if len(self.latest) > _MOST_PAGES:
            # A long outage must not push out the good pages that show it up.
            self.forget(next(iter(alike if len(alike) > _MOST_PAGES // 2 else self.latest)))

    def forget(self, page: str) -> None:
        if text := self.latest.pop(page, None):
            del self._sharing[text.fingerprint][page]
            if not self._sharing[text.fingerprint]:
                del self._sharing[text.fingerprint]

    def collapse(self, page: str, limits: Thresholds) -> Finding | None:
        """Whether the text just noted for this page is one that the host has collapsed to."""
        own = self.latest[page]
        alike = self._sharing[own.fingerprint]
        if not own.is_notice or len(alike) < limits.host_urls:
            return None
        crowd = Crowd(
            urls=len(alike),
            paths=len({place_of(name, "path") for name in alike}),
            sections=len({place_of(name, "section") for name in alike}),
            chars=int(median(text.chars for text in alike.values())),
            is_reply=own.kind in STRUCTURED or (own.kind == "text" and own.chars < PAGE_LIKE_CHARS),
        )
        neighbourhood = crowd.neighbourhood(limits)
        place = min(place_of(name, neighbourhood) for name in alike)
        others = {
            text.fingerprint: text.chars
            for name, text in self.latest.items()
            if text.fingerprint != own.fingerprint and place_of(name, neighbourhood) == place
        }
        return crowd.finding(others.values(), limits)
