"""The latest text of a host's latest pages, from which a live gate feeds the rules that look across URLs."""

from collections import OrderedDict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from fetchaudit.drift.crowds import PAGE_LIKE_CHARS, STRUCTURED, Crowd, is_home, place_of
from fetchaudit.drift.findings import Finding
from fetchaudit.model.config import Thresholds

_MOST_PAGES = 200


class Text(NamedTuple):
    fingerprint: str
    chars: int
    kind: str
    is_notice: bool
    digest: str | None
    quantities: int | None
    # It is the page's own: no rule objects to it, and the page has not just changed to it.
    is_owned: bool = True

    @property
    def key(self) -> str:
        """Copies of a notice may differ in their ids. Any longer text has to be the same exactly."""
        return f"{self.fingerprint}{self.quantities or 0}" if self.is_notice else self.digest or self.fingerprint


class HostMemory:
    def __init__(self) -> None:
        self.latest: OrderedDict[str, Text] = OrderedDict()
        # The pages that have each key, oldest first.
        self._sharing: dict[str, dict[str, Text]] = {}

    def note(self, page: str, text: Text) -> None:
        self.forget(page)
        alike = self._sharing.setdefault(text.key, {})
        self.latest[page] = alike[page] = text
        if len(self.latest) > _MOST_PAGES:
            # A long outage must not push out the good pages that show it up.
            self.forget(next(iter(alike if len(alike) > _MOST_PAGES // 2 else self.latest)))

    def forget(self, page: str) -> None:
        if text := self.latest.pop(page, None):
            del self._sharing[text.key][page]
            if not self._sharing[text.key]:
                del self._sharing[text.key]

    def owner(self, page: str) -> str | None:
        """The one other page whose own text is exactly that just noted for this page."""
        own = self.latest[page]
        alike = self._sharing[own.key].items()
        owners = [name for name, text in alike if name != page and text.is_owned and text.digest == own.digest]
        return owners[0] if len(owners) == 1 else None

    def collapse(self, page: str, own_sizes: Iterable[int], limits: Thresholds) -> Finding | None:
        """Whether the text just noted for this page is one that the host has collapsed to."""
        own = self.latest[page]
        alike = self._sharing[own.key]
        if len(alike) < limits.host_urls:
            return None
        homes = set(filter(is_home, alike))
        crowd = Crowd(
            urls=len(alike),
            paths=len({place_of(name, "path") for name in alike}),
            sections=len({place_of(name, "section") for name in alike}),
            chars=int(median(text.chars for text in alike.values())),
            dead_paths=len({place_of(name, "path") for name in alike.keys() - homes}),
            is_notice=own.is_notice,
            is_exact=all(text.digest == own.digest for text in alike.values()),
            has_home=bool(homes),
            is_reply=own.kind in STRUCTURED or (own.kind == "text" and own.chars < PAGE_LIKE_CHARS),
        )
        if crowd.spares(page, max(own_sizes, default=0)):
            return None
        neighbourhood = crowd.neighbourhood(limits)
        place = min(place_of(name, neighbourhood) for name in alike)
        others = {
            text.key: text.chars
            for name, text in self.latest.items()
            if text.key != own.key and place_of(name, neighbourhood) == place
        }
        return crowd.finding(others.values(), limits)
