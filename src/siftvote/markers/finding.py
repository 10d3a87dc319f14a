"""The table of markers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import false_discovery_control

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.labels import encode_labels, require_two_classes
from siftvote.core.parallel import parallel_map
from siftvote.core.positive import positive_position
from siftvote.core.seeds import stream
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table, as_table
from siftvote.markers.design import Design
from siftvote.markers.features import Tested
from siftvote.markers.ranks import column_aucs, simes
from siftvote.markers.regression import class_tests
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.profile import Profile

FALSE_DISCOVERY_RATE = 0.1
MAX_ROWS, LEAST_PER_CLASS = 50_000, 5_000
LOG_FOLD, STANDARDISED, SHARES = "log2 fold change", "standardised difference", "difference in share"
_CHUNK_CELLS = 250_000
# They would change the effects' units. Logs are taken here.
_UNWANTED_STEPS = ("log", "rank", "scale", "one_hot", "covariates")


@dataclass(eq=False, repr=False)
class Markers:
    """Each feature's test. `find_markers` returns one.

    Attributes
    ----------
    table : DataFrame
        The content of markers.csv, from the least p-value on.
    classes : ndarray
        The classes.
    positive : int
        With two classes, the position of the one in which a feature with a positive effect is higher.
    unit : str
        What was taken as independent: "samples", "subjects" or "pairs".
    adjusted_for : list of str
        The covariates, and "batch".
    is_testable : bool
        False if the design leaves no way to compare the classes, as when each batch holds only one.
    tested, terms, codes
        For plots: the numbers that were tested, each marker's place among them, and the rows' classes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> find_markers(*load_wine(return_X_y=True, as_frame=True)).confirmed[0]
    'flavanoids'
    """

    table: pd.DataFrame
    classes: np.ndarray
    positive: int
    unit: str
    adjusted_for: list[str]
    is_testable: bool
    tested: Tested
    terms: np.ndarray
    codes: np.ndarray

    @property
    def confirmed(self) -> list[str]:
        """The features that pass a false discovery rate of 10%, from the least p-value on."""
        return self.table["feature"][self.table["q"] <= FALSE_DISCOVERY_RATE].tolist()

    @cached_property
    def axis(self) -> pd.Series | None:
        """If the rows are spectra, each feature's place on their axis, by name."""
        table = self.tested.table
        if not ((profile := Profile(table)).is_spectrum or profile.has_smooth_mean):
            return None
        names = pd.Series(table.schema.names, table.schema.names)[table.schema.kinds == NUMERIC]
        axis = names.str.extract(r"(\d+(?:\.\d+)?)")[0].dropna().astype(float)
        is_axis = len(axis) > 0.75 * table.shape[1] and abs(np.sign(np.diff(axis)).mean()) > 0.9
        return axis if is_axis else None

    def __repr__(self) -> str:
        return f"Markers({len(self.confirmed):,} of {len(self.table):,} features confirmed)"


