"""From a table's values to packed codes of categories and bins."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.storable import storable
from siftvote.data.schema import NOMINAL, NUMERIC, Schema
from siftvote.learners.chaid.columns import ColumnBlock, ColumnReader
from siftvote.learners.chaid.packing import (
    WORD,
    lay_out,
    pack_codes,
    pack_numbers,
    quantile_cuts,
    spread,
    sum_by,
)

#: One column or several, by name or by position.
Columns: TypeAlias = str | int | Iterable[str | int] | None


def positions(columns: Columns, schema: Schema) -> np.ndarray:
    """The sorted positions of columns that are given by name or by position."""
    given = (
        [] if columns is None else [columns] if isinstance(columns, str | int | np.integer) else list(columns)
    )
    known: dict[Any, int] = {name: j for j, name in enumerate(schema.names)} if given else {}
    found = set()
    for column in given:
        if isinstance(column, int | np.integer) and 0 <= int(column) < len(schema.names):
            found.add(int(column))
        elif column in known:
            found.add(known[column])
        else:
            raise unknown("feature column", column, known)
    return np.array(sorted(found), dtype=np.int64)


class Packed(NamedTuple):
    """Rows as bit fields. See `packing`."""

    words: np.ndarray
    fields: np.ndarray


@storable
@dataclass(eq=False)
class Coding:
    """How each column's values become codes: 0 for a blank, then its categories or bins from 1.

    Column j's `cuts` are the upper ends of its bins but the last, or, for numbers that were marked as
    nominal, the numbers themselves.
    """

    schema: Schema
    ordered: np.ndarray
    cuts: np.ndarray
    cut_starts: np.ndarray
    n_codes: np.ndarray

    @classmethod
    def learn(
        cls,
        reader: ColumnReader,
        weights: np.ndarray | None,
        n_bins: int,
        nominal: Columns = None,
        ordinal: Columns = None,
    ) -> "Coding":
        """Bin by quantiles of the rows. `weights` is a float for each row, a mask, or None for all rows."""
        schema = reader.schema
        as_nominal, as_ordinal = positions(nominal, schema), positions(ordinal, schema)
        ordered = schema.kinds != NOMINAL
        ordered[as_nominal] = False
        if not ordered[as_ordinal].all():
            raise SiftvoteError(
                f"Column {schema.names[as_ordinal[~ordered[as_ordinal]][0]]!r} is nominal, so it has no "
                "order. Code it as numbers or as an ordered categorical, and mark it only as ordinal."
            )
        numeric = schema.kinds == NUMERIC
        marked = np.zeros_like(numeric)
        marked[as_nominal] = marked[as_ordinal] = True

        owners, found = [np.empty(0, np.int64)], [np.empty(0)]
        for block in reader.blocks(np.flatnonzero(numeric & ~marked)):
            cuts = _quantile_cuts(*_weighted(block, weights), n_bins)
            owners.append(block.columns[np.nonzero(~np.isnan(cuts))[0]])
            found.append(cuts[~np.isnan(cuts)])
        for block in reader.blocks(np.flatnonzero(numeric & marked)):
            for j, column in zip(block.columns, _weighted(block, weights)[0].T, strict=True):
                distinct = np.sort(pd.unique(column))
                distinct = distinct[~np.isnan(distinct)]
                found.append(distinct[:-1] if ordered[j] else distinct)
                owners.append(np.full(len(found[-1]), j))
        owner = np.concatenate(owners)
        n_cuts = np.bincount(owner, minlength=len(numeric))
        return cls(
            schema,
            ordered,
            cuts=np.concatenate(found)[np.argsort(owner, kind="stable")],
            cut_starts=np.concatenate([[0], np.cumsum(n_cuts)]),
            n_codes=1 + np.where(numeric, n_cuts + ordered, schema.n_levels),
        )

    def cuts_of(self, j: int) -> np.ndarray:
        return self.cuts[self.cut_starts[j] : self.cut_starts[j + 1]]

    def is_binned(self, j: int) -> bool:
        return bool(self.ordered[j] and self.schema.kinds[j] == NUMERIC)

    def categories(self, j: int) -> list[Any]:
        """The values that the codes from 1 stand for, in a column that is not binned."""
        return self.cuts_of(j).tolist() if self.schema.kinds[j] == NUMERIC else self.schema.levels[j]

    def pack(self, reader: ColumnReader, columns: np.ndarray | None = None) -> Packed:
        """The codes of all columns, or only of those given."""
        columns = np.arange(len(self.n_codes)) if columns is None else columns
        n_codes = np.ones(len(self.n_codes), np.int64)
        n_codes[columns] = self.n_codes[columns]
        fields = lay_out(n_codes)
        words = np.zeros((len(reader), fields[-1, WORD] + 1), np.int64)
        numeric = self.schema.kinds[columns] == NUMERIC
        for block in chain(reader.blocks(columns[numeric]), reader.blocks(columns[~numeric])):
            self._add(block, words, fields)
            del block  # Or two long columns would be held at once.
        return Packed(words, fields)

    def _add(self, block: ColumnBlock, words: np.ndarray, fields: np.ndarray) -> None:
        columns, values, places = block
        coded = words if places is None else np.zeros((len(values), words.shape[1]), np.int64)
        if self.schema.kinds[columns[0]] == NUMERIC:
            pack_numbers(coded, fields, columns, values, self.cuts, self.cut_starts, self.ordered)
        else:
            pack_codes(coded, fields, columns, values)
        if places is not None:
            spread(words, fields[columns[0], WORD], coded, places)


def _weighted(block: ColumnBlock, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The block's values that have any weight, and their weights unless all are equal."""
    if block.places is not None:
        weights = sum_by(block.places, np.empty(0) if weights is None else weights, len(block.values))
    if weights is None:
        return block.values, None
    kept = weights > 0
    weights = weights[kept]
    return block.values[kept], None if (weights == weights[:1]).all() else weights


def _quantile_cuts(values: np.ndarray, weights: np.ndarray | None, n_bins: int) -> np.ndarray:
    by_column = np.ascontiguousarray(values.T)
    if weights is None:
        return quantile_cuts(np.sort(by_column), np.empty((0, 0)), n_bins)
    order = np.argsort(by_column)
    return quantile_cuts(np.take_along_axis(by_column, order, axis=1), weights[order], n_bins)
