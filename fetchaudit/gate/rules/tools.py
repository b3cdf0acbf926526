"""What a fetch tool, or its model, says in place of the page."""

import re
from functools import lru_cache

from fetchaudit.gate.batch import Case
from fetchaudit.gate.rules.base import EXAMPLE_URL, Rule, quoted, rule
from fetchaudit.model.enums import Verdict
from fetchaudit.model.records import Fetch

_LONGEST_FAILURE = 3000
# How the fixed failure texts of common tools and clients begin. The scorer finds those in other words.
_FAILURE = re.compile(
    "|".join(
        (
            r"Failed to fetch (?:https?://|robots\.txt)",
            r"The sites robots\.txt",
            r"When fetching robots\.txt",
            r"Request failed with status code \d",
            r"(?:Error: )?[45]\d\d (?:Client|Server) Error: ",
            r"timeout of \d+ms exceeded",
            r"(?:connect |getaddrinfo |read )?E(?:CONNREFUSED|CONNRESET|NOTFOUND|TIMEDOUT|AI_AGAIN)",
            r"REDIRECT DETECTED:",
            r"<tool_use_error>",
            r"Permission to use \S+ has been denied",
            r"The user doesn't want to proceed with this tool use",
            r"(?:Claude Code is u|U)nable to (?:fetch from|verify if domain)",
            r"Error (?:fetching|executing tool|calling tool|crawling|scraping)",
            r"(?:The r|R)equest timed out(?:[.:]|\s*$| after)",
            r"(?:TypeError: )?fetch failed(?:[.:]|\s*$)",
            r"(?:Could not|Couldn't|Unable to) (?:fetch|retrieve|load|access|open) (?:the "
            r"|this )?(?:web ?)?(?:page|URL|http)",
            r"HTTPS?ConnectionPool\(host=",
            r"(?:[a-z_]+\.)*(?:Connect|Read|Timeout|HTTP|SSL|URL|Proxy|Client)[A-Za-z]*(?:Error|Timeout|Exception)[:(]",
            r"An unexpected error occurred: ",
            r"An error occurred while running the tool",
            r"Error: (?:Jina API|Request to Jina|HTTP|[A-Za-z.]*(?:Error|Exception|Timeout)\()",
            r"Failed to (?:crawl|scrape|load|retrieve)[ .:]",
            r"No extracted results found for",
            r"### (?:Error\n|Result\nError: )",
            r"(?:Exit code \d+\s+)?curl: \(\d+\) ",
            r"MCP error -?\d+",
        )
    )
)
# A model that says it could not do the task, or describes what it was given instead.
_COMPLAINT = re.compile(
    r"(?i)(?=[iupsfctd])(?:I(?: cannot| can't| could not| couldn't|'m unable| am unable"
    r"|'m not able| don't (?:see|have)| do not (?:see|have))"
    r"|Unfortunately, (?:the|this)|(?:provided|shared|fetched) (?:web ?page )?(?:content|text|page|document)"
    r"|(?:content|text|page|document) (?:you(?:'ve| have)? )?(?:provided|shared)|I've (?:carefully )?reviewed"
    r"|(?:The|This) (?:web ?)?(?:page|content) (?:only|appears|requires|is (?:only|just|blocked|empty)))"
)
_COMPLAINT_CHARS = 700


@rule(
    Verdict.FETCH_ERROR,
    hit=f"Failed to fetch {EXAMPLE_URL}",
    near_miss="Her old dog never failed to fetch the newspaper from the gate in the morning.",
    where=lambda batch: ~batch.is_html & batch.is_short & (batch.length.source < _LONGEST_FAILURE),
)
def tool_failure(case: Case) -> str | None:
    """A fetch tool's own failure text or redirect notice."""
    return f"the tool reports {quoted(case.document.text)}" if _FAILURE.match(case.document.source) else None


@lru_cache(maxsize=4096)
def _is_complaint(start: str) -> bool:
    """Whether a summary opens by saying what was wrong with the page. Each rule for summaries asks this in turn."""
    lines = start.split("\n", 3)
    return bool(_COMPLAINT.search("\n".join(lines[: 3 if lines[1:2] == [""] else 2])))


