"""Columns that were worked out from the target, or it from them."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from siftvote.io.cells import count_distinct
from siftvote.io.checks.formulas import FEWEST_ROWS, is_formula, likely_terms
from siftvote.io.checks.kinship import akin_columns, is_earlier, name_stems, outer_numeric
from siftvote.io.codes import are_bands
from siftvote.io.names import name_words
from siftvote.io.roles.kinds import Features

_FEWEST_LEVELS, _MOST_RESTATED, _NEARLY = 50, 3, 0.995
_SAMPLED_ROWS, _MOST_BANDS = 500, 10
_FILLED, _MOST_GAPS = 0.7, 6
_SUMMARY = re.compile(r"sd|stdev|std|se|sem|cv|rank|[zt]score|(percent|ter|quar|quin|dec)t?ile")


def _is_smooth(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether each value lies on the line through its neighbours, as no measurement does."""
    curve = pd.Series(values).groupby(target).mean()
    x, y = curve.index.to_numpy(), curve.to_numpy()
    errors = np.abs(np.interp(x[1::2], x[::2], y[::2]) - y[1::2])
    return bool(np.median(errors) < 1e-3 * y.std())


def _is_rounded(values: np.ndarray) -> bool:
    return bool(np.isclose(values, np.round(values, 4), rtol=2e-7, atol=0, equal_nan=True).mean() > 0.9)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred and of length 1, with 0 for a blank."""
    ranks = pd.DataFrame(values).rank().to_numpy()
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    return ranks / np.sqrt(np.vecdot(ranks.T, ranks.T)).clip(min=1e-9)


class DerivedSearch:
    """Looks at an even sample of the rows that have a numeric target."""

    def __init__(self, features: Features, target: np.ndarray, name: str) -> None:
        rows, self.columns = np.flatnonzero(np.isfinite(target)), outer_numeric(features)
        self.features, self.name, self.rows = features, name, rows[:: 1 + len(rows) // _SAMPLED_ROWS]
        self.y = target[self.rows]
        self.values = features.columns.numbers[np.ix_(self.columns, self.rows)].T

    def restatements(self) -> dict[int, bool]:
        """The few columns that order the rows as the target does, and whether each does so exactly."""
        beside = np.where(np.isnan(values := self.values), np.nan, self.y[:, None])
        levels = np.minimum(count_distinct(values), count_distinct(beside))
        agreement = np.abs(np.vecdot(_ranks(values).T, _ranks(beside).T)) * (levels >= _FEWEST_LEVELS / 4)
        close, found = np.flatnonzero(agreement > _NEARLY), {}
        words = {word for word in name_words(self.name).split() if len(word) > 1}
        for k in close if len(close) <= _MOST_RESTATED else ():
            is_named = bool(words & {*name_words(self.features.columns.names[self.columns[k]]).split()})
            is_exact = agreement[k] > 1 - 1e-6 and (levels[k] >= _FEWEST_LEVELS or is_named)
            found[int(self.columns[k])] = bool(is_exact and _is_smooth(values[:, k], beside[:, k]))
        return found

    def summaries(self) -> list[int]:
        """The columns that are called the target's spread or rank, or that cut it into bands."""
        table, found = self.features.columns, []
        for j in akin_columns(self.features, self.name):
            words = {*name_words(table.names[j]).split()} - {*name_words(self.name).split()}
            parts = table.spelling(j).codes[self.rows]
            is_coarse = len(np.unique(parts)) <= min(_MOST_BANDS, len(np.unique(self.y)) - 1)
            is_banded = is_coarse and (parts >= 0).sum() >= FEWEST_ROWS and are_bands(parts, self.y)
            found += [j] * (is_banded or bool(words and all(map(_SUMMARY.fullmatch, words))))
        return found

    def _scales(self) -> Iterator[tuple[np.ndarray, np.ndarray, list[int]]]:
        """The values and the target, then their logs, each with the ratios that a formula's weights have.

        They are given for all rows, and for those that a sparse column has.
        """
        gaps = {own.tobytes(): own for own in np.isfinite(self.values).T}.values()
        sparse = [own for own in gaps if FEWEST_ROWS <= own.sum() <= _FILLED * len(own)]
        logs = np.log(np.where(self.values > 0, self.values, np.nan))
        for rows in [np.ones(len(self.y), bool), *sparse[:_MOST_GAPS]]:
            yield self.values[rows], self.y[rows], [1]
            if (is_positive := rows & (self.y > 0)).sum() > 0.9 * rows.sum():
                yield logs[is_positive], np.log(self.y[is_positive]), [1, 2, 3]

    def _worked_out(self, found: np.ndarray) -> list[int]:
        """Of two terms, as a yield per plant and the plants, one may show that it came from the other."""
        names = {k: self.features.columns.names[self.columns[k]] for k in found}
        stems = name_stems(self.name)
        later = [k for k in found if not is_earlier(names[k])]
        by_digits = [k for k in found if _is_rounded(self.y) and not _is_rounded(self.values[:, k])]
        by_name = [k for k in found if stems and stems <= name_stems(names[k])]
        choices = (one for one in (later, by_digits, by_name) if len(one) == 1 == len(found) - 1)
        return self.columns[next(choices, found)].tolist()

    def terms(self, without: list[int]) -> list[int]:
        """The columns whose sum, mean, difference, product or ratio is the target."""
        is_free = ~np.isin(self.columns, without)
        for values, y, ratios in self._scales() if len(self.y) >= FEWEST_ROWS else ():
            free = np.flatnonzero(is_free & (np.isfinite(values).mean(axis=0) > _FILLED))
            found = free[likely_terms(values[:, free], y)]
            cells = self.values[:, found]
            # Where nothing is rounded, the table is a simulation, whose formula is meant to be found.
            is_recorded = any(map(_is_rounded, [self.y, *cells.T]))
            if is_recorded and is_formula(values[:, found], y, ratios, (cells % 1 > 0).any(axis=0)):
                terms = self._worked_out(found)
                return terms + self.terms(without + terms)  # A total's subscales hide its items.
        return []
