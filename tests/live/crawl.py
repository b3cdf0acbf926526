"""Runs crawls one after another, since a reactor cannot start twice: python crawl.py ORIGIN PLANS_AS_JSON"""

import json
import sys

import scrapy
from scrapy.crawler import AsyncCrawlerRunner

SETTINGS = {
    "ADDONS": {"fetchaudit.scrapy.Addon": 0},
    "TELNETCONSOLE_ENABLED": False,
    "HTTPPROXY_ENABLED": False,
}


class Spider(scrapy.Spider):
    name = "site"

    async def start(self):
        for path, options in self.paths.items():
            if options.pop("as_file", False):
                yield {"file_urls": [self.origin + path]}
            else:
                yield scrapy.Request(self.origin + path, errback=self.failed, cb_kwargs={"path": path}, **options)

    def parse(self, response, path):
        self.outcomes[path] = response.meta.get("fetchaudit_verdict", "unaudited")
        if path == "/moved":
            yield response.follow("/next", meta=response.meta, cb_kwargs={"path": "/next"})

    def failed(self, failure):
        self.outcomes[failure.request.cb_kwargs["path"]] = failure.type.__name__


async def crawl(origin, plans):
    found = {}
    for name, (settings, paths) in plans.items():
        runner = AsyncCrawlerRunner(SETTINGS | {"FETCHAUDIT_LOG": f"{name}.jsonl"} | settings)
        crawler, outcomes = runner.create_crawler(Spider), {}
        await runner.crawl(crawler, origin=origin, paths=paths, outcomes=outcomes)
        found[name] = {"outcomes": outcomes, "stats": crawler.stats.get_stats()}
    print(json.dumps(found, default=str))


if __name__ == "__main__":
    from scrapy.utils.defer import deferred_from_coro
    from scrapy.utils.reactor import install_reactor
    from twisted.internet.task import react

    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    react(lambda _: deferred_from_coro(crawl(sys.argv[1], json.loads(sys.argv[2]))))
