"""A subset is as good as the cross-validated accuracy of a CHAID tree on it."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import parallel_map
from siftvote.core.storable import storable
from siftvote.data.splitting import Splitter
from siftvote.learners.chaid import CHAID
from siftvote.selection.evaluator import Evaluator, Scorer, TrainingRows
from siftvote.selection.tree_fold import TreeFold

# With fewer rows, a node's test is over before a second thread has the GIL.
_ROWS_FOR_THREADS = 3000


class TreeScorer(Scorer):
    def __init__(self, rows: TrainingRows, folds: list[TreeFold]) -> None:
        super().__init__(rows)
        self.folds = folds

    def score(self, columns: np.ndarray) -> float:
        return float(self.score_many(columns, np.array([0, len(columns)]))[0])

    def score_many(self, columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Threads take a fold each, so that none meets another in a fold's nodes."""
        subsets = np.split(columns, starts[1:-1])
        n_jobs = self.rows.n_jobs if len(self.rows.labels) >= _ROWS_FOR_THREADS else None
        by_fold = parallel_map(lambda fold: list(map(fold.score, subsets)), self.folds, n_jobs=n_jobs)
        return np.mean(list(by_fold), axis=0)


@storable
class TreeEvaluator(Evaluator):
    """A CHAID tree's mean accuracy over `cv` folds that keep subjects together and serve every subset.

    Each fold's bins are learnt once, from its training rows. With costs, the score is 1 less the mean cost
    as a share of the largest. Of equally accurate subsets, the one with the better probabilities wins.

    Parameters
    ----------
    tree : a `CHAID` whose settings are used. It must name its nominal and ordinal columns, and give the
        classes in `costs` and `ordinal_target` by their positions among the sorted classes
    case_weight : one per row, since a selector passes on only frequency weights
    """

    def __init__(self, tree: CHAID | None = None, cv: int = 5, case_weight: ArrayLike | None = None) -> None:
        self.tree = tree
        self.cv = cv
        self.case_weight = case_weight

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> Scorer:
        template = self._tree_for(rows.table.schema.names)
        case = None if self.case_weight is None else np.asarray(self.case_weight, dtype=np.float64)
        labels = np.unique(rows.labels, return_inverse=True)[1]
        folds = []
        for _, test in Splitter(labels, rows.table.roles).tuning(check_count("cv", self.cv, least=2), rng):
            # Held-out rows get no weight: they are coded with the training rows' bins, and shape nothing.
            frequency = rows.weights.copy()
            frequency[test] = 0
            model = clone(template)
            grower = model.grower(rows.table, rows.labels, frequency, case)
            weights = rows.weights if case is None else rows.weights * case
            if model.class_weights_ is not None:
                weights = weights * model.class_weights_[labels]
            folds.append(TreeFold(model, grower, test, labels, weights / weights[test].sum()))
        return TreeScorer(rows, folds)

    def _tree_for(self, names: np.ndarray) -> CHAID:
        """The tree, without marks for the columns that the search has already ruled out."""
        tree = CHAID() if self.tree is None else self.tree
        if not isinstance(tree, CHAID):
            raise SiftvoteError(f"TreeEvaluator needs a CHAID, not {tree!r}. For others, use the wrapper.")
        marks, candidates = {}, set(names)
        for kind in ("nominal", "ordinal"):
            given = getattr(tree, kind)
            marked = [] if given is None else np.atleast_1d(given).tolist()
            if not all(isinstance(name, str) for name in marked):
                raise SiftvoteError(f"In a search, give {kind} columns by name. An array's are x0, x1, ...")
            marks[kind] = [name for name in marked if name in candidates]
        forced = tree.first_split if tree.first_split in candidates else None
        return clone(tree).set_params(**marks, first_split=forced)
