"""How far each column alone tells the class, and warnings of those that give it away."""

import numpy as np
import pandas as pd

from siftvote.core.memory import blocks
from siftvote.core.tallies import class_counts_by
from siftvote.core.text import listing
from siftvote.io.roles.kinds import Features

_MOST_ROWS = 20_000
_MOST_CELLS = 5_000_000
_SUSPECTS = 20
CHANCE = np.log(1e-3)
# The share of the baseline's errors that a column must remove. Good measurements come close to the lower.
NOMINAL_GAIN, NUMERIC_GAIN = 0.9, 0.98


class LeakSearch:
    """Looks at an even sample of the `rows` that have a label."""

    def __init__(self, features: Features, labels: pd.Categorical, rows: np.ndarray) -> None:
        self.features, self.labels, self.all_rows = features, labels, rows
        most = min(_MOST_ROWS, max(200, _MOST_CELLS // max(1, features.chosen.sum())))
        self.rows = (
            rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        )
        self.y, used = pd.factorize(labels.codes[self.rows])
        self.classes = labels.categories[used].tolist()
        self.sizes = np.bincount(self.y)
        self.log_shares = np.log(self.sizes / max(1, len(self.y)))
        self.log_columns = np.log(max(1, features.chosen.sum()))
        # With few rows or many columns, some column matches the class by chance.
        log_match = self.sizes @ self.log_shares + np.log(np.arange(1, len(used) + 1)).sum()
        self.is_telling = len(used) > 1 and self.sizes.mean() >= 3 and log_match + self.log_columns < CHANCE
        self.suspects, self.sparse = self._screen() if self.is_telling else ([], [])

    def _screen(self) -> tuple[list[int], list[int]]:
        """The numeric columns that differ most between classes, and those filled in one class only."""
        numeric, rows = self.features.numeric, self.rows[np.argsort(self.y, kind="stable")]
        starts = np.cumsum(self.sizes) - self.sizes
        counts, explained = np.empty((len(numeric), len(starts)), np.int64), np.empty(len(numeric))
        for part in blocks(len(numeric), len(rows)):
            known = np.isfinite(values := self.features.columns.numbers[np.ix_(numeric[part], rows)])
            counts[part] = np.add.reduceat(known, starts, axis=1, dtype=np.int64)
            values[~known] = 0
            with np.errstate(all="ignore"):
                values -= (values.sum(axis=1) / counts[part].sum(axis=1))[:, None]
                values[~known] = 0
                between = np.nansum(np.add.reduceat(values, starts, axis=1) ** 2 / counts[part], axis=1)
                explained[part] = np.nan_to_num(between / np.einsum("ij,ij->i", values, values))
        best = np.argsort(-explained, kind="stable")[:_SUSPECTS]
        is_lopsided = (counts > 0).sum(axis=1) == 1
        by_gaps = np.argsort(-np.ptp(counts / self.sizes, axis=1), kind="stable")[:_SUSPECTS]
        return numeric[np.union1d(best, by_gaps)].tolist(), numeric[is_lopsided].tolist()

    def codes(self, j: int, rows: np.ndarray) -> np.ndarray:
        """A column's values as codes from 1, with 0 for a missing one."""
        if isinstance(column := self.features.others.get(j), pd.Categorical):
            return column.codes[rows].astype(np.int64) + 1
        return (
            pd.factorize(
                self.features.columns.numbers[j, rows] if column is None else column[rows], sort=True
            )[0]
            + 1
        )

    def candidates(self) -> list[int]:
        chosen = self.features.chosen
        return (
            [j for j in sorted({*self.suspects, *self.features.others}) if chosen[j]]
            if self.is_telling
            else []
        )

    def is_beyond_chance(self, counts: np.ndarray) -> bool:
        """Whether no column would be filled in for so many rows of each class by chance."""
        return bool(counts @ self.log_shares + self.log_columns < 2 * CHANCE)

    def gain(self, codes: np.ndarray) -> float:
        """The share of the baseline's errors removed when each row gets the class of others like it."""
        table = class_counts_by(codes, self.y, len(self.classes))
        top = np.sort(table, axis=1)[:, -2:]
        right = (
            top[top[:, 1] - 1 > top[:, 0], 1].sum() + table[table.sum(axis=1) == 1, self.sizes.argmax()].sum()
        )
        return 1 - (len(codes) - right) / (len(codes) - self.sizes.max())

    def _range_gain(self, codes: np.ndarray) -> float:
        """The same for one range of values per class, cut where the fewest rows go astray."""
        known = codes > 0
        by_class = [own for k in range(len(self.classes)) if len(own := codes[known & (self.y == k)])]
        right = np.zeros(codes.max() + 1, int)  # The most rows up to each value that ranges so far get right.
        for own in sorted(by_class, key=np.median):
            below = np.bincount(own, minlength=len(right)).cumsum()
            right = below + np.maximum.accumulate(right - below)
        wrong = len(codes) - right[-1] - np.bincount(self.y[~known]).max(initial=0)
        return 1 - wrong / (len(codes) - self.sizes.max())

    def warnings(self) -> list[str]:
        names, nominal = self.features.columns.names, self.features.nominal
        whole, partial = [], []
        for j in sorted({*self.candidates(), *(j for j in self.sparse if self.features.chosen[j])}):
            codes = self.codes(j, self.rows)
            filled = np.bincount(self.y[codes > 0], minlength=len(self.classes))
            if j in nominal:
                is_whole = self.gain(codes) >= NOMINAL_GAIN
            else:
                is_whole = self._range_gain(codes) >= NUMERIC_GAIN
                is_whole |= codes.max() * 5 <= len(codes) and self.gain(codes) >= NUMERIC_GAIN
            if is_whole or self.gain(codes > 0) >= NOMINAL_GAIN:
                whole.append(names[j])
            elif np.count_nonzero(filled) == 1 and self.is_beyond_chance(filled):
                partial.append(names[j])
        advice = (
            "If that is only known once the class is, drop it: the accuracy would not hold on new samples."
        )
        return [
            f"{'Each of ' if len(found) > 1 else 'The column '}{listing(found, 8)} {finding}. {advice}"
            for found, finding in [
                (whole, "alone gives the class away"),
                (partial, "is filled in for one class only"),
            ]
            if found
        ]
