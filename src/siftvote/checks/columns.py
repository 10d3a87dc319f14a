"""What each column was like in training, and how much it matters to the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.memory import by_columns
from siftvote.core.storable import storable
from siftvote.data.schema import NUMERIC, Schema
from siftvote.data.table import Table
from siftvote.validation.after import Check

#: Values this many times larger or smaller than any class's may be on another scale.
SCALE_FACTOR = 8
#: Columns matter from this share of the model, or this mean change in its probabilities.
MATTERS = 0.05
_FEWEST_VALUES, _WIDE = 3, 5000
_N_LEADING, _BACKGROUND = 25, (0.125, 0.375, 0.625, 0.875)


def column_quantiles(values: np.ndarray, shares: tuple[float, ...], fewest: int = 1) -> np.ndarray:
    """(shares, columns), passing over blanks. NumPy's `nanquantile` loops over columns in Python."""

    def quantiles(some: np.ndarray) -> np.ndarray:
        ordered, counts = np.sort(some, axis=0), (~np.isnan(some)).sum(axis=0)
        places = np.rint(np.outer(shares, np.maximum(counts - 1, 0))).astype(np.intp)
        return np.where(counts >= fewest, np.take_along_axis(ordered, places, axis=0), np.nan)

    return by_columns(quantiles, values)


def _single(values: np.ndarray) -> np.ndarray:
    return values.clip(-1e36, 1e36, out=np.empty(values.shape, np.float32))


def magnitudes(values: np.ndarray) -> np.ndarray:
    """Zero is zero on any scale, so it counts as blank."""
    sizes = _single(values)
    np.abs(sizes, out=sizes).clip(1e-36, out=sizes)[values == 0] = np.nan
    return sizes


def _shares(amounts: np.ndarray) -> np.ndarray:
    amounts = np.nan_to_num(amounts).clip(0)
    return amounts / (amounts.sum() or 1)


@storable
@dataclass(eq=False)
class ColumnProfile(Check):
    """Each array has one entry for each column of `schema`, but for the last two.

    Attributes
    ----------
    influence : roughly the share of the model that rests on the column. It is 0 if the model never uses it.
    blank_rate : the chance of a blank.
    lowest, median, highest : of the training values.
    size : the median magnitude.
    floor, ceiling : the magnitudes beyond which values are on another scale; NaN where there is no telling.
    leading : the positions of the most influential columns.
    background : for those, a few values that stand for training as a whole.
    """

    schema: Schema
    influence: np.ndarray
    blank_rate: np.ndarray
    lowest: np.ndarray
    median: np.ndarray
    highest: np.ndarray
    size: np.ndarray
    floor: np.ndarray
    ceiling: np.ndarray
    leading: np.ndarray
    background: np.ndarray

    serves = ("explain",)

    @classmethod
    def learn(
        cls, table: Table, codes: np.ndarray, used: np.ndarray, importance: pd.DataFrame | None
    ) -> "ColumnProfile":
        """`used` are the positions of the model's columns, and `importance` is that of its evaluation."""
        from siftvote.selection.univariate import relevance  # A slow import, which `predict` can do without.

        schema, is_used = table.schema, np.isin(np.arange(table.shape[1]), used)
        influence = _shares(relevance(table, codes, table.weights) * is_used)
        if importance is not None:
            measured = importance.set_index("column")["importance"].reindex(schema.names).to_numpy(float)
            influence = np.maximum(influence, _shares(measured * is_used))
        # Where a model chose its columns, each of them counts.
        influence = np.maximum(influence, is_used * (1e-9 if is_used.all() else 1 / len(used)))
        lowest, median, highest = column_quantiles(_single(table.values), (0, 0.5, 1))
        sizes = magnitudes(table.values)
        sizes[:, [*np.flatnonzero(schema.kinds != NUMERIC), *schema.dates]] = np.nan
        # By class, since a new file may hold only the class in which a marker is a hundred times higher.
        low, middle, high = np.stack(
            [column_quantiles(sizes[codes == k], (0.05, 0.5, 0.95)) for k in np.unique(codes)], axis=1
        )
        is_wide = table.shape[1] > _WIDE
        leading = np.argsort(-influence, kind="stable")[: min(_N_LEADING // (1 + is_wide), len(used))]
        background = column_quantiles(table.values[:, leading], _BACKGROUND)
        if is_wide:  # Each value costs `explain` a prediction, which one column of so many hardly bends.
            background = np.where(schema.kinds[leading] == NUMERIC, background.mean(axis=0), background[1:2])
        foremost = leading[:3][influence[leading[:3]] > influence.max() / 2]  # These matter in any table.
        influence[foremost] = influence[foremost].clip(1.01 * MATTERS)
        return cls(
            schema,
            _single(influence),
            _single((np.isnan(table.values).sum(axis=0) + 1) / (len(table) + 2)),
            lowest,
            median,
            highest,
            column_quantiles(sizes, (0.5,), 3 * _FEWEST_VALUES)[0],
            np.fmin.reduce(np.minimum(low, middle / SCALE_FACTOR)),
            np.fmax.reduce(np.maximum(high, middle * SCALE_FACTOR)),
            leading,
            background,
        )

    def scales(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """How many times larger each column has become, or NaN; and whether most of it is out of bounds."""
        low, middle, high = column_quantiles(magnitudes(table.values), (0.25, 0.5, 0.75), _FEWEST_VALUES)
        factors = middle.astype(float) / self.size
        return factors, ((low > self.ceiling) | (high < self.floor)) & (factors > 0)

    def shift(self, table: Table) -> pd.DataFrame:
        """The numeric columns with their medians in training and in `table`, the furthest moved first."""
        median = column_quantiles(_single(table.values), (0.5,))[0]
        width = self.highest - self.lowest
        found = pd.DataFrame(
            {
                "feature": self.schema.names,
                "training_median": self.median,
                "test_median": median,
                "training_lowest": self.lowest,
                "training_highest": self.highest,
                "shift": (median - self.median) / np.where(width > 0, width, np.nan),
                "outside": (median < self.lowest) | (median > self.highest),
            }
        )
        found = found[self.schema.kinds == NUMERIC].drop(index=list(self.schema.dates))
        return found.sort_values(["outside", "shift"], ascending=False, key=abs, ignore_index=True)
