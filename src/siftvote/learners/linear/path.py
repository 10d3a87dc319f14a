"""A penalised linear model along a path of penalties, for several weightings of the rows at once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from siftvote.core.parallel import check_stop, one_blas_thread
from siftvote.learners.linear.descent import descend, pivot, refine
from siftvote.learners.linear.families import Family, GaussianFamily

MAX_NEWTON_STEPS, MAX_GRAM_COLUMNS, MAX_EXACT_SIZE = 100, 2500, 300
TUNING_TOLERANCE, PATH_TOLERANCE, FINAL_TOLERANCE = 1e-6, 1e-7, 1e-10
SATURATED = 0.005  # A fit whose loss is below this share of the empty model's has nothing left to learn.
FEWEST_OUTCOMES, PRIOR_SPREAD = 3, 2.5


class PathFits:
    """Fits of one table that differ in their row weights, as folds do, and move along the path together.

    Each minimises its mean loss plus `penalty * factors @ (l1_ratio * |b| + (1 - l1_ratio) / 2 * b**2)`,
    by proximal Newton steps. The `family` says what the loss is, and how many outputs there are.

    Attributes
    ----------
    slopes : array of shape (fits, outputs, columns + 1), the intercept last.
    scores : array of shape (fits, outputs, rows), also for the rows that weigh nothing.
    """

    #: Whether conjugate gradients finish each step, for a family that has `compared_sets`.
    is_refined = True
    #: Whether far more columns came near their bound than entered. They are then alike, and iterations crawl.
    is_crowded = False

    def __init__(
        self, rows: np.ndarray, family: Family, weights: np.ndarray, l1_ratio: float, factors: np.ndarray
    ) -> None:
        self.columns, self.l1_ratio, self.factors = np.ascontiguousarray(rows.T), l1_ratio, factors
        self.shares = weights / weights.sum(axis=1, keepdims=True)
        self.family, self.slopes = family, np.zeros((len(weights), len(family.targets), len(factors) + 1))
        self.slopes[..., -1] = family.intercepts(self.shares)
        self.scores = self.slopes[..., -1:].repeat(len(rows), axis=2)
        self.losses, self.means = self.family.judge(self.scores, self.shares)
        self.null_losses = self.mean_losses
        self._pulls, self._priors = np.zeros(len(factors)), self._weak_priors(weights)
        self._grams: list[np.ndarray] = []

    def _weak_priors(self, weights: np.ndarray) -> np.ndarray:
        """A free category with no events would get an infinite coefficient, and one with few a wild one.

        Then all the free categories get a normal prior, since they could else move together and undo one's.
        """
        priors, free = np.zeros(len(self.factors)), np.flatnonzero(self.factors == 0)
        columns = self.columns[free]
        sides = np.array([columns == end(columns, axis=1, keepdims=True) for end in (np.min, np.max)])
        is_category = (sides[0] ^ sides[1]).all(axis=1)
        totals = np.maximum(weights.sum(axis=1), np.count_nonzero(weights, axis=1))
        cases = self.family.counted()[:, None] * self.shares * totals[:, None]
        if (cases @ sides[:, is_category].reshape(-1, columns.shape[1]).T < FEWEST_OUTCOMES - 1e-9).any():
            priors[free] = is_category * (np.ptp(columns, axis=1) / PRIOR_SPREAD) ** 2 / totals.mean()
        return priors

    @property
    def mean_losses(self) -> np.ndarray:
        return np.vecdot(self.losses, self.shares)

    def _find_pulls(self) -> None:
        """For each column, the steepest slope of any fit's loss."""
        errors = ((self.family.targets - self.means) * self.shares[:, None]).reshape(-1, self.shares.shape[1])
        self._pulls = np.abs(errors @ self.columns.T).max(axis=0)

    def fit_unpenalised(self) -> float:
        """Fit the columns without a penalty, and return the least penalty that keeps all others out."""
        is_free = self.factors == 0
        if is_free.any():
            self._newton(np.flatnonzero(is_free), 0.0, FINAL_TOLERANCE)
        self._find_pulls()
        steepest = (self._pulls[~is_free] / self.factors[~is_free]).max(initial=1e-12)
        return float(steepest / max(self.l1_ratio, 1e-3))

    def start_from(self, slopes: np.ndarray) -> None:
        self.slopes = slopes
        used = np.flatnonzero(slopes[..., :-1].any(axis=(0, 1)))
        columns = self.columns if len(used) == len(self.columns) else self.columns[used]
        flat = slopes.reshape(-1, slopes.shape[2])
        self.scores = (flat[:, used] @ columns + flat[:, -1:]).reshape(self.scores.shape)
        self.losses, self.means = self.family.judge(self.scores, self.shares)

    def solve(self, penalty: float, tolerance: float) -> None:
        """Move every fit to its optimum, until a step gains under `tolerance` of the empty model's loss."""
        if not self.l1_ratio:
            return self._newton(np.arange(len(self.factors)), penalty, tolerance)
        bounds = penalty * self.l1_ratio * self.factors
        is_small = len(bounds) <= MAX_GRAM_COLUMNS and np.count_nonzero(self.slopes[0]) <= MAX_EXACT_SIZE
        if self.is_crowded and is_small and self.is_refined and isinstance(self.family, GaussianFamily):
            return self._solve_exactly(bounds, penalty * self.factors - bounds + self._priors)
        # Only columns near their bound are tried. One product then shows whether another should have been.
        is_tried = self.slopes[..., :-1].any(axis=(0, 1)) | (self._pulls >= 0.95 * bounds)
        while True:
            self._newton(np.flatnonzero(is_tried), penalty, tolerance)
            self._find_pulls()
            if not (self._pulls > bounds)[~is_tried].any():
                return None
            is_tried |= self._pulls >= 0.95 * bounds

    def _solve_exactly(self, l1: np.ndarray, l2: np.ndarray) -> None:
        for shares in self.shares[len(self._grams) :]:
            terms = np.vstack([self.columns, self.family.targets])
            terms -= terms @ shares[:, None]
            terms *= np.sqrt(shares)
            self._grams.append(terms @ terms.T)
        for gram, slopes in zip(self._grams, self.slopes[:, 0, :-1], strict=True):
            pivot(gram, l1, l2 + 1e-12 * gram.diagonal()[:-1] + 1e-300, slopes)
        self.slopes[:, 0, -1] = np.vecdot(
            self.family.targets - self.slopes[:, 0, :-1] @ self.columns, self.shares
        )
        self.start_from(self.slopes)

    def _newton(self, tried: np.ndarray, penalty: float, tolerance: float) -> None:
        columns = self.columns if len(tried) == len(self.columns) else self.columns[tried]
        l1, l2 = np.outer([self.l1_ratio, 1 - self.l1_ratio], penalty * self.factors[tried])
        l2, kept = l2 + self._priors[tried], np.append(tried, -1)
        slopes, enough = self.slopes.take(kept, axis=2), tolerance * self.null_losses + 1e-18

        def objectives(losses: np.ndarray, slopes: np.ndarray) -> np.ndarray:
            sizes = np.abs(slopes[..., :-1])
            return np.vecdot(losses, self.shares) + (sizes * (l1 + l2 / 2 * sizes)).sum(axis=(1, 2))

        gains, before = np.full(len(slopes), np.inf), objectives(self.losses, slopes)
        for _ in range(MAX_NEWTON_STEPS):
            check_stop()
            proposed, moves = slopes.copy(), np.zeros(self.scores.shape)
            errors = self.family.targets - self.means
            for f in np.flatnonzero(gains > enough):
                work, moments = np.zeros((4, columns.shape[1])), np.zeros((*slopes.shape[1:], 2))
                loss = errors[f], *self.family.curvature(self.means[f]), self.shares[f]
                gains[f] = descend(columns, *loss, l1, l2, proposed[f], moves[f], work, moments, enough[f])
                if self.is_refined and (sets := self.family.compared_sets(self.scores[f], self.shares[f])):
                    state, move, shares = np.zeros((3, len(columns))), moves[f, 0], self.shares[f]
                    state[1], level = moments[0, :-1, 1], shares @ move
                    own = l1, l2, proposed[f, 0], move, work, state
                    gains[f] += refine(columns, shares * errors[f, 0], sets, *own, enough[f])
                    shift = level - shares @ move  # `refine` takes the intercept to follow.
                    proposed[f, 0, -1] += shift
                    move += shift
            for _ in range(30):
                self.losses, self.means = self.family.judge(self.scores + moves, self.shares)
                after = objectives(self.losses, proposed)
                if not (is_worse := after > before + enough).any():
                    break
                proposed[is_worse] = (proposed + slopes)[is_worse] / 2
                moves[is_worse] /= 2
            slopes, before = proposed, after
            self.scores += moves
            if (gains <= enough).all():
                break
        self.slopes[..., kept] = slopes

    def along(self, penalties: Iterable[float], tolerance: float = TUNING_TOLERANCE) -> Iterator[float]:
        """Solve for each penalty in turn, and yield it."""
        for penalty in penalties:
            n_near = np.count_nonzero(self._pulls >= 0.95 * penalty * self.l1_ratio * self.factors)
            self.is_crowded |= bool(n_near > len(self.factors) / 4 + 10 * np.count_nonzero(self.slopes[0]))
            self.solve(penalty, tolerance)
            yield penalty


