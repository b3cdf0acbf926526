"""Joins the hops of a redirect that a client's hook sees one by one."""

import time
from collections import OrderedDict
from urllib.parse import unquote

from fetchaudit.model.records import Fetch

# A client follows a redirect at once. After this long, a fetch of its address is a fetch of its own.
_PATIENCE_SECONDS = 30
_MOST_OPEN = 1000


class OpenRedirects:
    """The redirects whose ends have not yet been seen."""

    def __init__(self) -> None:
        # By the address that they point to: the URLs that were first asked for, and when.
        self._open: OrderedDict[str, list[tuple[str, float]]] = OrderedDict()

    def join(self, fetch: Fetch) -> None:
        """If the fetch is the end of a redirect, make it a fetch of the URL that was first asked for."""
        if not (self._open or fetch.redirects_to):
            return
        now, asked = time.time(), fetch.url
        waiting = [one for one in self._open.pop(_address(fetch.url), ()) if now - one[1] < _PATIENCE_SECONDS]
        if waiting and fetch.final_url is None:
            asked = waiting.pop(0)[0]
        if waiting:
            self._open[_address(fetch.url)] = waiting
        if fetch.redirects_to:
            self._open.setdefault(address := _address(fetch.redirects_to), []).append((asked, now))
            del self._open[address][:-_MOST_OPEN]
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
        elif asked != fetch.url:
            fetch.url, fetch.final_url = asked, fetch.url


def _address(url: str) -> str:
    """Clients escape a Location header each in their own way."""
    return unquote(url.partition("#")[0])
