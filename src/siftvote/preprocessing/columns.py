"""Dropping columns that are mostly blank, and turning categories into 0/1 columns."""

from dataclasses import dataclass, replace

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.schema import BLANK, NOMINAL, NUMERIC, Schema
from siftvote.data.table import Table
from siftvote.estimators.parts import Part

MAX_INDICATORS = 200
MAX_ENCODED_CELLS = 500_000_000


@storable
@dataclass(eq=False)
class BlankFilter(Part):
    max_missing: float
    dropped: np.ndarray
    counts_zeros: bool = False

    @classmethod
    def learn(
        cls, values: np.ndarray, max_missing: float, non_detects: np.ndarray, spared: np.ndarray
    ) -> "BlankFilter":
        """`non_detects` and `spared` are true for columns whose zeros count, and that always stay."""
        too_blank = (np.isnan(values) | ((values == 0) & non_detects)).mean(axis=0) > max_missing
        if too_blank.all():
            blank = "blank or zero" if non_detects.any() else "blank"
            raise SiftvoteError(f"Every column is over {max_missing:.0%} {blank}. Raise max_missing.")
        return cls(max_missing, np.flatnonzero(too_blank & ~spared), bool(non_detects.any()))

    def actions(self) -> list[str]:
        if not (n := len(self.dropped)):
            return []
        missing = "missing or zero (not detected)" if self.counts_zeros else "missing"
        return [f"features {missing} in over {self.max_missing:.0%} of samples were dropped ({n:,} of them)"]


@storable
@dataclass(eq=False)
class Encoding(Part):
    """Which columns go through the numeric steps, and what becomes of the others.

    `categories` holds the codes that get a 0/1 column, for each of `categorical`; None leaves them as is.
    """

    numeric: np.ndarray
    categorical: np.ndarray
    categories: list[list[int]] | None

    @classmethod
    def learn(cls, table: Table, rows: np.ndarray | None, kept: np.ndarray, one_hot: bool) -> "Encoding":
        if not table.schema.levels:
            return cls(kept, kept[:0], [] if one_hot else None)
        kinds = table.schema.kinds[kept]
        is_numeric = kinds != NOMINAL if one_hot else kinds == NUMERIC
        categorical, used = kept[~is_numeric], slice(None) if rows is None else rows
        categories = [_commonest(table.values[used, j]) for j in categorical] if one_hot else None
        return cls(kept[is_numeric], categorical, categories)

    @property
    def sources(self) -> np.ndarray:
        if self.categories is None:
            return np.union1d(self.numeric, self.categorical)
        return np.append(self.numeric, self.categorical.repeat([len(kept) for kept in self.categories]))

    def indicators(self, schema: Schema) -> list[tuple[str, str]]:
        """The column and category of each 0/1 column."""
        return [
            (schema.names[j], "(blank)" if code == BLANK else str(schema.levels[j][code]))
            for j, codes in zip(self.categorical.tolist(), self.categories or [], strict=False)
            for code in codes
        ]

    def output(self, schema: Schema) -> Schema:
        schema = replace(schema, dates=()) if schema.dates else schema  # Prepared, they are plain numbers.
        if not schema.levels and len(self.numeric) == len(schema.kinds):
            return schema
        if self.categories is None:
            return schema.select(self.sources)
        names = np.array([*schema.names[self.numeric], *map("=".join, self.indicators(schema))], dtype=object)
        return Schema(names, schema.named, np.zeros(len(names), dtype=np.int8), {}).with_roles_of(
            schema, self.sources
        )

    def join(self, numbers: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The prepared `numbers` with the categorical columns of the `given` table."""
        if not len(self.categorical):
            return numbers
        codes = given[:, self.categorical]
        if self.categories is None:
            return np.hstack([numbers, codes]).take(np.argsort([*self.numeric, *self.categorical]), axis=1)
        if (n_cells := len(codes) * len(self.sources)) > MAX_ENCODED_CELLS:
            raise SiftvoteError(
                f"One-hot encoded, the table has {n_cells:,} cells and the limit is "
                f"{MAX_ENCODED_CELLS:,}. Drop columns with many categories, or use the recipe chaid."
            )
        codes = np.nan_to_num(codes, nan=BLANK)
        return np.hstack([numbers, *(codes[:, [k]] == kept for k, kept in enumerate(self.categories))])

    def actions(self) -> list[str]:
        if not self.categories:
            return []
        return [f"the categories of {count(len(self.categories), 'nominal feature')} became 0/1 columns"]


def _commonest(column: np.ndarray) -> list[int]:
    counts = np.bincount(np.nan_to_num(column, nan=BLANK).astype(np.intp) - BLANK)
    order = np.argsort(-counts, kind="stable")[: min(MAX_INDICATORS, np.count_nonzero(counts))]
    return (np.sort(order) + BLANK).tolist()
