"""Imputing, normalising, scaling and encoding, all learnt from training rows."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.storable import storable
from siftvote.data.schema import BLANK, NOMINAL, NUMERIC, Schema
from siftvote.data.table import Table
from siftvote.estimators.base import TableTransformer
from siftvote.preprocessing import signals
from siftvote.preprocessing.imputation import IMPUTATIONS, Imputer
from siftvote.preprocessing.ranks import learn_knots, ranks
from siftvote.preprocessing.scaling import SCALINGS, apply_scaling, learn_scaling

MAX_INDICATORS = 200
MAX_ENCODED_CELLS = 500_000_000


@storable
class Preparation(TransformerMixin, TableTransformer):
    """Turns a raw table into complete, scaled numbers. The steps run in the order of the parameters.

    Parameters
    ----------
    max_missing : drop a column that is blank in more than this share of the training rows.
    impute : "median", "half-minimum" (for values below a detection limit) or "knn".
    normalize : None, "total" (sum to 1), "quotient" (PQN) or "snv", along each row.
    log : take a base-10 log that stays finite at zero.
    derivative, window : a Savitzky-Golay derivative (1 or 2) along each row; 0 for none.
    rank : replace each value by its rank in its column, from 0 to 1.
    scale : "unit" (mean 0, variance 1), "pareto", "range" (0 to 1), "robust", "centre" or "none".
    one_hot : ordinal columns become scaled ranks. Each nominal column becomes 0/1 columns, after the
        others, for its 200 commonest categories, a blank being one. If False, both kinds pass unchanged.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"dose": [1.0, None, 3.0], "site": ["a", "b", "a"]})
    >>> Preparation(scale="range").fit_transform(table).tolist()
    [[0.0, 1.0, 0.0], [0.5, 0.0, 1.0], [1.0, 1.0, 0.0]]
    """

    numbers_: np.ndarray
    categorical_: np.ndarray
    categories_: list[list[int]]
    imputer_: Imputer | None
    reference_: np.ndarray
    log_floor_: float
    knots_: np.ndarray | None
    scaling_: tuple[np.ndarray, np.ndarray] | None
    output_: Schema

    def __init__(
        self,
        *,
        max_missing: float = 1.0,
        impute: str = "median",
        normalize: str | None = None,
        log: bool = False,
        derivative: int = 0,
        window: int = 11,
        rank: bool = False,
        scale: str = "unit",
        one_hot: bool = True,
    ) -> None:
        self.max_missing = max_missing
        self.impute = impute
        self.normalize = normalize
        self.log = log
        self.derivative = derivative
        self.window = window
        self.rank = rank
        self.scale = scale
        self.one_hot = one_hot

    def fit(self, X: Any, y: Any = None) -> Self:
        return self.fit_table(self._learn_table(X))

    def fit_table(self, table: Table, rows: np.ndarray | None = None) -> Self:
        """`fit` on a Table. With `rows`, it learns from those alone and may only transform that very table.

        That is quicker: columns without a blank need no median, and plain scaling needs no copy.
        """
        self._check_parameters()
        self.schema_ = table.schema
        gappy = None if rows is None else table.has_blanks
        is_complete = gappy is not None and not gappy.any()
        only_scales = is_complete and not (table.schema.levels or self._corrects_rows or self.rank)
        if rows is not None and not only_scales:
            table, rows = table.take(rows), None
        self._choose_columns(table)
        values, self.imputer_ = _columns(table.values, self.numbers_), None
        if not is_complete:
            self.imputer_ = Imputer.learn(
                values, self.impute, None if gappy is None else gappy[self.numbers_]
            )
            values = self.imputer_.fill(values)
        values = self._correct_rows(values, learn=True)
        self.knots_ = learn_knots(values) if self.rank else None
        self.scaling_ = (
            None if self.scale == "none" else learn_scaling(self._ranked(values), self.scale, rows)
        )
        self.output_ = self._output_schema()
        return self

    @property
    def _corrects_rows(self) -> bool:
        return bool(self.normalize or self.log or self.derivative)

    def _check_parameters(self) -> None:
        check_choice("imputation", self.impute, IMPUTATIONS)
        check_choice("normalisation", self.normalize, (*signals.NORMALISATIONS, None))
        check_choice("derivative", self.derivative, (0, 1, 2))
        check_choice("scaling", self.scale, SCALINGS)
        if not 0 <= self.max_missing <= 1:
            raise SiftvoteError(f"max_missing is a share from 0 to 1, not {self.max_missing}.")

    def _choose_columns(self, table: Table) -> None:
        kinds = table.schema.kinds
        if not table.schema.levels and self.max_missing == 1:
            self.numbers_, self.categorical_, self.categories_ = np.arange(len(kinds)), np.arange(0), []
            return
        kept = np.ones(len(kinds), dtype=bool)
        if self.max_missing < 1:
            kept = np.isnan(table.values).mean(axis=0) <= self.max_missing
            if not kept.any():
                raise SiftvoteError(f"Every column is over {self.max_missing:.0%} blank. Raise max_missing.")
        as_number = kinds != NOMINAL if self.one_hot else kinds == NUMERIC
        self.numbers_ = np.flatnonzero(kept & as_number)
        self.categorical_ = np.flatnonzero(kept & ~as_number)
        self.categories_ = [_commonest(table.values[:, j]) for j in self.categorical_ if self.one_hot]

    def _correct_rows(self, values: np.ndarray, learn: bool = False) -> np.ndarray:
        """Normalise, take logs and derive, on measured columns only: ranks are no part of a spectrum."""
        if not self._corrects_rows:
            return values
        measured = self.schema_.kinds[self.numbers_] == NUMERIC
        if not measured.any():
            return values
        profile = values[:, measured]
        if self.normalize == "total":
            profile = signals.total_sum(profile)
        elif self.normalize == "quotient":
            if learn:
                self.reference_ = signals.quotient_reference(profile)
            profile = signals.probabilistic_quotient(profile, self.reference_)
        if self.log:
            if learn:
                self.log_floor_ = signals.log_floor(profile)
            profile = signals.generalised_log(profile, self.log_floor_)
        if self.normalize == "snv":  # After the log, because it makes half of the values negative.
            profile = signals.standard_normal_variate(profile)
        if self.derivative:
            profile = signals.savitzky_golay(profile, self.derivative, self.window)
        corrected = values.copy()
        corrected[:, measured] = profile
        return corrected

    def _ranked(self, values: np.ndarray) -> np.ndarray:
        return values if self.knots_ is None else ranks(np.ascontiguousarray(values), self.knots_)

    def _output_schema(self) -> Schema:
        schema = self.schema_
        schema = replace(schema, dates=()) if schema.dates else schema  # Prepared, they are plain numbers.
        if not schema.levels and len(self.numbers_) == len(schema.kinds):
            return schema
        if not self.one_hot:
            return schema.select(self.source_columns_)
        indicators = [
            f"{schema.names[j]}={'(blank)' if code == BLANK else schema.levels[j][code]}"
            for j, codes in zip(self.categorical_.tolist(), self.categories_, strict=True)
            for code in codes
        ]
        names = np.array([*schema.names[self.numbers_], *indicators], dtype=object)
        return Schema(names, schema.named, np.zeros(len(names), dtype=np.int8), {})

    @property
    def source_columns_(self) -> np.ndarray:
        """For each prepared column, the position of the column that it comes from."""
        if not self.one_hot:
            return np.union1d(self.numbers_, self.categorical_)
        return np.append(self.numbers_, self.categorical_.repeat([len(kept) for kept in self.categories_]))

    def transform_table(self, table: Table) -> Table:
        values = _columns(table.values, self.numbers_)
        values = self._ranked(self._correct_rows(self.imputer_.fill(values) if self.imputer_ else values))
        if self.scaling_ is not None:
            values = apply_scaling(values, *self.scaling_)
        if not len(self.categorical_):
            return table.with_values(np.ascontiguousarray(values), self.output_)
        codes = table.values[:, self.categorical_]
        if self.one_hot:
            if (n_cells := len(codes) * len(self.output_.names)) > MAX_ENCODED_CELLS:
                raise SiftvoteError(
                    f"One-hot encoded, the table has {n_cells:,} cells and the limit is "
                    f"{MAX_ENCODED_CELLS:,}. Drop columns with many categories, or use the recipe chaid."
                )
            codes = np.nan_to_num(codes, nan=BLANK)
            indicators = [codes[:, [k]] == kept for k, kept in enumerate(self.categories_)]
            return table.with_values(np.ascontiguousarray(np.hstack([values, *indicators])), self.output_)
        order = np.argsort(np.concatenate([self.numbers_, self.categorical_]))
        return table.with_values(np.hstack([values, codes]).take(order, axis=1), self.output_)

    def transform(self, X: Any) -> Any:
        """An array of numbers, or a DataFrame if categorical columns remain."""
        given = self._read_table(X)
        table = self.transform_table(given)
        if table.schema.levels:
            return table.to_frame().set_axis(X.index) if isinstance(X, pd.DataFrame) else table.to_frame()
        return table.values.copy() if table.values is given.values else table.values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        if input_features is None or self.schema_.named or self.schema_.levels:
            return self.output_.names.copy()
        return np.asarray(input_features, dtype=object)[self.numbers_]


def _columns(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return values if len(chosen) == values.shape[1] else values.take(chosen, axis=1)


def _commonest(column: np.ndarray) -> list[int]:
    counts = np.bincount(np.nan_to_num(column, nan=BLANK).astype(np.intp) - BLANK)
    order = np.argsort(-counts, kind="stable")[: min(MAX_INDICATORS, np.count_nonzero(counts))]
    return (np.sort(order) + BLANK).tolist()
