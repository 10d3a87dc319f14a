"""Working on a large table a block at a time, and knowing beforehand whether a run will fit."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from siftvote.core.errors import SiftvoteError

# A block's temporary arrays stay in the cache, and the allocator reuses them.
_BLOCK_CELLS = 2**18
_FEWEST_COLUMNS = 64
_CONTAINER = Path("/sys/fs/cgroup/memory.max")


def blocks(n: int, cells_each: int, fewest: int = 1) -> list[slice]:
    """Slices of `n` rows or columns. There is always one."""
    size = max(_BLOCK_CELLS // max(cells_each, 1), fewest)
    return [slice(start, start + size) for start in range(0, max(n, 1), size)]


def by_columns(function: Callable[..., np.ndarray], values: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """`function(values, *others)`, where columns are independent and on the last axis of every array."""
    parts = blocks(values.shape[1], len(values), _FEWEST_COLUMNS)
    found = [function(*(one[..., part] for one in (values, *others))) for part in parts]
    return np.concatenate(found, axis=-1)


def by_rows(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray, out: np.ndarray) -> np.ndarray:
    """`function(values)` into `out`, which may be `values`, where rows are independent."""
    for part in blocks(*values.shape):
        out[part] = function(values[part])
    return out


def free_bytes() -> int:
    """What this process may still take: of the machine, of its container, and under `ulimit -v`."""
    import psutil

    process = psutil.Process()
    free, used = [psutil.virtual_memory().available], process.memory_info()
    with suppress(OSError, ValueError):  # There is no such file, or it says "max".
        free.append(int(_CONTAINER.read_text()) - used.rss)
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(cap - used.vms)
    return max(min(free), 0)


def times_that_fit(n_bytes: int, what: str) -> int:
    """How many tasks of this size there is memory for at once. If not even one, `what` is refused."""
    if n_bytes < 10**7:
        return sys.maxsize
    if n_bytes > (free := free_bytes()):
        raise SiftvoteError(
            f"{what} needs about {n_bytes / 1e9:.1f} GB more memory, and {free / 1e9:.1f} GB is free. Use a "
            "file with fewer rows or columns, close other programs, or use a larger machine."
        )
    return free // n_bytes
