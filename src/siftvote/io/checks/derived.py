"""Columns that were worked out from the target, or it from them."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siftvote.io.codes import are_bands
from siftvote.io.names import name_words
from siftvote.io.roles.kinds import Features

_MARGIN, _SAMPLED_ROWS, _FEW_AKIN, _STEM = 100, 500, 6, 5
_FEWEST_LEVELS, _MOST_RESTATED, _NEARLY = 50, 3, 0.995
_FEWEST_ROWS, _MOST_TERMS, _MOST_BANDS = 20, 40, 10
_FILLED, _MOST_GAPS = 0.7, 6
_SUMMARY = re.compile(r"sd|stdev|std|se|sem|cv|rank|[zt]score|(percent|ter|quar|quin|dec)t?ile")
# Words that say how a quantity is given, and not which it is.
_FORM = re.compile(
    r"class|label|target|group|grp|cat|category|band|level|status|score|total|sum|mean|value|index|flag"
    r"|occurred|present|diagnosed|the|of|in|per"
    r"|[kmnu]g|[cm]m|[dm]l|ha|pct|percent|days|weeks|months|mths|years"
)
_EARLIER = re.compile(r"\b(baseline|before|pre|prev|previous|prior|past|last|history|family|initial)\b")


def outer_numeric(features: Features) -> np.ndarray:
    """The numeric columns at either end, where people add what they have worked out."""
    numeric = features.numeric
    return np.union1d(numeric[:_MARGIN], numeric[-_MARGIN:])


def name_stems(name: str) -> set[str]:
    """The beginnings of the words that say which quantity a column holds."""
    words = re.findall(r"[^\W\d]{2,}", name_words(name))
    return {word[:_STEM] for word in words if not _FORM.fullmatch(word)} or {"score"}.intersection(words)


def _is_earlier(name: str) -> bool:
    return bool(_EARLIER.search(name_words(name)))


def akin_columns(features: Features, target: str) -> list[int]:
    """The few columns whose names hold the target's. Less evidence will do for them."""
    forms, names = [*filter(None, map(name_stems, target.split("/")))], features.columns.names
    columns = sorted({*outer_numeric(features).tolist(), *features.nominal}) if forms else []
    found = [j for j in columns if any(map(name_stems(names[j]).issuperset, forms))]
    found = [j for j in found if not _is_earlier(names[j])]
    return found if len(found) <= _FEW_AKIN else []


