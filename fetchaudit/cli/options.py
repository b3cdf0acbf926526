"""Options that several commands share."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from fetchaudit.model.errors import AuditError

DEFAULT_OUT = "fetchaudit-out"


class GateName(StrEnum):
    """The gates that `--gate` chooses between."""

    default = "default"
    classic = "classic"


def _percent(given: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(given.strip().removesuffix("%"))) <= 100:  # noqa: PLR2004
            return number
    raise BadParameter(f"{given!r} is not a percentage from 0 to 100, such as 5 or 2.5%")


Out = Annotated[str, Option(metavar="DIR", help="Folder or s3:// prefix of the tables.")]
GateChoice = Annotated[GateName, Option(help="classic is the three-check baseline, with no drift.")]
ConfigFile = Annotated[
    Path | None, Option(metavar="FILE", help="TOML config. Default: fetchaudit.toml or pyproject.toml in this folder.")
]
Fields = Annotated[
    list[str] | None, Option("--field", metavar="NAME=PATH", help="Where a field is, such as body=response.html.")
]
Baseline = Annotated[
    str | None, Option(metavar="FILE", help="Start drift from this history, saved by the baseline command.")
]
KeepSecrets = Annotated[bool, Option("--keep-secrets", help="Do not mask passwords and keys in URLs.")]
FetchId = Annotated[str, Argument(metavar="ID", help="A fetch_id, a unique prefix, or the log's own id.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Html = Annotated[str | None, Option(metavar="FILE", help="Also write the report as one HTML page, to send to someone.")]
All = Annotated[bool, Option("--all", help="Show what is left out for brevity.")]
Since = Annotated[
    str | None, Option(metavar="TIME", help="Report only from this UTC time, or age: 2026-03-01, 24h, 7d.")
]
Until = Annotated[str | None, Option(metavar="TIME", help="Report only up to this time or age.")]
Hosts = Annotated[list[str] | None, Option("--host", metavar="NAME", help="Report only this host and its subdomains.")]
MaxGarbage = Annotated[
    float | None,
    Option(parser=_percent, metavar="PERCENT", help="Exit 1 if more of the reported successful fetches were garbage."),
]
MaxBadPages = Annotated[
    float | None,
    Option(parser=_percent, metavar="PERCENT", help="Exit 1 if more of the reported pages are broken, openly or not."),
]
MaxMissingHosts = Annotated[
    int | None, Option(min=0, metavar="N", help="Exit 1 if more hosts that were fetched regularly no longer are.")
]
MaxSuspect = Annotated[
    int | None, Option(min=0, metavar="N", help="Exit 1 if more reported runs have a suspect answer.")
]
Metrics = Annotated[str | None, Option(metavar="FILE", help="Also write gauges for Prometheus's textfile collector.")]
Markdown = Annotated[bool, Option("--markdown", help="Print a summary in Markdown, for the page of a CI job.")]
Keep = Annotated[
    str | None,
    Option(metavar="AGE", help="Keep the rows of deleted logs in the tables for so long, such as 90d, from now on."),
]
MaxPoisoned = Annotated[
    int | None, Option(min=0, metavar="N", help="Exit 1 if more reported runs have a poisoned answer.")
]
MinFetches = Annotated[
    int | None, Option(min=0, metavar="N", help="Exit 1 if fewer reported fetches were judged, as when a crawler died.")
]
Strict = Annotated[
    bool, Option("--strict", help="Exit 1 if a line or file was rejected, or an agent's fetch could not be read.")
]


def field_and_path(option: str) -> tuple[str, str]:
    """Split the value of `--field` into the field's name and its path."""
    name, _, path = option.partition("=")
    if not path.strip():
        raise AuditError(f"--field {option}: write NAME=PATH, such as --field body=response.html")
    return name.strip(), path.strip()


def unless_default(out: str) -> str | None:
    """The `--out` that a suggested command has to repeat, or None for the default."""
    return None if out == DEFAULT_OUT else out
