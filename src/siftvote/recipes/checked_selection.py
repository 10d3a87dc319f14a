"""A selection that is widened when the training rows show that it hurts."""

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.calibration import squared_errors
from siftvote.core.errors import check_count
from siftvote.core.parallel import check_stop, parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table
from siftvote.estimators.nesting import fit_nested, probabilities_nested
from siftvote.estimators.parts import describe
from siftvote.learners.weights import rows_with_weight
from siftvote.selection.base import TableSelector
from siftvote.selection.choice import first_as_good

# With more columns than rows a short list is the point. It grows only on strong evidence, and only so far.
WIDE_TABLE_LIMIT = 100
# A narrower list is as good unless its Brier score is worse by (this much, this many standard errors).
USUAL_MARGIN, WIDE_TABLE_MARGIN = (0.005, 1.0), (0.05, 2.0)


@storable
class CheckedSelection(TableSelector):
    """Keeps the selector's choice, or 2, 4, 8... times as many columns down its ranking if they do better.

    Each width is scored by the Brier score of `judge`, in folds of the training rows that repeat the
    selection. The narrowest that is about as good as the best is kept.

    Attributes
    ----------
    selector_ : the selector, fitted on all training rows.
    widened_ : whether its choice was found to hurt.
    sizes_, losses_ : the numbers of columns tried, and their held-out Brier scores (empty if not checked).
    """

    selector_: TableSelector
    widened_: bool
    sizes_: np.ndarray
    losses_: np.ndarray
    step_attributes = ("selector_",)

    def __init__(
        self,
        selector: TableSelector,
        judge: BaseEstimator,
        *,
        max_features: int | None = None,
        n_folds: int = 5,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.selector = selector
        self.judge = judge
        self.max_features = max_features
        self.n_folds = n_folds
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        n_folds = check_count("n_folds", self.n_folds, least=2)
        table, codes = rows_with_weight(table, codes)
        weights = table.weights
        seed = root_seed(self.random_state)
        self.selector_ = fit_nested(seeded_clone(self.selector, stream(seed, 0)), table, codes)
        wide = table.shape[1] > len(table)
        sizes = self._sizes(wide)

        splitter = Splitter(codes, table.roles)
        resampler = splitter.resampler
        checkable = len(sizes) > 1 and resampler.n_subjects > 1
        splits = splitter.tuning(n_folds, stream(seed, 1)) if checkable else []
        splits = [(train, test) for train, test in splits if np.ptp(codes[train])]
        best, self.sizes_, self.losses_ = 0, sizes[:0], np.empty(0)
        if splits:
            by_fold = parallel_map(self._losses, splits, seed, sizes, table, codes, n_jobs=self.n_jobs)
            losses, rows = np.concatenate(list(by_fold)), np.concatenate([test for _, test in splits])
            margin = WIDE_TABLE_MARGIN if wide else USUAL_MARGIN
            best = first_as_good(losses, weights[rows], resampler.subject_of_row[rows], margin)
            self.sizes_, self.losses_ = sizes, np.average(losses, axis=0, weights=weights[rows])
        self.widened_ = best > 0
        self.chosen_ = self.selector_.order_[: sizes[best]].copy()

    def _sizes(self, wide: bool) -> np.ndarray:
        most = len(self.selector_.order_)
        if wide:
            most = min(most, WIDE_TABLE_LIMIT)
        if self.max_features is not None:
            most = min(most, check_count("max_features", self.max_features))
        sizes = [len(self.selector_.chosen_)]
        while sizes[-1] < most:
            sizes.append(min(2 * sizes[-1], most))
        return np.array(sizes)

    def _losses(
        self, seed: int, sizes: np.ndarray, table: Table, codes: np.ndarray, split: Split
    ) -> np.ndarray:
        """Each held-out row's Brier score at each size."""
        train, test = split
        classes, fold = np.arange(codes.max() + 1), int(test[0])
        selector = fit_nested(
            seeded_clone(self.selector, stream(seed, 2, fold)), table.take(train), codes[train]
        )
        losses = np.empty((len(test), len(sizes)))
        for position, size in enumerate(sizes):
            check_stop()
            narrow = table.select(np.sort(selector.order_[:size] if position else selector.chosen_))
            judge = fit_nested(
                seeded_clone(self.judge, stream(seed, 3, fold)), narrow.take(train), codes[train]
            )
            losses[:, position] = squared_errors(
                probabilities_nested(judge, narrow.take(test), classes), codes[test]
            )
        return losses

    @property
    def order_(self) -> np.ndarray:
        return self.selector_.order_

    def describe(self) -> str:
        return describe(self.selector_) + (
            ", widened because more features did better in inner folds" if self.widened_ else ""
        )
