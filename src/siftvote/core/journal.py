"""The results of finished tasks, kept on disk so that a broken run can resume."""

import io
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from siftvote.core.fingerprint import fingerprint
from siftvote.core.plain import Flattener, Rebuilder


def _copy_of(arrays: list[np.ndarray], number: int) -> np.ndarray:
    """Equal arrays were kept once, but one of them may yet be changed."""
    return arrays[number].copy("K")


class Journal:
    """One job's results, in order, in a SQLite file.

    A job is known by a hash of its code, data, options and seeds, so that nothing else can
    pick its results up.
    """

    def __init__(
        self, path: str | PathLike[str], function: Callable[..., Any], shared: Any, items: Sequence[Any]
    ) -> None:
        self._job = fingerprint((function, shared, items))
        self._path, self._opened, self.n_done = Path(path), ExitStack(), 0
        if self._path.exists():
            self.n_done = self._database.execute(
                "SELECT count(*) FROM results WHERE job = ?", [self._job]
            ).fetchone()[0]

    @cached_property
    def _database(self) -> sqlite3.Connection:
        """Opened late, so that a job that fails at once leaves no file."""
        database = self._opened.enter_context(closing(sqlite3.connect(self._path, isolation_level=None)))
        # A write-ahead log survives a kill without a disk flush per task. The lock spares its shared
        # memory, which network drives lack.
        database.executescript(
            "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS results (job TEXT, number INT, result BLOB, PRIMARY KEY(job, number))"
        )
        return database

    def replay(self) -> Iterator[Any]:
        query = "SELECT result FROM results WHERE job = ? ORDER BY number"
        for (blob,) in self._database.execute(query, [self._job]):
            packed = io.BytesIO(blob)
            n_arrays, tree = json.loads(packed.readline())
            arrays = [np.load(packed, allow_pickle=False) for _ in range(n_arrays)]
            yield Rebuilder(partial(_copy_of, arrays)).rebuild(tree)

    def append(self, result: Any) -> None:
        flattener, packed = Flattener(), io.BytesIO()
        tree = flattener.flatten(result)
        packed.write(json.dumps([len(flattener.arrays), tree]).encode() + b"\n")
        for array in flattener.arrays:
            np.save(packed, array, allow_pickle=False)
        self._database.execute(
            "INSERT INTO results VALUES (?, ?, ?)", [self._job, self.n_done, packed.getvalue()]
        )
        self.n_done += 1

    def close(self) -> None:
        self._opened.close()
