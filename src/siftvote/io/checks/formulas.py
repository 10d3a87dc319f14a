"""Finding a few columns whose plain sum is another."""

import numpy as np
from numpy.typing import ArrayLike

FEWEST_ROWS, _MOST_TERMS = 20, 40


def _of_best_pair(centred: np.ndarray, y: np.ndarray) -> int:
    """One of the two columns that explain y best. Either alone may explain little, as in a difference."""
    units = centred / np.sqrt(np.vecdot(centred.T, centred.T)).clip(min=1e-150)
    own, shared = y @ units, units.T @ units
    added = (own - own[:, None] * shared) ** 2 / (1 - shared**2).clip(min=1e-6)
    return int((own**2 + added.max(axis=1)).argmax())


def likely_terms(values: np.ndarray, y: np.ndarray) -> np.ndarray:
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


def is_formula(terms: np.ndarray, y: np.ndarray, ratios: list[int], may_be_rounded: ArrayLike) -> bool:
    """Whether y is a sum of the terms, but for rounding and a few slips, with weights that people choose."""
    terms, y = terms[is_whole := ~np.isnan(terms).any(axis=1)], y[is_whole]
    if terms.shape[1] < 2 or len(y) < FEWEST_ROWS:
        return False
    design, rows = np.column_stack([terms - terms.mean(axis=0), np.ones(len(y))]), np.arange(len(y))
    for _ in range(4):
        errors = np.abs(y - design @ (weights := np.linalg.lstsq(design[rows], y[rows])[0]))
        rows = np.argsort(errors)[: len(y) - len(y) // 8]
    if len(np.unique(terms[rows], axis=0)) < terms.shape[1] + FEWEST_ROWS / 2:
        return False
    sizes = np.abs(weights[:-1])
    steps = [_step(y), *(sizes[k] * _step(terms[:, k]) for k in np.flatnonzero(may_be_rounded))]
    is_exact = np.median(errors) < 0.6 * max(steps) + 1e-6 * y.std() and errors[rows].max() < 0.1 * y.std()
    is_plain = np.isclose(sizes[:, None], sizes.min() * np.array(ratios), rtol=0.03).any(axis=1)
    return bool(is_exact and is_plain.all())
