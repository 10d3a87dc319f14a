"""Which new rows are unlike the training rows, and in what."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.checks.columns import column_quantiles, magnitudes
from siftvote.checks.distance import ClassDistance
from siftvote.checks.measurements import ImageMeasurements, TableMeasurements
from siftvote.checks.quantiles import Quantiles
from siftvote.core.storable import storable
from siftvote.data.rows import Rows
from siftvote.data.table import Table
from siftvote.validation.after import Check
from siftvote.validation.samples import Samples
from siftvote.validation.splits import inner_splits

#: The share of ordinary new rows that is flagged. It leaves some room for chance below 5%.
FALSE_ALARMS = 0.04
_FOLDS = 5
_CHUNK_CELLS = 500_000
_MOST_NAMED, _LEAST_BLAME = 3, 0.25


def _ranges(values: np.ndarray) -> np.ndarray:
    """Each row's largest value less its smallest. NaN for fewer than three, which may be equal by chance."""
    ranges = np.fmax.reduce(values, axis=1, initial=-np.inf) - np.fmin.reduce(values, axis=1, initial=np.inf)
    return np.where((~np.isnan(values)).sum(axis=1) > 2, ranges, np.nan)


def joined(names: np.ndarray, is_shown: np.ndarray) -> np.ndarray:
    """For each row, the names that it shows, with "|" between them. Both broadcast to (rows, places)."""
    texts = np.full(len(is_shown), "", dtype=object)
    for own, rows in zip(np.broadcast_to(names, is_shown.shape).T, is_shown.T, strict=True):
        texts[rows & (texts != "")] += "|"
        texts[rows] += own[rows]
    return texts


def leading_names(names: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """For each row of `amounts`, the names of its few largest, with "|" between them."""
    order = np.argsort(-amounts, axis=1, kind="stable")[:, :_MOST_NAMED]
    largest = np.take_along_axis(amounts, order, axis=1)
    return joined(names[order], (largest > 0) & (largest >= _LEAST_BLAME * largest[:, :1]))


@storable
@dataclass(eq=False)
class Familiarity(Check):
    """A row is unfamiliar if it is far from every class, or much flatter or emptier than training rows.

    Attributes
    ----------
    cutoff : the distance that few held-out subjects exceeded.
    least_range : below this range of values, a row is a flat line. On centred data that would seem typical.
    most_blanks : the share of blanks above which too little of a row is left to judge.
    """

    measurements: TableMeasurements | ImageMeasurements
    distance: ClassDistance
    cutoff: float
    least_range: float
    most_blanks: float

    serves = ("reject",)

    @classmethod
    def learn(cls, samples: Samples, seed: int) -> "Familiarity":
        rows = samples.rows
        measurements = (
            TableMeasurements.learn(rows) if isinstance(rows, Table) else ImageMeasurements.learn(rows)
        )
        values, codes = measurements.of(rows), samples.strata
        sizes = np.nan_to_num(column_quantiles(magnitudes(values), (0.5,))[0], nan=1.0)
        splits = inner_splits(samples, _FOLDS, seed)
        distances = [
            ClassDistance.learn(values[train], codes[train], sizes).of(values[test]) for train, test in splits
        ]
        tested = np.concatenate([test for _, test in splits])
        units = tested if rows.roles.unit is None else rows.roles.unit[tested]
        cutoff = Quantiles.of(np.concatenate(distances), rows.weights[tested], units).bound(1 - FALSE_ALARMS)
        least_range = (
            column_quantiles(_ranges(values[:, measurements.shows_flatness])[:, None], (0.02,)).item() / 10
        )
        most_blanks = (1 + np.quantile(measurements.blank_shares(values), 0.99)) / 2
        distance = ClassDistance.learn(values, codes, sizes)
        return cls(measurements, distance, max(cutoff, 1e-3), least_range, float(most_blanks))

    def _chunks(self, rows: Rows) -> Iterator[np.ndarray]:
        size = max(1, _CHUNK_CELLS // len(self.distance.sizes) // (1 if len(rows.shape) == 2 else 30))
        return (self.measurements.of(rows.take(slice(at, at + size))) for at in range(0, len(rows), size))

    def _is_empty(self, values: np.ndarray) -> np.ndarray:
        return self.measurements.blank_shares(values) > self.most_blanks

    def _strangeness(self, values: np.ndarray) -> np.ndarray:
        is_flat = _ranges(values[:, self.measurements.shows_flatness]) < self.least_range
        return np.where(is_flat | self._is_empty(values), np.inf, self.distance.of(values) / self.cutoff)

    def strangeness(self, rows: Rows) -> np.ndarray:
        """Each row's distance as a multiple of the cut-off. Above 1 it is unfamiliar."""
        return np.concatenate([self._strangeness(values) for values in self._chunks(rows)])

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        owners, names = pd.factorize(self.measurements.names)
        starts, flags, causes = np.unique(owners, return_index=True)[1], [], []
        for values in self._chunks(rows):
            flags.append(is_odd := self._strangeness(values) > 1)
            causes.append(np.full(len(values), "", dtype=object))
            if len(odd := values[is_odd]):
                blame = np.where(self._is_empty(odd)[:, None], np.isnan(odd), self.distance.blame(odd))
                causes[-1][is_odd] = leading_names(names, np.maximum.reduceat(blame, starts, axis=1))
        return {"unfamiliar": np.concatenate(flags), "unfamiliar_columns": np.concatenate(causes)}
