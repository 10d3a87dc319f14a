"""Subjects that the design of a table shows, where it has too few measurements for likeness to tell.

A subject's label is no quantity. Its rows come in equal numbers, or once for each occasion, and other columns
are the same or alike in all of them.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from siftvote.io.cells import has_fraction
from siftvote.io.codes import crossed, share_within
from siftvote.io.names import name_words
from siftvote.io.roles.id_parts import are_conditions
from siftvote.io.roles.identifiers import CONDITION_NAME, NUMBERING, TIME_NAME
from siftvote.io.roles.kinds import Features

_FEWEST_UNITS, _FEWEST_PAIRS, _FEW_LEVELS, _MOST_CELLS = 13, 20, 6, 3_000_000
# The share of a column's variance that must lie between units. Many columns, or visits, need less.
_ALIKE, _SOMEWHAT_ALIKE, _MANY_COLUMNS = 0.4, 0.15, 10
_TREND = 0.8


def is_condition(name: str, is_text: bool, sizes: np.ndarray) -> bool:
    """Whether a column is called a state or a place. But sites of two or three rows were sampled again."""
    is_sampled_again = is_text and sizes.mean() <= 3 and not TIME_NAME.search(name)
    return bool(CONDITION_NAME.search(name)) and not is_sampled_again


def is_regular(parts: np.ndarray) -> bool:
    """Whether most parts have the same several rows, as a design gives and a measurement does not."""
    sizes = np.bincount(parts)
    return np.bincount(sizes)[2:].max(initial=0) >= 0.7 * len(sizes)


def is_listed(parts: np.ndarray, numbers: np.ndarray | None = None) -> bool:
    """Whether each part's rows stand together and, if the parts are numbers, in their order."""
    steps = np.zeros(0) if numbers is None else np.diff(numbers[np.isfinite(numbers)])
    is_sorted = min((steps < 0).sum(), (steps > 0).sum()) <= 0.2 * np.count_nonzero(steps)
    return is_sorted and np.count_nonzero(np.diff(parts)) < 1.2 * (parts.max() + 1)


def _is_key(first: np.ndarray, second: np.ndarray) -> bool:
    return crossed(first, second).max() + 1 >= 0.98 * len(first)


def _between(parts: np.ndarray, values: pd.DataFrame, strata: np.ndarray) -> float:
    """The columns' mean intraclass correlation, by ranks and within strata."""
    ranks = (ranks := values.rank()) - ranks.groupby(strata).transform("mean")
    within = ((ranks - (by_part := ranks.groupby(parts)).transform("mean")) ** 2).sum()
    spare = (ranks.count() - (by_part.count() > 0).sum()).clip(lower=1)
    return float((1 - within / spare / ranks.var()).mean())


class Design:
    """Some columns, in the rows to learn from. `target` holds floats unless it is the codes of classes."""

    def __init__(self, features: Features, columns: list[int], target: np.ndarray, rows: np.ndarray) -> None:
        rows, table = rows[: _MOST_CELLS // max(len(columns), 30)], features.columns
        self.features, self.rows, self.target = features, rows, pd.DataFrame(target[rows])
        self.is_numeric, self.y = target.dtype.kind == "f", pd.factorize(target[rows])[0]
        numbers = {j: table.numbers[j, rows] for j in columns if j not in features.others}
        self.numbers = pd.DataFrame(numbers, index=range(len(rows)))
        cells = {j: numbers[j] if j in numbers else table.spelling(j).codes[rows] for j in columns}
        codes = {j: pd.factorize(own, use_na_sentinel=False)[0] for j, own in cells.items()}
        self.codes = {j: own for j, own in codes.items() if np.bincount(own).max() < 0.9 * len(rows)}

    def units(self) -> Iterator[int]:
        """The columns that label subjects, from the coarsest on."""
        table = self.features.columns
        for j, parts in sorted(self.codes.items(), key=lambda item: item[1].max()):
            sizes, name = np.bincount(parts), name_words(table.names[j])
            if (
                (sizes > 1).sum() >= _FEWEST_UNITS
                and sizes[sizes > 1].sum() > 0.7 * len(parts) > 4 * sizes.max()
                and not has_fraction(table.numbers[j, self.rows]).any()
                and not is_condition(name, j not in self.numbers, sizes)
                and self._is_unit(j, bool(NUMBERING.search(name)))
                and not are_conditions(
                    np.asarray(table.spelling(j)[self.rows[:999]]).astype(str), is_whole=True
                )
            ):
                yield j

    def _is_quantity(self, j: int, measured: list[int]) -> bool:
        """Whether numbers go in even steps of more than 1, or the measurements rise or fall with them."""
        values = self.numbers[measured].assign(**{"y": self.target[0]} if self.is_numeric else {})
        means = values.groupby(self.numbers[j]).mean()
        trends = means.rank().corrwith(means.index.to_series().rank()).abs()
        return np.gcd.reduce(np.diff(means.index).astype(np.int64)) > 1 or bool(trends.median() > _TREND)

    def _shares_target(self, parts: np.ndarray) -> bool:
        values = self.target if self.is_numeric else pd.get_dummies(np.minimum(self.y, _FEW_LEVELS))
        return _between(parts, values, np.zeros(len(parts))) >= _ALIKE

    def _is_unit(self, j: int, is_named: bool) -> bool:
        parts, size, n_rows = self.codes[j], self.codes[j].max() + 1, len(self.rows)
        others = {k: own for k, own in self.codes.items() if k != j}
        is_pure = bool(share_within(parts, self.y) > 0.95 and np.bincount(self.y).max() < 0.9 * n_rows)
        # Each unit has one row for each of its occasions, and most of them. The target, -1, may be those.
        wholes = (others | {-1: self.y}).items()
        occasions = [k for k, own in wholes if (own.max() + 1) * size <= 2.5 * n_rows and _is_key(parts, own)]
        is_together = is_listed(parts, self.numbers[j].to_numpy() if j in self.numbers else None)
        is_label = j not in self.numbers or is_named
        if j in self.features.identifiers and self._shares_target(parts):
            return True
        if not (occasions or is_regular(parts) or (is_together and (is_named or (is_pure and is_label)))):
            return False
        fixed = [k for k, own in others.items() if share_within(parts, own) > 0.95]
        traits = [others[k] for k in fixed if others[k].max() + 1 < size]
        factors = [own for own in [*traits, *[self.y] * is_pure] if own.max() < _FEW_LEVELS]
        is_factorial = bool(factors) and crossed(*factors).max() + 1 == size
        measured = [k for k in others.keys() & {*self.numbers} - {*fixed, *occasions} if others[k].max() > 6]
        if is_factorial or (not is_label and self._is_quantity(j, measured)):
            return False
        if is_pure or len(traits) > 1 or (is_label and -1 in occasions and size >= _FEWEST_PAIRS):
            return True
        names = (name_words(self.features.columns.names[k]) for k in occasions if k >= 0)
        is_followed = any(map(TIME_NAME.search, names)) and (is_label or is_together)
        is_many, strata = len(measured) >= _MANY_COLUMNS and n_rows >= 200, self.y * (not self.is_numeric)
        if measured and (is_label or is_together or traits or is_many):
            least = _SOMEWHAT_ALIKE if is_many or is_followed else _ALIKE
            if _between(parts, self.numbers[measured], strata) >= least:
                return True
        is_steady = self.is_numeric and _between(parts, self.target, strata) >= _ALIKE
        return bool(traits) and (is_followed or is_steady)
