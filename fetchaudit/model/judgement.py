"""What passes from `extract` to the gate, and what is left of a fetch once its body has been judged."""

from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.page import Page
from fetchaudit.model.records import Fetch

# Raised whenever the same body can get another `Signature`.
EXTRACTOR_VERSION = 2
# Stands among the `keys` of JSON that has an empty list.
EMPTY_LIST = "[]"
# The rule of a body that no rule objects to and no marker vouches for.
PASSED = "passed"
# From this score on, a good page keeps an excerpt, so that it can be reviewed.
REVIEW_SCORE = 0.1
# An excerpt is cut to its length only once it is masked.
EXCERPT_CHARS, UNMASKED_EXCERPT_CHARS = 200, 400


class Judgement(Struct, gc=False):
    verdict: Verdict
    rule: str
    reason: str
    score: float | None = None  # from 0 to 1: how likely the body is garbage
    silent: bool = False  # unusable, although the log shows no failure
    objections: str | None = None  # every rule that objects, one a line, so that all can be turned off at once


class Signature(Struct, gc=False):
    """What drift remembers of a body. It holds no text, and is the same on every machine."""

    content_kind: str | None = None
    text_chars: int | None = None
    main_chars: int | None = None  # without menus
    # Only fetches with the same view are compared: the same tool and form of body. None for a part or a summary.
    view: str | None = None
    title: int | None = None  # a hash, with ids masked
    keys: str | None = None  # the first JSON keys, or the XML root
    sketch: bytes | None = None  # a MinHash of the wording
    fingerprint: str | None = None  # a hash of a short text, or of the start of a long one, with ids masked
    text_digest: str | None = None  # a hash of the whole text, exactly
    is_notice: bool = False  # short and in words, so that many URLs sharing it means something
    extractor: int = EXTRACTOR_VERSION
    quantities: int | None = None  # of a notice: a hash of the counts in it, which its fingerprint takes for ids


class Extracted(Struct, gc=False):
    """What `extract` hands to the gate."""

    fetch: Fetch
    page: Page | None  # None if no body was logged
    signature: Signature


class Judged(Struct, gc=False):
    url: str
    page: str
    host: str
    judgement: Judgement
    signature: Signature
    excerpt: str | None = None  # not yet masked
