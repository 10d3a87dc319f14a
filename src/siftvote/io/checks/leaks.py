"""Finding columns that give the target away."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.memory import blocks
from siftvote.core.tallies import class_counts_by
from siftvote.core.text import listing
from siftvote.io.cells import fold
from siftvote.io.names import name_words
from siftvote.io.roles.kinds import Features

_MOST_ROWS = 20_000
_MOST_CELLS = 5_000_000
_SUSPECTS, _MANY_MEASURES = 20, 20
_CHANCE = np.log(1e-3)
# The share of the baseline's errors that a column must remove. Good measurements come close to the lower.
_NOMINAL_GAIN, _NUMERIC_GAIN = 0.9, 0.98
_MARGIN, _FEWEST_LEVELS, _MOST_RESTATED, _NEARLY = 100, 50, 3, 0.995


def _outer_numeric(features: Features) -> np.ndarray:
    """The numeric columns at either end, where people add what they have worked out."""
    numeric = features.numeric
    return np.union1d(numeric[:_MARGIN], numeric[-_MARGIN:])


def _is_smooth(values: pd.Series, target: pd.Series) -> bool:
    """Whether each value lies on the line through its neighbours, as no measurement does."""
    curve = values.groupby(target).mean()
    x, y = curve.index.to_numpy(), curve.to_numpy()
    errors = np.abs(np.interp(x[1::2], x[::2], y[::2]) - y[1::2])
    return bool(np.median(errors) < 1e-3 * y.std())


def restatements(features: Features, target: np.ndarray, name: str) -> dict[int, bool]:
    """The few columns that order the rows as a numeric target does, and whether each does so exactly."""
    columns, rows = _outer_numeric(features), np.flatnonzero(np.isfinite(target))
    rows = rows[:: 1 + len(rows) // 500]
    values = pd.DataFrame(features.columns.numbers[np.ix_(columns, rows)].T, columns=columns)
    beside = pd.DataFrame(np.where(values.isna(), np.nan, target[rows, None]), columns=columns)
    varies = (levels := np.minimum(values.nunique(), beside.nunique())) >= _FEWEST_LEVELS / 4
    agreement = values.loc[:, varies].rank().corrwith(beside.loc[:, varies].rank()).abs()
    found = agreement[agreement > _NEARLY] if (agreement > _NEARLY).sum() <= _MOST_RESTATED else {}
    words = {word for word in name_words(name).split() if len(word) > 1}

    def has_enough(j: int) -> bool:
        return levels[j] >= _FEWEST_LEVELS or bool(words & {*name_words(features.columns.names[j]).split()})

    return {
        j: bool(one > 1 - 1e-6 and has_enough(j) and _is_smooth(values[j], beside[j]))
        for j, one in found.items()
    }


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
        self.is_telling = len(used) > 1 and self.sizes.mean() >= 3 and log_match + self.log_columns < _CHANCE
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

    def _codes(self, j: int, rows: np.ndarray) -> np.ndarray:
        """A column's values as codes from 1, with 0 for a missing one."""
        if isinstance(column := self.features.others.get(j), pd.Categorical):
            return column.codes[rows].astype(np.int64) + 1
        return (
            pd.factorize(
                self.features.columns.numbers[j, rows] if column is None else column[rows], sort=True
            )[0]
            + 1
        )

    def _candidates(self) -> list[int]:
        chosen = self.features.chosen
        return (
            [j for j in sorted({*self.suspects, *self.features.others}) if chosen[j]]
            if self.is_telling
            else []
        )

    def copies(self) -> dict[int, str]:
        """Columns that restate the class or name the subject, each with the reason to leave it out."""
        # Beside an assay's measurements, text describes the design.
        is_assay = len(self.features.numeric) >= max(_MANY_MEASURES, 2 * len(self.features.nominal))
        found = dict.fromkeys(self._dummies() if self.is_telling else (), "the class as dummy columns")
        for j in self._candidates():
            codes, column = self._codes(j, self.rows), self.features.others.get(j)
            is_text = isinstance(column, pd.Categorical)
            is_nested = is_text and (not self._is_mixed(self.y, codes) or self._gain(codes) >= _NOMINAL_GAIN)
            if (is_nested or (is_text and is_assay)) and self._shares_a_class(column):
                found[j] = "a grouping of the classes"
            if self._is_mixed(self.y, codes) and (column is None or self._is_mixed(codes, self.y)):
                continue
            codes, y = self._codes(j, self.all_rows), self.labels.codes[self.all_rows].astype(np.int64)
            n_values, n_classes = np.count_nonzero(np.bincount(codes)), np.count_nonzero(np.bincount(y))
            if n_values > 1 and codes.all() and not self._is_mixed(y, codes):
                if n_values == n_classes:
                    found[j] = "the class under another name"
                elif is_text and is_assay:
                    found[j] = "a grouping of the classes"
            elif (
                is_text
                and max(10, 2 * int(n_classes), len(y) // 10) <= n_values
                and np.mean(codes > 0) > 0.9
                and not self._is_mixed(codes, y)
            ):
                found[j] = "a subject's identifier"
            elif is_text and is_assay and 3 * n_values <= len(y) and not self._is_mixed(codes, y):
                found[j] = "a division of the classes"
        return found

    def _dummies(self) -> Iterator[int]:
        """Neighbouring columns of 0 and 1 that mark no row twice, and together say each row's class."""
        numbers, ends = self.features.columns.numbers, _outer_numeric(self.features)
        ends = ends[np.isin(numbers[ends, self.rows[0]], (0, 1))]  # One row rules out most measurements.
        values = numbers[np.ix_(ends, self.rows)]
        is_pure = ((marks := values == 1) | (values == 0)).all(axis=1)
        is_pure[is_pure] = [len(np.unique(self.y[own])) == 1 for own in marks[is_pure]]
        ends, marks = ends[is_pure], marks[is_pure]
        for run in np.split(np.arange(len(ends)), np.flatnonzero(np.diff(ends) > 1) + 1):
            n_marks = marks[run].sum(axis=0)
            # One class may be the reference, which has no column.
            if len(run) > 1 and n_marks.max() == 1 and len(np.unique(self.y[n_marks == 0])) <= 1:
                yield from ends[run].tolist()

    @staticmethod
    def _is_mixed(keys: np.ndarray, values: np.ndarray) -> bool:
        """Whether any key goes with more than one value."""
        last = np.zeros(keys.max() + 1, values.dtype)
        last[keys] = values
        return bool((last[keys] != values).any())

    def _shares_a_class(self, column: Any) -> bool:
        """Whether a category has a class's name and just its rows, as QC does in a column of sample types."""
        codes, names = column.codes[self.rows], list(map(fold, column.categories))
        return len(self.classes) + len(names) > 4 and any(
            fold(name) in names and ((codes == names.index(fold(name))) == (self.y == k)).all()
            for k, name in enumerate(self.classes)
            if not name.isdecimal()
        )

    def _gain(self, codes: np.ndarray) -> float:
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
        for j in sorted({*self._candidates(), *(j for j in self.sparse if self.features.chosen[j])}):
            codes = self._codes(j, self.rows)
            filled = np.bincount(self.y[codes > 0], minlength=len(self.classes))
            if j in nominal:
                is_whole = self._gain(codes) >= _NOMINAL_GAIN
            else:
                is_whole = self._range_gain(codes) >= _NUMERIC_GAIN
                is_whole |= codes.max() * 5 <= len(codes) and self._gain(codes) >= _NUMERIC_GAIN
            if is_whole or self._gain(codes > 0) >= _NOMINAL_GAIN:
                whole.append(names[j])
            elif np.count_nonzero(filled) == 1 and filled @ self.log_shares + self.log_columns < 2 * _CHANCE:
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
