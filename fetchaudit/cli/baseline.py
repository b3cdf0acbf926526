"""`baseline`."""

from typing import Annotated

from typer import Argument, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT


def baseline(
    file: Annotated[str, Argument(metavar="FILE", help="The Parquet file to write.")],
    out: options.Out = DEFAULT_OUT,
    config: options.ConfigFile = None,
    max_urls: Annotated[int | None, Option(min=1, metavar="N", help="Keep only the latest N URLs.")] = None,
) -> None:
    """Save what each URL normally returns, for a live gate or a later scan."""
    from rich.filesize import decimal

    from fetchaudit.cli.terminal import emit, warn
    from fetchaudit.drift.memory import MOST_URLS, recent_samples
    from fetchaudit.pipeline.last_scan import starting_baseline
    from fetchaudit.render.text import count, printable
    from fetchaudit.settings import config_in_working_folder, load_config
    from fetchaudit.store import files
    from fetchaudit.store.audit import open_audit
    from fetchaudit.store.baselines import write_baseline

    settings, most = load_config(config or config_in_working_folder()), max_urls or MOST_URLS
    samples = recent_samples(open_audit(out)[0].verdicts, settings, most, starting_baseline(files.locate(out)))
    size = write_baseline(file, samples)
    urls, hosts = (samples[name].n_unique() for name in ("page", "host"))
    emit(f"Wrote {printable(file)}: {count(urls, 'URL')} on {count(hosts, 'host')}, {decimal(size)}")
    if max_urls is None and samples.n_unique(["page", "_view"]) >= most:
        warn(f"Only the latest {most:,} URLs are kept; --max-urls keeps more.")
