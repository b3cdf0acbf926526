"""The text that fetch tools print around a page, as data."""

import re
from dataclasses import dataclass

from fetchaudit.model.enums import ToolWarning


@dataclass(frozen=True)
class Layout:
    """`title`, `url`, `status` and `error` each capture one group from the whole result."""

    name: str
    starts: str
    remove: str | None = None
    title: str | None = None
    url: str | None = None
    status: str | None = None
    error: str | None = None
    warnings: tuple[tuple[ToolWarning, str], ...] = ()
    # The body is one part of a page that the agent can page through.
    paged: str | None = None
    # The body is a model's answer about the page.
    summary: bool = False
    # Less text than this is the tool's own noise.
    least_chars: int = 0
    # With no text, the page is missing from the log, not empty.
    page_is_optional: bool = False
    # A page could start like this too, so the result must come from a tool or name the URL that was asked for.
    needs_a_tool: bool = False


JINA_STATUS = re.compile(r"Target URL returned error (\d{3})")
_BROWSER_ERROR = (ToolWarning.BROWSER_ERROR, r"(?:\]\(|URL: )chrome-error://")
_LABELS = (
    r"(?:\*\*)?(?:(?:Page |Final |Source )?(?:Title|URL)|Source|(?:HTTP )?Status(?: [Cc]ode)?|Content-[Tt]ype"
    r"|Published(?: Date| Time)?|Author|Description|ID)(?:\*\*)?:"
)
_LABELLED_URL = r"(?:\*\*)?(?:(?:Page |Source )?URL|Source)(?:\*\*)?:(?:\*\*)? *"

