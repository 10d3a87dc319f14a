"""What a table's columns are, and how a DataFrame's cells become their numbers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.memory import blocks
from siftvote.core.storable import storable
from siftvote.core.text import listing

NUMERIC, NOMINAL, ORDINAL = 0, 1, 2
BLANK, UNSEEN = -1, -2
_MOST_CODES, _SAMPLED_LEVELS = 20, 1000


def _is_number(dtype: Any) -> bool:
    return types.is_numeric_dtype(dtype) and not types.is_bool_dtype(dtype)


def _number_columns(frame: pd.DataFrame) -> np.ndarray:
    # Asked once per dtype, not per column: there may be 50,000 columns.
    dtypes = frame.dtypes.to_numpy()
    if (dtypes == dtypes[:1]).all() and len(dtypes):
        return np.full(len(dtypes), _is_number(dtypes[0]))
    answers = {dtype: _is_number(dtype) for dtype in set(dtypes)}
    return np.array([answers[dtype] for dtype in dtypes], dtype=bool)


def _are_measurements(distinct: Any, name: Any) -> bool:
    """Whether text spells measured numbers. A few whole numbers, or ones padded with zeros, are codes."""
    texts = pd.Series(distinct[:_SAMPLED_LEVELS], dtype=object).astype(str).str.strip()
    numbers = pd.to_numeric(texts, errors="coerce")
    has_fractions = (numbers % 1 > 0).any()
    if texts.str.match(r"0\d").any() or not (has_fractions or numbers.count() > _MOST_CODES):
        return False
    words = texts[numbers.isna() & (texts != "")]
    if len(words) and numbers.count() > _MOST_CODES and len(words) <= 0.1 * len(texts):
        raise SiftvoteError(
            f"Column {name!r} holds numbers as text, with {listing(words, 3)} among them. Convert it, let "
            "read_table or Study read it, or make it a categorical if these are codes."
        )
    return not len(words)


def _levels(column: pd.Series) -> list[Any] | None:
    """A column's categories, or None if it holds numbers or dates."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        found = column.cat.categories.tolist()
    elif column.dtype.kind == "m":
        return None
    else:
        distinct = column.dropna().unique()
        if types.infer_dtype(distinct) in {"integer", "floating", "mixed-integer-float", "decimal", "empty"}:
            return None
        if _are_measurements(distinct, column.name):
            return None
        found = sorted(distinct.tolist(), key=str)
    return [level if isinstance(level, str | int | float) else str(level) for level in found]


def _names(frame: pd.DataFrame) -> pd.Index | None:
    """Column names as text, wavelengths too. None for pandas' own numbering."""
    if types.infer_dtype(frame.columns) == "string":
        return frame.columns
    is_numbering = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    return None if is_numbering else pd.Index([_spelling(name) for name in frame.columns], dtype=object)


def _positions(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())


