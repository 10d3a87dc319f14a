"""Rows of any kind as plain numbers, by which one can tell whether a row is familiar."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.storable import storable
from siftvote.data.rows import Rows
from siftvote.data.schema import NOMINAL, Schema
from siftvote.data.table import Table, as_table

# More columns would add time and bytes, but little to a distance that sums over them.
_MOST_COLUMNS = 4000
_MOST_LEVELS = 12
_GRID = 6


@storable
@dataclass(eq=False)
class TableMeasurements:
    """Numbers as they are, and 0 or 1 for each common category. Dates are left out: new ones always are new.

    Attributes
    ----------
    sources : for each measurement, the position of its column.
    levels : the category that it stands for, or NaN for a number.
    """

    schema: Schema
    sources: np.ndarray
    levels: np.ndarray

    @classmethod
    def learn(cls, table: Table) -> "TableMeasurements":
        columns = np.setdiff1d(np.arange(table.shape[1]), table.schema.dates)
        columns = columns if len(columns) else np.arange(table.shape[1])
        pairs = []
        for j in columns[:: 1 + len(columns) // _MOST_COLUMNS].tolist():
            levels = [np.nan]
            if table.schema.kinds[j] == NOMINAL:
                counts = np.bincount(np.nan_to_num(table.values[:, j] + 1).astype(np.intp), minlength=2)[1:]
                levels = np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist()
            pairs += [(j, level) for level in levels]
        sources, levels = zip(*pairs, strict=True)
        return cls(table.schema, np.array(sources, np.int32), np.array(levels, np.float32))

    @property
    def names(self) -> np.ndarray:
        return self.schema.names[self.sources]

    @property
    def shows_flatness(self) -> np.ndarray:
        """The numbers, which are all equal in a flat line."""
        return np.isnan(self.levels)

    def blank_shares(self, values: np.ndarray) -> np.ndarray:
        """A layer that a row lacks does not count."""
        lacking = Table(values, self.schema.select(self.sources)).lacks_layer().mean(axis=1)
        return (np.isnan(values).mean(axis=1) - lacking) / (1 - lacking)

    def of(self, rows: Rows) -> np.ndarray:
        values, coded = as_table(rows, self.schema).values.take(self.sources, axis=1), ~np.isnan(self.levels)
        codes = values[:, coded]
        values[:, coded] = np.where(np.isnan(codes), np.nan, codes == self.levels[coded])
        return values


@storable
@dataclass(eq=False)
class ImageMeasurements:
    """The brightness of each channel, and the amount of fine detail, in each cell of a grid."""

    grid: int
    n_channels: int

    @classmethod
    def learn(cls, images: Rows) -> "ImageMeasurements":
        return cls(max(1, min(_GRID, min(images.shape[1:3]) - 1)), int(np.prod(images.shape[3:])))

    @property
    def names(self) -> np.ndarray:
        kinds = [*(["brightness"] if self.n_channels == 1 else ["red", "green", "blue"]), "detail"]
        places = [f"row {i + 1} column {j + 1}" for i, j in np.ndindex(self.grid, self.grid)]
        return np.array([f"{kind} in {place}" for place in places for kind in kinds], dtype=object)

    @property
    def shows_flatness(self) -> np.ndarray:
        """The amounts of detail, which are all 0 in a blank frame."""
        return np.tile(np.arange(self.n_channels + 1) == self.n_channels, self.grid**2)

    def blank_shares(self, values: np.ndarray) -> np.ndarray:
        return np.zeros(len(values))

    def of(self, rows: Rows) -> np.ndarray:
        pixels = np.asarray(rows.values, np.float32).reshape(*rows.shape[:3], -1)
        grey = pixels.mean(axis=3, keepdims=True)
        steps = (np.abs(np.diff(grey, axis=axis, prepend=grey.take([0], axis))) for axis in (1, 2))
        layers = np.concatenate([pixels, sum(steps, np.zeros_like(grey))], axis=3)
        for axis in (1, 2):
            layers = np.add.reduceat(layers, np.arange(self.grid) * layers.shape[axis] // self.grid, axis)
        return layers.reshape(len(rows), -1).astype(float)
