"""Every command, in the order of `--help`."""

from collections.abc import Callable

from fetchaudit.cli import act, inspect, scan

COMMANDS: tuple[Callable[..., None], ...] = (
    *(scan.scan, scan.report),
    *(inspect.run, inspect.host, inspect.url, inspect.explain, inspect.check),
    *(act.refetch, act.suggest, act.baseline),
)
