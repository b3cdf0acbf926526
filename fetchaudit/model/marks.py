"""A user's own verdict on one text, which overrules the gate and drift."""

from msgspec import Struct

from fetchaudit.model.enums import Verdict

# The rule of a fetch that a mark covers.
MARKED = "marked"
HOST_SUFFIX, KNOWN_SUFFIX = "-host", "-known"


class Mark(Struct, frozen=True, omit_defaults=True):
    """A user's own verdict on one text, for one page or a whole host."""

    id: str  # the `fetch_id` of the fetch that it was made on, with the suffixes that apply
    verdict: Verdict
    made: str  # an ISO date
    host: str
    page: str | None  # None for every page of the host
    # Any of these identifies the text. That of the body outlasts a change in how text is extracted.
    body_digest: str | None
    text_digest: str | None = None
    fingerprint: str | None = None  # only of a notice, whose ids and times may vary
    # The same words under another failing status are another matter. None stands for any status of success.
    failure_status: int | None = None
    excerpt: str | None = None
    quantities: int | None = None  # those of a notice, which may not vary
    # The rules that objected. They tell one page with no text from another.
    rules: str | None = None
    # It changes no verdict, and says that this garbage is no longer news. It may be on a fetch with no text.
    known: bool = False
