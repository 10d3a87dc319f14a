"""What the panels of all outcomes share: a few features, and a model that needs no others."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import SiftvoteError, check_count, unknown
from siftvote.core.parallel import one_blas_thread
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.text import count, listing
from siftvote.data.rows import Data
from siftvote.data.schema import Schema
from siftvote.data.table import Table
from siftvote.estimators.base import Supervised
from siftvote.estimators.nesting import fit_nested, predict_nested
from siftvote.estimators.parts import describe
from siftvote.io.names import comma_list
from siftvote.learners.linear.families import Family
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.learners.weights import rows_with_weight
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.ranks import Ranks
from siftvote.preprocessing.steps import implied_options
from siftvote.selection.base import TableSelector
from siftvote.selection.panel.methods import Learner, PanelTrials, Trial, own_methods, selector_method

SIZES, USUAL_SIZE = (1, 2, 3, 5, 10, 20), 10
MAX_CHOOSING_ROWS = 10_000
# With more classes, the logistic fits of the other methods would take most of the time.
MANY_CLASSES = 4
Names = str | Sequence[str] | None


class BasePanel(Supervised):
    """An outcome's subclass writes `_family` and `_learners`. `Panel` documents the parameters."""

    preparation_: Preparation | None
    selector_: TableSelector | None
    learner_: BaseEstimator
    # The learner's columns, as positions among the prepared ones.
    columns_: np.ndarray
    others_: list[tuple[np.ndarray, BaseEstimator]]
    features_: np.ndarray
    selected_features_: np.ndarray
    ranking_: np.ndarray
    method_: str
    needed_: np.ndarray | None = None
    takes_covariates = True
    step_attributes = ("preparation_", "selector_", "learner_")

    def __init__(
        self,
        max_features: int | None = None,
        *,
        select: TableSelector | None = None,
        include: Names = None,
        avoid: Names = None,
        covariates: Names = None,
        prepare: dict[str, Any] | None = None,
        other_sizes: Sequence[int] = (),
        random_state: Seed = None,
    ) -> None:
        self.max_features = max_features
        self.select = select
        self.include = include
        self.avoid = avoid
        self.covariates = covariates
        self.prepare = prepare
        self.other_sizes = other_sizes
        self.random_state = random_state

    def _family(self, y: np.ndarray) -> Family:
        raise NotImplementedError

    def _learners(self) -> list[Learner]:
        """One for each of `own_methods`: the second has hardly any penalty."""
        raise NotImplementedError

    def _trials(self, table: Table, y: np.ndarray, folds: TuningFolds, fixed: np.ndarray) -> PanelTrials:
        return PanelTrials(table, y, folds, fixed)

    def _fit_learner(self, table: Table, y: np.ndarray, trial: Trial) -> BaseEstimator:
        fitted = clone(trial.method.learner).fit(table, y)
        # The trial's folds chose their own features. Folds of these columns would make noise look certain.
        fitted.coefficients_ = trial.sharpness * fitted.coefficients_
        fitted.intercepts_ = trial.sharpness * fitted.intercepts_ + trial.offsets
        return fitted

    def _fit_on_all(self, table: Table, y: np.ndarray, trial: Trial) -> BaseEstimator:
        """What a panel is compared with."""
        return clone(trial.method.learner).set_params(C=None, random_state=0).fit(table, y)

    def only_choosing(self) -> Self:
        """An unfitted copy that may skip whatever does not lead to its choice."""
        return clone(self)

    def check_columns(self, schema: Schema) -> tuple[list[str], list[str], list[str]]:
        """`include`, `avoid` and `covariates` as lists, checked against the columns."""
        known = set(schema.names)
        include, avoid, covariates = (
            _listed(one, known) for one in (self.include, self.avoid, self.covariates)
        )
        covariates = list(dict.fromkeys([*covariates, *schema.covariate_names]))
        include = [name for name in include if name not in covariates]
        if both := [name for name in avoid if name in include + covariates]:
            raise SiftvoteError(f"{listing(both)} cannot be both in the panel and avoided. Choose one.")
        if self.max_features is not None and len(include) > check_count("max_features", self.max_features):
            raise SiftvoteError(
                f"{len(include)} features are to be included in a panel of {self.max_features}. "
                "Raise max_features."
            )
        if len(avoid) + len(covariates) == len(known):
            raise SiftvoteError("Every column is avoided or a covariate. Leave some features to choose from.")
        return include, avoid, covariates

    def _fit(self, table: Table, y: np.ndarray) -> None:
        self.needed_, table = None, table.with_covariates(self.check_columns(table.schema)[2])
        self.schema_, (include, avoid, covariates) = table.schema, self.check_columns(table.schema)
        table, y = rows_with_weight(table, y)
        self.preparation_ = None
        if prepare := implied_options(table) | (self.prepare or {}):
            options = {"scale": "none", **prepare, "one_hot": False}
            self.preparation_ = Preparation(**options).fit_table(table, y=y)
            table = self.preparation_.transform_table(table)
        names = pd.Index(table.schema.names)
        if lost := [name for name in include if name not in names]:
            raise SiftvoteError(f"The preparation dropped {listing(lost)}. Raise max_missing to include it.")
        included, beside = names.get_indexer(include), names.get_indexer(covariates)
        allowed = np.flatnonzero(~names.isin(avoid))

        with one_blas_thread():
            fixed = np.searchsorted(allowed, np.append(included, beside))
            order, size, trial = self._choose(
                table.select(allowed) if avoid else table, y, fixed, len(include)
            )
            ranking, size = np.append(included, allowed[order]), size + len(include)
            if not len(ranking):  # No column varies.
                ranking = np.setdiff1d(allowed, beside)[:1]

            def fitted(size: int) -> tuple[np.ndarray, BaseEstimator]:
                columns = np.append(ranking[:size], beside)
                return columns, self._fit_learner(table.select(columns), y, trial)

            self.columns_, self.learner_ = fitted(size)
            self.others_ = [fitted(other) for other in self.other_sizes]
            if self.others_:
                self.others_.append((allowed, self._fit_on_all(table.select(allowed), y, trial)))
        self.ranking_ = table.schema.names[ranking]
        self.selected_features_ = table.schema.names[self.columns_]
        self.features_ = self.ranking_[:size]
        stands_alone = self.preparation_ is None or _works_by_column(self.preparation_, self.columns_)
        self.needed_ = self.selected_features_ if stands_alone else None

    def _choose(
        self, table: Table, y: np.ndarray, fixed: np.ndarray, n_included: int
    ) -> tuple[np.ndarray, int, Trial]:
        """The order of the columns that are not `fixed`, how many of them to take, and the winning trial."""
        learners, seed = self._learners(), root_seed(self.random_state)
        free = np.delete(np.arange(table.shape[1]), fixed)
        if not (folds := TuningFolds.of(table, self._family(y), seed, MAX_CHOOSING_ROWS)):
            raise SiftvoteError("A panel needs samples of two subjects or more. Add some.")
        trials, self.selector_ = self._trials(table.take(folds.used), y[folds.used], folds, fixed), None
        wanted = np.array([self.max_features] if self.max_features else SIZES)
        sizes = np.unique(np.clip(wanted - n_included, 0, len(free))).tolist()
        if self.select is None or not len(free):
            methods = own_methods(trials.table, learners)[
                : None if folds.codes.max() < MANY_CLASSES or not folds.family.has_classes else 1
            ]
            trial = trials.best(methods, int(np.clip(USUAL_SIZE, sizes[0], sizes[-1])), sizes)
            self.method_ = trial.method.words
            order = trial.method.rank(folds.family, folds.weights, max([*sizes, *self.other_sizes]), fixed)
            return order, trial.size, trial
        selector = seeded_clone(self.select, stream(seed, 1), keep_given=True)
        self.selector_ = fitted = fit_nested(clone(selector), table.select(free), y)
        self.method_ = describe(fitted)
        size = min(len(fitted.chosen_), sizes[0] if self.max_features else len(free))
        return free[fitted.order_], size, self._selector_trial(selector, trials, size)

    def _selector_trial(self, selector: TableSelector, trials: PanelTrials, size: int) -> Trial:
        method = selector_method(selector, trials.table, trials.target, self._learners()[0])
        return Trial(method, size, np.empty(0))

    def as_others(self) -> Iterator[None]:
        """At each step the panel predicts as one of `other_sizes` does, and at the last with all features."""
        own = self.columns_, self.learner_
        for self.columns_, self.learner_ in self.others_:  # noqa: B020
            yield
        self.columns_, self.learner_ = own

    def _narrowed(self, X: Data) -> Table:
        table = self._read_table(X)
        if self.preparation_ is not None:
            table = self.preparation_.transform_table(table)
        return table.select(self.columns_)

    def predict(self, X: Data) -> np.ndarray:
        """Each row's class, number or risk."""
        table = self._narrowed(X)
        return predict_nested(self.learner_, table)

    def needed_columns(self) -> np.ndarray | None:
        return self.needed_

    def kept_columns(self) -> np.ndarray:
        return self.selected_features_

    def describe(self) -> str:
        beside = self.selected_features_[len(self.features_) :]
        return (
            f"{describe(self.learner_)}, on a panel of {count(len(self.features_), 'feature')} chosen by "
            f"{self.method_}{f', beside {listing(beside)}' * bool(len(beside))}"
        )


def _works_by_column(preparation: Preparation, columns: np.ndarray) -> bool:
    """A column that has a formula depends on no other. Nor do its ranks, though they have none."""
    unranked = copy(preparation)
    unranked.steps_ = [step for step in preparation.steps_ if not isinstance(step, Ranks)]
    return all(unranked.formulas(columns))


def _listed(given: Names, known: set[str]) -> list[str]:
    """Distinct names of columns. Text that is no column's name may be several, with commas."""
    names = comma_list(given, known.__contains__)
    for name in names:
        if name not in known:
            raise unknown("column", name, sorted(known))
    return list(dict.fromkeys(names))
