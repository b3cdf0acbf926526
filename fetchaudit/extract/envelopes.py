"""Takes off what fetch tools put around a page."""

from fetchaudit.model.records import Fetch


def open_envelope(fetch: Fetch) -> list[Fetch]:
    """The page or pages in the fetch's body. There is always at least one."""
    return [fetch]
