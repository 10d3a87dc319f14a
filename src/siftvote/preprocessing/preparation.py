"""Imputing, normalising, scaling and encoding, all learnt from training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice, check_share
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.schema import NUMERIC, Schema
from siftvote.data.table import Table
from siftvote.data.value_kinds import with_kind
from siftvote.estimators.base import TableTransformer
from siftvote.preprocessing.baseline import BASELINES, BaselineCorrection
from siftvote.preprocessing.columns import BlankFilter, Encoding
from siftvote.preprocessing.depth import EvenDepth
from siftvote.preprocessing.derivative import Derivative
from siftvote.preprocessing.formula import Formula
from siftvote.preprocessing.imputation import IMPUTATIONS, Imputer, NonDetects
from siftvote.preprocessing.logarithm import GeneralisedLog, SkewedLog
from siftvote.preprocessing.normalization import NORMALISATIONS, Normalization, ScatterCorrection
from siftvote.preprocessing.profile import non_detect_columns
from siftvote.preprocessing.ranks import Ranks
from siftvote.preprocessing.scaling import SCALINGS, Scaling
from siftvote.preprocessing.step import Step, Training, after_steps, take_columns

#: In the order in which they run.
STEPS: list[type[Step]] = [
    EvenDepth,
    NonDetects,
    Imputer,
    BaselineCorrection,
    Normalization,
    GeneralisedLog,
    SkewedLog,
    ScatterCorrection,
    Derivative,
    Ranks,
    Scaling,
]
_CHOICES: dict[str, tuple[str, list[object]]] = {
    "impute": ("imputation", [None, *IMPUTATIONS]),
    "zeros": ("meaning of zeros", ["auto", "missing", "values"]),
    "baseline": ("baseline", [None, *BASELINES]),
    "normalize": ("normalisation", [None, *NORMALISATIONS]),
    "log": ("log", [False, True, "auto"]),
    "derivative": ("derivative", [0, 1, 2]),
    "scale": ("scaling", [*SCALINGS, "none"]),
}


@storable(version=2)
class Preparation(TransformerMixin, TableTransformer):
    """Turns a raw table into complete, scaled numbers.

    The steps run in the order of the parameters, but that "snv" and "msc" follow the log.

    Parameters
    ----------
    max_missing : float, default=1
        Drop a column that is blank in more than this share of the training rows.
    impute : {"median", "half-minimum", "knn"}, optional
        How to fill blanks; by default as non-detects where they go with low intensity, else by the median.
    zeros : {"auto", "missing", "values"}, default="auto"
        Whether zeros count as blanks. With "auto" they do where they plainly mean "not detected", and
        only for `max_missing` and `impute` if those are set.
    baseline : {"arpls", "asls", "snip"}, optional
        Subtract each spectrum's baseline.
    normalize : {"depth", "total", "quotient", "clr", "snv", "msc"}, optional
        Along each row: a sum of 1, the probabilistic quotient, centred log-ratios, the standard normal
        variate, or multiplicative scatter correction. Counts are first thinned to one depth, as they are
        for a log, and "depth" does only that.
    log : bool or "auto", default=False
        Take a base-10 log that stays finite at zero. "auto" takes it of amounts, never of logs, and of
        those plain columns that are skewed to the right and never negative.
    derivative : {0, 1, 2}, default=0
        A Savitzky-Golay derivative along each row, which stops at gaps in the axis.
    window : int, default=11
        The number of points in the derivative's window.
    rank : bool, default=False
        Replace each value by its rank in its column, from 0 to 1.
    scale : {"unit", "pareto", "range", "robust", "centre", "none"}, default="unit"
        How to scale columns. "unit" gives mean 0 and variance 1.
    one_hot : bool, default=True
        Ordinal columns become scaled ranks. Each nominal column becomes 0/1 columns, after the others, for
        its 200 commonest categories, a blank being one. If False, both kinds pass unchanged.
    covariates : list of str, optional
        Columns such as age, which are filled, scaled and encoded, and otherwise left alone.

    Attributes
    ----------
    steps_ : list
        The fitted numeric steps, in order.
    source_columns_ : ndarray
        For each prepared column, the position of the column that it comes from.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"dose": [1.0, None, 3.0], "site": ["a", "b", "a"]})
    >>> Preparation(scale="range").fit_transform(table).tolist()
    [[0.0, 1.0, 0.0], [0.5, 0.0, 1.0], [1.0, 1.0, 0.0]]
    """

    filter_: BlankFilter | None
    steps_: list[Step]
    encoding_: Encoding
    output_: Schema
    step_attributes = ("filter_", "steps_", "encoding_")

    def __init__(
        self,
        *,
        max_missing: float = 1.0,
        impute: str | None = None,
        zeros: str = "auto",
        baseline: str | None = None,
        normalize: str | None = None,
        log: bool | Literal["auto"] = False,
        derivative: int = 0,
        window: int = 11,
        rank: bool = False,
        scale: str = "unit",
        one_hot: bool = True,
        covariates: Sequence[str] | None = None,
    ) -> None:
        self.max_missing = max_missing
        self.impute = impute
        self.zeros = zeros
        self.baseline = baseline
        self.normalize = normalize
        self.log = log
        self.derivative = derivative
        self.window = window
        self.rank = rank
        self.scale = scale
        self.one_hot = one_hot
        self.covariates = covariates

    def fit(self, X: Data, y: ArrayLike | None = None) -> Self:
        """Learn from the table `X`. The classes `y` only show how far counts must be thinned."""
        return self.fit_table(self._learn_table(X), y=y)

    def fit_table(self, table: Table, rows: np.ndarray | None = None, y: ArrayLike | None = None) -> Self:
        """`fit` on a Table. With `rows`, it learns from those alone and may only transform that very table.

        That is quicker: columns without a blank need no median, and plain scaling needs no copy.
        """
        self._check_parameters()
        table = table.with_covariates([one for one in self.covariates or () if one in table.schema.names])
        self.schema_, self.filter_, non_detects = table.schema, None, None
        kept = np.arange(len(table.schema.kinds))
        if self.max_missing < 1 or self.impute or self.zeros == "missing":
            seen = table if rows is None else table.take(rows)
            non_detects = table.schema.is_measured & (self.zeros != "values")
            if self.zeros == "auto":
                non_detects = non_detect_columns(seen, non_detects)
            self.filter_ = BlankFilter.learn(
                seen.values, self.max_missing, non_detects, table.schema.is_covariate
            )
            kept = np.delete(kept, self.filter_.dropped)
        self.encoding_ = Encoding.learn(table, rows, kept, self.one_hot)
        training = Training(table, rows, self.encoding_.numeric, self)
        training.target = None if y is None else np.asarray(y)
        if non_detects is not None:
            training.non_detects = np.flatnonzero(non_detects[training.columns])
        for kind in STEPS:
            training.steps += list(kind.learn_each(training))
        self.steps_, self.output_ = training.steps, self.encoding_.output(table.schema)
        if kind_after := training.kind():
            self.output_ = with_kind(self.output_, kind_after)
        return self

    @property
    def settles(self) -> set[str]:
        """Which of a recipe's own choices these options make: "log", "normalize" and "derivative"."""
        is_shaped = bool(self.derivative or self.rank)
        made = {
            "log": self.log or is_shaped or self.normalize in ("clr", "snv", "msc"),
            "normalize": is_shaped or self.normalize not in (None, "depth"),
            "derivative": is_shaped,
        }
        return {choice for choice, is_made in made.items() if is_made}

    def _check_parameters(self) -> None:
        for name, (what, choices) in _CHOICES.items():
            check_choice(what, getattr(self, name), choices)
        check_share("max_missing", self.max_missing, may_be=(0, 1))

    @property
    def source_columns_(self) -> np.ndarray:
        return self.encoding_.sources

    def transform_table(self, table: Table, *, is_single: bool = False) -> Table:
        """With `is_single`, what the steps change may come in single precision."""
        values = take_columns(table.values, self.encoding_.numeric)
        values = after_steps(self.steps_, values, np.empty(values.shape, np.float32) if is_single else None)
        return table.with_values(
            np.ascontiguousarray(self.encoding_.join(values, table.values)), self.output_
        )

    def transform(self, X: Data) -> np.ndarray | pd.DataFrame:
        """An array of numbers, or a DataFrame if categorical columns remain."""
        given = self._read_table(X)
        table = self.transform_table(given)
        if table.schema.levels:
            return table.to_frame().set_axis(X.index) if isinstance(X, pd.DataFrame) else table.to_frame()
        return table.values.copy() if table.values is given.values else table.values

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The prepared columns' names. `input_features` names the columns of an unnamed training table."""
        check_is_fitted(self)
        known = self.schema_.names
        names = known if input_features is None else np.asarray(input_features, dtype=object)
        if self.schema_.named and not np.array_equal(names, known):
            raise SiftvoteError("input_features is not equal to feature_names_in_.")
        if len(names) != len(known):
            raise SiftvoteError(f"input_features should have length equal to {len(known)}, not {len(names)}.")
        return self.encoding_.output(replace(self.schema_, names=names)).names.copy()

    def formulas(self, columns: ArrayLike | None = None) -> list[Formula | None]:
        """Prepared columns as arithmetic on their input columns.

        Parameters
        ----------
        columns : array of int, optional
            Positions among the prepared columns; by default all.

        Returns
        -------
        list of Formula
            None stands for a column that depends on others or on ranks, as after `normalize`.
        """
        check_is_fitted(self)
        schema, numeric, sources = self.schema_, self.encoding_.numeric, self.source_columns_
        places, indicators = {j: k for k, j in enumerate(numeric.tolist())}, self.encoding_.indicators(schema)

        def formula_of(column: int) -> Formula | None:
            source = int(sources[column])
            if indicators and column >= len(numeric):
                return Formula(schema.names[source], category=indicators[column - len(numeric)][1])
            formula: Formula | None = Formula(
                schema.names[source], levels=tuple(map(str, schema.levels.get(source, ())))
            )
            for step in self.steps_ if source in places else ():
                formula = formula and step.extend(formula, places[source])
            return formula

        wanted = np.arange(len(sources)) if columns is None else np.asarray(columns)
        return [formula_of(column) for column in wanted.tolist()]

    @classmethod
    def upgrade_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 kept what every step had learnt in attributes of its own."""
        new = {name: value for name, value in state.items() if not name.endswith("_")} | {"zeros": "values"}
        if "output_" not in state:
            return new
        numeric, method = state["numbers_"], state["normalize"]
        measured = np.flatnonzero(state["schema_"].kinds[numeric] == NUMERIC)
        whole_axis = ((0, len(measured)),)
        on_measured = [
            method in {"total", "quotient"} and Normalization(measured, method, state.get("reference_")),
            state["log"] and GeneralisedLog(measured, state.get("log_floor_", 1.0)),
            method == "snv" and ScatterCorrection(measured),
            state["derivative"] and Derivative(measured, state["derivative"], state["window"], whole_axis),
        ]
        steps = [
            state["imputer_"],
            *(on_measured if len(measured) else ()),
            state["knots_"] is not None and Ranks(np.arange(len(numeric)), state["knots_"]),
            state["scaling_"] and Scaling(state["scale"], *state["scaling_"]),
        ]
        categories = state["categories_"] if state["one_hot"] else None
        return new | {
            "schema_": state["schema_"],
            "output_": state["output_"],
            "filter_": None,
            "steps_": [step for step in steps if step],
            "encoding_": Encoding(numeric, state["categorical_"], categories),
        }
