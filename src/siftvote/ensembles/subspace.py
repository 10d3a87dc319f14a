"""An ensemble whose members each select their own columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import check_count
from siftvote.core.parallel import parallel_map
from siftvote.core.plain import storable
from siftvote.core.resampling import Resampler, group_codes
from siftvote.core.seeds import root_seed, seeded_clone, stream
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, probabilities_nested, takes_weights
from siftvote.learners.weights import rows_with_weight


@storable
class SubspaceEnsemble(TableClassifier):
    """Each member selects columns on its own bootstrap, then learns from all rows. Outputs are averaged.

    Parameters
    ----------
    estimator : the members' classifier.
    selector : anything with `fit` and `get_support`.
    vary : parameters of `estimator`, each with values that the members take in turn.

    Attributes
    ----------
    estimators_, subsets_ : each member, and the positions of its columns.
    first_selector_ : the first member's fitted selector, as an example of the search.
    selection_frequency_ : for each column, the share of members that use it.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> from siftvote import MLP
    >>> model = SubspaceEnsemble(MLP(), SelectKBest(k=2), vary={"n_hidden": [8, 16]}, random_state=0)
    >>> model.fit(*load_iris(return_X_y=True)).selection_frequency_.tolist()
    [0.0, 0.0, 1.0, 1.0]
    """

    def __init__(
        self,
        estimator: Any,
        selector: Any,
        n_members: int = 10,
        *,
        vary: Mapping[str, Sequence[Any]] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.selector = selector
        self.n_members = n_members
        self.vary = vary
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        numbers = range(check_count("n_members", self.n_members))
        table, codes, weights = self._learn(X, y, sample_weight)
        subjects = group_codes(groups, len(table))
        table, codes, weights, subjects = rows_with_weight(weights, table, codes, weights, subjects)
        given = (self.classes_[codes], subjects, None if sample_weight is None else weights)
        seed = root_seed(self.random_state)
        members = list(parallel_map(self._fit_member, numbers, seed, table, *given, n_jobs=self.n_jobs))
        self.first_selector_ = members[0][0]
        self.subsets_ = [np.flatnonzero(selector.get_support()) for selector, _ in members]
        self.estimators_ = [estimator for _, estimator in members]
        return self

    def _fit_member(
        self, seed: int, table: Table, labels: np.ndarray, groups: Any, weights: Any, number: int
    ) -> tuple[Any, Any]:
        rng = stream(seed, number)
        resampler = Resampler(labels, groups)
        counts = resampler.bootstraps(1, rng)[0]
        selector = seeded_clone(self.selector, rng)
        if takes_weights(selector):
            rows = np.flatnonzero(counts)
            row_weights = (counts if weights is None else counts * weights)[rows]
        else:
            rows, row_weights = np.arange(len(table)).repeat(counts), None
        # Copies of a row are one subject, so that the selector's own folds keep them together.
        fit_nested(selector, table.take(rows), labels[rows], resampler.subject_of_row[rows], row_weights)
        columns = np.flatnonzero(selector.get_support())
        varied = {name: values[number % len(values)] for name, values in (self.vary or {}).items()}
        estimator = seeded_clone(self.estimator, rng).set_params(**varied)
        return selector, fit_nested(estimator, table.select(columns), labels, groups, weights)

    @property
    def selection_frequency_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.bincount(np.concatenate(self.subsets_), minlength=self.n_features_in_) / len(self.subsets_)

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._read_table(X)
        summed = np.zeros((len(table), len(self.classes_)))
        for columns, estimator in zip(self.subsets_, self.estimators_, strict=True):
            summed += probabilities_nested(estimator, table.select(columns), self.classes_)
        return summed / len(self.estimators_)
