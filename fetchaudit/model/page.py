"""A body as a reader sees it, whether it came as HTML, Markdown, text, JSON or XML."""

from msgspec import Struct

from fetchaudit.model.enums import ContentKind

# A page with more main text than this is no notice, and gets no closer look.
LONG_CHARS = 2500
# Up to here, what looks like a long main text may be only menus.
MOST_MENU_CHARS = 15_000


class Page(Struct, gc=False):
    """All texts have their white space collapsed."""

    kind: ContentKind
    source: str  # the body, without blanks at its ends
    text: str  # all that is visible, the title too
    main: str  # without the title, menus and `noscript`
    # The length of the text outside the menus that the markup itself names. It does not depend on `is_examined`.
    main_chars: int
    title: str = ""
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
    is_paywalled: bool = False  # by its own metadata