@dataclass(eq=False)
class LassoPath:
    """The fits along a path, from the empty model on.

    Attributes
    ----------
    penalties : array of shape (steps,), falling. These are glmnet's lambda.
    coefficients : array of shape (steps, outputs, columns). Two classes have one output, for the second.
    intercepts : array of shape (steps, outputs).
    """

    penalties: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def entry_order(self) -> np.ndarray:
        """The columns that ever enter, in that order; within one step, the largest coefficient first."""
        sizes = np.abs(self.coefficients).max(axis=1)
        entered = np.flatnonzero(sizes.any(axis=0))
        first = (sizes[:, entered] > 0).argmax(axis=0)
        return entered[np.lexsort((-sizes[first, entered], first))]


def lasso_path(
    rows: np.ndarray,
    family: Family,
    weights: np.ndarray | None = None,
    *,
    l1_ratio: float = 1.0,
    penalty_factors: np.ndarray | None = None,
    n_penalties: int = 50,
    least_ratio: float = 0.01,
    max_columns: int | None = None,
) -> LassoPath:
    """The path of the lasso or elastic net, on complete and scaled numbers.

    Parameters
    ----------
    rows : array of shape (n_samples, n_columns)
        Used as they are, so centre and scale them first.
    family : Family
        The target and its loss.
    weights : array of shape (n_samples,), optional
        How much each row counts.
    l1_ratio : float, default=1.0
        The share of the penalty that is the lasso's; the rest is ridge.
    penalty_factors : array of shape (n_columns,), optional
        Each column's multiple of the penalty. A column with 0 is always in the model.
    n_penalties : int, default=50
        The number of steps, evenly spaced in the logarithm.
    least_ratio : float, default=0.01
        The last penalty as a share of the first, at which the model is empty.
    max_columns : int, optional
        Stop once this many columns are in the model. The path also stops once the fit is all but perfect.

    Returns
    -------
    LassoPath

    Examples
    --------
    >>> from siftvote.learners.linear.families import GaussianFamily
    >>> rows = np.random.default_rng(0).normal(size=(200, 30))
    >>> family = GaussianFamily(2 * rows[:, 7] - rows[:, 3])
    >>> lasso_path(rows, family, max_columns=5).entry_order()[:2].tolist()
    [7, 3]
    """
    weights = np.ones(len(rows)) if weights is None else weights
    factors = np.ones(rows.shape[1]) if penalty_factors is None else np.asarray(penalty_factors, dtype=float)
    penalties, slopes = [], []
    with one_blas_thread():
        fits = PathFits(np.asarray(rows, dtype=float), family, weights[None], l1_ratio, factors)
        planned = fits.fit_unpenalised() * np.geomspace(1 + 1e-6, least_ratio, n_penalties)
        for penalty in fits.along(planned, PATH_TOLERANCE):
            penalties.append(penalty)
            slopes.append(fits.slopes[0].copy())
            n_in_model = slopes[-1][:, :-1].any(axis=0).sum()
            if n_in_model >= (max_columns or np.inf) or fits.mean_losses < SATURATED * fits.null_losses:
                break
    planes = np.array(slopes)
    return LassoPath(np.array(penalties), planes[..., :-1], planes[..., -1])
