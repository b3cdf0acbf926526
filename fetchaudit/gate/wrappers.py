"""What fetch tools put around a page, as data, and the code that takes it off."""

from dataclasses import dataclass

import polars as pl

from fetchaudit.gate.frames import on_rows


@dataclass(frozen=True)
class Wrapper:
    """Each pattern but `starts` and `remove` captures one group from the wrapped body."""

    name: str
    starts: str
    remove: str | None = None
    json_paths: tuple[str, ...] = ()
    title: str | None = None
    status: str | None = None
    warning: str | None = None
    # The body is one part of a page that the agent can page through.
    paged: str | None = None
    # The tool cuts the page at these lengths and does not say so.
    silent_caps: tuple[int, ...] = ()


WRAPPERS = (
    Wrapper(
        "jina",
        starts=r"Title:[^\n]*\n+URL Source: ",
        remove=r"(?s)^.*?(?:Markdown Content:|\z)",
        title=r"^Title: *([^\n]*)",
        status=r"\nWarning: Target URL returned error (\d{3})",
        warning=r"\nWarning: (This page maybe (?:requiring CAPTCHA|not yet fully loaded))",
    ),
    Wrapper(
        "text_browser",
        starts=r"(?:(?:Address|Title|Viewport position|You previously visited)[^\n]*\n)+={10,}",
        remove=r"(?s)^.*?={10,}",
        title=r"(?m)^Title: *([^\n]*)",
        status=r"(?m)^Title: Error (\d{3})$",
        paged=r"Showing page \d+ of ([2-9]|\d\d)",
    ),
    Wrapper(
        "mcp_fetch",
        starts=r"(?:Content type [^\n]* cannot be simplified[^\n]*\n)?Contents of https?://\S+:(?:\n|$)",
        remove=r"^(?:Content type [^\n]*\n)?Contents of \S+:"
        r"|<error>Content truncated\. Call the fetch tool[^<]*</error>",
        paged=r"<error>(Content truncated\. Call the fetch|No more content available)",
    ),
    Wrapper(
        "web_surfer",
        starts=r"(?:I [a-z]+(?s:.*?)\n\n)?Here is a screenshot of \[",
        remove=r"(?s)^.*?(?:detected the following text:|\z)(?:\s*(?:Sure|Certainly|Here|The visible text)[^\n]*:\n)?"
        r"|<Image>\s*\z|There is no (?:visible )?text[^\n]*",
        title=r"Here is a screenshot of \[([^\n]*?)\]\(",
        warning=r"\]\((chrome-error://[a-z]*)",
        paged=r"The viewport shows (\d\d?)% of the webpage",
    ),
    Wrapper(
        "playwright",
        starts=r"### (?:Ran Playwright code|Page(?: state)?\n|Result\n(?s:.*?)### )",
        remove=r"(?s)^.*?(?:```yaml|\z)|```\s*\z| \[(?:ref|level|cursor)=[^\]]*\]| \[active\]|\n *- /url: [^\n]*"
        r"|\n *- (?:generic|paragraph|text|main|heading|list|listitem|link|img|button|banner|contentinfo):?",
        title=r"- Page Title: *([^\n]*)",
        status=r"- HTTP status: (\d{3})",
        warning=r"(\[Snapshot\]\([^)]*\.yml\)|chrome-error://[a-z]*)",
    ),
    Wrapper(
        "crawl_tool",
        starts=r'\{\s*"url": ?"[^"]*",\s*"crawled_content"',
        json_paths=("$.crawled_content",),
        remove=r"^# (?:None|Untitled)\n",
        silent_caps=(1000,),
    ),
    Wrapper("untitled", starts=r"# (?:None|Untitled)(?:\n|$)", remove=r"^# (?:None|Untitled)"),
    Wrapper(
        "firecrawl",
        starts=r'\{\s*(?:"success": ?true,\s*"data": ?\{\s*)?"markdown": ?"',
        json_paths=("$.markdown", "$.data.markdown"),
        status=r'"status_?[cC]ode": ?(\d{3})',
    ),
    Wrapper(
        "jina_json",
        starts=r'\{\s*"code": ?200,\s*"status": ?20000,\s*"data": ?\{',
        json_paths=("$.data.content", "$.data.text", "$.data.html"),
        title=r'"title": ?"([^"]*)"',
        status=r"Target URL returned error (\d{3})",
    ),
    Wrapper(
        "saved_output",
        starts=r"<persisted-output>",
        remove=r"(?s)^.*?(?:Preview[^\n]*\n|\z)|(?:\.\.\.\s*)?</persisted-output>\s*\z",
        paged=r"^<(persisted-output)>",
    ),
    Wrapper(
        "curl",
        starts=r" *% Total +% Received|HTTP/[0-9.]+ \d{3}[^\n]*\n[A-Za-z-]+: |\* +(?:Trying|Host) \S+",
        remove=r"^(?: *% Total[^\n]*\n[^\n]*\n(?:[\r 0-9:.kMG-]+\n?)?|[*<>{}](?: [^\n]*|\r)?\n"
        r"|HTTP/[0-9.]+ \d{3}[^\n]*\n(?:[A-Za-z0-9_-]+:[^\n]*(?:\n|\z))*\r?\n?)+",
        status=r"(?s)^.{0,3000}HTTP/[0-9.]+ ([2-5]\d\d)",
    ),
)

