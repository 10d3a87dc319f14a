"""Filling blanks from what the training rows hold."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.storable import storable
from siftvote.preprocessing.scaling import learn_scaling

IMPUTATIONS = ("median", "half-minimum", "knn")
_NEIGHBOURS = 5


def _medians(values: np.ndarray) -> np.ndarray:
    """Medians past the blanks, 0 for an empty column. Many times quicker than `np.nanmedian`."""
    ordered = np.sort(values, axis=0)
    known = np.count_nonzero(~np.isnan(values), axis=0) if np.isnan(ordered[-1]).any() else len(values)
    columns = np.arange(values.shape[1])
    return np.nan_to_num(ordered[(known - 1) // 2, columns] / 2 + ordered[known // 2, columns] / 2)


def _half_minima(values: np.ndarray) -> np.ndarray:
    """Half of the smallest positive value; the minimum itself in a column with negative values."""
    smallest = np.where(values > 0, values, np.inf).min(axis=0)
    lowest = np.fmin.reduce(values, axis=0)
    return np.where(lowest < 0, lowest, np.where(np.isfinite(smallest), smallest / 2, 0))


@storable
@dataclass(eq=False)
class Imputer:
    fills: np.ndarray
    donors: np.ndarray | None = None
    unit: np.ndarray | None = None

    @classmethod
    def learn(cls, values: np.ndarray, name: str, gappy: np.ndarray | None = None) -> "Imputer":
        """`gappy` marks the only columns that will ever need filling, which saves sorting the rest."""
        fills = np.zeros(values.shape[1])
        wanted = slice(None) if gappy is None else gappy
        if gappy is None or gappy.any():
            fills[wanted] = (_half_minima if name == "half-minimum" else _medians)(values[:, wanted])
        if name != "knn":
            return cls(fills)
        factor = learn_scaling(cls(fills).fill(values), "unit")[1]
        return cls(fills, values.copy(), np.where(factor > 0, factor, 1))

    def fill(self, values: np.ndarray) -> np.ndarray:
        blank = np.isnan(values)
        if not blank.any():
            return values
        if self.donors is None:
            return np.where(blank, self.fills, values)
        from sklearn.impute import KNNImputer

        neighbours = KNNImputer(n_neighbors=_NEIGHBOURS, keep_empty_features=True)
        estimates = neighbours.fit(self.donors * self.unit).transform(values * self.unit) / self.unit
        return np.where(blank, estimates, values)
