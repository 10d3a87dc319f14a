"""An ensemble whose members each select their own columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import check_count
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, probabilities_nested, takes_weights
from siftvote.estimators.parts import describe
from siftvote.learners.weights import rows_with_weight


@storable
class SubspaceEnsemble(TableClassifier):
    """Each member selects columns on its own bootstrap, then learns from all rows. Outputs are averaged.

    Parameters
    ----------
    estimator : classifier
        The members' classifier.
    selector : selector
        Anything with `fit` and `get_support`.
    n_members : int, default=10
        The number of members.
    vary : dict, optional
        Parameters of `estimator`, each with values that the members take in turn.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    estimators_, subsets_ : list
        Each member, and the positions of its columns.
    first_selector_ : selector
        The first member's fitted selector, as an example of the search.
    selection_frequency_ : ndarray
        For each column, the share of members that use it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> from siftvote import MLP
    >>> model = SubspaceEnsemble(MLP(), SelectKBest(k=2), vary={"n_hidden": [8, 16]}, random_state=0)
    >>> model.fit(*load_iris(return_X_y=True)).selection_frequency_.tolist()
    [0.0, 0.0, 1.0, 1.0]
    """

    first_selector_: BaseEstimator
    subsets_: list[np.ndarray]
    estimators_: list[BaseEstimator]

    def __init__(
        self,
        estimator: BaseEstimator,
        selector: BaseEstimator,
        n_members: int = 10,
        *,
        vary: Mapping[str, Sequence[Any]] | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.selector = selector
        self.n_members = n_members
        self.vary = vary
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        numbers = range(check_count("n_members", self.n_members))
        table, codes = rows_with_weight(table, codes)
        seed = root_seed(self.random_state)
        members = list(
            parallel_map(self._fit_member, numbers, seed, table, self.classes_[codes], n_jobs=self.n_jobs)
        )
        self.first_selector_ = members[0][0]
        self.subsets_ = [np.flatnonzero(selector.get_support()) for selector, _ in members]
        self.estimators_ = [estimator for _, estimator in members]

    def _fit_member(self, seed: int, table: Table, labels: np.ndarray, number: int) -> tuple[Any, Any]:
        rng = stream(seed, number)
        resampler = Resampler(labels, table.roles.subject)
        counts = resampler.bootstraps(1, rng)[0]
        selector = seeded_clone(self.selector, rng)
        if takes_weights(selector):
            rows = np.flatnonzero(counts)
            row_weights = (counts * table.weights)[rows]
        else:
            rows, row_weights = np.arange(len(table)).repeat(counts), None
        # Copies of a row are one subject, so that the selector's own folds keep them together.
        drawn = table.take(rows).with_roles(subject=resampler.subject_of_row[rows], weight=row_weights)
        fit_nested(selector, drawn, labels[rows])
        columns = np.flatnonzero(selector.get_support())
        varied = {name: values[number % len(values)] for name, values in (self.vary or {}).items()}
        estimator = seeded_clone(self.estimator, rng).set_params(**varied)
        return selector, fit_nested(estimator, table.select(columns), labels)

    @property
    def selection_frequency_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.bincount(np.concatenate(self.subsets_), minlength=self.n_features_in_) / len(self.subsets_)

    def predict_proba(self, X: Data) -> np.ndarray:
        table = self._read_table(X)
        summed = np.zeros((len(table), len(self.classes_)))
        for columns, estimator in zip(self.subsets_, self.estimators_, strict=True):
            summed += probabilities_nested(estimator, table.select(columns), self.classes_)
        return summed / len(self.estimators_)

    def describe(self) -> str:
        return (
            f"the average of {len(self.estimators_)} members, such as {describe(self.estimators_[0])}, "
            f"each on its own features from {describe(self.first_selector_)}"
        )

    def kept_columns(self) -> np.ndarray:
        return self.schema_.names[np.concatenate(self.subsets_)]
