"""Selection by boosting: each round adds the column that best corrects the earlier ones."""

import numpy as np

from siftvote.core.errors import check_count
from siftvote.core.labels import require_two_classes
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.schema import NOMINAL
from siftvote.data.table import Table
from siftvote.estimators.base import WithoutGroups
from siftvote.images.stack import blocks
from siftvote.selection.base import TableSelector
from siftvote.selection.stumps.search import boost_stumps, category_bins, quantile_bins


@storable
class BoostedStumpSelector(WithoutGroups, TableSelector):
    """Keeps the columns that AdaBoost picks for its one-split trees, one new column per round.

    Parameters
    ----------
    n_features : int, default=200
        How many columns to keep. Constant columns are left out, so there may be fewer.
    n_candidates : int, optional
        Let each round choose among this many random columns. By default it tries them all.
    n_jobs : int, default=-1
        Threads for the rounds on a large table.
    random_state : int, optional
        Seeds the candidates.

    Attributes
    ----------
    chosen_ : ndarray
        The columns' positions, in the order of the rounds.
    errors_ : ndarray
        The weighted error of each round's stump on the training rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 50))
    >>> BoostedStumpSelector(n_features=2).fit(X, X[:, 7] + X[:, 30] > 0).get_support(indices=True)
    array([ 7, 30])
    """

    errors_: np.ndarray

    def __init__(
        self,
        n_features: int = 200,
        n_candidates: int | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_features = n_features
        self.n_candidates = n_candidates
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        n_rounds = check_count("n_features", self.n_features)
        n_candidates = None if self.n_candidates is None else check_count("n_candidates", self.n_candidates)
        weights = table.weights
        rows = np.flatnonzero(weights)
        require_two_classes(self.classes_[np.unique(codes[rows])])

        nominal = table.schema.kinds == NOMINAL
        bins = np.empty((len(nominal), len(rows)), dtype=np.uint8)
        for columns in blocks(len(nominal), len(rows)):
            bins[columns] = quantile_bins(table.values[rows, columns].T)
        for j in np.flatnonzero(nominal):
            bins[j] = category_bins(table.values[rows, j])

        self.chosen_, self.errors_ = boost_stumps(
            bins,
            nominal,
            codes[rows],
            weights[rows],
            n_rounds=n_rounds,
            n_candidates=n_candidates,
            rng=stream(root_seed(self.random_state)),
            n_jobs=self.n_jobs,
        )

    def describe(self) -> str:
        return "boosted decision stumps"
