"""What passes through the gate: a parsed body, its signature, and the judgement on it."""

from functools import lru_cache
from operator import eq
from typing import Annotated

from msgspec import Struct

from fetchaudit.model.enums import ContentKind, Verdict

# A page with more main text than this is no notice, and gets no closer look.
LONG_CHARS = 2500
# Up to here, what looks like a long main text may be only menus.
MOST_MENU_CHARS = 15_000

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


class Document(Struct, gc=False):
    """A body as a reader sees it, whether it came as HTML, Markdown, text, JSON or XML.

    All texts have their white space collapsed.
    """

    kind: ContentKind
    source: str  # the body, without blanks at its ends
    text: str  # all that is visible, the title too
    main: str  # without the title, menus and `noscript`
    # The length of the text outside the menus that the markup itself names. It does not depend on `is_examined`.
    main_chars: int
    title: str = ""
    # The visible text with a line for each passage, and its white space as it came. It is empty for JSON and XML.
    lines: str = ""
    # False for a long page, whose fields from `headings` on are not filled in, and whose `main` may keep some menus.
    is_examined: bool = False

    closed: bool = False  # it ends as its format should
    cut: str | None = None  # how it stops in the middle, if it does
    keys: str | None = None  # the first JSON keys, or the XML root

    headings: tuple[str, ...] = ()  # the first few
    paragraph_chars: int = 0  # in menus too, since some pages have their content in a `header`; a lower bound
    links: int = 0
    link_chars: int = 0
    images: int = 0
    form_fields: int = 0
    noscript: str = ""
    has_script: bool = False  # or a frame or a refresh: something that a browser would go on to load
    has_paragraph: bool = False
    has_table: bool = False  # with a header row
    has_code: bool = False
    has_password: bool = False
    is_unindexed: bool = False  # it asks search engines to leave it out
    is_styled_as_error: bool = False  # by the names in its `body` tag


class Judgement(Struct, gc=False):
    """The gate's verdict on one body, with its rule and evidence."""

    verdict: Verdict
    rule: str
    reason: str
    score: float | None = None  # from 0 to 1: how likely the body is garbage
    silent: bool = False  # unusable, although the log shows no failure
    objections: str | None = None  # every rule that objects, one a line, so that all can be turned off at once
    doubtful: bool = False  # OK, but near the line


class Signature(Struct, gc=False):
    """What drift remembers of a body. It holds no text, and is the same on every machine.

    Each field is a column of the verdicts and of a baseline, under the name and the Arrow type that it is given here.
    """

    kind: Annotated[str, "content_kind", "string"]
    chars: Annotated[int, "text_chars", "int64"]
    # Without menus.
    main_chars: Annotated[int | None, "_main_chars", "int64"]
    # Only fetches with the same view are compared: the same tool and form of body. None for a part or a summary.
    view: Annotated[str | None, "_view", "string"]
    # A hash, with ids masked.
    title: Annotated[int | None, "_title", "uint32"]
    # The first JSON keys, or the XML root.
    keys: Annotated[str | None, "_keys", "string"]
    # A MinHash of the wording.
    sketch: Annotated[bytes | None, "_sketch", "binary"]
    # A hash of a short text, or of the start of a long one, with ids masked.
    fingerprint: Annotated[str | None, "fingerprint", "string"]
    # A hash of the whole text, exactly.
    digest: Annotated[str | None, "_text_digest", "string"]
    # It is short and in words, so that many URLs sharing it means something.
    is_notice: Annotated[bool, "_notice", "bool"]
    extractor: Annotated[int, "_extractor", "uint8"] = EXTRACTOR_VERSION
    # Of a notice: a hash of its counts and of the numbers in its title, which its fingerprint takes for ids.
    quantities: Annotated[int | None, "_quantities", "uint32"] = None

    @property
    def form(self) -> tuple[object, ...]:
        """What has to be equal for two bodies to look alike, whatever their lengths."""
        return self.kind, self.title, self.keys, self.extractor

    @property
    def key_set(self) -> frozenset[str]:
        """The `keys`, as a set."""
        return _key_set(self.keys)

    def similarity(self, other: "Signature") -> float:
        """The share of their wording that two texts have in common. It is 0 for a text too short to have a sketch."""
        return sum(map(eq, self.sketch, other.sketch)) / len(self.sketch) if self.sketch and other.sketch else 0.0


# The Arrow type of each column of a signature, in the order of its fields.
SIGNATURE_TYPES: dict[str, str] = dict(field.__metadata__ for field in Signature.__annotations__.values())


@lru_cache(maxsize=1024)
def _key_set(keys: str | None) -> frozenset[str]:
    return frozenset(filter(None, (keys or "").split(",")))


class Outline(Struct, gc=False):
    """What is kept of a page that passed the gate, so that it can be judged beside its site once that is known."""

    # A hash, a length and a weight for each passage.
    passages: Annotated[bytes, "passages", "binary"]
    # The few passages that are most like a notice.
    quotes: Annotated[str | None, "quotes", "string"] = None
    title: Annotated[str, "title", "string"] = ""
    # About how many words of a long text are in no passage.
    left_out_words: Annotated[int, "left_out_words", "int64"] = 0
    # The length of a text that ends as if it had been cut.
    abrupt_length: Annotated[int | None, "abrupt_length", "int64"] = None
    has_password: Annotated[bool, "has_password", "bool"] = False


class Judged(Struct, gc=False):
    """What is left of a live fetch once its body has been judged."""

    url: str
    page: str
    host: str
    judgement: Judgement
    # Only of a body that is OK, since no other is compared with its history.
    signature: Signature | None
    # Only of a whole page that passed the gate, until it has been compared with its site.
    document: Document | None = None


OUTLINE_TYPES: dict[str, str] = dict(field.__metadata__ for field in Outline.__annotations__.values())