def _spelling(value: Any) -> str:
    """The text under which 1, 1.0 and "1" are one category: a blank turns a file's integers to floats."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


@storable
@dataclass(frozen=True)
class Layer:
    """The measurements of one file or assay, and what kind of values they are, where that is known."""

    name: str = ""
    values: str | None = None


@storable
@dataclass(eq=False)
class Schema:
    """What a table's columns are: names, kinds, categories and roles.

    A column is a feature unless its position is among the `covariates`. Each feature is in one of the
    `layers`: the first, unless `layer_of` gives each column's, with -1 for a covariate.
    """

    names: np.ndarray
    named: bool
    kinds: np.ndarray
    levels: dict[int, list[Any]]
    dates: tuple[int, ...] = ()  # Numeric columns that count days since 1970.
    covariates: tuple[int, ...] = ()
    layers: tuple[Layer, ...] = (Layer(),)
    layer_of: np.ndarray | None = None

    @classmethod
    def numeric(cls, n_columns: int) -> "Schema":
        return cls(_numbered(n_columns).copy(), False, np.zeros(n_columns, dtype=np.int8), {})

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Schema":
        """Words, booleans and categoricals are nominal, and ordered categoricals are ordinal."""
        if 0 in frame.shape:
            raise SiftvoteError(f"The table has {len(frame)} rows and {frame.shape[1]} feature columns.")
        if (names := _names(frame)) is None:
            schema = cls.numeric(frame.shape[1])
        elif names.has_duplicates:
            repeated = names[names.duplicated()].unique()
            raise SiftvoteError(f"Column names repeat: {listing(repeated)}. Give each column its own name.")
        else:
            schema = cls(names.to_numpy(dtype=object), True, np.zeros(frame.shape[1], np.int8), {})
        for j in np.flatnonzero(~_number_columns(frame)).tolist():
            column = frame.iloc[:, j]
            if column.dtype.kind == "M":
                schema.dates += (j,)
            elif (levels := _levels(column)) is not None:
                schema.levels[j] = levels
                schema.kinds[j] = ORDINAL if getattr(column.dtype, "ordered", False) else NOMINAL
        return schema

    @property
    def n_levels(self) -> np.ndarray:
        """The number of categories of each column, 0 for a numeric one."""
        counts = np.zeros(len(self.kinds), dtype=np.int64)
        counts[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return counts

    @property
    def is_covariate(self) -> np.ndarray:
        found = np.zeros(len(self.kinds), dtype=bool)
        found[list(self.covariates)] = True
        return found

    @property
    def covariate_names(self) -> list[str]:
        return self.names[list(self.covariates)].tolist()

    @property
    def is_measured(self) -> np.ndarray:
        """True for each numeric feature that is no date."""
        found = self.kinds == NUMERIC
        found[[*self.dates, *self.covariates]] = False
        return found

    @property
    def value_kind(self) -> str | None:
        """What the measurements are, if that is known and they are all of one layer."""
        present = [0] if self.layer_of is None else np.unique(self.layer_of[self.layer_of >= 0])
        return self.layers[present[0]].values if len(present) == 1 else None

    def with_covariates(self, names: str | Iterable[str] | None) -> "Schema":
        """With these columns as covariates too."""
        if not (wanted := [names] if isinstance(names, str) else [] if names is None else list(names)):
            return self
        for name in (name for name in wanted if name not in self.names):
            raise unknown("column", name, self.names)
        return replace(self, covariates=_positions(self.is_covariate | pd.Index(self.names).isin(wanted)))

    def with_roles_of(self, source: "Schema", columns: np.ndarray) -> "Schema":
        """With the roles of the `columns` of `source`, from which these columns were made."""
        covariates = _positions(source.is_covariate[columns]) if source.covariates else ()
        layer_of = None if source.layer_of is None else source.layer_of[columns]
        return replace(self, covariates=covariates, layers=source.layers, layer_of=layer_of)

    def beside(self, other: "Schema") -> "Schema":
        """These columns, and then the other's, which are of the same layers."""
        n = len(self.kinds)
        layers = [
            np.zeros(len(one.kinds), np.int8) if one.layer_of is None else one.layer_of
            for one in (self, other)
        ]
        return replace(
            self,
            names=np.append(self.names, other.names),
            kinds=np.append(self.kinds, other.kinds),
            levels=self.levels | {n + j: levels for j, levels in other.levels.items()},
            dates=(*self.dates, *(n + j for j in other.dates)),
            covariates=(*self.covariates, *(n + j for j in other.covariates)),
            layer_of=None if self.layer_of is None else np.concatenate(layers),
        )

    def select(self, columns: np.ndarray) -> "Schema":
        kept = np.arange(len(self.kinds))[columns]
        kinds = self.kinds[kept]
        levels = {j: self.levels[kept[j]] for j in np.flatnonzero(kinds).tolist()}
        dates = _positions(np.isin(kept, self.dates)) if self.dates else ()
        return Schema(self.names[kept], self.named, kinds, levels, dates).with_roles_of(self, kept)

    def matches_by_name(self, values: Any) -> bool:
        if not isinstance(values, pd.DataFrame):
            return False
        return _names(values) is not None or bool(pd.Index(self.names).isin(values.columns.astype(str)).all())

    def align(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame's columns in this order: by name where both sides have names, else by position."""
        names = _names(frame)
        if not self.named:
            is_shuffled = names is not None and set(frame.columns) == set(range(frame.shape[1]))
            return frame.sort_index(axis=1) if is_shuffled else frame
        if names is None:
            if not self.matches_by_name(frame):
                return frame
            names = frame.columns.astype(str)
        if np.array_equal(names.to_numpy(dtype=object), self.names):
            return frame
        wanted = pd.Index(self.names)
        if len(missing := wanted[~wanted.isin(names)]):
            raise SiftvoteError(f"The model needs columns that the table lacks: {listing(missing)}.")
        return frame.set_axis(names, axis=1)[wanted]

    def codes(self, j: int, column: pd.Series) -> np.ndarray:
        """Positions among column j's categories, with BLANK and UNSEEN for the rest."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            found, distinct = column.cat.codes.to_numpy(), column.cat.categories
        else:
            found, distinct = pd.factorize(column)
        position: dict[Any, int] = {_spelling(level): k for k, level in enumerate(self.levels[j])}
        position |= {level: k for k, level in enumerate(self.levels[j])}
        known = [position.get(value, position.get(_spelling(value), UNSEEN)) for value in distinct.tolist()]
        return np.array([*known, BLANK], dtype=np.int32)[found]

    def unseen(self, frame: pd.DataFrame) -> dict[str, Any]:
        """For each column of an aligned frame that has any, the first category that training never saw."""
        found = ((j, self.codes(j, frame.iloc[:, j]) == UNSEEN) for j in self.levels)
        return {self.names[j]: frame.iloc[new, j].tolist()[0] for j, new in found if new.any()}

    def numbers(self, j: int, column: pd.Series) -> np.ndarray:
        """Numeric column j as floats. Dates count days since 1970."""
        if column.dtype.kind == "M":
            column = (
                pd.to_datetime(column.astype(object)) if isinstance(column.dtype, pd.ArrowDtype) else column
            )
            column = column - pd.Timestamp(0, tz=column.dt.tz)
        if column.dtype.kind == "m":
            column = column / pd.Timedelta(days=1)
        if not _is_number(column.dtype):
            parsed = pd.to_numeric(column.astype(object), errors="coerce")
            if (text := (parsed.isna() & column.notna() & (column != "")).to_numpy(dtype=bool)).any():
                row = int(text.argmax())
                raise SiftvoteError(
                    f"Column {self.names[j]!r} held numbers in training, but row {row + 1} has "
                    f"{column.iloc[row]!r}. Correct the cell or leave it blank."
                )
            column = parsed
        return column.to_numpy(dtype=np.float64, na_value=np.nan)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """An aligned frame as floats. A category that training never saw counts as missing."""
        plain = _number_columns(frame) & (self.kinds == NUMERIC)
        if plain.all():
            values = np.ascontiguousarray(frame.to_numpy(dtype=np.float64, na_value=np.nan)).view()
            with suppress(ValueError):  # pandas locks its views, and a locked array would be copied.
                values.flags.writeable = True
            return values
        values = np.empty(frame.shape)
        for part in blocks(len(numbers := np.flatnonzero(plain)), len(frame), 1000):
            values[:, numbers[part]] = frame.iloc[:, numbers[part]].to_numpy(np.float64, na_value=np.nan)
        for j in np.flatnonzero(~plain).tolist():
            if self.kinds[j] == NUMERIC:
                values[:, j] = self.numbers(j, frame.iloc[:, j])
            else:
                codes = self.codes(j, frame.iloc[:, j])
                values[:, j] = np.where(codes < 0, np.nan, codes)
        return values


def check_width(n_columns: int, schema: Schema, owner: str) -> None:
    if n_columns != len(schema.kinds):
        raise SiftvoteError(
            f"X has {n_columns} features, but {owner} is expecting {len(schema.kinds)} features as input."
        )


@lru_cache(maxsize=1)
def _numbered(n_columns: int) -> np.ndarray:
    return np.array([f"x{j}" for j in range(n_columns)], dtype=object)
