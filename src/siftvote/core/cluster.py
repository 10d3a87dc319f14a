"""Running a long job's tasks on a Dask cluster."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from siftvote import __version__
from siftvote.core.errors import SiftvoteError

CONNECT_SECONDS = 5
WORKER_SECONDS = 600
_BATCH_SECONDS = 0.5


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the long jobs inside the block to the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise SiftvoteError("A cluster needs Dask. Install siftvote with its [cluster] extra.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise SiftvoteError(
            f"No Dask scheduler answered at {address!r}. Check that it runs, and give tcp://HOST:PORT."
        ) from error
    # Dask logs a traceback for each attempt to reach a lost scheduler, which `cluster_map` tells in a line.
    log = logging.getLogger("distributed.client")
    log.addFilter(_has_no_traceback)
    try:
        with client, joblib.parallel_config(backend="dask"):
            yield
    finally:
        log.removeFilter(_has_no_traceback)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def active_client() -> Any:
    """The client behind `joblib.parallel_config(backend="dask")`, if that is in force."""
    return getattr(get_active_backend()[0], "client", None)


def _unpack(packed: bytes, version: str) -> Any:
    import cloudpickle

    if version != __version__:
        raise SiftvoteError(
            f"A worker has siftvote {__version__}, not {version}. Install the same everywhere."
        )
    return cloudpickle.loads(packed)


def _run_batch(call: Callable[[Any], Any], pack: Callable[[], Sequence[Any]]) -> tuple[list[Any], float]:
    start = time.perf_counter()
    results = [call(item) for item in pack()]
    return results, (time.perf_counter() - start) / len(results)


def cluster_map(client: Any, call: Callable[[Any], Any], items: Sequence[Any]) -> Generator[Any, None, None]:
    """`call(item)` in order. Batches grow to half a second, so that scheduling does not dominate."""
    import cloudpickle
    import dask.config
    from distributed.comm import CommClosedError

    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise SiftvoteError(
            f"No worker joined the cluster in {WORKER_SECONDS} seconds. Start some."
        ) from error
    # A task and not `scatter`: the scheduler can then remake the data if the workers that hold it die.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        data = client.submit(_unpack, cloudpickle.dumps(call), __version__, pure=False)
    running: deque[Any] = deque()
    sent, size = 0, 1
    try:
        while running or sent < len(items):
            n_slots = max(1, sum(client.nthreads().values()))
            while sent < len(items) and len(running) < 3 * n_slots:
                # A bound method hides the items from Dask, which would search them for keys and futures.
                batch = list(items[sent : sent + size])
                running.append(client.submit(_run_batch, data, batch.copy, pure=False, priority=-sent))
                sent += size
            results, seconds_each = running.popleft().result()
            fair_share = (len(items) - sent) // (2 * n_slots)
            size = max(1, min(int(_BATCH_SECONDS / max(seconds_each, 1e-6)), fair_share))
            yield from results
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise SiftvoteError(
            "The Dask scheduler was lost. Start it again and repeat the command, which goes on from the "
            "last finished step."
        ) from error
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel([*running, data])
