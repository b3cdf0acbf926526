"""Every command, in the order of `--help`."""

from collections.abc import Callable

from fetchaudit.cli import act, baseline, bodies, diff, inspect, mark, scan, watch

COMMANDS: tuple[Callable[..., None], ...] = (
    *(scan.scan, scan.report, diff.diff, watch.watch),
    *(inspect.run, inspect.host, inspect.url, inspect.explain, bodies.show, inspect.check),
    *(mark.mark, bodies.export, act.refetch, act.suggest, baseline.baseline),
)
