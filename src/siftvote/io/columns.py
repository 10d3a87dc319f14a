"""A file's columns, whatever its format, before any is given a role."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.memory import times_that_fit
from siftvote.core.storable import storable
from siftvote.io.cells import (
    BLANK,
    WORD,
    categorical,
    categories_of,
    fold,
    has_fraction,
    parse_numbers,
    proven_decimal,
    spell,
    text_array,
    tidy,
)
from siftvote.io.names import Names, comma_list, name_words

MAX_CELLS = 500_000_000
_BYTES_A_CELL = 22
_FEW_CODES = 12
_NUMBER = re.compile(r"\d{1,9}([.,]\d+)?")


def _name_key(name: str) -> str:
    """As `fold`, and the same for 901.50 and 901.5."""
    return repr(float(name.replace(",", "."))) if _NUMBER.fullmatch(name) else fold(name)


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise SiftvoteError(
            f"The table has {n_rows:,} rows and {n_columns:,} columns, and the limit is {MAX_CELLS:,} "
            "cells. Save fewer rows or columns."
        )
    times_that_fit(_BYTES_A_CELL * n_rows * n_columns, f"Reading {n_rows:,} x {n_columns:,} cells")


@storable
@dataclass(eq=False)
class Annotations:
    """What an export says about each feature, such as its m/z or its gene.

    Attributes
    ----------
    features : the features' names.
    columns : by heading, one number or text for each feature.
    """

    features: list[str] = field(default_factory=list)
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.columns)

    def to_frame(self) -> pd.DataFrame:
        """One row for each feature, indexed by its name."""
        return pd.DataFrame(self.columns, index=pd.Index(self.features, name="feature", dtype=object))

    def select(self, features: Iterable[str]) -> "Annotations":
        """The annotations of just these features."""
        rows = np.flatnonzero(pd.Index(self.features, dtype=object).isin(list(features)))
        return Annotations(
            [self.features[row] for row in rows], {name: cells[rows] for name, cells in self.columns.items()}
        )


@dataclass(eq=False)
class Columns:
    """Named columns, each readable as numbers and as text.

    Attributes:
        numbers: (columns, rows), with NaN where a cell is no number.
        kinds: (columns, rows), each cell's kind as `cells` defines it.
        spelling: gives a column's cells as the file has them.
        declared: the columns that the file itself declares to be categories or dates.
        target: the class column by the format's convention.
        weights: row weights that the format holds outside the columns.
        style: the separator, decimal mark and orientation that were found.
        codes: by column name, the value labels of an SPSS file, keyed by their codes as text.
        missing_ranges: by column name, its user-missing numbers as [lowest, highest] pairs.
        sparse: whether the format leaves out columns of zeros.
        id, weight_column, frequency_column: the columns that have these roles by the format's convention.
        values: what the measurements are, if the format or the layout says.
        repeated: the names that several columns had. Later ones are numbered from (2).
        metadata: the columns that describe a sample or a run, and are features only on request.
        variable_labels: by column name, the question or description behind it.
        annotations: what the file says about each feature.
    """

    names: list[str]
    numbers: np.ndarray
    kinds: np.ndarray
    spelling: Callable[[int], pd.Categorical]
    declared: dict[int, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    target: str | None = None
    weights: np.ndarray | None = None
    style: dict[str, Any] = field(default_factory=dict)
    sparse: bool = False
    values: str | None = None
    id: str | None = None
    weight_column: str | None = None
    frequency_column: str | None = None
    repeated: set[str] = field(default_factory=set)
    metadata: set[int] = field(default_factory=set)
    variable_labels: dict[str, str] = field(default_factory=dict)
    annotations: Annotations = field(default_factory=Annotations)
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_ranges: dict[str, list[list[float]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rename(self.names)

    def rename(self, names: list[str]) -> None:
        """Take these names, with a number for each that is blank or repeats."""
        self.names = [tidy(name) or f"column {j + 1}" for j, name in enumerate(names)]
        for cached in ("_positions", "_folded", "wordy_names"):
            vars(self).pop(cached, None)
        if len(set(self.names)) == len(self.names):
            return
        taken, copies = set(self.names), Counter[str]()
        for j, name in enumerate(self.names):
            copies[name] += 1
            if copies[name] > 1:
                while f"{name} ({copies[name]})" in taken:
                    copies[name] += 1
                self.names[j] = f"{name} ({copies[name]})"
                self.repeated.add(name)

    @classmethod
    def typed(cls, names: list[str], numbers: np.ndarray, declared: dict[int, Any], **rest: Any) -> "Columns":
        """Columns from a format that knows its types."""

        def spelling(j: int) -> pd.Categorical:
            if isinstance(declared.get(j), pd.Categorical):
                return declared[j]
            codes, distinct = pd.factorize(declared.get(j, numbers[j]))
            return categorical(codes, map(spell, distinct.tolist()))

        return cls(names, numbers, np.isnan(numbers) * np.uint8(BLANK), spelling, declared, **rest)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Columns":
        """Typed columns. Text is left to be judged as in a CSV file, unless it is codes such as "01"."""
        plain = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
        numbers = np.full(frame.shape[::-1], np.nan)
        numbers[plain] = frame.iloc[:, plain].to_numpy(dtype=np.float64, na_value=np.nan).T
        columns = cls.typed([str(name) for name in frame.columns], numbers, {})
        texts: dict[int, pd.Categorical] = {}
        # Floats cannot tell long identifiers apart.
        for j in np.flatnonzero(~plain | (np.abs(numbers[:, :100]) > 2**53).any(axis=1)).tolist():
            column = frame.iloc[:, j]
            content = pd.api.types.infer_dtype(column)
            if content in {"datetime64", "datetime", "date"}:
                columns.declared[j] = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)
            elif content == "categorical":
                levels = (tidy(spell(level)) for level in column.cat.categories.tolist())
                columns.declared[j] = categorical(column.cat.codes.to_numpy(), levels, column.cat.ordered)
            else:
                codes, distinct = pd.factorize(column.map(spell, "ignore") if "mixed" in content else column)
                cells = text_array([*map(spell, distinct.tolist()), ""])
                texts[j] = categories_of(cells).take(codes)
                decimal = proven_decimal(cells, ",") or "."
                values, kinds = parse_numbers(cells, decimal)
                numbers[j], columns.kinds[j] = values[codes], kinds[codes]
                is_coded = len(distinct) <= _FEW_CODES or any(
                    re.match(r"0\d", one) for one in texts[j].categories[:999]
                )
                if (
                    content == "string"
                    and kinds.max() <= BLANK
                    and is_coded
                    and not has_fraction(values).any()
                ):
                    columns.declared[j] = texts[j]
        typed_spelling = columns.spelling
        columns.spelling = lambda j: texts[j] if j in texts else typed_spelling(j)
        return columns

    @property
    def n_rows(self) -> int:
        return self.numbers.shape[1]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for j, key in enumerate(map(_name_key, self.names)):
            positions[key] = None if key in positions else j
        return positions

    def find(self, name: str | None) -> int | None:
        """The column of this name, or the only one that differs in just case, spacing or closing zeros."""
        if name is None:
            return None
        exact = self._positions.get(tidy(str(name)))
        return self._folded.get(_name_key(str(name))) if exact is None else exact

    @cached_property
    def wordy_names(self) -> list[str]:
        """The names that may be a role's, which spares a look at thousands of genes or wavelengths."""
        return [name for name in self.names if not name[-1].isdigit()]

    def called(self, *patterns: str | re.Pattern[str]) -> list[int]:
        """The columns whose names, in plain words, fit a pattern. Those of the first pattern come first."""
        words = list(map(name_words, self.names))
        return [j for pattern in patterns for j, name in enumerate(words) if re.fullmatch(pattern, name)]

    def decimal_mark(self, j: int) -> str:
        return self.style.get("marks", {}).get(self.names[j], self.style.get("decimal", "."))

    def is_repeated(self, name: str) -> bool:
        return name in self.repeated or re.sub(r" \(\d+\)$", "", name) in self.repeated

    def has(self, name: str) -> bool:
        return self.find(name) is not None

    def take(self, rows: np.ndarray) -> "Columns":
        """These rows, of which -1 is a blank one."""
        numbers, kinds = self.numbers.take(rows, axis=1), self.kinds.take(rows, axis=1)
        numbers[:, rows < 0], kinds[:, rows < 0] = np.nan, BLANK
        spelling = self.spelling
        return replace(
            self,
            numbers=numbers,
            kinds=kinds,
            spelling=lambda j: spelling(j).take(rows, allow_fill=True),
            declared={
                j: one.take(rows, allow_fill=True, fill_value=np.nan) for j, one in self.declared.items()
            },
            weights=None if self.weights is None else self.weights[rows],
        )

    def select(self, positions: list[int]) -> "Columns":
        """These columns."""
        if positions == list(range(len(self.names))):
            return self
        spelling = self.spelling
        return replace(
            self,
            names=[self.names[j] for j in positions],
            numbers=self.numbers[positions],
            kinds=self.kinds[positions],
            spelling=lambda k: spelling(positions[k]),
            declared={k: self.declared[j] for k, j in enumerate(positions) if j in self.declared},
            metadata={k for k, j in enumerate(positions) if j in self.metadata},
        )

    def beside(self, other: "Columns") -> "Columns":
        """These columns, and after them another's."""
        width, own, others = len(self.names), self.spelling, other.spelling
        return replace(
            self,
            names=self.names + other.names,
            numbers=np.vstack([self.numbers, other.numbers]),
            kinds=np.vstack([self.kinds, other.kinds]),
            spelling=lambda j: own(j) if j < width else others(j - width),
            declared=self.declared | {width + j: one for j, one in other.declared.items()},
            repeated=self.repeated | other.repeated,
            codes=other.codes | self.codes,
            variable_labels=other.variable_labels | self.variable_labels,
        )

    def _equals_its_namesakes(self, j: int) -> bool:
        others = [k for k, name in enumerate(self.names) if name.startswith(f"{self.names[j]} (")]
        return bool(others) and all((self.texts(k) == self.texts(j)).all() for k in others)

    def require(self, name: str) -> int:
        if (j := self.find(name)) is None:
            raise unknown("column", name, self.names)
        if self.names[j] in self.repeated and not self._equals_its_namesakes(j):
            raise SiftvoteError(f"Several columns are named {self.names[j]!r}. Give each its own name.")
        return j

    def choose(self, choices: Names) -> np.ndarray:
        """A mask of the columns given by name, as a range "first:last" or as a pattern with * and ?."""
        chosen = np.zeros(len(self.names), dtype=bool)
        for choice in comma_list(choices, self.has):
            j = self.find(choice)
            if j is not None and choice.endswith((":", "..")) and self.names[j][-1] != choice[-1]:
                j = None  # An open range, and not the name with a stray colon.
            matches = [j] if j is not None else self._range(choice) or self._pattern(choice)
            if not matches:
                raise unknown("column", choice, self.names)
            chosen[matches] = True
        return chosen

    def _range(self, choice: str) -> list[int]:
        for colon in re.finditer(r":|\.\.", choice):
            ends = choice[: colon.start()], choice[colon.end() :]
            first = self.find(ends[0]) if ends[0] else 0
            last = self.find(ends[1]) if ends[1] else len(self.names) - 1
            if first is not None and last is not None:
                return list(range(min(first, last), max(first, last) + 1))
            # A spectrum's columns are named by numbers, which need not be hit exactly.
            bounds = parse_numbers(text_array(ends))[0]
            if not np.isnan(bounds).any():
                axis = parse_numbers(text_array(name.replace(",", ".") for name in self.names))[0]
                return np.flatnonzero((axis >= bounds.min()) & (axis <= bounds.max())).tolist()
        return []

    def _pattern(self, choice: str) -> list[int]:
        pattern = re.compile(translate(choice))
        return [j for j, name in enumerate(self.names) if pattern.match(name)]

    def texts(self, j: int, gaps: Collection[str] = ()) -> np.ndarray:
        """A column's cells as text, with "" for those that are blank or among `gaps`."""
        levels = (column := self.spelling(j)).categories
        return np.append(np.where(levels.isin(gaps), "", levels.to_numpy(dtype=object)), "")[column.codes]

    def strict_numbers(self, j: int, allowed: Iterable[str] = ()) -> np.ndarray:
        """A column that has to be numeric. Of words, only the `allowed` ones count as missing."""
        values, kinds = self.numbers[j], self.kinds[j]
        if j in self.declared and np.isnan(values).all():
            values, kinds = parse_numbers(text_array(self.texts(j)))
        if len(rows := np.flatnonzero(kinds == WORD)):
            known = set(allowed)
            for row, word in zip(rows.tolist(), self.texts(j)[rows], strict=True):
                if word not in known:
                    raise SiftvoteError(
                        f"Column {self.names[j]!r} must hold numbers, but row {row + 1} has {word!r}. "
                        "Correct the cell, or list it in `missing`."
                    )
        return values
