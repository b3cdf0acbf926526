"""Runs tasks in this process, in a pool of processes, or on any other `Executor`."""

import gc
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed, wait
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from multiprocessing import current_process, resource_tracker
from queue import SimpleQueue
from typing import Any, TypeVar

from fetchaudit.model.errors import AuditError
from fetchaudit.pipeline.job import Job
from fetchaudit.readers.shards import Source

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
# Each task that nobody has taken yet, after the future that is to get its outcome.
Waiting = deque[tuple[Future[Outcome], Callable[[], Outcome]]]
# Told the name of the stage, how many of its tasks are done, and how many there are.
Progress = Callable[[str, int, int], None]

# Each process has one core to itself.
_WORKER_ENVIRONMENT = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
# Allocators would hand each batch's memory back to the system, and fault it in again for the next.
_WORKER_ENVIRONMENT |= {
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,oversize_threshold:0,narenas:1",
}


class Workers:
    """This process, and one more for each other core, started when there first is enough work for them."""

    def __init__(self, progress: Progress | None, *, is_guest: bool = False) -> None:
        """Start no process yet.

        `is_guest` says that this one is somebody else's program, which may have databases open.
        """
        from loky import cpu_count

        self._is_guest = is_guest
        self.count: int = cpu_count()
        self._progress = progress or (lambda stage, done, total: None)
        self._pool: Any = None

    def map(
        self,
        work: Callable[[Job, Task], Outcome],
        job: Job,
        tasks: Sequence[Task],
        stage: str,
        *,
        is_light: bool = False,
        only_here: bool = False,
        opens: Iterable[Source] = (),
    ) -> list[Outcome]:
        """Run `work` on each task. `opens` are the sources that the tasks will open."""
        if not tasks:
            return []
        self._progress(stage, 0, len(tasks))
        # To close a file drops every lock that the process has on it, and a database then loses rows.
        must_leave = self._is_guest and any(source.may_be_locked for source in opens)
        if must_leave:
            executor: Executor | None = self._local_pool()
        else:
            executor = None if only_here else self._executor(is_light or len(tasks) == 1)
        if executor is None or (executor is self._pool and not must_leave):
            futures = [Future[Outcome]() for _ in tasks]
            waiting: Waiting[Outcome] = deque(zip(futures, (partial(work, job, one) for one in tasks), strict=True))
            has_idle_cores = len(tasks) < self.count and not is_light
            finished = self._working_too(
                executor, waiting, Helpers(self._local_pool, (self.count - 1) * has_idle_cores)
            )
        else:
            with _starting_processes() if executor is self._pool else nullcontext():
                futures = [executor.submit(work, job, task) for task in tasks]
            finished = self._completed(futures)
        try:
            for done, future in enumerate(finished, 1):
                future.result()
                self._progress(stage, done, len(tasks))
        except BrokenExecutor:
            raise AuditError("a worker was killed, perhaps for lack of memory; scan again to resume") from None
        return [future.result() for future in futures]

    def _working_too(
        self, pool: Executor | None, waiting: Waiting[Outcome], helpers: "Helpers"
    ) -> Iterator[Future[Outcome]]:
        """Run tasks here and in the pool, and yield each that is done. No task waits for a process to start."""
        futures, finished = len(waiting), SimpleQueue[Future[Outcome]]()
        for future, _ in waiting:
            future.add_done_callback(finished.put)
        if pool:
            with _starting_processes():
                ready = [pool.submit(_load_the_code) for _ in range(self.count - 1)]
            for one in ready:
                threading.Thread(target=_keep_busy, args=(pool, one, waiting), daemon=True).start()
        lent = _HELPERS.set(helpers)
        try:
            for _ in range(futures):
                if finished.empty() and (task := _next(waiting)):
                    task[0].set_result(task[1]())
                yield finished.get()
        finally:
            waiting.clear()
            _HELPERS.reset(lent)

    def check_access(self, paths: Sequence[str]) -> None:
        """Check that the workers can see these paths. Local processes see what this one sees."""

    def close(self) -> None:
        """Stop the processes."""
        if self._pool:
            self._pool.shutdown(wait=True, kill_workers=True)

    def _completed(self, futures: list[Future[Outcome]]) -> Iterator[Future[Outcome]]:
        return as_completed(futures)

    def _executor(self, is_light: bool) -> Executor | None:
        return self._local_pool() if self._pool or (not is_light and self.count > 1) else None

    def _local_pool(self) -> Executor:
        if self._pool is None:
            from loky import ProcessPoolExecutor, cpu_count

            # loky renews a worker that has held a large bucket, and calls that a leak.
            warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while", UserWarning)
            with _starting_processes():
                self._pool = ProcessPoolExecutor(
                    max(1, cpu_count() - 1), env=_WORKER_ENVIRONMENT, initializer=_start_worker, initargs=(os.getpid(),)
                )
        executor: Executor = self._pool
        return executor


