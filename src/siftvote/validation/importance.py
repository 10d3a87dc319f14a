"""Held-out feature importance: how much a fitted model loses when columns get other rows' values.

Trying each column of a wide table would cost far more than the fit. So the promising groups of columns are
tried alone and all the rest in blocks, and the blocks that move the predictions most are halved again and
again. That finds a column which matters only beside another.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.core.parallel import check_stop
from siftvote.core.resampling import Split
from siftvote.core.seeds import stream
from siftvote.data.table import Table, as_table
from siftvote.estimators.answers import Answers
from siftvote.estimators.parts import used_columns
from siftvote.selection.correlation import correlations
from siftvote.selection.univariate import relevance
from siftvote.validation.samples import Samples

#: A model of up to this many columns has each tried alone.
FEW_COLUMNS = 50
N_ALONE, N_BLOCKS, N_ROUNDS, N_HALVED = 24, 16, 8, 3
CORRELATED, N_LEADERS = 0.8, 100
MAX_ROWS, FEWEST_ROWS = 100, 5
# The cells that one fold may predict, and that are read to find the groups.
_FOLD_CELLS, _GROUPING_CELLS = 3_000_000, 2_000_000
_BATCH_CELLS, _BATCH_ROWS = 1_000_000, 30
#: From altered copies of samples, and their positions, to the answers for them.
Answer = Callable[[Table, np.ndarray], Answers]


class ColumnGroups(NamedTuple):
    """`order` has the columns from the most relevant on, and `leaders` the first of each one's group."""

    names: np.ndarray
    order: np.ndarray
    leaders: np.ndarray

    @classmethod
    def of(cls, samples: Samples, seed: int) -> "ColumnGroups":
        n_columns = samples.rows.shape[1]
        n_rows = min(len(samples), int(np.clip(_GROUPING_CELLS // n_columns, 100, 2000)))
        some = samples.take(stream(seed).choice(len(samples), n_rows, replace=False))
        table, leaders = as_table(some.rows), np.arange(n_columns)
        if n_columns <= FEW_COLUMNS:
            return cls(table.schema.names, leaders, leaders)
        order = np.argsort(-relevance(table, some.strata, np.ones(n_rows)), kind="stable")
        is_free, most = np.ones(n_columns, dtype=bool), max(10, n_columns // 20)
        for leader, closeness in zip(order, np.abs(correlations(table, order[:N_LEADERS])), strict=False):
            if is_free[leader]:
                close = np.flatnonzero(is_free & (closeness >= CORRELATED))
                members = np.append(close[np.argsort(-closeness[close], kind="stable")[:most]], leader)
                leaders[members], is_free[members] = leader, False
        return cls(table.schema.names, order, leaders)

    def line_up(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These columns by group, the most relevant first, and the position at which each group starts."""
        places = np.argsort(self.order)[self.leaders[columns]]
        order = np.argsort(places, kind="stable")
        return columns[order], np.flatnonzero(np.diff(places[order], prepend=-1))


def fold_importance(
    groups: ColumnGroups, model: BaseEstimator, samples: Samples, split: Split, rng: np.random.Generator
) -> np.ndarray:
    """`column_losses` of a model that was fitted on the split's training rows."""

    def answer(table: Table, rows: np.ndarray) -> Answers:
        return samples.outcome.ask(model, table, ranks_only=True)

    return column_losses(answer, samples, split, groups, used_columns(model, groups.names), rng)


def column_losses(
    answer: Answer,
    samples: Samples,
    split: Split,
    groups: ColumnGroups,
    used: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For every column, the fall in the outcome's `merits` on the split's held-out rows.

    Columns that were tried together share their loss equally.
    """
    train, test = split
    is_few = len(used) <= FEW_COLUMNS
    n_trials = len(used) if is_few else N_ALONE + N_BLOCKS + 2 * N_ROUNDS * N_HALVED
    affordable = max(_FOLD_CELLS // len(groups.names), 2 * len(train)) // n_trials
    rows = rng.choice(test, min(len(test), int(np.clip(affordable, FEWEST_ROWS, MAX_ROWS))), replace=False)
    # A fold may hold too few rows to shuffle among. But another batch's values would be out of place.
    donors = rng.choice(train if samples.batches is None else test, len(rows))
    shuffle = _Shuffle(answer, samples, rows, donors)
    columns, starts = (used, np.arange(len(used))) if is_few else groups.line_up(used)
    starts, n_groups = np.append(starts, len(columns)), len(starts)

    def tried(blocks: list[tuple[int, int]]) -> dict[tuple[int, int], tuple[float, float]]:
        found = shuffle.effects([columns[starts[first] : starts[stop]] for first, stop in blocks])
        return dict(zip(blocks, found, strict=True))

    n_alone = n_groups if is_few else min(N_ALONE, n_groups)
    edges = np.union1d(np.arange(n_alone), np.linspace(n_alone, n_groups, N_BLOCKS + 1).astype(int)).tolist()
    effects = tried(list(pairwise(edges)))
    for _ in range(N_ROUNDS):
        # Movement, unlike loss, owes nothing to the held-out classes, so following it flatters no column.
        moving = [block for block, (movement, _) in effects.items() if movement and block[1] - block[0] > 1]
        halves = []
        for first, stop in sorted(moving, key=lambda block: -effects[block][0])[:N_HALVED]:
            del effects[first, stop]
            halves += [(first, (first + stop) // 2), ((first + stop) // 2, stop)]
        effects |= tried(halves)
    losses = np.zeros(len(groups.names))
    for (first, stop), (_, loss) in effects.items():
        losses[columns[starts[first] : starts[stop]]] = loss / (starts[stop] - starts[first])
    return losses


def altered_copies(table: Table, changes: Sequence[tuple[Any, Any]]) -> Iterator[tuple[Table, np.ndarray]]:
    """A copy of the table for each (columns, values), stacked a few at a time, with their rows' places."""
    size = max(1, _BATCH_CELLS // table.values.size, _BATCH_ROWS // len(table))
    for start in range(0, len(changes), size):
        check_stop()
        some = changes[start : start + size]
        copies = np.repeat(table.values[None], len(some), axis=0)
        rows = np.tile(np.arange(len(table)), len(some))
        for copy, (columns, values) in zip(copies, some, strict=True):
            copy[:, columns] = values
        yield Table(copies.reshape(len(rows), -1), table.schema, roles=table.roles.take(rows)), rows


class _Shuffle:
    """Held-out rows, in which some columns at a time take the values of the `donors`."""

    def __init__(self, answer: Answer, samples: Samples, rows: np.ndarray, donors: np.ndarray) -> None:
        both = as_table(samples.rows.take(np.append(rows, donors)))
        self.table, self.donated = both.take(slice(len(rows))), both.values[len(rows) :]
        self.answer, self.rows, self.samples = answer, rows, samples
        self.shares = self.table.weights / (self.table.weights.sum() or 1)
        self.scores, self.merits = self._judged(self.table, np.arange(len(rows)))

    def _judged(self, copies: Table, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores as (copies, rows, outputs), and merits as (copies, rows)."""
        answers, n_rows = self.answer(copies, self.rows[places]), len(self.rows)
        merits = self.samples.outcome.merits(answers, self.samples.target, self.rows[places])
        return answers.scores.reshape(len(places) // n_rows, n_rows, -1), merits.reshape(-1, n_rows)

    def effects(self, blocks: list[np.ndarray]) -> list[tuple[float, float]]:
        """For each block of columns, how far the answers move, and how much worse they get."""
        found: list[tuple[float, float]] = []
        for copies in altered_copies(self.table, [(columns, self.donated[:, columns]) for columns in blocks]):
            scores, merits = self._judged(*copies)
            movements = ((scores - self.scores) ** 2).sum(axis=2) @ self.shares
            found += zip(movements, (self.merits - merits) @ self.shares, strict=True)
        return found


def importance_table(groups: ColumnGroups, folds: list[np.ndarray]) -> pd.DataFrame:
    """`column`, `importance` and its `sd` over folds, and its `group` with the same for the whole group."""
    losses = np.array(folds)
    totals = np.array([np.bincount(groups.leaders, fold, len(fold)) for fold in losses])[:, groups.leaders]
    table = pd.DataFrame(
        {
            "column": groups.names,
            "importance": losses.mean(axis=0),
            "sd": losses.std(axis=0),
            "group": groups.names[groups.leaders],
            "group_importance": totals.mean(axis=0),
            "group_sd": totals.std(axis=0),
        }
    )
    return table.iloc[groups.order].sort_values(
        "importance", ascending=False, kind="stable", ignore_index=True
    )
