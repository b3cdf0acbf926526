"""Local folders and s3:// buckets behind one small interface. Paths are always literal, never globs."""

import glob
import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
import polars as pl

from fetchaudit.model.errors import AuditError, missing_extra

if sys.platform != "win32":
    import fcntl

_BUFFER_BYTES = 1 << 20
# The name of a file that is still being written, and will take the place of another.
DRAFT_NAME = re.compile(r"\.(?P<target>.+)\.[0-9a-f]{8}\.tmp")
_S3_BLOCK_BYTES = 8 << 20
# Fail within seconds on an endpoint that is not there.
_S3_PATIENCE = {"connect_timeout": 5, "retries": {"max_attempts": 2}}


def is_remote(path: str) -> bool:
    """Whether a path is in a bucket."""
    return path.startswith("s3://")


def locate(path: str) -> str:
    """A form of the path that means the same in any process."""
    if is_remote(path):
        return path.rstrip("/")
    if "://" in path and not Path(path).exists():
        raise AuditError(f"{path}: only local paths and s3:// are read; fetchaudit never requests a URL")
    return Path(os.path.normpath(Path(path).expanduser().absolute())).as_posix()


def filesystem(path: str) -> Any:
    """The fsspec file system that a path is on."""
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
    except _bucket_errors() as error:
        raise AuditError(f"{path}: {error}") from None


def _bucket_errors() -> tuple[type[Exception], ...]:
    if "s3fs" not in sys.modules:
        return ()
    from aiohttp import ClientError as TransferError
    from botocore.exceptions import BotoCoreError, ClientError

    return BotoCoreError, ClientError, TransferError


class Download(io.RawIOBase):
    """An object in a bucket, as a file. A failed transfer is an `AuditError`, so that it never passes for damage."""

    def __init__(self, path: str) -> None:
        self._path = path
        # Libraries may turn it into an error of their own, so it is kept.
        self.failure: AuditError | None = None
        self._object = self._call(lambda: filesystem(path).open(path, "rb"))

    def readable(self) -> bool:
        """Say that it can be read."""
        return True

    def seekable(self) -> bool:
        """Say that it can be sought in."""
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        """Move to another offset."""
        return int(self._object.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        """Read the next bytes of the object."""
        return int(self._call(lambda: self._object.readinto(buffer)))

    def _call(self, request: Callable[[], Any]) -> Any:
        try:
            return request()
        except FileNotFoundError:
            raise
        except (OSError,) + _bucket_errors() as error:  # noqa: RUF005
            self.failure = AuditError(f"{self._path}: {getattr(error, 'strerror', None) or error or repr(error)}")
            raise self.failure from None


@contextmanager
def open_binary(path: str) -> Iterator[IO[bytes]]:
    """Open a file or an object for reading."""
    if not is_remote(path):
        with Path(path).open("rb", _BUFFER_BYTES) as file:
            yield file
        return
    download = Download(path)
    try:
        yield io.BufferedReader(download, _BUFFER_BYTES)
    finally:
        if download.failure:
            raise download.failure


def exists(path: str) -> bool:
    """Whether anything is at this path."""
    return bool(filesystem(path).exists(path))


def read_bytes(path: str) -> bytes:
    """Read a whole file."""
    if is_remote(path):
        # One request, so that an object which is being replaced is read whole.
        return bytes(filesystem(path).cat_file(path))
    return Path(path).read_bytes()


def write_bytes(path: str, content: bytes) -> None:
    """Write a whole file in place, making its folder if needed."""
    filesystem(path).pipe_file(path, content)


def list_files(folder: str) -> list[str]:
    """The paths of all files below a folder, in order."""
    prefix = "s3://" if is_remote(folder) else ""
    return sorted(prefix + path for path in filesystem(folder).find(folder))


def real_path(path: str) -> str:
    """The path with every link in it followed."""
    return path if is_remote(path) else Path(path).resolve().as_posix()


def move(source: str, target: str) -> None:
    """Put one file in the place of another, whose mode it takes. Readers see the old or the new, never half of one."""
    if is_remote(source):
        filesystem(source).cp_file(source, target)
        remove(source)
        return
    with suppress(FileNotFoundError):
        shutil.copymode(target, source)
    Path(source).replace(target)


@contextmanager
def replacing(path: str, widest_mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Yield a draft to write to, which takes the place of `path` if all goes well."""
    path = real_path(path)
    folder, _, name = path.rpartition("/")
    draft = f"{folder}/.{name}.{secrets.token_hex(4)}.tmp"
    try:
        if is_remote(draft):
            with filesystem(draft).open(draft, "wb") as file:
                yield file
        else:
            Path(folder).mkdir(parents=True, exist_ok=True)
            _remove_abandoned_drafts(Path(path))
            mode = Path(path).stat().st_mode if Path(path).exists() else widest_mode
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode & 0o666)) as file:
                _claim(file)
                yield file
                file.flush()
                # Or a power cut could leave an empty file under the old name.
                os.fsync(file.fileno())
        move(draft, path)
    finally:
        with suppress(OSError):
            remove(draft)


def _remove_abandoned_drafts(target: Path) -> None:
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*.tmp"):
        if DRAFT_NAME.fullmatch(draft.name):
            with suppress(OSError):
                with draft.open("rb") as file:
                    _claim(file)
                draft.unlink()


def _claim(draft: IO[bytes]) -> None:
    """Lock a draft, or raise OSError if its writer is alive. Windows needs no lock: it deletes no open file."""
    if sys.platform != "win32":
        fcntl.flock(draft, fcntl.LOCK_EX | fcntl.LOCK_NB)


def replace_with(path: str, content: bytes) -> None:
    """Put new content in the place of a file, whole or not at all."""
    with replacing(path) as draft:
        draft.write(content)


def remove(path: str) -> None:
    """Delete a file, if it is there."""
    with suppress(FileNotFoundError):
        filesystem(path).rm_file(path)


def remove_folder(folder: str) -> None:
    """Delete a folder and all in it, if it is there."""
    if is_remote(folder):
        for path in list_files(folder):
            remove(path)
    elif exists(folder):
        filesystem(folder).rm(folder, recursive=True)


def scan_frame(path: str) -> pl.LazyFrame:
    """Open a Parquet file lazily."""
    if not is_remote(path):
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)
    # polars' own S3 client would look for credentials by rules of its own.
    from pyarrow import dataset

    return pl.scan_pyarrow_dataset(dataset.dataset(path.removeprefix("s3://"), filesystem=filesystem(path)))


def to_parquet(frame: pl.DataFrame, *, quickly: bool = False) -> bytes:
    """A frame as the bytes of a Parquet file.

    `quickly` takes about half the time to write and read, and twice the room.
    """
    buffer = io.BytesIO()
    if quickly:
        frame.write_parquet(buffer, compression="lz4", statistics=False)
    else:
        frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
    return buffer.getvalue()


def read_frame(path: str, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """Read a Parquet file, or only these columns of it."""
    return pl.read_parquet(read_bytes(path), columns=list(columns) if columns else None)
