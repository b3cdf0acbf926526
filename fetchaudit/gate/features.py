"""Reduces each body to the few narrow columns that rules look at. Bodies go no further than this."""

import html

import polars as pl

from fetchaudit.gate.frames import on_rows
from fetchaudit.gate.markup import visible_text
from fetchaudit.gate.signature import SKETCH_FROM_CHARS, sketches
from fetchaudit.gate.wrappers import unwrap
from fetchaudit.model.judgement import EMPTY_LIST

# Rules read this much of the text; pages with less get a closer look at their markup.
TEXT_CHARS = 4000
# Up to here a page may be a notice inside a site's menus.
MENU_CHARS = 15_000
MARKUP_CHARS = 20_000
_FOOTER_CHARS = 1000

_FEATURES = {
    "text": pl.String(),
    "title": pl.String(),
    "headings": pl.String(),
    "markup": pl.String(),
    "links": pl.UInt32(),
    "link_chars": pl.UInt32(),
    "noscript_chars": pl.UInt32(),
    "has_script": pl.Boolean(),
    "has_blocks": pl.Boolean(),
    "has_password": pl.Boolean(),
    "closed": pl.Boolean(),
    "cut": pl.String(),
    "cut_notice": pl.String(),
    "_keys": pl.String(),
    "_sketch": pl.Binary(),
}
_UNMEASURED = [pl.lit(None, dtype).alias(name) for name, dtype in _FEATURES.items()]

body, text, kind, lead = pl.col("body"), pl.col("text"), pl.col("content_kind"), pl.col("lead")

_DECODED = ("text", "title", "headings")
_BLANK = "\ufeff \t\r\n"
_SIZES = {
    "body_bytes": body.str.len_bytes().cast(pl.Int64),
    "body_chars": pl.when(body.str.len_bytes() <= MARKUP_CHARS).then(body).str.len_chars(),
}
_HTML_TAGS = (
    "!doctype html|html|head|body|meta|title|script|style|link|base|div|span|p|a|h[1-6]|br|hr|b|i|em|strong|font|center"
    "|table|tr|td|ul|ol|li|dl|pre|img|form|iframe|frameset|main|nav|article|section|header|footer|noscript|figure|input"
)
_KIND = (
    pl.when(lead.str.contains(r'^(?:\{\s*["}]|\[\s*(?:[\[{]\s*["\[\]{}0-9-]|"[^"]*"\s*[,\]]|\]\s*$|-?[0-9.]+\s*,))'))
    .then(pl.lit("json"))
    # Markdown may open with a centred logo; headings and links of its own give it away.
    .when(lead.str.contains(r"^<(?:div|p|a|img|h1|!--)(?s:.*)(?:\n#{1,3} [A-Za-z]|\]\(https?://)") & ~pl.col("is_page"))
    .then(pl.lit("text"))
    .when(lead.str.contains(rf"(?is)^(?:<!--.*?-->\s*)*<(?:{_HTML_TAGS})[\s/>]|^<!--") | pl.col("is_page"))
    .then(pl.lit("html"))
    .when(lead.str.contains(r"^<(?:\?xml|[A-Za-z][A-Za-z0-9:_.-]*[\s>])"))
    .then(pl.lit("xml"))
    .when(lead.is_not_null())
    .then(pl.lit("text"))
)
_BLOCK_WITH_TEXT = (
    r"(?i)<(?:p|h1|h2|td|li|pre|dd|textarea)(?:\s[^<>]*)?>"
    r"(?:\s|<(?:[^/s<>]|s[^ct]|str)[^<>]*>|</(?:a|b|i|em|strong|span|font|svg|path)>)*[^\s<]"
)
_CUT_NOTICE = (
    r"(?i)\.\.\._This content has been truncated to stay below \d+ characters_\.\.\."
    r"|\n\s*(?:\.\.\. ?)?\[\d+ (?:lines|characters|chars) truncated\](?: ?\.\.\.)?\s*\n"
    r"|[\[(<](?:\.\.\. ?)?(?:(?:content|output|text|page|response|result)s? (?:was |has been )?)?truncated"
    r"(?:[ ,:.][^\n\])>]*)?[\])>][.\s]*\z"
)
# Servers print warnings ahead of a page; prose about HTML quotes its tags in backticks.
_IS_PAGE = lead.str.contains(r"(?i)^(?:<[^`]*|[^`#]{0,200})?<(?:!doctype html|html[\s>])") & (
    lead.str.starts_with("<") | pl.col("tail").str.to_lowercase().str.ends_with("</html>")
)


