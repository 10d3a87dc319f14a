"""The one parallel map, with progress, a journal to resume from, and a way to a cluster."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from os import PathLike
from threading import Event
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from siftvote.core.cluster import active_client, cluster_map
from siftvote.core.errors import SiftvoteError
from siftvote.core.journal import Journal
from siftvote.core.notices import muted

# Called with a job's label, the tasks done and their total.
Progress = Callable[[str, int, int], None]
_COLLECT_SECONDS = 0.05


@dataclass(frozen=True)
class _Context:
    progress: Progress | None = None
    journal: str | PathLike[str] | None = None
    max_threads: int | None = None
    in_task: bool = False
    blas_limited: bool = False
    stops: tuple[Event, ...] = ()


_context = ContextVar("siftvote", default=_Context())  # noqa: B039 (it is frozen)


class _Stopped(BaseException):
    """Ends a task whose result nobody waits for any more."""


@contextmanager
def _entering(context: _Context) -> Iterator[None]:
    token = _context.set(context)
    try:
        yield
    finally:
        _context.reset(token)


@contextmanager
def long_run(
    *,
    journal: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    max_threads: int | None = None,
) -> Iterator[None]:
    """Settings for the long jobs inside the block. What is not given stays as it is outside.

    Parameters
    ----------
    journal : path, optional
        A file that keeps finished tasks. A later run of the very same job, code included, skips them.
    progress : callable, optional
        Called as `progress(label, done, total)` after each task.
    max_threads : int, optional
        A cap on every `n_jobs`.

    Examples
    --------
    >>> with long_run(max_threads=1):
    ...     thread_count(-1)
    1
    """
    given: dict[str, Any] = {"journal": journal, "progress": progress, "max_threads": max_threads}
    with _entering(replace(_context.get(), **{name: one for name, one in given.items() if one is not None})):
        yield


def check_stop() -> None:
    """Raise if the run was interrupted. Long loops call this between steps."""
    if any(stop.is_set() for stop in _context.get().stops):
        raise _Stopped


def thread_count(n_jobs: int | None) -> int:
    """The threads that a map would use here. As in scikit-learn, -1 is every core and None is one."""
    if n_jobs == 0:
        raise SiftvoteError("The number of jobs cannot be 0. Give a positive number, or -1 for every core.")
    cap = _context.get().max_threads
    if n_jobs is None or cap == 1:
        return 1
    return min(n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs), cap or sys.maxsize)


@lru_cache(maxsize=1)
def _native_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is redone only after new imports."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps threads from multiplying, and sums from depending on the number of cores."""
    context = _context.get()
    if context.blas_limited:
        yield
        return
    with _native_pools(len(sys.modules)).limit(limits=1), _entering(replace(context, blas_limited=True)):
        yield


def _run_task(context: _Context, call: Callable[[Any], Any], item: Any) -> Any:
    with _entering(context), one_blas_thread(), muted():
        check_stop()
        return call(item)


def _thread_map(
    context: _Context, call: Callable[[Any], Any], items: Sequence[Any], n_threads: int
) -> Generator[Any, None, None]:
    stop = Event()
    context = replace(context, max_threads=1, blas_limited=True, stops=(*context.stops, stop))
    pools = _native_pools(len(sys.modules))
    # OpenMP's limit belongs to a thread, so each worker sets its own.
    pool = ThreadPoolExecutor(n_threads, initializer=partial(pools.select(user_api="openmp").limit, limits=1))
    running: deque[Future[Any]] = deque()
    unsent, n_ahead = iter(items), 12 * n_threads
    with pools.limit(limits=1):
        try:
            while True:
                for item in islice(unsent, 2 * n_ahead - len(running)):
                    running.append(pool.submit(_run_task, context, call, item))
                if not running:
                    break
                # Waking for each result would take a core and the GIL from tasks of a millisecond.
                wait([running[min(n_ahead, len(running) - 1)]], timeout=_COLLECT_SECONDS)
                yield running.popleft().result()
                while running and running[0].done():
                    yield running.popleft().result()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)


def counted(items: Sequence[Any], label: str) -> Iterator[Any]:
    """The items of a long loop that needs progress, but no threads or journal."""
    report = _context.get().progress or (lambda *_: None)
    report(label, 0, len(items))
    for done, item in enumerate(items, 1):
        yield item
        report(label, done, len(items))


def parallel_map(
    function: Callable[..., Any],
    items: Sequence[Any],
    *shared: Any,
    n_jobs: int | None = None,
    label: str | None = None,
) -> Generator[Any, None, None]:
    """Yield `function(*shared, item)` for each item, in order. Closing the generator stops the rest.

    Only one level of nested maps uses threads. An outermost map with a `label` is a long job: it shows
    progress, can resume, and goes to a cluster if one is active. Its function must then be importable,
    and its results plain or storable.
    """
    context = _context.get()
    label = None if context.in_task else label
    inner = replace(context, in_task=True, progress=None, journal=None)
    call = partial(function, *shared)
    n_threads = thread_count(n_jobs)
    with ExitStack() as stack:
        journal = None
        if label and context.journal:
            journal = stack.enter_context(closing(Journal(context.journal, function, shared, items)))
        n_done = journal.n_done if journal else 0
        rest = items[n_done:]
        if label and (client := active_client()):
            remote = partial(_run_task, _Context(in_task=True, max_threads=1), call)
            results = cluster_map(client, remote, rest)
        elif min(n_threads, len(rest)) > 1:
            results = _thread_map(inner, call, rest, min(n_threads, len(rest)))
        else:
            results = (_run_task(inner, call, item) for item in rest)
        stack.enter_context(closing(results))
        report = partial(context.progress, label) if label and context.progress else lambda done, total: None
        report(n_done, len(items))
        if journal and n_done:
            yield from journal.replay()
        for done, result in enumerate(results, n_done + 1):
            if journal:
                journal.append(result)
            report(done, len(items))
            yield result
