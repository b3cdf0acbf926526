"""The baseline file: a few recent samples of each URL, which is all that drift needs.

It is read and written by pyarrow, because a live gate may be in a forked process, where polars would hang.
"""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.tables import BASELINE, FROM_ARROW
from fetchaudit.store import files, formats
from fetchaudit.store.formats import migrated_baseline

_NAME = "baseline"
_ARROW_TYPES = {dtype: kind for kind, dtype in FROM_ARROW.items()}


def write_baseline(given: str, samples: Mapping[str, Sequence[Any]] | pl.DataFrame) -> int:
    """Write samples as a baseline file, and return its size."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {name: pa.array(list(samples[name]), _ARROW_TYPES[dtype]) for name, dtype in BASELINE.items()}
    path, content = files.locate(given), io.BytesIO()
    pq.write_table(pa.table(columns, metadata=formats.stamp(_NAME)), content, compression="zstd")
    with files.explained(given):
        _check_replaceable(path)
        files.replace_with(path, content.getvalue())
    return content.tell()


def baseline_to_update(given: str) -> dict[str, list[Any]]:
    """What the file that is about to be written holds already, which must not be lost."""
    with files.explained(given):
        _check_replaceable(path := files.locate(given))
        return read_baseline(given) if files.exists(path) else {name: [] for name in BASELINE}


def _check_replaceable(path: str) -> None:
    if files.exists(path) and formats.read_stamp(path, _NAME) is None:
        raise AuditError(formats.not_ours(path, _NAME))


def read_baseline(given: str) -> dict[str, list[Any]]:
    """Read a baseline of any format, as a list for each column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    path, advice = files.locate(given), "make one with `fetchaudit baseline FILE`"
    with files.explained(given):
        if (stamp := formats.read_stamp(path, _NAME)) is None:
            raise AuditError(f"{given} is not a baseline, or is damaged; {advice}")
        content = pa.BufferReader(files.read_bytes(path))
    try:
        stored = pq.ParquetFile(content, pre_buffer=False).read(use_threads=False).to_pydict()
        return migrated_baseline(stored, stamp.format_version)
    except (pa.ArrowException, OSError, KeyError, ValueError):
        raise AuditError(f"{given} is damaged; {advice}") from None