def _ends(start: pl.Expr, end: pl.Expr) -> dict[str, pl.Expr]:
    return {"lead": start.str.strip_chars_start(_BLANK).str.head(1000), "tail": end.str.strip_chars_end().str.tail(300)}


# Stripping copies its input, so a whole body is stripped only if an end of it is mostly blank.
_ENDS = _ends(body.str.head(2000), body.str.tail(600))
_HAS_BLANK_END = (pl.col("body_bytes") > 600) & (
    (lead.str.len_chars() < pl.col("body_chars").fill_null(1000).clip(upper_bound=1000))
    | (pl.col("tail").str.len_chars() < 300)
)
_HTML_PARTS = {
    "title": body.str.extract(r"(?i)<title[^<>]*>[^<]*", 0).str.split(">").list.get(1, null_on_oob=True),
    "closed": body.str.tail(3000).str.contains(r"(?i)</(?:html|body)\s*>"),
}


def measure(fetches: pl.DataFrame) -> pl.DataFrame:
    """Swap the `body` column for features of it. The order of rows is not kept."""
    frame = unwrap(fetches.with_columns_seq(*_UNMEASURED, **_SIZES)).with_columns_seq(**_ENDS)
    frame = on_rows(frame, _HAS_BLANK_END, lambda rows: rows.with_columns_seq(**_ends(body, body)))
    frame = frame.with_columns_seq(is_page=_IS_PAGE).with_columns_seq(content_kind=_KIND).drop("is_page")
    measurers = {"html": _measure_html, "xml": _measure_xml, "json": _measure_json, "text": _measure_text}
    groups = frame.partition_by("content_kind", as_dict=True)
    parts = [measurers[name](rows) if name else rows for (name,), rows in groups.items()]
    frame = pl.concat(parts or [frame], rechunk=False)
    frame = on_rows(
        frame.drop("body"),
        text.str.len_bytes() >= SKETCH_FROM_CHARS,
        lambda rows: rows.with_columns_seq(_sketch=sketches(rows["text"])),
    )
    return on_rows(frame.with_columns_seq(**_SHORTENED), _HAS_ENTITIES, _decode_entities)


def _measure_html(pages: pl.DataFrame) -> pl.DataFrame:
    pages = pages.with_columns_seq(*visible_text(pages["body"]), **_HTML_PARTS)
    pages = on_rows(pages, ~pl.col("closed"), _find_html_cut).drop("ends_in_markup")
    return on_rows(pages, text.str.len_chars() <= TEXT_CHARS, _look_closer)


def _find_html_cut(pages: pl.DataFrame) -> pl.DataFrame:
    """`</html>` is optional, so its absence alone is no evidence."""
    lower, tail = body.str.to_lowercase(), pl.col("tail")
    left_open = lower.str.count_matches(r"<(?:div|table|ul|section|article|main|nav|span|a)[\s>]").cast(pl.Int64) - (
        lower.str.count_matches(r"</(?:div|table|ul|section|article|main|nav|span|a)\s*>")
    )
    whole_page = lead.str.contains(r"(?i)<(?:!doctype html|html|head|body)[\s>]")
    never_closed = whole_page & ~lower.str.contains_any(["</html>", "</body>"])
    ends_in_text = ~tail.str.contains(r"[>.!?。)\]\"”]$")
    return pages.with_columns_seq(
        cut=(
            pl.when(pl.col("ends_in_markup") | tail.str.ends_with("<"))
            .then(pl.lit("ends inside a tag or script"))
            .when(never_closed & ((left_open >= 3) | ((left_open >= 1) & ~tail.str.ends_with(">"))))
            .then(pl.format("ends with {} elements left open", left_open))
            .when(never_closed & ends_in_text & (lower.str.contains("</p>|</title>") & (text.str.len_chars() > 200)))
            .then(pl.lit("ends mid-sentence"))
            .when(never_closed & lower.str.contains(r"<head[\s>]") & ~lower.str.contains("<(?:body|p|div|h1|a)[ >]"))
            .then(pl.lit("ends before the page's body"))
            .when(never_closed & tail.str.contains("(?i)(?:</head(?:er)?|<(?:div|span|a|p|li|ul|tr|td)(?: [^<>]*)?)>$"))
            .then(pl.lit("ends where content should follow"))
        )
    )


