"""Local folders and s3:// buckets behind one small interface. Paths are always literal, never globs."""

import io
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
import polars as pl

from fetchaudit.model.errors import AuditError, missing_extra

_S3_BLOCK_BYTES = 8 << 20
# Fail within seconds on an endpoint that is not there.
_S3_PATIENCE = {"connect_timeout": 5, "retries": {"max_attempts": 2}}


def is_remote(path: str) -> bool:
    return path.startswith("s3://")


def locate(path: str) -> str:
    """A form of the path that means the same in any process."""
    if is_remote(path):
        return path.rstrip("/")
    if "://" in path and not Path(path).exists():
        raise AuditError(f"{path}: only local paths and s3:// are read; fetchaudit never requests a URL")
    return Path(os.path.normpath(Path(path).expanduser().absolute())).as_posix()


def filesystem(path: str) -> Any:
    if not is_remote(path):
        return fsspec.filesystem("file", auto_mkdir=True)
    try:
        return fsspec.filesystem(
            "s3", use_listings_cache=False, default_block_size=_S3_BLOCK_BYTES, config_kwargs=_S3_PATIENCE
        )
    except ImportError:
        raise AuditError(missing_extra("s3://", "s3")) from None


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn the errors of a disk or a bucket into a message that names the path."""
    try:
        yield
    except OSError as error:
        raise AuditError(f"{path}: {error.strerror or str(error) or type(error).__name__}") from None
    except Exception as error:
        if not type(error).__module__.startswith(("botocore", "aiobotocore")):
            raise
        raise AuditError(f"{path}: {error}") from None


def open_binary(path: str) -> IO[bytes]:
    stream: IO[bytes] = filesystem(path).open(path, "rb") if is_remote(path) else Path(path).open("rb", 1 << 20)  # noqa: SIM115
    return stream


def exists(path: str) -> bool:
    return bool(filesystem(path).exists(path))


def read_bytes(path: str) -> bytes:
    with open_binary(path) as stream:
        return stream.read()


def write_bytes(path: str, content: bytes) -> None:
    filesystem(path).pipe_file(path, content)


def list_files(folder: str) -> list[str]:
    prefix = "s3://" if is_remote(folder) else ""
    return sorted(prefix + path for path in filesystem(folder).find(folder))


def move(source: str, target: str) -> None:
    """Readers of `target` see the old file or the new one, never half of either."""
    if is_remote(source):
        filesystem(source).cp_file(source, target)
        remove(source)
    else:
        Path(source).replace(target)


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields the path of a draft, which takes the place of `path` if all goes well."""
    folder, _, name = path.rpartition("/")
    draft = f"{folder}/.{name}.{secrets.token_hex(4)}.tmp"
    try:
        yield draft
        if not is_remote(draft):
            # Or a power cut could leave an empty file under the old name.
            with Path(draft).open("r+b") as file:
                os.fsync(file.fileno())
        move(draft, path)
    finally:
        with suppress(OSError):
            remove(draft)


def replace_with(path: str, content: bytes) -> None:
    with replacing(path) as draft:
        write_bytes(draft, content)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        filesystem(path).rm_file(path)


def remove_folder(folder: str) -> None:
    if is_remote(folder):
        for path in list_files(folder):
            remove(path)
    elif exists(folder):
        filesystem(folder).rm(folder, recursive=True)


def scan_frame(path: str) -> pl.LazyFrame:
    if not is_remote(path):
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)
    # polars' own S3 client would look for credentials by rules of its own.
    from pyarrow import dataset

    return pl.scan_pyarrow_dataset(dataset.dataset(path.removeprefix("s3://"), filesystem=filesystem(path)))


def to_parquet(frame: pl.DataFrame, *, quickly: bool = False) -> bytes:
    """`quickly` takes about half the time to write and read, and twice the room."""
    buffer = io.BytesIO()
    if quickly:
        frame.write_parquet(buffer, compression="lz4", statistics=False)
    else:
        frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getvalue()


def read_frame(path: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
    return pl.read_parquet(read_bytes(path), columns=list(columns) if columns else None)