UNWRAPPED = {
    "wrapper": pl.String(),
    "wrapper_title": pl.String(),
    "wrapper_status": pl.Int64(),
    "wrapper_warning": pl.String(),
    "wrapper_paged": pl.Boolean(),
    "wrapper_cap": pl.Int64(),
}
_HEAD = pl.col("body").str.head(1500)
_IS_WRAPPED = _HEAD.str.contains("^(?:" + "|".join(wrapper.starts for wrapper in WRAPPERS) + ")")
_NO_WRAPPER = [pl.lit(None, dtype).alias(name) for name, dtype in UNWRAPPED.items()]


def unwrap(fetches: pl.DataFrame) -> pl.DataFrame:
    """Replace each wrapped `body` with the page inside, and add the `UNWRAPPED` columns."""
    opened = {
        "wrapper": "envelope",
        "wrapper_title": "envelope_title",
        "wrapper_status": "envelope_status",
        "wrapper_cap": "tool_cap",
    }
    return on_rows(fetches.with_columns_seq(_NO_WRAPPER).with_columns_seq(**opened), _IS_WRAPPED, _unwrap_each)


def _unwrap_each(wrapped: pl.DataFrame) -> pl.DataFrame:
    for wrapper in WRAPPERS:
        mine = pl.col("wrapper").is_null() & _HEAD.str.contains(f"^(?:{wrapper.starts})")
        wrapped = on_rows(wrapped, mine, lambda rows, wrapper=wrapper: _unwrap(rows, wrapper))  # type: ignore[misc]
    return wrapped


def _unwrap(rows: pl.DataFrame, wrapper: Wrapper) -> pl.DataFrame:
    def capture(pattern: str | None) -> pl.Expr:
        return pl.col("body").str.extract(pattern) if pattern else pl.lit(None, pl.String)

    page = pl.coalesce(*(pl.col("body").str.json_path_match(path) for path in wrapper.json_paths), "body")
    length = page.str.len_chars().cast(pl.Int64)
    return rows.with_columns_seq(
        wrapper=pl.lit(wrapper.name),
        wrapper_title=capture(wrapper.title),
        wrapper_status=capture(wrapper.status).cast(pl.Int64, strict=False),
        wrapper_warning=capture(wrapper.warning),
        wrapper_paged=capture(wrapper.paged).is_not_null(),
        wrapper_cap=pl.when(length.is_in(wrapper.silent_caps)).then(length),
        body=page.str.replace_all(wrapper.remove, "") if wrapper.remove else page,
    )
