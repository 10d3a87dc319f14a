"""The panel: a few features, and a classifier that needs no others."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if

from siftvote.core.errors import SiftvoteError, check_choice, check_count, unknown
from siftvote.core.labels import ClassWeight, require_two_classes, with_class_weights
from siftvote.core.parallel import one_blas_thread
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.rows import Data
from siftvote.data.schema import Schema
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, input_for, predict_nested, probabilities_nested
from siftvote.estimators.parts import describe
from siftvote.io.names import comma_list
from siftvote.learners.linear import Logistic
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.learners.weights import rows_with_weight
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.ranks import Ranks
from siftvote.preprocessing.steps import implied_options
from siftvote.selection.base import TableSelector
from siftvote.selection.panel.methods import Trial, Trials, own_methods, selector_method

CLASSIFIERS = ("auto", "kernel", "logistic")
SIZES, USUAL_SIZE = (1, 2, 3, 5, 10, 20), 10
MAX_CHOOSING_ROWS = 10_000
# With more classes, the logistic fits of the other methods would take most of the time.
MANY_CLASSES = 4
# A table with more features is, as a whole, better served by logistic regression than by a kernel.
WIDE = 100
Names = str | Sequence[str] | None


def _classifier_has(method: str) -> Any:
    return available_if(
        lambda panel: (
            method == "predict_proba"
            if isinstance(panel.classifier, str)
            else hasattr(panel.classifier, method)
        )
    )


@storable
class Panel(TableClassifier):
    """Chooses a few features and classifies by them. New samples need no other column.

    Parameters
    ----------
    max_features : int, optional
        The number of features, `include` among them. By default, inner folds choose from 1 to 20.
    select : selector, optional
        One of siftvote's selectors. By default, inner folds choose between two kinds of forward selection
        and the lasso's path.
    classifier : {"auto", "kernel", "logistic"} or classifier, default="auto"
        "auto" is the kernel discriminant, unless logistic regression does clearly better in inner folds.
    include : list of str, optional
        Features that must be in the panel. The others are chosen for what they add to these.
    avoid : list of str, optional
        Features that must not be in it.
    covariates : list of str, optional
        Columns such as age, which are included and do not count towards `max_features`.
    prepare : dict, optional
        Options of a `Preparation` that comes first. If it works across columns, as a normalisation does,
        new samples need them all.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    other_sizes : list of int, default=()
        Also fit the top features at these sizes, and all features, so that validation can compare them.
    random_state : int, optional
        The seed of the inner folds.

    Attributes
    ----------
    selected_features_ : ndarray of str
        The columns that the classifier uses: `include`, then the others from the best on, then covariates.
    features_ : ndarray of str
        The same without the covariates.
    ranking_ : ndarray of str
        The features that were ranked, best first. It begins with `features_`.
    needed_ : ndarray of str or None
        The only columns that new samples need; None if the preparation needs all.
    classifier_ : classifier
        The fitted classifier.
    method_ : str
        How the features were chosen, in words.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> panel = Panel(3, include=["hue"], random_state=0).fit(X, y)
    >>> panel.selected_features_[0], panel.score(X[panel.selected_features_], y) > 0.9
    ('hue', True)
    """

    preparation_: Preparation | None
    selector_: TableSelector | None
    classifier_: BaseEstimator
    # The classifier's columns, as positions among the prepared ones.
    columns_: np.ndarray
    others_: list[tuple[np.ndarray, BaseEstimator]]
    features_: np.ndarray
    selected_features_: np.ndarray
    ranking_: np.ndarray
    method_: str
    needed_: np.ndarray | None = None
    takes_covariates = True
    step_attributes = ("preparation_", "selector_", "classifier_")

    def __init__(
        self,
        max_features: int | None = None,
        *,
        select: TableSelector | None = None,
        classifier: str | BaseEstimator = "auto",
        include: Names = None,
        avoid: Names = None,
        covariates: Names = None,
        prepare: dict[str, Any] | None = None,
        class_weight: ClassWeight = None,
        other_sizes: Sequence[int] = (),
        random_state: Seed = None,
    ) -> None:
        self.max_features = max_features
        self.select = select
        self.classifier = classifier
        self.include = include
        self.avoid = avoid
        self.covariates = covariates
        self.prepare = prepare
        self.class_weight = class_weight
        self.other_sizes = other_sizes
        self.random_state = random_state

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

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        self.needed_, table = None, table.with_covariates(self.check_columns(table.schema)[2])
        self.schema_, (include, avoid, covariates) = table.schema, self.check_columns(table.schema)
        if self.class_weight is not None:
            weights = with_class_weights(table.weights, self.class_weight, self.classes_, codes)
            table = table.with_roles(weight=weights)
        table, codes = rows_with_weight(table, codes)
        require_two_classes(np.unique(labels := self.classes_[codes]))
        self.preparation_ = None
        if prepare := implied_options(table) | (self.prepare or {}):
            options = {"scale": "none", **prepare, "one_hot": False}
            self.preparation_ = Preparation(**options).fit_table(table, y=labels)
            table = self.preparation_.transform_table(table)
        names = pd.Index(table.schema.names)
        if lost := [name for name in include if name not in names]:
            raise SiftvoteError(f"The preparation dropped {listing(lost)}. Raise max_missing to include it.")
        included, beside = names.get_indexer(include), names.get_indexer(covariates)
        allowed = np.flatnonzero(~names.isin(avoid))

        with one_blas_thread():
            fixed = np.searchsorted(allowed, np.append(included, beside))
            order, size, trial = self._choose(
                table.select(allowed) if avoid else table, labels, fixed, len(include)
            )
            ranking, size = np.append(included, allowed[order]), size + len(include)
            if not len(ranking):  # No column varies.
                ranking = np.setdiff1d(allowed, beside)[:1]

            def fitted(size: int) -> tuple[np.ndarray, BaseEstimator]:
                columns = np.append(ranking[:size], beside)
                return columns, self._fit_classifier(table.select(columns), labels, trial)

            self.columns_, self.classifier_ = fitted(size)
            self.others_ = [fitted(other) for other in self.other_sizes]
            if self.others_:
                whole = table.select(allowed)
                self.others_.append(
                    (allowed, Logistic(log="auto", random_state=0).fit(whole, labels))
                    if trial and len(allowed) > WIDE
                    else (allowed, self._fit_classifier(whole, labels, trial))
                )
        self.ranking_, self.selected_features_ = (
            table.schema.names[ranking],
            table.schema.names[self.columns_],
        )
        self.features_ = self.ranking_[:size]
        stands_alone = self.preparation_ is None or _works_by_column(self.preparation_, self.columns_)
        self.needed_ = self.selected_features_ if stands_alone else None

    def _choose(
        self, table: Table, labels: np.ndarray, fixed: np.ndarray, n_included: int
    ) -> tuple[np.ndarray, int, Trial | None]:
        """The order of the columns that are not `fixed`, how many of them to take, and the winning trial."""
        if is_named := isinstance(self.classifier, str):
            check_choice("classifier", self.classifier, CLASSIFIERS)
        name, seed = self.classifier if is_named else "auto", root_seed(self.random_state)
        codes, free = np.unique(labels, return_inverse=True)[1], np.delete(np.arange(table.shape[1]), fixed)
        if not (folds := TuningFolds.of(table, codes, seed, MAX_CHOOSING_ROWS)):
            raise SiftvoteError("A panel needs samples of two subjects or more. Add some.")
        trials, self.selector_ = Trials(table.take(folds.used), folds, fixed), None
        wanted = np.array([self.max_features] if self.max_features else SIZES)
        sizes = np.unique(np.clip(wanted - n_included, 0, len(free))).tolist()
        if self.select is None or not len(free):
            methods = own_methods(trials.table, name)[: None if codes.max() < MANY_CLASSES else 1]
            trial = trials.best(methods, int(np.clip(USUAL_SIZE, sizes[0], sizes[-1])), sizes)
            self.method_ = trial.method.words
            order = trial.method.rank(folds.codes, folds.weights, max([*sizes, *self.other_sizes]), fixed)
            return order, trial.size, trial if is_named else None
        selector = seeded_clone(self.select, stream(seed, 1), keep_given=True)
        self.selector_ = fitted = fit_nested(clone(selector), table.select(free), labels)
        self.method_, size = (
            describe(fitted),
            min(len(fitted.chosen_), sizes[0] if self.max_features else len(free)),
        )
        method = selector_method(selector, trials.table, name)
        return free[fitted.order_], size, trials.best([method], size, [size]) if is_named else None

    def _fit_classifier(self, table: Table, labels: np.ndarray, trial: Trial | None) -> BaseEstimator:
        if trial is None:
            return fit_nested(clone(self.classifier), table, labels)
        fitted = clone(trial.method.classifier).fit(table, labels)
        # The trial's folds chose their own features. Folds of these columns would make noise look certain.
        fitted.coefficients_ = trial.sharpness * fitted.coefficients_
        fitted.intercepts_ = trial.sharpness * fitted.intercepts_ + trial.offsets
        return fitted

    def as_others(self) -> Iterator[None]:
        """At each step the panel predicts as one of `other_sizes` does, and at the last with all features."""
        own = self.columns_, self.classifier_
        for self.columns_, self.classifier_ in self.others_:  # noqa: B020
            yield
        self.columns_, self.classifier_ = own

    def _narrowed(self, X: Data) -> Table:
        table = self._read_table(X)
        if self.preparation_ is not None:
            table = self.preparation_.transform_table(table)
        return table.select(self.columns_)

    def predict(self, X: Data) -> np.ndarray:
        """The class of each row of `X`."""
        table = self._narrowed(X)
        return predict_nested(self.classifier_, table)

    @_classifier_has("predict_proba")
    def predict_proba(self, X: Data) -> np.ndarray:
        """For each row of `X`, the probability of each of `classes_`."""
        table = self._narrowed(X)
        return probabilities_nested(self.classifier_, table, self.classes_)

    @_classifier_has("decision_function")
    def decision_function(self, X: Data) -> np.ndarray:
        """The classifier's own scores for the rows `X`."""
        table = self._narrowed(X)
        return self.classifier_.decision_function(input_for(self.classifier_, table))

    def needed_columns(self) -> np.ndarray | None:
        return self.needed_

    def kept_columns(self) -> np.ndarray:
        return self.selected_features_

    def describe(self) -> str:
        beside = self.selected_features_[len(self.features_) :]
        return (
            f"{describe(self.classifier_)}, on a panel of {count(len(self.features_), 'feature')} chosen by "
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
