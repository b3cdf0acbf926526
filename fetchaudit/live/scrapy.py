"""The downloader middlewares of the Scrapy add-on. Only `fetchaudit.scrapy` imports this, so Scrapy stays optional."""

import logging
from http import HTTPStatus
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK

from fetchaudit.live.gate import Gate
from fetchaudit.live.judging import Result
from fetchaudit.model.enums import Verdict
from fetchaudit.model.secrets import masked

logger = logging.getLogger("fetchaudit.scrapy")

# Keys of `Request.meta`. Their values are plain, since disk queues serialize them.
OPT_OUT, VERDICT = "dont_audit", "fetchaudit_verdict"
_FIRST_HOP, _REFRESH, _SKIPS_CACHE = "_fetchaudit_first_hop", "_fetchaudit_refresh", "_fetchaudit_skips_cache"
_REDIRECT_KEYS = ("redirect_urls", "redirect_reasons", "redirect_times", "redirect_ttl")
_SUCCESS = range(200, 300)
_SAFE_METHODS = ("GET", "HEAD")


class UnusableResponse(IgnoreRequest):
    """What a request's errback gets when its response is dropped."""

    def __init__(self, result: Result, response: Response) -> None:
        super().__init__(result.observation)
        self.result, self.response = result, response


class GateMiddleware:
    """Judges each response, retries an unusable one, and drops it once the retries are spent."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        if not settings.getbool("FETCHAUDIT_ENABLED", True):
            raise NotConfigured
        self._crawler = crawler
        self._gate = Gate(
            settings.get("FETCHAUDIT_BASELINE") or None,
            config=settings.get("FETCHAUDIT_CONFIG") or None,
            log=settings.get("FETCHAUDIT_LOG") or None,
        )
        self._observes_only = settings.getbool("FETCHAUDIT_OBSERVE_ONLY")
        self._retries = settings.getbool("RETRY_ENABLED")
        self._retried_by_scrapy = set(map(int, settings.getlist("RETRY_HTTP_CODES")))
        self._is_offline = settings.getbool("HTTPCACHE_ENABLED") and settings.getbool("HTTPCACHE_IGNORE_MISSING")

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Build the middleware, as Scrapy does for each crawler."""
        middleware = cls(crawler)
        crawler.signals.connect(middleware.request_dropped, signals.request_dropped)
        return middleware

    def request_dropped(self, request: Request) -> None:
        """Log a redirect that is not followed, its address having been fetched before. A scan joins the two."""
        url, reasons = _first_url(request), request.meta.get("redirect_reasons")
        if (
            reasons
            and url in request.meta.get("redirect_urls", ())
            and not _is_exempt(request)
            and request.callback is not NO_CALLBACK
        ):
            status = reasons[-1] if isinstance(reasons[-1], int) else HTTPStatus.FOUND
            self._gate.check(None, url, status, headers={"location": request.url})

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        """Note the URL that was first asked for, and let a retry skip the cache."""
        meta = request.meta
        if _is_exempt(request):
            return
        # `redirect_urls` alone will not do, since spiders often hand one request's meta on to the next.
        if _FIRST_HOP not in meta or meta[_FIRST_HOP][0] not in meta.get("redirect_urls", ()):
            meta[_FIRST_HOP] = request.url, request.method, dict(request.headers)
        if meta.get(_REFRESH) and not meta.get("dont_cache"):
            meta["dont_cache"] = meta[_SKIPS_CACHE] = True
            # The cache added these to ask whether its wall is still current.
            for name in ("If-None-Match", "If-Modified-Since"):
                request.headers.pop(name, None)

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        """Judge a response, and pass it on, retry it or drop it."""
        if _is_exempt(request):
            return response
        is_page = _is_page(request, response)
        result = self._check(request, response if is_page else None, status=response.status)
        request.meta[VERDICT] = result.verdict.value
        if is_page and not result.usable and not self._observes_only:
            request.meta[_REFRESH] = not self._is_offline
            if retry := self._retry_or_drop(request, response, result):
                return retry
        if response.status not in self._retried_by_scrapy:
            _forget(request)
        return response

    def process_exception(self, request: Request, exception: Exception, spider: Spider | None = None) -> None:
        """Log a download that failed."""
        if not isinstance(exception, IgnoreRequest) and not _is_exempt(request):
            self._check(request, None, error=exception)

    def _check(self, request: Request, response: Response | None, **fields: Any) -> Result:
        result = self._gate.check(response, _first_url(request), final_url=request.url, method=request.method, **fields)
        self._count(f"verdict_count/{result.verdict}")
        if not result.usable:
            self._count(f"rule_count/{result.rule}")
        return result

    def _retry_or_drop(self, request: Request, response: Response, result: Result) -> Request | None:
        """Return the retry of an unusable response, or drop it by raising.

        None leaves the response to Scrapy and the spider.
        """
        if response.status not in _SUCCESS:
            # Scrapy retries or drops a failure that is open, but it does not know that a wall is worth another try.
            is_ours = response.status not in self._retried_by_scrapy and not self._is_wanted(request, response.status)
            return self._retry(request, result) if is_ours and result.verdict == Verdict.BLOCKED else None
        # A form that is answered with nothing has most likely been accepted.
        if request.method != "GET" and result.verdict == Verdict.EMPTY_SHELL:
            return None
        # Whatever the body looks like, the server may have acted on the request, and must not do so twice.
        if request.method in _SAFE_METHODS and (retry := self._retry(request, result)):
            return retry
        self._count("dropped_count")
        logger.warning("Dropped %s: %s", masked(result.url), result.observation, extra={"spider": self._crawler.spider})
        _forget(request)
        raise UnusableResponse(result, response)

    def _retry(self, request: Request, result: Result) -> Request | None:
        if not self._retries or self._is_offline or request.meta.get("dont_retry") or not self._crawler.spider:
            return None
        retry = get_retry_request(
            request,
            spider=self._crawler.spider,
            reason=f"fetchaudit/{result.verdict}",
            priority_adjust=request.meta.get("priority_adjust"),
        )
        if retry is None:
            return None
        self._count("retry_count")
        url, method, headers = retry.meta.get(_FIRST_HOP, (None, None, None))
        if method != "GET" or url == retry.url:
            return retry
        # To ask again for the wall that a redirect led to would only ever give the wall.
        meta = {key: value for key, value in retry.meta.items() if key not in _REDIRECT_KEYS}
        return retry.replace(url=url, headers=headers, meta=meta)

    def _is_wanted(self, request: Request, status: int) -> bool:
        """Whether the spider has asked to see responses with this status."""
        settings, meta = self._crawler.settings, request.meta
        of_spider = getattr(self._crawler.spider, "handle_httpstatus_list", settings.getlist("HTTPERROR_ALLOWED_CODES"))
        wants_all = meta.get("handle_httpstatus_all") or settings.getbool("HTTPERROR_ALLOW_ALL")
        return bool(wants_all) or status in map(int, meta.get("handle_httpstatus_list", of_spider))

    def _count(self, name: str) -> None:
        if self._crawler.stats:
            self._crawler.stats.inc_value(f"fetchaudit/{name}")


class CacheRefreshMiddleware:
    """Stands behind the HTTP cache. Once a retry has skipped the cache, it lets the reply replace the wall there."""

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        """Let the cache store the reply to a retry that skipped it."""
        if request.meta.pop(_SKIPS_CACHE, False):
            del request.meta["dont_cache"]


def _is_exempt(request: Request) -> bool:
    # An empty or missing robots.txt is a proper answer.
    return bool(request.meta.get(OPT_OUT)) or request.url.endswith("/robots.txt")


def _is_page(request: Request, response: Response) -> bool:
    """Whether a response is a page: no file, no download of the media pipelines, and none stopped on purpose."""
    is_for_spider = request.callback is not NO_CALLBACK and "download_stopped" not in response.flags
    return is_for_spider and isinstance(response, TextResponse)


def _first_url(request: Request) -> str:
    return str(request.meta[_FIRST_HOP][0]) if _FIRST_HOP in request.meta else request.url


def _forget(request: Request) -> None:
    for key in (_FIRST_HOP, _REFRESH):
        request.meta.pop(key, None)
