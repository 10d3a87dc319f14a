"""The table of markers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.labels import encode_labels, require_two_classes
from siftvote.core.parallel import parallel_map
from siftvote.core.positive import positive_position
from siftvote.core.seeds import stream
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.schema import NUMERIC
from siftvote.data.table import Table, as_table
from siftvote.data.value_kinds import KINDS, filled, with_kind
from siftvote.markers.classes import class_figures, contrasts, least_p_values
from siftvote.markers.design import Design, indicators
from siftvote.markers.features import Tested
from siftvote.markers.moderation import p_values, q_values
from siftvote.markers.nuisance import with_drift, with_precision
from siftvote.markers.ranks import simes
from siftvote.markers.regression import Figures, fit_columns
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.profile import Profile

FALSE_DISCOVERY_RATE = 0.1
MAX_ROWS, LEAST_PER_CLASS = 50_000, 5_000
LOG_FOLD, LOG_DIFFERENCE = "log2 fold change", "difference of logs"
STANDARDISED, SHARES = "standardised difference", "difference in share"
_CHUNK_CELLS, _SAMPLED_COLUMNS, _FEWEST_SAMPLED = 250_000, 1000, 20
# The share of a feature's test that goes to its term with non-detects filled in.
_FILLED_SHARE = 0.1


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
        The covariates, "batch" and "run order".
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

    #: The words for what a marker is confirmed to do, and for its test.
    relation = "to differ between the classes"
    test_words = "the F test of a linear model"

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
    order: ArrayLike | None = None,
    covariates: Sequence[str] = (),
    values: str | None = None,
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
    order : array-like, optional
        Each row's place in the run. Smooth drift along it is allowed for.
    covariates : list of str, default=()
        Columns of `X` to adjust for. They are not tested.
    values : str, optional
        What the measurements are, such as "counts" or "log2". By default the table shows it.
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
    for name, role in {"batch": batch, "order": order}.items():
        if role is not None and np.shape(role) != (len(rows),):
            raise SiftvoteError(f"{name} must have one value for each of the {len(rows):,} rows.")
        rows = rows if role is None else rows.with_roles(**{name: np.asarray(role)})
    check_choice("kind of values", values, [None, *KINDS])
    classes, codes = encode_labels(y, len(rows))
    if len(kept := _rows_to_test(rows, codes)) < len(rows):
        present, codes = np.unique(codes[kept], return_inverse=True)
        rows, classes = rows.take(kept), classes[present]
    require_two_classes(classes)
    table = as_table(rows).with_covariates(covariates)
    table = table.with_values(table.values, with_kind(table.schema, values)) if values else table
    tested, design, adjusted_for = plan_tests(table, indicators(codes), codes, prepare or {})
    side = positive_position(classes, positive) if len(classes) == 2 else 0

    figures = in_chunks(_figures, tested, design, codes, side, n_jobs=n_jobs)
    markers, terms = marker_table(tested, figures, *least_p_values(tested, figures, codes))
    is_testable, names = figures["is_testable"][terms], classes.astype(object)
    markers.insert(1, "higher_in", np.where(is_testable, names[figures["high"][terms]], None))
    markers.insert(3, "auc", figures["auc"][terms])
    markers.insert(6, "lower_in", np.where(is_testable, names[figures["low"][terms]], None))
    return Markers(
        markers.infer_objects(),
        classes,
        side,
        design.unit,
        adjusted_for,
        bool(is_testable.any()),
        tested,
        terms,
        codes,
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


def plan_tests(
    table: Table, terms: np.ndarray, strata: np.ndarray, prepare: dict[str, Any]
) -> tuple[Tested, Design, list[str]]:
    """For any outcome, given as `terms`: what is tested, in which design, and what that adjusts for."""
    roles, beside = table.roles, np.empty((len(table), 0))
    if table.schema.is_covariate.all():
        raise SiftvoteError("Every column is a covariate, so there is no feature to test.")
    if table.schema.covariates:
        beside = Preparation().fit_table(table.covariates).transform_table(table.covariates).values
    tested, design = Tested.of(table.features, prepare, strata), Design.of(terms, strata, roles, beside)
    adjusted_for = table.schema.covariate_names + ["batch"] * (roles.batch is not None)
    n_terms = design.nuisance.size
    some = np.flatnonzero((tested.categories < 0) & np.isnan(tested.fills))
    some = some[:: 1 + len(some) // np.clip(_CHUNK_CELLS // len(table), 50, _SAMPLED_COLUMNS)]
    if len(some) and roles.order is not None:
        design = with_drift(design, roles, filled(tested.values(some)))
    if tested.is_assay[some].sum() >= _FEWEST_SAMPLED:
        design = with_precision(design, strata, filled(tested.values(some)))
    return tested, design, adjusted_for + ["run order"] * (design.nuisance.size > n_terms)


def in_chunks(find: Callable[..., Figures], tested: Tested, *shared: Any, n_jobs: int | None = -1) -> Figures:
    """`find(tested, *shared, terms)` for all terms, a few at a time."""
    size = max(1, _CHUNK_CELLS // len(tested.table))
    chunks = np.split(np.arange(len(tested.columns)), np.arange(size, len(tested.columns), size))
    parts = list(parallel_map(find, chunks, tested, *shared, n_jobs=n_jobs))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _figures(tested: Tested, design: Design, codes: np.ndarray, side: int, terms: np.ndarray) -> Figures:
    values = tested.values(terms)
    found = fit_columns(design, values, class_figures)
    given = tested.table.values.take(tested.columns[terms], axis=1)
    found |= {
        "n": len(given) - np.isnan(given).sum(axis=0),
        "n_detected": (given > 0).sum(axis=0),
        "highest": np.fmax.reduce(values),
    }
    return found | contrasts(found["levels"], values, codes, tested.table.weights, side)


def marker_table(
    tested: Tested, figures: Figures, least_p: np.ndarray, is_hopeless: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """The columns that every outcome has, from the least p-value on, and the term that each row reports.

    `figures` are those of `fit_columns`, with each term's effect as `gap` and its number of values as `n`.
    """
    schema, is_testable, has_one_unit = tested.table.schema, figures["is_testable"], tested.kind != "plain"
    p = np.maximum(
        p_values(
            figures,
            tested.categories < 0,
            tested.is_assay & np.isnan(tested.fills) & ~is_hopeless,
            has_one_unit,
        ),
        least_p,
    )
    is_filled, shares = ~np.isnan(tested.fills), np.ones(len(p))
    is_twice = np.isin(tested.columns, tested.columns[is_filled & ~is_hopeless])
    shares[is_twice] = 2 * np.where(is_filled, _FILLED_SHARE, 1 - _FILLED_SHARE)[is_twice]
    p, terms = simes(np.where(is_testable & ~(is_filled & is_hopeless), p / shares, np.inf), tested.columns)
    gaps, spread = np.where(is_testable, figures["gap"], np.nan), np.sqrt(figures["variance"].clip(0))
    with np.errstate(divide="ignore", invalid="ignore"):
        standardised = np.where(spread > 1e-9 * np.abs(gaps), gaps / spread, np.inf * gaps)
    order = np.lexsort((-np.abs(np.nan_to_num(standardised[terms])), p))
    p, terms = p[order].clip(max=1), terms[order]
    columns = tested.columns[terms]
    categories = tested.categories[terms]
    is_fold = tested.is_in_doublings[terms]
    # Plain columns have the one unit that suits them all, although a skewed one was tested by its log.
    is_own_unit = [is_fold & has_one_unit, tested.is_assay[terms] & (tested.kind == "logs"), categories >= 0]
    table = pd.DataFrame(
        {
            "feature": schema.names[columns],
            "effect": np.where(np.any(is_own_unit, axis=0), gaps[terms], standardised[terms]),
            "p": p,
            "q": q_values(p, np.bincount(tested.columns, is_testable & ~is_hopeless)[columns] > 0),
            "effect_kind": np.select(is_own_unit, [LOG_FOLD, LOG_DIFFERENCE, SHARES], STANDARDISED),
            "fold_change": np.exp2(np.where(is_fold, gaps[terms], np.nan)),
            "standardised_difference": standardised[terms],
            "n": figures["n"][terms],
        }
    )
    if (categories >= 0).any():
        table["category"] = [
            str(schema.levels[j][code]) if 0 <= code < len(schema.levels.get(j, ())) else None
            for j, code in zip(columns.tolist(), categories.tolist(), strict=True)
        ]
    return table, terms