class Helpers:
    """Idle processes, to which a long task can hand parts of its work."""

    def __init__(self, pool: Callable[[], Executor], count: int) -> None:
        self._pool, self._count = pool, count
        self._started: list[Future[None]] = []
        self._busy: list[Future[Any]] = []

    def offer(self, part: Callable[[], Outcome]) -> Future[Outcome] | None:
        """Hand a part to a process, if one is free. The first offer starts them."""
        if self._count and not self._started:
            with _starting_processes():
                self._started = [self._pool().submit(_load_the_code) for _ in range(self._count)]
        self._busy = [future for future in self._busy if not future.done()]
        if len(self._busy) >= 2 * sum(one.done() for one in self._started):
            return None
        self._busy.append(self._pool().submit(part))
        return self._busy[-1]


_HELPERS: ContextVar[Helpers | None] = ContextVar("helpers", default=None)


def started(part: Callable[[], Outcome], *, here: bool) -> Callable[[], Outcome]:
    """Do a part of a task now, or have an idle process begin it. What is returned gives its outcome."""
    helpers = None if here else _HELPERS.get()
    if future := helpers and helpers.offer(part):
        # A part that cannot be sent, or whose process dies, is done here after all.
        kept = [part]
        future.add_done_callback(lambda done: None if done.exception() else kept.clear())
        return lambda: kept[0]() if future.exception() else future.result()
    outcome = part()
    return lambda: outcome


def _next(waiting: Waiting[Outcome]) -> tuple[Future[Outcome], Callable[[], Outcome]] | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _keep_busy(pool: Executor, ready: Future[None], waiting: Waiting[Outcome]) -> None:
    """Once a process of the pool has started, hand it one task after another."""
    wait([ready])
    while task := _next(waiting):
        try:
            task[0].set_result(pool.submit(task[1]).result())
        except BaseException as error:
            task[0].set_exception(error)


def _load_the_code() -> None:
    import_module("fetchaudit.pipeline.cache")


@contextmanager
def _starting_processes() -> Iterator[None]:
    """Allow this process to start others.

    A daemon, such as a Celery worker, may have no children, lest they outlive it. Ours never do.
    """
    process = current_process()
    was_daemon, process.daemon = process.daemon, False
    try:
        with _interrupts_held():
            yield
    finally:
        process.daemon = was_daemon


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Make Ctrl-C wait until the block ends, so that it never reaches a worker that starts in it."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        # Starting this helper process lifts the block, so it has to come first.
        resource_tracker.ensure_running()
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    finally:
        signal.signal(signal.SIGINT, handler or signal.SIG_DFL)
    if held:
        signal.raise_signal(signal.SIGINT)


def _start_worker(parent: int) -> None:
    """Set up a worker, which leaves Ctrl-C to its parent and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    # Records hold no cycles, and looking for some takes a twentieth of the time.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
