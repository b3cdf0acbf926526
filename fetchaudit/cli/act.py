"""Commands that turn an audit into the next action: `refetch` and `suggest`."""

import sys
from collections import Counter

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT


def refetch(
    out: options.Out = DEFAULT_OUT,
    since: options.Since = None,
    until: options.Until = None,
    hosts: options.Hosts = None,
) -> None:
    """List the URLs whose latest fetch is unusable.

    On a terminal it is a table, by damage done, with what to try. Piped, it is one URL a line.
    """
    from fetchaudit.cli.terminal import emit, show, warn, writes_utf8
    from fetchaudit.render.terminal.refetch import draw_refetch
    from fetchaudit.render.text import ascii_url, url_line
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.refetch import to_refetch
    from fetchaudit.views.window import Window

    urls = to_refetch(Window.parse(since, until, hosts).narrow(open_audit(out)[0]))
    usable = [url.url for url in urls if not url.obstacle]
    if not urls:
        warn("Nothing to refetch: the latest judged fetch of every URL is usable, or says 410 Gone.")
    elif sys.stdout.isatty():
        show(lambda width: draw_refetch(urls))
    elif usable:
        emit("\n".join(map(url_line, usable if writes_utf8() else map(ascii_url, usable))))
    for obstacle, number in Counter(url.obstacle for url in urls if url.obstacle).items():
        warn(f"Left out when piped: {obstacle}: {number:,}")


def suggest(out: options.Out = DEFAULT_OUT) -> None:
    """Print config for recurring texts that no rule knows."""
    from fetchaudit.cli.terminal import emit, warn
    from fetchaudit.render.snippets import marker
    from fetchaudit.store.audit import open_audit
    from fetchaudit.views.suggest import suggest as find_suggestions

    suggestions = find_suggestions(open_audit(out)[0].verdicts)
    if not suggestions:
        warn("Nothing to suggest: no drifted text recurs in words that the host's good pages lack.")
        return
    advice = "\n# Texts that only history caught. Read them, then add them to fetchaudit.toml."
    emit("\n\n".join([advice, *map(marker, suggestions)]))
