"""How fetch tools, their models and APIs word a failure."""

from fetchaudit.model.enums import Verdict

# Tools that return a model's answer about the page, not the page.
SUMMARISING_TOOLS = ("WebFetch",)
# Tools that split any long page and let the agent read on, without always saying so.
PAGING_TOOLS = ("visit_page", "page_down", "page_up", "read_document_action", "next_page_action")

FAILURE = "^(?:{})".format(
    "|".join(
        (
            r"Failed to fetch (?:https?://|robots\.txt)",
            r"The sites robots\.txt",
            r"When fetching robots\.txt",
            r"Request failed with status code \d",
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
            r"Error: (?:Jina API|Request to Jina|HTTP|[A-Za-z.]*(?:Error|Exception|Timeout)\()",
            r"Failed to (?:crawl|scrape|load|retrieve)[ .:]",
            r"No extracted results found for",
            r"### (?:Error\n|Result\nError: )",
            r"(?:Exit code \d+\s+)?curl: \(\d+\) ",
            r"MCP error -?\d+",
        )
    )
)

# A short reply that may be an API's refusal, and so is searched for wording...
API_MESSAGE = (
    r'(?i)^\{.*"(?:errors?|error_?(?:message|description|msg|code)|errmsg|message|msg|detail'
    r'|note|information)" ?: ?(?:"[^"]|\{ ?"|\[ ?[{"])'
    r'|^\{.*"(?:success|ok)" ?: ?false'
)
# ...and one that is an error whatever its wording.
API_ERROR = (
    r'(?i)^\{\s*"errors?"\s*:\s*(?:"[^"]|\{\s*"|\[\s*[{"]|true)'
    r'|^\{[^{\[]*"(?:(?:success|ok)"\s*:\s*false\s*,\s*"(?:error|message|msg)'
    r'|status"\s*:\s*"(?:error|fail)"\s*,\s*"(?:error|message|msg|code))'
    r'|^\{\s*"data"\s*:\s*null\s*,\s*"errors"\s*:\s*\[\s*\{'
    r'|^\{\s*"(?:error_?message"\s*:\s*"[^"]|err(?:or)?_?code"\s*:\s*-?[1-9])'
    r'|^\{\s*"code"\s*:\s*-[1-9][0-9]*\s*,\s*"(?:message|msg)"'
    r"|^(?:<\?xml[^>]*>\s*)?<(?:error|errorresponse)[\s>]"
)

# A model that says it could not do the task, or describes what it was given instead.
COMPLAINT = (
    r"(?i)^(?:[^\n]*\n\n?)?[^\n]*(?:I(?: cannot| can't| could not| couldn't|'m unable| am unable"
    r"|'m not able| don't (?:see|have)| do not (?:see|have))"
    r"|Unfortunately, (?:the|this)|(?:provided|shared|fetched) (?:web ?page )?(?:content|text|page|document)"
    r"|(?:content|text|page|document) (?:you(?:'ve| have)? )?(?:provided|shared)|I've (?:carefully )?reviewed"
    r"|(?:The|This) (?:web ?)?(?:page|content) (?:only|appears|requires|is (?:only|just|blocked|empty)))"
)
SUMMARIES = (
    (
        "summary_of_wall",
        Verdict.BLOCKED,
        "The tool's model says that it got a wall",
        r"(?i)(?:is|be|shows?|showing|displays?|only|just|behind|by) (?:an? |the )?(?:[a-z]+ )?"
        r"(?:captcha|(?:security|bot|browser|human) (?:check|challenge|verification)"
        r"|cloudflare (?:challenge|verification)"
        r"|(?:login|sign-in|consent) (?:page|screen|wall|form)|paywall|access[ -]denied"
        r"|rate[ -]limit (?:error|message))",
    ),
    (
        "summary_of_bytes",
        Verdict.GARBLED,
        "The tool's model says that it got undecoded bytes",
        r"(?i)raw (?:pdf|binary)|binary (?:pdf|data|format|stream)|(?:encoded|compressed) (?:binary |pdf |image )?"
        r"(?:data|streams?|content)|corrupted or|pdf (?:binary|stream|object)",
    ),
    (
        "summary_of_shell",
        Verdict.EMPTY_SHELL,
        "The tool's model says that it got only scripts or an empty page",
        r"(?i)requires javascript|without javascript|enable javascript|javascript (?:is required|(?:to"
        r"|must) be enabled)"
        r"|(?:only (?:contains|shows|includes)|(?:contains|shows|includes) only|consists (?:only"
        r"|entirely) of|is (?:only|just))"
        r" (?:[a-z]+ ){0,2}(?:javascript|css|tracking|styling|a loading)"
        r"|(?:javascript|css)[a-z, ]*(?:, but it does not contain|rather than (?:the )?actual|[—,] ?not the actual)"
        r"|(?:page|content) (?:is|appears(?: to be)?) (?:empty|blank)|don't see any (?:web ?page )?content"
        r"|(?:appears to be|is) (?:the |mostly |primarily )?(?:html/)?(?:css|javascript)[a-z/ ]* code for [^.]*, not a",
    ),
    (
        "summary_of_error",
        Verdict.ERROR_PAGE,
        "The tool's model says that it got an error page",
        r"(?i)(?:is|be|shows?|displays?|only|just) an? \"?(?:404|page not found|50\d|server error"
        r"|maintenance)[^.\n]{0,20}"
        r"(?:page|error|message|notice)",
    ),
    (
        "summary_of_cut",
        Verdict.TRUNCATED,
        "The tool's model says that the page was cut off",
        r"(?i)(?:content|document|page|text|excerpt|list)(?:, which)? (?:(?:appears to "
        r"|seems to )?ends? (?:abruptly|mid-|at |in the )"
        r"|(?:is|was|appears(?: to be)?|has been) (?:truncated|cut off)|cuts off)",
    ),
)