def find_markers(
    X: Data,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    batch: ArrayLike | None = None,
    covariates: Sequence[str] = (),
    sample_weight: ArrayLike | None = None,
    positive: object = None,
    prepare: dict[str, Any] | None = None,
    n_jobs: int | None = -1,
) -> Markers:
    """Test each feature for a difference between the classes, and control the false discovery rate.

    Parameters
    ----------
    X : DataFrame or array
        The samples. Columns may be nominal, and values missing.
    y : array-like
        Their classes.
    groups : array-like, optional
        Each row's subject. Replicates are averaged, and subjects with several classes are their own controls.
    batch : array-like, optional
        Each row's plate, site or cohort. Classes are compared within batches.
    covariates : list of str, default=()
        Columns of `X` to adjust for. They are not tested.
    sample_weight : array-like, optional
        Row weights, as a survey has.
    positive : optional
        With two classes, the one in which a positive effect is higher. By default it is the one opposite a
        class such as "control", and else the second.
    prepare : dict, optional
        Options of a `Preparation` that comes first. `log` is "auto" unless given, and nothing is scaled.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.

    Returns
    -------
    Markers

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> best = find_markers(*load_iris(return_X_y=True, as_frame=True)).table.iloc[0]
    >>> best["feature"], int(best["higher_in"])
    ('petal length (cm)', 2)
    """
    rows = as_rows(X, y, groups, sample_weight)
    if batch is not None:
        if np.shape(batch) != (len(rows),):
            raise SiftvoteError(f"batch must have one value for each of the {len(rows):,} rows.")
        rows = rows.with_roles(batch=np.asarray(batch))
    classes, codes = encode_labels(y, len(rows))
    if len(kept := _rows_to_test(rows, codes)) < len(rows):
        present, codes = np.unique(codes[kept], return_inverse=True)
        rows, classes = rows.take(kept), classes[present]
    require_two_classes(classes)
    table, beside = _without(as_table(rows), covariates := list(covariates))
    design, prepare = Design.of(codes, table.roles, beside), prepare or {}
    tested = Tested.of(_prepared(table, prepare), prepare.get("log", "auto"))
    side = positive_position(classes, positive) if len(classes) == 2 else 0

    size = max(1, _CHUNK_CELLS // len(table))
    chunks = np.split(np.arange(len(tested.columns)), np.arange(size, len(tested.columns), size))
    parts = list(parallel_map(_figures, chunks, tested, design, codes, side, n_jobs=n_jobs))
    figures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    p, terms = simes(figures["p"], tested.columns)
    order = np.lexsort((-np.abs(np.nan_to_num(figures["standardised"][terms])), p))
    markers = _marker_table(tested, classes, terms[order], figures, p[order])
    adjusted_for = covariates + ["batch"] * (table.roles.batch is not None)
    is_testable = bool(figures["has_contrast"].any())
    return Markers(
        markers, classes, side, design.unit, adjusted_for, is_testable, tested, terms[order], codes
    )


def _rows_to_test(rows: Rows, codes: np.ndarray) -> np.ndarray:
    """The rows that have weight. Of a long table, a sample of whole subjects that spares small classes."""
    is_kept = rows.weights > 0
    if len(rows) > MAX_ROWS and rows.roles.share is None:
        subjects = np.arange(len(rows)) if rows.roles.subject is None else pd.factorize(rows.roles.subject)[0]
        chances = np.maximum(MAX_ROWS / len(rows), LEAST_PER_CLASS / np.bincount(codes))
        # With few subjects, it is their rows that are many.
        draws = stream(0).random(len(rows))
        is_kept &= (draws[subjects] if subjects.max() > MAX_ROWS // 10 else draws) < chances[codes]
    return np.flatnonzero(is_kept)


def _without(table: Table, covariates: list[str]) -> tuple[Table, np.ndarray]:
    """The features, and the covariates as complete, scaled numbers."""
    if not covariates:
        return table, np.empty((len(table), 0))
    for name in set(covariates) - set(table.schema.names):
        raise unknown("column", name, table.schema.names)
    is_covariate = pd.Index(table.schema.names).isin(covariates)
    if is_covariate.all():
        raise SiftvoteError("Every column is a covariate, so there is no feature to test.")
    beside = table.select(np.flatnonzero(is_covariate))
    return table.select(np.flatnonzero(~is_covariate)), Preparation().fit_table(beside).transform_table(
        beside
    ).values


def _prepared(table: Table, prepare: dict[str, Any]) -> Table:
    if not (options := {name: value for name, value in prepare.items() if name not in _UNWANTED_STEPS}):
        return table
    step = Preparation(**options, scale="none", one_hot=False).fit_table(table)
    prepared = step.transform_table(table)
    if step.impute:
        return prepared
    return prepared.with_values(
        np.where(np.isnan(table.values)[:, step.source_columns_], np.nan, prepared.values)
    )


def _figures(
    tested: Tested, design: Design, codes: np.ndarray, side: int, terms: np.ndarray
) -> dict[str, np.ndarray]:
    """Effects and AUCs set the class with the highest level against that with the lowest."""
    values, weights = tested.values(terms), tested.table.weights
    tests = class_tests(design, values)
    high = np.nan_to_num(tests.levels, nan=-np.inf).argmax(axis=1)
    low = np.nan_to_num(tests.levels, nan=np.inf).argmin(axis=1)
    gaps = np.fmax.reduce(tests.levels, axis=1) - np.fmin.reduce(tests.levels, axis=1)
    low = np.where(low == high, (high + 1) % tests.levels.shape[1], low)
    if tests.levels.shape[1] == 2:
        gaps = np.where(high == side, gaps, -gaps)
    sides = ((codes == code[:, None]) * weights for code in (high, low))
    with np.errstate(divide="ignore", invalid="ignore"):
        standardised = np.where(tests.spread > 1e-9 * np.abs(gaps), gaps / tests.spread, np.inf * gaps)
    return {
        "p": tests.p,
        "has_contrast": tests.has_contrast,
        "high": high,
        "low": low,
        "gap": np.where(tests.has_contrast, gaps, np.nan),
        "standardised": standardised,
        "auc": column_aucs(np.ascontiguousarray(values.T), *sides),
        "n": len(values) - np.isnan(values).sum(axis=0),
    }


def _marker_table(
    tested: Tested, classes: np.ndarray, terms: np.ndarray, figures: dict[str, np.ndarray], p: np.ndarray
) -> pd.DataFrame:
    own, schema = {name: values[terms] for name, values in figures.items()}, tested.table.schema
    columns, categories = tested.columns[terms], tested.categories[terms]
    is_logged, is_category = ~np.isnan(tested.offsets[terms]), categories >= 0
    table = pd.DataFrame(
        {
            "feature": schema.names[columns],
            "higher_in": np.where(own["has_contrast"], classes[own["high"]].astype(object), None),
            "effect": np.where(is_logged | is_category, own["gap"], own["standardised"]),
            "auc": own["auc"],
            "p": p,
            "q": false_discovery_control(p),
            "lower_in": np.where(own["has_contrast"], classes[own["low"]].astype(object), None),
            "effect_kind": np.select([is_logged, is_category], [LOG_FOLD, SHARES], STANDARDISED),
            "fold_change": np.exp2(np.where(is_logged, own["gap"], np.nan)),
            "standardised_difference": own["standardised"],
            "n": own["n"],
        }
    )
    if is_category.any():
        table["category"] = [
            str(schema.levels[j][code]) if 0 <= code < len(schema.levels.get(j, ())) else None
            for j, code in zip(columns.tolist(), categories.tolist(), strict=True)
        ]
    return table.infer_objects()
