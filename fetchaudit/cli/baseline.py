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
    import polars as pl
    from rich.filesize import decimal

    from fetchaudit.cli.terminal import emit
    from fetchaudit.drift.baseline import updated_baseline
    from fetchaudit.model.tables import BASELINE
    from fetchaudit.pipeline.last_scan import starting_baseline
    from fetchaudit.render.text import count, printable
    from fetchaudit.settings import config_in_working_folder, load_config
    from fetchaudit.store import files
    from fetchaudit.store.audit import open_audit
    from fetchaudit.store.baselines import baseline_to_update, write_baseline

    settings, verdicts = load_config(config or config_in_working_folder()), open_audit(out)[0].verdicts
    earlier = (
        pl.DataFrame(columns, BASELINE) for columns in (starting_baseline(files.locate(out)), baseline_to_update(file))
    )
    samples = updated_baseline(verdicts, settings, next(earlier), next(earlier), max_urls)
    size = write_baseline(file, samples)
    urls, hosts = (samples[name].n_unique() for name in ("page", "host"))
    emit(f"Wrote {printable(file)}: {count(urls, 'URL')} on {count(hosts, 'host')}, {decimal(size)}")
