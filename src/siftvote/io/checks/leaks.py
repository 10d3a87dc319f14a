"""Finding columns that give the class away."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.memory import blocks
from siftvote.core.tallies import class_counts_by
from siftvote.core.text import listing
from siftvote.data.value_kinds import of_assay
from siftvote.io.cells import count_measured, fold, has_fraction
from siftvote.io.checks.derived import akin_columns, outer_numeric
from siftvote.io.codes import are_bands, determines
from siftvote.io.roles.kinds import Features

_MOST_ROWS = 20_000
_MOST_CELLS = 5_000_000
_SUSPECTS, _MANY_MEASURES = 20, 20
_CHANCE = np.log(1e-3)
# The share of the baseline's errors that a column must remove. Good measurements come close to the lower.
_NOMINAL_GAIN, _NUMERIC_GAIN = 0.9, 0.98
_MUCH, _NO_FINDING = 0.3, {"wt", "wild type", "wildtype", "wild-type", "neg", "negative", "absent", "no"}
# With so many measurements in so few rows, a table is an assay's, and any blank or zero may be a result.
_ASSAY, _WIDE_ASSAY, _ASSAY_ROWS, _LARGE_CLASS, _FEW_CODES = 30, 200, 2000, 100, 10


def _is_finding(column: pd.Categorical) -> bool:
    """A mutation or a sign may be a marker that one class alone has."""
    return not _NO_FINDING.isdisjoint(map(fold, column.categories[:20]))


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

    def copies(self, target: str) -> dict[int, str]:
        """Columns that restate the class or name the subject, each with the reason to leave it out."""
        # Beside an assay's measurements, text describes the design.
        is_assay = len(self.features.numeric) >= max(_MANY_MEASURES, 2 * len(self.features.nominal))
        found = dict.fromkeys(self._dummies() if self.is_telling else (), "the class as dummy columns")
        for j in self._candidates():
            codes, column = self._codes(j, self.rows), self.features.others.get(j)
            is_text = isinstance(column, pd.Categorical)
            # Numbers that take turns between the classes are labels too, as those of a field's columns are.
            is_turns = is_assay and column is None and codes.max() <= _FEW_CODES and determines(codes, self.y)
            if is_turns and codes.all() and 3 * codes.max() <= len(codes) and not are_bands(self.y, codes):
                found[j] = "a division of the classes"
            if (
                is_text
                and self._shares_a_class(column)
                and (is_assay or determines(self.y, codes) or self._gain(codes) >= _NOMINAL_GAIN)
            ):
                found[j] = "a grouping of the classes"
            if not (determines(self.y, codes) or (column is not None and determines(codes, self.y))):
                continue
            codes, y = self._codes(j, self.all_rows), self.labels.codes[self.all_rows].astype(np.int64)
            n_values, n_classes = np.count_nonzero(np.bincount(codes)), np.count_nonzero(np.bincount(y))
            if n_values > 1 and codes.all() and determines(y, codes):
                if n_values == n_classes:
                    found[j] = "the class under another name"
                elif is_text and is_assay:
                    found[j] = "a grouping of the classes"
            elif (
                is_text
                and max(10, 2 * int(n_classes), len(y) // 10) <= n_values
                and np.mean(codes > 0) > 0.9
                and determines(codes, y)
            ):
                found[j] = "a subject's identifier"
            elif is_text and is_assay and 3 * n_values <= len(y) and determines(codes, y):
                found[j] = "a division of the classes"
        return (self._consequences(target) if self.is_telling else {}) | found

    def _consequences(self, target: str) -> dict[int, str]:
        """Columns with a state that one class alone has, as where a question is put only to the ill."""
        features, table, found = self.features, self.features.columns, {}
        akin, nominal = akin_columns(features, target), features.nominal
        is_wide = len(features.numeric) >= _WIDE_ASSAY
        is_assay = count_measured(table.numbers) >= max(_ASSAY, 4 * len(nominal))
        design = [j for j in nominal if is_assay and len(self.all_rows) <= _ASSAY_ROWS]
        design = [j for j in design if of_assay([table.names[j]])[0] and not _is_finding(nominal[j])]
        for j in sorted({*akin, *self._candidates(), *self.sparse[:_SUSPECTS]}):
            states, numbers = self._codes(j, self.rows), table.numbers[j, self.rows]
            if j in features.others or not (states.max() > _FEW_CODES or has_fraction(numbers).any()):
                is_by_class = (j in nominal or not is_wide) and self._is_asked_of_one(states > 0)
            else:
                states = (states > 0) * np.where(numbers == 0, 1, 2)
                is_sure = self.sizes.min() >= _LARGE_CLASS and not is_wide
                is_by_class = is_sure and self._gain(states == 2) >= _NUMERIC_GAIN
            if j in akin and are_bands(self.y, numbers):
                found[j] = "the numbers that the classes were cut from"
            is_suspect = j in akin or j in design
            if is_by_class or (is_suspect and self._has_own_state(states)):
                found.setdefault(j, "in a state that one class alone has")
        return found

    def _has_own_state(self, states: np.ndarray) -> bool:
        """Whether much of a class is in a state that no other has, beyond what chance explains."""
        table = class_counts_by(states, self.y, len(self.classes))
        is_own = (np.count_nonzero(table, axis=1) == 1) & (table @ self.log_shares < _CHANCE)
        return bool((table[is_own] > _MUCH * self.sizes).any())

    def _is_asked_of_one(self, is_filled: np.ndarray) -> bool:
        filled = np.bincount(self.y[is_filled], minlength=len(self.classes))
        is_own = np.count_nonzero(filled) == 1
        is_sure = filled @ self.log_shares + self.log_columns < 2 * _CHANCE
        is_lopsided = np.ptp(filled / self.sizes) > 0.5
        return bool(is_sure and is_lopsided and (is_own or self._gain(is_filled) >= _NOMINAL_GAIN))

    def _dummies(self) -> Iterator[int]:
        """Neighbouring columns of 0 and 1 that mark no row twice, and together say each row's class."""
        numbers, ends = self.features.columns.numbers, outer_numeric(self.features)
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
