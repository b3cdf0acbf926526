"""What a live gate knows of each site: from its baseline, and from the pages that it has seen since."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from fetchaudit.gate.sites import LEAST_TEXTS, SAMPLE_PAGES, Site, better_known, learn_site, outlines, site_findings
from fetchaudit.model.config import Profile
from fetchaudit.model.judgement import Document, Judged, Judgement, Outline

_MOST_SAMPLES, _MOST_SITES = 100, 10_000
# A site is learnt again each time that its sample has grown by a quarter.
_GROWTH = 1.25
_ONLY_SITE = np.zeros(1, np.int64)

# A host, and the view in which a tool shows it.
SiteName = tuple[str, str | None]


class _Sample:
    def __init__(self) -> None:
        # Most hosts are visited only once or twice, so a page is not outlined until there are enough.
        self.waiting: dict[str, Document] = {}
        self.pages: dict[str, Outline] = {}
        self.learnt_from = 0


class SiteMemory:
    """The sites that a gate has seen most recently."""

    def __init__(self) -> None:
        self._sites: OrderedDict[SiteName, Site] = OrderedDict()
        self._samples: OrderedDict[SiteName, _Sample] = OrderedDict()

    def load(self, baseline: Mapping[str, Sequence[Any]]) -> None:
        """Take in the sites of a baseline."""
        self._sites.update(_sites_in(baseline))

    def dump_into(self, baseline: dict[str, list[Any]], saved: Mapping[str, Sequence[Any]]) -> None:
        """Put each site that is known here, or else in the `saved` baseline, on one of its rows."""
        sites = _sites_in(saved) | self._sites
        names = zip(baseline["host"], baseline["_view"], strict=True)
        baseline["_site"] = [site.packed() if (site := sites.pop(name, None)) else None for name in names]

    def observe(self, page: Judged, document: Document, profile: Profile) -> Judgement | None:
        """Learn from a page that passed the gate, and return what its site has against it."""
        name = page.host, page.signature.view if page.signature else None
        sample = self._samples[name] = self._samples.pop(name) if name in self._samples else _Sample()
        if len(self._samples) > _MOST_SAMPLES:
            self._samples.popitem(last=False)
        sample.waiting.pop(page.page, None)
        sample.waiting[page.page] = replace(document, source=document.source if document.kind == "text" else "")
        if name not in self._sites and not sample.pages and len(sample.waiting) < LEAST_TEXTS:
            return None
        found = outlines([*sample.waiting.values()])
        sample.pages.update(zip(sample.waiting, found, strict=True))
        sample.waiting.clear()
        if len(sample.pages) >= min(SAMPLE_PAGES, max(LEAST_TEXTS, _GROWTH * sample.learnt_from)):
            self._learn(name, sample)
        site = self._sites.get(name)
        findings = site_findings(found[-1:], [page.url], [site], _ONLY_SITE, profile) if site else ()
        return next((finding.judgement for finding in findings), None)

    def _learn(self, name: SiteName, sample: _Sample) -> None:
        if site := better_known(learn_site([*sample.pages.values()]), self._sites.pop(name, None)):
            self._sites[name] = site
        if len(self._sites) > _MOST_SITES:
            self._sites.popitem(last=False)
        sample.learnt_from = len(sample.pages)
        # A full sample starts afresh, so that a new design is learnt in time.
        if sample.learnt_from >= SAMPLE_PAGES:
            sample.pages.clear()


def _sites_in(baseline: Mapping[str, Sequence[Any]]) -> dict[SiteName, Site]:
    rows = zip(baseline["host"], baseline["_view"], baseline["_site"], strict=True)
    return {(host, view): Site.unpacked(site) for host, view, site in rows if site}