def _look_closer(pages: pl.DataFrame) -> pl.DataFrame:
    def inner(tag: str, most: int = 200, source: pl.Expr = body) -> pl.Expr:
        found = (
            source.str.extract_all(rf"(?is)<(?:{tag})(?:\s[^<>]*)?>.*?</(?:{tag})>").list.head(most).list.join("\x00")
        )
        return found.str.replace_all(r"(?is)<style.*?(?:</style>|\z)|<[^<>]*>", " ").str.replace_all(r"\s+", " ")

    return pages.with_columns_seq(
        headings=inner("h1|h2", 3).str.replace_all("\x00", "\n", literal=True),
        markup=body.str.head(MARKUP_CHARS // 2) + body.str.slice(MARKUP_CHARS // 2).str.tail(MARKUP_CHARS // 2),
        links=body.str.count_matches(r"(?i)<a\s"),
        link_chars=inner("a", source=pl.when(text.str.len_chars() <= _FOOTER_CHARS).then(body)).str.len_chars(),
        noscript_chars=inner("noscript").str.len_chars(),
        has_script=body.str.contains(r"(?i)<script|<i?frame|http-equiv=.?refresh"),
        has_blocks=body.str.contains(_BLOCK_WITH_TEXT),
        has_password=body.str.contains(r"(?i)<input[^<>]*type=.?password"),
    )


def _measure_xml(documents: pl.DataFrame) -> pl.DataFrame:
    # CDATA is text, and in feeds it is most of the text.
    visible = visible_text(documents["body"].str.replace_many(["<![CDATA[", "]]>"], [" ", " "]))
    root = lead.str.extract(r"(?s)^(?:<[?!].*?>\s*)*<([A-Za-z][A-Za-z0-9:_.-]*)")
    closed = body.str.contains("</" + root, literal=True) | body.str.contains(r"^\s*(?:<\?[^>]*>\s*)*<[^<>]*/>\s*$")
    # Without a declaration, an opening tag may be prose in angle brackets.
    surely_xml = lead.str.starts_with("<?xml") | lead.str.contains("</", literal=True)
    return documents.with_columns_seq(
        text=visible["text"],
        closed=closed,
        cut=pl.when(surely_xml & ~closed).then(pl.format("<{}> is never closed", root)),
        _keys=root,
    )


def _measure_json(documents: pl.DataFrame) -> pl.DataFrame:
    def unclosed(source: pl.Expr) -> pl.Expr:
        opened, closed = (
            pl.sum_horizontal(source.str.count_matches(bracket, literal=True) for bracket in brackets)
            for brackets in ("{[", "}]")
        )
        return opened.cast(pl.Int64) - closed

    def find_cut(rows: pl.DataFrame) -> pl.DataFrame:
        left_open = unclosed(body.str.replace_all(r'(?s)"(?:[^"\\]|\\.)*(?:"|\\?\z)', ""))
        return rows.with_columns_seq(cut=pl.when(left_open > 0).then(pl.format("JSON ends {} levels deep", left_open)))

    keys = body.str.head(TEXT_CHARS).str.extract_all(r'"[A-Za-z_@$][A-Za-z_ -]{0,30}" ?:')
    empty_list = pl.when(lead.str.contains(r"\[\s*\]")).then(pl.lit(EMPTY_LIST)).otherwise(pl.lit(""))
    documents = documents.with_columns_seq(
        text=_collapse_spaces(body),
        _keys=keys.list.unique(maintain_order=True).list.head(16).list.join("").str.replace_all(r'" ?:"|" ?:|"', ","),
    ).with_columns_seq((pl.col("_keys") + empty_list).str.strip_chars(","))
    # Brackets inside strings upset the quick count; only then are the strings taken out.
    return on_rows(documents, (unclosed(body) != 0) | ~pl.col("tail").str.contains(r"[}\]]$"), find_cut)


def _measure_text(pages: pl.DataFrame) -> pl.DataFrame:
    head = body.str.head(MARKUP_CHARS)
    link_target = r"\]\((?:[^()]|\([^()]*\))*\)"
    prose = body.str.replace_all(rf"!\[[^\[\]]*{link_target}|{link_target}|\[|\*\*|(?m:^ *#+ )", "")
    first_line = lead.str.extract(r"^[^\n]{1,100}(?:\n|$)", 0)
    headings = head.str.extract_all(r"(?m)^ *#{1,2} [^\n]*|^[^\n]+\n={3,}").list.head(3)
    # Converters drop the title and often the heading marks, leaving a short line of words that is no link or item.
    labels = head.str.extract_all(r"(?m)^[|# ]*(?:\*\*)?[^\s\[*!0-9|#`-][^\n\[`]{3,50}$").list.head(6)
    pages = pages.with_columns_seq(
        text=_collapse_spaces(prose),
        title=first_line,
        cut_notice=body.str.extract(_CUT_NOTICE, 0),
    )
    return on_rows(
        pages,
        text.str.len_chars() <= MENU_CHARS,
        lambda rows: rows.with_columns_seq(
            headings=pl.concat_list(
                headings, pl.when(text.str.len_chars() <= TEXT_CHARS).then(labels).otherwise([])
            ).list.join("\n"),
            markup=pl.when(text.str.len_chars() <= TEXT_CHARS).then(head),
            links=head.str.count_matches("](", literal=True),
            link_chars=head.str.extract_all(r"\[[^\[\]]*\]\(").list.join("").str.len_chars(),
        ),
    )


def _collapse_spaces(source: pl.Expr) -> pl.Expr:
    return source.str.replace_all(r"\s\s+|[\n\r\t]", " ").str.strip_chars(" \ufeff")


_SHORTENED = {
    "text_chars": text.str.len_chars().cast(pl.Int64),
    "sentences": pl.when(text.str.len_bytes() <= 3 * MENU_CHARS).then(text).str.count_matches(r"[^ .0-9A-Z][.!?] |。"),
    # Slices share memory with the body they came from; concatenation copies them and lets it go.
    **{name: pl.col(name).str.head(500) + "" for name in ("title", "headings", "tail")},
    "lead": lead + "",
    "text": text.str.head(TEXT_CHARS) + "",
}
_HAS_ENTITIES = kind.is_in(["html", "xml"]) & pl.concat_str(_DECODED, ignore_nulls=True).str.contains("&", literal=True)


def _decode_entities(pages: pl.DataFrame) -> pl.DataFrame:
    found = pages.select_seq(
        pl.concat_str(_DECODED, ignore_nulls=True).str.extract_all(r"&#?[A-Za-z0-9]{2,8};").explode().unique()
    )
    entities = ["&amp;", *found.to_series().drop_nulls()]
    characters = [html.unescape(entity).replace("\xa0", " ") for entity in entities]
    decoded = pages.select_seq(pl.col(_DECODED).str.replace_many(entities, characters)).with_columns_seq(
        _collapse_spaces(text)
    )
    saved = pages["text"].str.len_chars() - decoded["text"].str.len_chars()
    return pages.with_columns_seq(*decoded, pl.col("text_chars") - saved)
