"""The recipes `chaid` and `ga-chaid`."""

from math import ceil
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.labels import class_positions
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, as_rows, check_order
from siftvote.data.table import as_table
from siftvote.estimators.base import TableClassifier, TableEstimator
from siftvote.estimators.parts import first_said, is_fitted, walk
from siftvote.learners.chaid import CHAID, CHAIDRegressor
from siftvote.learners.chaid.base import BaseCHAID, Weights
from siftvote.learners.chaid.classifier import class_order
from siftvote.learners.chaid.coding import positions
from siftvote.selection.genetic import GeneticSelector
from siftvote.selection.tree_evaluator import TreeEvaluator


class _TakesGroups(BaseCHAID):
    def fit(
        self,
        X: Data,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: Weights = None,
        case_weight: Weights = None,
    ) -> Self:
        """Grow the tree. Like every recipe, it takes `groups` third."""
        return super().fit(X, y, groups=groups, sample_weight=sample_weight, case_weight=case_weight)


@storable
class CHAIDRecipe(_TakesGroups, CHAID):
    """`CHAID`, with a recipe's `fit`."""


@storable
class CHAIDRegressorRecipe(_TakesGroups, CHAIDRegressor):
    """`CHAIDRegressor`, with a recipe's `fit`."""


@storable
class GeneticCHAID(TableClassifier):
    """A CHAID tree on the columns that a genetic search, scored by that tree, has chosen.

    Parameters
    ----------
    tree : CHAID, optional
        The tree to grow. By default `CHAID()`.
    bee : bool, default=True
        Whether the search uses the bee operator.
    max_features, max_evaluations : int, optional
        The most columns in a subset, and the most subsets to score.
    patience : int or None, default=10
        The search stops after so many generations without a better subset.
    cv : int, default=5
        The folds on which a subset is scored.
    search_rows : int, default=20000
        The search sees a stratified sample of about this many rows. The final tree sees all.
    n_jobs : int, optional
        The number of threads; -1 is every core.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    estimator_ : CHAID
        The fitted tree. It takes the whole table, under its own column names.
    selector_ : GeneticSelector
        The fitted search. Its `score_` is a training figure, not an accuracy to report.
    feature_importances_ : ndarray of shape (n_features,)
        The tree's.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> GeneticCHAID(max_evaluations=10, random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    selector_: GeneticSelector
    estimator_: CHAID
    step_attributes = ("selector_", "estimator_")
    takes_covariates = learns_from_blanks = True

    def __init__(
        self,
        tree: CHAID | None = None,
        *,
        bee: bool = True,
        max_features: int | None = None,
        max_evaluations: int | None = None,
        patience: int | None = 10,
        cv: int = 5,
        search_rows: int = 20_000,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.tree = tree
        self.bee = bee
        self.max_features = max_features
        self.max_evaluations = max_evaluations
        self.patience = patience
        self.cv = cv
        self.search_rows = search_rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Data,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: Weights = None,
        case_weight: Weights = None,
    ) -> Self:
        """Search, then grow the tree. The weights mean what they do in `CHAID.fit`."""
        tree = CHAID() if self.tree is None else clone(self.tree)
        if not isinstance(tree, CHAID) or tree.predictors is not None:
            raise SiftvoteError(
                "The search needs a CHAID without `predictors`, since it chooses them itself."
            )
        check_order(X, sample_weight=sample_weight, case_weight=case_weight)
        X = as_rows(X, y, groups)
        sample_weight = X.roles.weight if sample_weight is None else sample_weight
        self.selector_ = self._search(tree, X, y, sample_weight, case_weight)
        tree.set_params(predictors=sorted(self.selector_.chosen_.tolist()))
        self.estimator_ = tree.fit(X, y, sample_weight=sample_weight, case_weight=case_weight)
        self.schema_, self.classes_ = tree.schema_, tree.classes_
        return self

    def _search(
        self, tree: CHAID, X: Rows, y: ArrayLike, sample_weight: Weights, case_weight: Weights
    ) -> GeneticSelector:
        seed, most = root_seed(self.random_state), check_count("search_rows", self.search_rows, least=10)
        grower = tree.grower(X, y, sample_weight, case_weight)
        rows, (labels, _, frequency, case) = np.flatnonzero(grower.usable), grower.target
        if len(rows) > most:
            rows = rows[Resampler(labels[rows]).folds(ceil(len(rows) / most), stream(seed, 0)) == 0]
        present = np.unique(labels[rows])
        order = class_order(tree.ordinal_target, tree.classes_, y)
        scoring_tree = clone(tree).set_params(
            nominal=tree.schema_.names[positions(tree.nominal, tree.schema_)].tolist(),
            ordinal=tree.schema_.names[positions(tree.ordinal, tree.schema_)].tolist(),
            first_split=None if grower.first_split is None else tree.schema_.names[grower.first_split],
            labels=None,
            weights="frequency",
            class_weight=None
            if tree.class_weights_ is None
            else dict(enumerate(tree.class_weights_[present].tolist())),
            costs=None if tree.costs_ is None else tree.costs_[np.ix_(present, present)],
            ordinal_target=order is not None and _by_position(order, tree.classes_[present]),
        )
        selector = GeneticSelector(
            TreeEvaluator(scoring_tree, self.cv, case[rows] if len(case) else None),
            self.max_features,
            self.bee,
            max_evaluations=self.max_evaluations,
            patience=self.patience,
            n_jobs=self.n_jobs,
            random_state=seed,
        )
        table = as_table(X.take(rows), tree.schema_)
        weights = frequency[rows] if len(frequency) else None
        selector.fit(table.with_roles(weight=weights), np.searchsorted(present, labels[rows]))
        return selector.set_params(evaluator__case_weight=None)  # Nothing per row belongs in a model file.

    def predict(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict(self._conformed(X))

    def predict_proba(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict_proba(self._conformed(X))

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.feature_importances_

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        return self.estimator_.extra_columns(rows)

    def error_costs(self) -> np.ndarray | None:
        return self.estimator_.error_costs()

    def describe(self) -> str:
        return f"{self.estimator_.describe()}, on features from a genetic search that the tree itself scored"


def _by_position(order: list[Any], classes: np.ndarray) -> list[int]:
    """The order as positions among `classes`. Absent ones keep their places, as numbers past the end."""
    found = class_positions(order, classes, missing=-1)
    return np.where(found < 0, len(classes) + np.arange(len(found)), found).tolist()


def fitted_tree(model: object) -> CHAID | CHAIDRegressor | None:
    """The tree that makes a fitted model's predictions.

    Its rules and SQL follow the model's threshold or costs, and it knows the codes of the training file.

    Parameters
    ----------
    model : estimator
        A fitted tree, or a model that has one as a step.

    Returns
    -------
    CHAID, CHAIDRegressor or None
        None if no single tree makes the predictions.

    Examples
    --------
    >>> fitted_tree(CHAID().fit([[0], [1]] * 20, ["no", "yes"] * 20)).rules()[1]
    'Node 2: if x0 > 0, then yes (100.0% of 20)'
    """
    tree = next((part for part in walk(model) if isinstance(part, CHAID | CHAIDRegressor)), None)
    if tree is None or not is_fitted(tree):
        return None
    if tree is model:
        return tree
    tree = tree.reading_as(model.own_reading() if isinstance(model, TableEstimator) else None)
    return (
        tree.following(first_said(model, lambda one: one.decision_rule()))
        if isinstance(tree, CHAID)
        else tree
    )


def ga_chaid(
    *,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    bee: bool = True,
    max_features: int | None = None,
    max_evaluations: int | None = None,
    **tree_options: Any,
) -> GeneticCHAID:
    """The same tree after genetic selection with the bee operator. It takes the options of `chaid`."""
    return GeneticCHAID(
        CHAIDRecipe(**tree_options),
        bee=bee,
        max_features=max_features,
        max_evaluations=max_evaluations,
        n_jobs=n_jobs,
        random_state=random_state,
    )