def _is_smooth(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether each value lies on the line through its neighbours, as no measurement does."""
    curve = pd.Series(values).groupby(target).mean()
    x, y = curve.index.to_numpy(), curve.to_numpy()
    errors = np.abs(np.interp(x[1::2], x[::2], y[::2]) - y[1::2])
    return bool(np.median(errors) < 1e-3 * y.std())


def _is_rounded(values: np.ndarray) -> bool:
    return bool(np.isclose(values, np.round(values, 4), rtol=2e-7, atol=0, equal_nan=True).mean() > 0.9)


def _of_best_pair(centred: np.ndarray, y: np.ndarray) -> int:
    """One of the two columns that explain y best. Either alone may explain little, as in a difference."""
    units = centred / np.sqrt(np.vecdot(centred.T, centred.T)).clip(min=1e-150)
    own, shared = y @ units, units.T @ units
    added = (own - own[:, None] * shared) ** 2 / (1 - shared**2).clip(min=1e-6)
    return int((own**2 + added.max(axis=1)).argmax())


def _likely_terms(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The columns that forward selection finds to explain nearly all of y. Blanks count as the mean."""
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    rest, left, terms = centred.copy(), (y := y - y.mean()), list[int]()
    floor = 1e-9 * np.vecdot(centred.T, centred.T) + 1e-300
    while len(terms) < min(_MOST_TERMS, len(y) // 4, len(floor)) and left @ left > 1e-12 * (y @ y):
        norms = np.vecdot(rest.T, rest.T)
        gains = (left @ rest) ** 2 / np.maximum(norms, floor) * (norms > floor)
        best = int(gains.argmax()) if terms else _of_best_pair(centred, y)
        if gains[best] <= bool(terms) * (left @ left) / _MOST_TERMS:
            break
        terms.append(best)
        unit = rest[:, best] / np.sqrt(norms[best])
        rest, left = rest - np.outer(unit, unit @ rest), left - unit * (unit @ left)
    if len(terms) < 2 or left @ left > 0.2 * (y @ y):
        return np.zeros(0, int)
    inverse = np.linalg.pinv(centred[:, terms])
    errors = np.sqrt(np.vecdot(inverse, inverse) * max(left @ left, 1e-12 * (y @ y)) / len(y))
    return np.array(terms)[np.abs(inverse @ y) > 5 * errors]


def _step(values: np.ndarray) -> float:
    """About the unit to which these were rounded. On the scale of logs, that of the middle ones."""
    distinct = np.unique(values)
    return float(np.diff(distinct[: len(distinct) // 2 + 2]).min(initial=np.ptp(distinct)))


def _is_formula(terms: np.ndarray, y: np.ndarray, ratios: list[int], may_be_rounded: ArrayLike) -> bool:
    """Whether y is a sum of the terms, but for rounding and a few slips, with weights that people choose."""
    terms, y = terms[is_whole := ~np.isnan(terms).any(axis=1)], y[is_whole]
    if terms.shape[1] < 2 or len(y) < _FEWEST_ROWS:
        return False
    design, rows = np.column_stack([terms - terms.mean(axis=0), np.ones(len(y))]), np.arange(len(y))
    for _ in range(4):
        errors = np.abs(y - design @ (weights := np.linalg.lstsq(design[rows], y[rows])[0]))
        rows = np.argsort(errors)[: len(y) - len(y) // 8]
    if len(np.unique(terms[rows], axis=0)) < terms.shape[1] + _FEWEST_ROWS / 2:
        return False
    sizes = np.abs(weights[:-1])
    steps = [_step(y), *(sizes[k] * _step(terms[:, k]) for k in np.flatnonzero(may_be_rounded))]
    is_exact = np.median(errors) < 0.6 * max(steps) + 1e-6 * y.std() and errors[rows].max() < 0.1 * y.std()
    is_plain = np.isclose(sizes[:, None], sizes.min() * np.array(ratios), rtol=0.03).any(axis=1)
    return bool(is_exact and is_plain.all())


def _n_levels(values: np.ndarray) -> np.ndarray:
    return (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) + 1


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
        self.values[np.isinf(self.values)] = np.nan

    def restatements(self) -> dict[int, bool]:
        """The few columns that order the rows as the target does, and whether each does so exactly."""
        beside = np.where(np.isnan(values := self.values), np.nan, self.y[:, None])
        levels = np.minimum(_n_levels(values), _n_levels(beside))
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
            is_banded = is_coarse and (parts >= 0).sum() >= _FEWEST_ROWS and are_bands(parts, self.y)
            found += [j] * (is_banded or bool(words and all(map(_SUMMARY.fullmatch, words))))
        return found

    def _scales(self) -> Iterator[tuple[np.ndarray, np.ndarray, list[int]]]:
        """The values and the target, then their logs, each with the ratios that a formula's weights have.

        They are given for all rows, and for those that a sparse column has.
        """
        gaps = {own.tobytes(): own for own in np.isfinite(self.values).T}.values()
        sparse = [own for own in gaps if _FEWEST_ROWS <= own.sum() <= _FILLED * len(own)]
        logs = np.log(np.where(self.values > 0, self.values, np.nan))
        for rows in [np.ones(len(self.y), bool), *sparse[:_MOST_GAPS]]:
            yield self.values[rows], self.y[rows], [1]
            if (is_positive := rows & (self.y > 0)).sum() > 0.9 * rows.sum():
                yield logs[is_positive], np.log(self.y[is_positive]), [1, 2, 3]

    def _worked_out(self, found: np.ndarray) -> list[int]:
        """Of two terms, as a yield per plant and the plants, one may show that it came from the other."""
        names = {k: self.features.columns.names[self.columns[k]] for k in found}
        stems = name_stems(self.name)
        later = [k for k in found if not _is_earlier(names[k])]
        by_digits = [k for k in found if _is_rounded(self.y) and not _is_rounded(self.values[:, k])]
        by_name = [k for k in found if stems and stems <= name_stems(names[k])]
        choices = (one for one in (later, by_digits, by_name) if len(one) == 1 == len(found) - 1)
        return self.columns[next(choices, found)].tolist()

    def terms(self, without: list[int]) -> list[int]:
        """The columns whose sum, mean, difference, product or ratio is the target."""
        is_free = ~np.isin(self.columns, without)
        for values, y, ratios in self._scales() if len(self.y) >= _FEWEST_ROWS else ():
            free = np.flatnonzero(is_free & (np.isfinite(values).mean(axis=0) > _FILLED))
            found = free[_likely_terms(values[:, free], y)]
            cells = self.values[:, found]
            # Where nothing is rounded, the table is a simulation, whose formula is meant to be found.
            is_recorded = any(map(_is_rounded, [self.y, *cells.T]))
            if is_recorded and _is_formula(values[:, found], y, ratios, (cells % 1 > 0).any(axis=0)):
                terms = self._worked_out(found)
                return terms + self.terms(without + terms)  # A total's subscales hide its items.
        return []
