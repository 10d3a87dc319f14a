"""Cox's partial likelihood as a family of the linear solver."""

from typing import Self

import numpy as np

from siftvote.core.events import event_strata
from siftvote.core.jit import kernel
from siftvote.learners.linear.families import Family

# The final model's risks may spread more widely than held-out ones, so a steep slope is not trusted.
_SLOPES = (0.05, 1.5)


@kernel
def _partial_likelihood(
    ratios: np.ndarray,
    shares: np.ndarray,
    event: np.ndarray,
    starts: np.ndarray,
    is_last: np.ndarray,
    efron: float,
    logs: np.ndarray,
    hazards: np.ndarray,
    rises: np.ndarray,
) -> None:
    """Rows are sorted by block and time. `starts` bound the tied ones, and `is_last` ends a block."""
    for f in range(len(ratios)):
        at_risk = 0.0
        for tie in range(len(is_last) - 1, -1, -1):
            at_risk = 0.0 if is_last[tie] else at_risk
            n_ended, ended, leaving = 0, 0.0, 0.0
            for i in range(starts[tie], starts[tie + 1]):
                at_risk += shares[f, i] * ratios[f, i]
                if event[i] and shares[f, i] > 0:
                    n_ended += 1
                    ended += shares[f, i]
                    leaving += shares[f, i] * ratios[f, i]
            log = rise = own_rise = 0.0
            for k in range(n_ended):  # By Efron's rule, tied events leave the risk set bit by bit.
                gone = efron * k / n_ended
                step = ended / (at_risk - gone * leaving)
                log -= np.log(step * (1 - gone)) / n_ended
                rise += step / n_ended
                own_rise += step * (1 - gone) / n_ended
            for i in range(starts[tie], starts[tie + 1]):
                logs[f, i], hazards[f, i] = log, own_rise if event[i] else rise
            rises[tie] = rise
        before = 0.0
        for tie in range(len(is_last)):
            for i in range(starts[tie], starts[tie + 1]):
                hazards[f, i] += before
            before = 0.0 if is_last[tie] else before + rises[tie]


class CoxFamily(Family):
    """Half the deviance of the partial likelihood. Each of the `blocks` has a baseline hazard of its own.

    A row's mean is the number of events that it was expected to have.
    """

    def __init__(self, y: np.ndarray, blocks: np.ndarray | None = None, ties: str = "efron") -> None:
        self.y, self.blocks, self.ties = y, np.zeros(len(y), np.intp) if blocks is None else blocks, ties
        self.targets, self.strata = y["event"][None].astype(float), event_strata(y)
        self._order = order = np.lexsort((y["time"], self.blocks))
        ends = np.append(np.diff(self.blocks[order]) != 0, True)
        last = np.flatnonzero(ends | np.append(np.diff(y["time"][order]) != 0, True))
        self._sorted = y["event"][order], np.append(0, last + 1), ends[last], float(ties == "efron")
        self._places = order.argsort()

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.y[rows], self.blocks[rows], self.ties)

    def intercepts(self, shares: np.ndarray) -> np.ndarray:
        return np.zeros((len(shares), 1))

    def judge(self, scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = (scores[:, 0] - scores.max(axis=2)).clip(min=-500)
        ratios, found = np.exp(scores), np.empty((2, *scores.shape))
        in_order = ratios.take(self._order, axis=1), shares.take(self._order, axis=1)
        _partial_likelihood(*in_order, *self._sorted, *found, np.empty(len(self.y)))
        logs, hazards = found.take(self._places, axis=2)
        return self.targets * (logs - scores), (ratios * hazards * (shares > 0))[:, None]

    def curvature(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That with the baseline hazard held fixed, which is never too small."""
        return means, np.zeros_like(means)

    def compared_sets(self, scores: np.ndarray, shares: np.ndarray) -> tuple:
        """The rows at risk at each time. Ties are Breslow's here, which changes the steps but not the end."""
        ratios = np.exp(np.maximum(scores[0] - scores.max(), -500))
        return shares * ratios, shares * self.targets[0], self._order, *self._sorted[1:3]

    def counted(self) -> np.ndarray:
        return self.targets

    def held_out_loss(self, scores: np.ndarray, is_held_out: np.ndarray, weights: np.ndarray) -> float:
        """Rows that were held out together are compared with one another."""
        return float(np.vdot(self.judge(scores, weights * is_held_out)[0], weights * is_held_out))

    def best_slope(self, risks: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The factor that calibrates held-out risks, and each row's loss with it."""
        from scipy.optimize import minimize_scalar

        def losses(slope: float) -> np.ndarray:
            return self.judge(slope * risks[None, None], weights[None])[0][0]

        slope = minimize_scalar(lambda one: losses(one) @ weights, bounds=_SLOPES, options={"xatol": 1e-3}).x
        return float(slope), losses(slope)

    def surprises(self, shares: np.ndarray) -> tuple[np.ndarray, float]:
        return super().surprises(shares)[0], float(self.targets[0] @ shares)