LAYOUTS = (
    Layout(
        "jina",
        starts=r"Title:[^\n]*\n+URL Source: ",
        remove=r"(?s)^.*?(?:Markdown Content:|\Z)",
        title=r"^Title: *([^\n]*)",
        url=r"\nURL Source: (\S+)",
        status=rf"\nWarning: {JINA_STATUS.pattern}",
        warnings=(
            (ToolWarning.CAPTCHA, r"\nWarning: This page maybe requiring CAPTCHA"),
            (ToolWarning.NOT_LOADED, r"\nWarning: This page maybe not yet fully loaded"),
        ),
    ),
    Layout(
        "text_browser",
        starts=r"(?:(?:Address|Title|Viewport position|You previously visited)[^\n]*\n)+={10,}",
        remove=r"(?s)^.*?={10,}",
        title=r"(?m)^Title: *([^\n]*)",
        url=r"(?m)^Address: *(https?://\S+)",
        status=r"(?m)^Title: Error (\d{3})$",
        paged=r"Showing page \d+ of (?:[2-9]|\d\d)",
    ),
    Layout(
        "mcp_fetch",
        starts=r"(?:Content type [^\n]* cannot be simplified[^\n]*\n)?Contents of https?://\S+:(?:\n|$)",
        remove=r"^(?:Content type [^\n]*\n)?Contents of \S+:"
        r"|<error>Content truncated\. Call the fetch tool[^<]*</error>",
        url=r"Contents of (\S+):",
        paged=r"<error>(?:Content truncated\. Call the fetch|No more content available)",
    ),
    Layout(
        "web_surfer",
        starts=r"(?:I [a-z]+(?s:.*?)\n\n)?(?:Here is a screenshot of|The web browser is open to the page) \[",
        remove=r"(?s)^.*?(?:detected the following text:|text is visible in the viewport:|\Z)"
        r"(?:\s*(?:Sure|Certainly|Here|The visible text)[^\n]*:\n)?"
        r"|<[Ii]mage>\s*\Z|There is no (?:visible )?text[^\n]*"
        r"|The following metadata was extracted from the webpage:.*",
        title=r"(?:screenshot of|open to the page) \[([^\n]*?)\]\(",
        url=r"(?:screenshot of|open to the page) \[[^\n]*?\]\((\S+)\)",
        warnings=(_BROWSER_ERROR,),
        paged=r"The viewport shows \d\d?% of the webpage",
        least_chars=20,
    ),
    Layout(
        "playwright",
        starts=r"### (?:Ran Playwright code|Page(?: state)?\n|Result\n(?s:.*?)### )"
        r"|- (?:Ran Playwright code|Page URL):",
        remove=r"(?s)^.*?(?:```yaml|\Z)|```\s*\Z| \[(?:ref|level|cursor)=[^\]]*\]| \[active\]|\n *- /url: [^\n]*"
        r"|\n *- (?:generic|paragraph|text|main|heading|list|listitem|link|img|button|banner|contentinfo):?",
        title=r"- Page Title: *([^\n]*)",
        url=r"- Page URL: *(https?://\S+)",
        status=r"- HTTP status: (\d{3})",
        error=r"^### Result\n(Error: [^\n]*)",
        warnings=(_BROWSER_ERROR,),
        page_is_optional=True,
    ),
    Layout(
        "navigation",
        starts=r"\W{0,4}(?:Successfully n|N)avigat(?:ed|ing) to:? \S+(?: [^\n]{0,200})?\s*$",
        remove=r"(?s).+",
        status=r"(?:status(?: code)?:?|HTTP) (\d{3})",
        page_is_optional=True,
        needs_a_tool=True,
    ),
    Layout(
        "page_digest",
        starts=r"The useful information in \S+ for user goal ",
        remove=r"(?s)^.*?(?:Evidence in page:|as follows:(?!\s*Evidence in page:))|\n=======\s*\Z",
        url=r"^The useful information in (\S+)",
        error=r"Evidence in page:\s*(The provided webpage content could not be accessed)",
        summary=True,
    ),
    Layout(
        "error_tag",
        starts=r"<(?:tool_use_error|tool_error)>",
        remove=r"</?tool_(?:use_)?error>",
        error=r"^<\w+>([^<]+)",
    ),
    Layout("untitled", starts=r"# (?:None|Untitled)(?:\n|$)", remove=r"^# (?:None|Untitled)"),
    Layout(
        "saved_output",
        starts=r"<persisted-output>",
        remove=r"(?s)^.*?(?:Preview[^\n]*\n|\Z)|(?:\.\.\.\s*)?</persisted-output>\s*\Z",
        paged=r"^<persisted-output>",
    ),
    Layout(
        "curl",
        starts=r" *% Total +% Received|HTTP/[0-9.]+ \d{3}[^\n]*\n[A-Za-z-]+: |\* +(?:Trying|Host) \S+",
        remove=r"^(?: *% Total[^\n]*\n[^\n]*\n(?:[\r 0-9:.kMG-]+\n?)?|[*<>{}](?: [^\n]*|\r)?\n"
        r"|HTTP/[0-9.]+ \d{3}[^\n]*\n(?:[A-Za-z0-9_-]+:[^\n]*(?:\n|\Z))*+\r?\n?)++",
        status=r"(?s)^.{0,3000}HTTP/[0-9.]+ ([2-5]\d\d)",
    ),
    Layout(
        "labelled_lines",
        starts=rf"(?:# [^\n]*\n)?(?:{_LABELS}[^\n]*\n+){{0,3}}"
        rf"(?:{_LABELLED_URL}https?://|(?:HTTP )?Status(?: [Cc]ode)?: \d{{3}}\b)",
        remove=rf"^(?:# [^\n]*\n)?(?:{_LABELS}[^\n]*\n*)++(?:Content: undefined\n)?"
        r"(?:(?:Raw |Page )?(?:Content|Text|Body):|-{3,})?",
        title=r"^(?:# (?!\(no title\))|(?:[^\n]*\n)?(?:\*\*)?(?:Page )?Title[:*]+ *)([^\n]*)",
        url=rf"(?m)^{_LABELLED_URL}(https?://\S+)",
        status=r"^(?:[^\n]*\n){0,4}(?:HTTP )?Status(?: [Cc]ode)?: (\d{3})\b",
        needs_a_tool=True,
    ),
    Layout(
        "front_matter",
        starts=r"---\n(?:[\w:.-]+:[^\n]*\n)++(?:---|[^\n]*\Z)",
        remove=r"^---\n(?:[\w:.-]+:[^\n]*\n)++---",
        title=r"(?m)^title: *([^\n]*)",
        needs_a_tool=True,
    ),
    Layout(
        "heading",
        starts=r"(?i:(?:#+ )?(?:the following text is |(?:here is )?(?:the )?)(?:successfully )?"
        r"(?:(?:scraped|fetched|extracted|retrieved|detailed|web ?page|website|page|html|markdown|text) ){0,3}"
        r"(?:contents?|results?|text)(?: (?:of|from|for) https?://\S+?:?|:))[ \t]*(?:\n|$)",
        remove=r"^[^\n]*\n*",
        url=r"^[^\n]* (https?://\S+?):?[ \t]*(?:\n|$)",
        needs_a_tool=True,
    ),
    Layout(
        "nothing_found",
        starts=r"No (?:content|text) (?:was )?(?:found|extracted|returned)\b[^\n]{0,200}\s*$",
        remove=r"(?s).+",
        needs_a_tool=True,
    ),
    Layout(
        "failure_line",
        starts=r"(?:Could not|Couldn't|Cannot|Unable to|Failed to|Error|Timed out)\b[^\n.]{0,60} https?://\S+"
        r"[^\n]{0,300}\n?[^\n]{0,200}$",
        error=r"(?s)(.+)",
        needs_a_tool=True,
    ),
    Layout(
        "status_line",
        starts=r"(?:Error:? )?HTTP(?: [Ee]rror| [Ss]tatus)?:? [45]\d\d\b"
        r"(?! (?:is|means|errors|codes?|and|vs)\b)[^\n]{0,400}(?:\n[^\n]{0,200}){0,2}$",
        status=r"\b([45]\d\d)\b",
        error=r"(?s)(.+)",
        needs_a_tool=True,
    ),
)
