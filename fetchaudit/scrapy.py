"""The Scrapy add-on: `ADDONS = {"fetchaudit.scrapy.Addon": 0}`."""

from scrapy.settings import BaseSettings

from fetchaudit.live.scrapy import CacheRefreshMiddleware, GateMiddleware, UnusableResponse

__all__ = ["Addon", "UnusableResponse"]

_PRIORITIES = {
    # A response comes here after redirects (580, 600) and decompression (590), and before Scrapy's own retries (550).
    GateMiddleware: 560,
    # A request comes here after the HTTP cache (900).
    CacheRefreshMiddleware: 990,
}


class Addon:
    """Retries an unusable response within Scrapy's retry limit, then drops it, and counts verdicts in the stats."""

    def update_settings(self, settings: BaseSettings) -> None:
        """Add the two middlewares to a crawler's settings."""
        for middleware, priority in _PRIORITIES.items():
            settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", middleware, priority)