def _summary(name: str, verdict: Verdict, got: str, hit: str, near_miss: str, words: str) -> Rule:
    pattern = re.compile(words)

    def find(case: Case) -> str | None:
        document = case.document
        if not _is_complaint(document.source[:_COMPLAINT_CHARS]):
            return None
        # A pattern that ignores case would take four times as long.
        found = pattern.search(document.text[:_COMPLAINT_CHARS].lower())
        return f"the tool's model says {quoted(document.text[slice(*found.span())])}" if found else None

    hit_fetch, near_fetch = (Fetch(EXAMPLE_URL, text, tool="WebFetch", summary=True) for text in (hit, near_miss))
    return Rule(
        name,
        verdict,
        f"The tool's model says that it got {got}",
        hit_fetch,
        near_fetch,
        find,
        lambda batch: batch.flag.summary,
    )


SUMMARY_RULES = (
    _summary(
        "summary_of_wall",
        Verdict.BLOCKED,
        "a wall",
        hit="I cannot answer: the page is only a captcha that asks the visitor to verify that they are human.",
        near_miss="The article compares three captcha services by price, and recommends the second for small shops.",
        words=r"(?:is|be|shows?|showing|displays?|only|just|behind|by) (?:an? |the )?(?:[a-z]+ )?"
        r"(?:captcha|(?:security|bot|browser|human) (?:check|challenge|verification)"
        r"|cloudflare (?:challenge|verification)"
        r"|(?:login|sign-in|consent) (?:page|screen|wall|form)|paywall|access[ -]denied"
        r"|rate[ -]limit (?:error|message))",
    ),
    _summary(
        "summary_of_bytes",
        Verdict.GARBLED,
        "undecoded bytes",
        hit="The provided content is raw binary PDF data with compressed streams, so I cannot read any text in it.",
        near_miss="The page lists the annual reports, each as a PDF, from 2019 to 2025.",
        words=r"raw (?:pdf|binary)|binary(?:/[a-z]+)? (?:pdf|data|format"
        r"|stream)|(?:encoded|compressed) (?:binary |pdf |image )?"
        r"(?:data|streams?|content)|corrupted or|pdf (?:binary|stream|object)",
    ),
    _summary(
        "summary_of_shell",
        Verdict.EMPTY_SHELL,
        "only scripts or an empty page",
        hit="The provided content contains only JavaScript and CSS code, not the actual article.",
        near_miss="The tutorial shows how to centre an element with CSS grid, with no JavaScript.",
        words=r"requires javascript|without javascript|enable javascript|javascript (?:is required|(?:to"
        r"|must) be enabled)"
        r"|(?:only (?:contains|shows|includes)|(?:contains|shows|includes) only|consists (?:only"
        r"|entirely) of|is (?:only|just))"
        r" (?:[a-z]+ ){0,2}(?:javascript|css|tracking|styling|a loading)"
        r"|(?:javascript|css)[a-z, ]*"
        r"(?:, but it does not contain|rather than (?:the )?actual|[—,] ?not the actual)"
        r"|(?:page|content) (?:is|appears(?: to be)?) (?:empty|blank)|don't see any (?:web ?page )?content"
        r"|(?:appears to be|is) (?:the |mostly |primarily )?(?:html/)?(?:css|javascript)[a-z/ ]* code for [^.]*, not a"
        r"|(?:primarily|mostly|almost entirely) (?:composed |consists )?(?:of )?(?:\w+,? ){0,3}(?:css|javascript)"
        r"(?=.{0,300}(?:not contain (?:the |any )?(?:actual|substantive) art|rather than (?:the )?(?:actual )?article"
        r"|the actual [^.]{0,60} not included))",
    ),
    _summary(
        "summary_of_error",
        Verdict.ERROR_PAGE,
        "an error page",
        hit="The page is a 404 error page saying that it was not found, so there is nothing to extract.",
        near_miss="The page gives the ferry times for May. It does not mention fares.",
        words=r"(?:is|be|shows?|displays?|only|just) an? \"?(?:404|page not found|50\d|server error"
        r"|maintenance)[^.\n]{0,20}"
        r"(?:page|error|message|notice)",
    ),
    _summary(
        "summary_of_cut",
        Verdict.TRUNCATED,
        "a page that was cut off",
        hit="The provided content is truncated: it cuts off mid-sentence before the section that you asked about.",
        near_miss="The guide explains how to cut off the water supply before changing a tap.",
        words=r"(?:content|document|page|text|excerpt|list)(?:, which)? (?:(?:appears to "
        r"|seems to )?ends? (?:abruptly|mid-|at |in the )"
        r"|(?:is|was|appears(?: to be)?|has been) (?:truncated|cut off)|cuts off)",
    ),
)
