"""Where each feature lay in training, and the correction that brings another site's values there."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from siftvote.core.memory import by_columns
from siftvote.core.storable import storable
from siftvote.data.schema import Layer
from siftvote.data.table import Table
from siftvote.data.value_kinds import are_spectra
from siftvote.design.corrections import Correction
from siftvote.design.levels import Levels, moments
from siftvote.io.dataset import Dataset
from siftvote.validation.after import Check

_FEWEST_VALUES = 3


def _spreads(values: np.ndarray) -> np.ndarray:
    counts, _, squares = moments(values)
    return np.sqrt(squares / np.maximum(counts - 1, 1))


@storable
@dataclass(eq=False)
class SiteCorrection(Correction):
    """On the additive scale, each of the features `names` becomes `shift + stretch * value`.

    `site` leads from the new site's values to that scale, and `home` from there to the training values.
    """

    names: np.ndarray
    site: Levels
    home: Levels
    shift: np.ndarray
    stretch: np.ndarray

    def apply_to_rows(self, table: Table) -> Table:
        own = table.select(columns := pd.Index(table.schema.names).get_indexer(self.names))
        moved = self.home.restored(own, self.shift + self.stretch * self.site.of(own)).values.copy()
        logged = self.home.logged
        was_absent = (own.values[:, logged] == 0) & np.isin(logged, self.site.logged)
        moved[:, logged] = np.where(was_absent, 0, np.maximum(moved[:, logged] - self.home.offset, 0))
        values = table.values.copy()
        values[:, columns] = moved
        return table.with_values(values)

    def apply(self, data: Dataset, *, labelled: bool) -> Dataset:
        return replace(data, X=self.apply_to_rows(data.to_table()).to_frame())

    def describe(self) -> str:
        what = "level and scale" if (self.stretch != 1).any() else "level"
        return f"Each feature's {what} had been corrected to that of training, from reference samples."


@storable
@dataclass(eq=False)
class FeatureLevels(Check):
    """The measurements of one layer in training, on the additive scale.

    `slopes` say how their `mean` moves with the target's design matrix, whose own mean was `centre`, and
    `noise` is their spread about that.
    """

    names: np.ndarray
    levels: Levels
    mean: np.ndarray
    spread: np.ndarray
    noise: np.ndarray
    centre: np.ndarray
    slopes: np.ndarray

    @classmethod
    def learn(cls, table: Table, design: np.ndarray) -> "FeatureLevels":
        """`table` has measurements alone."""
        values, centre = (levels := Levels.learn(table)).of(table), design.mean(axis=0)
        (counts, mean, squares), solver = moments(values), np.linalg.pinv(design - centre, 1e-9)
        slopes = by_columns(lambda some, own: solver @ np.where(np.isnan(some), 0, some - own), values, mean)
        noise = by_columns(lambda some, own: _spreads(some - (design - centre) @ own), values, slopes)
        spread = np.sqrt(squares / np.maximum(counts - 1, 1))
        small = (one.astype(np.float32) for one in (spread, noise, centre, slopes))
        return cls(table.schema.names, levels, mean, *small)

    def correction(self, reference: Table, design: np.ndarray | None, *, with_scale: bool) -> SiteCorrection:
        """What gives the reference rows the mean, and perhaps the spread, that their targets suggest."""
        own = reference.select(pd.Index(reference.schema.names).get_indexer(self.names))
        # Another platform may give another kind of values, such as counts for logs.
        unknown = own.with_values(own.values, replace(own.schema, layers=(Layer(),), layer_of=None))
        site = Levels.learn(unknown) if with_scale else self.levels
        values = site.of(own)
        mean, spread, (counts, found, _) = self.mean, self.spread, moments(values)
        if design is not None:
            explained = (design - self.centre) @ self.slopes
            mean, spread = mean + explained.mean(axis=0), np.hypot(self.noise, _spreads(explained))
        seen, is_known = _spreads(values), counts >= _FEWEST_VALUES
        stretch = np.ones(len(mean))
        if with_scale and (varies := is_known & (seen > 0) & (spread > 0)).any():
            stretch[varies] = _steadied(spread[varies] / seen[varies], counts[varies])
            if are_spectra(values, np.flatnonzero(varies)):
                # A calibration rests on small differences between channels, which separate factors spoil.
                stretch[:] = np.median(stretch[varies])
        return SiteCorrection(self.names, site, self.levels, (mean - stretch * found) * is_known, stretch)


def _steadied(ratios: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ratios of spreads, drawn towards their common value as far as chance explains their differences."""
    logs, by_chance = np.log(ratios), 1 / (2 * counts - 2)
    real = max(logs.var() - by_chance.mean(), 0)
    return np.exp(logs.mean() + (logs - logs.mean()) * real / (real + by_chance))
