"""Telling a batch's shift from its mix of samples, since both move its mean."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import logsumexp, softmax

from siftvote.core.seeds import stream
from siftvote.core.storable import storable
from siftvote.design.batch_effects import Batch, Effect
from siftvote.design.batch_signal import learn_signal

_MOST_KINDS, _MOST_ROWS, _N_GUESSES = 24, 40, 600
# How far a guess leans from a training batch's mix: many hardly do, and some hold one kind of sample alone.
_LEANS = (0.1, 0.1, 0.3, 1.5, 20.0, 20.0)
_PRIOR_BATCHES = 3  # The size of the shifts in all features counts as so many batches' shifts along the axes.
_CAUTION = 2.5  # A shift is left in wholly unless the rows narrow its variance by this factor.
_NOISE_DOUBT = 0.12  # Of the log of a batch's deviation along the axes.


@storable
@dataclass(eq=False)
class Mixes:
    """What the training batches say of a batch's mix. Targets are rows of a design matrix, less `centre`.

    Attributes
    ----------
    kinds, shares : the classes or the quantiles of the target, and each training batch's share of each.
    slopes, axes, axis_slopes : as `learn_signal` gives them.
    covariance : that of the targets within batches.
    shift, noise : the mean square of the batches' shifts, and of rows about their batch's mean.
    axis_shifts : the covariance of the shifts along the axes, where `shift` is 1.
    """

    centre: np.ndarray
    kinds: np.ndarray
    shares: np.ndarray
    slopes: np.ndarray
    axes: np.ndarray
    axis_slopes: np.ndarray
    covariance: np.ndarray
    shift: float
    noise: float
    axis_shifts: np.ndarray
    leans: tuple[float, ...] = _LEANS

    @classmethod
    def learn(cls, batches: list[Batch], design: np.ndarray, units: np.ndarray) -> "Mixes | None":
        """None if the features show nothing of the target within batches."""
        rows, weights = (
            np.concatenate([getattr(one, name) for one in batches]) for name in ("rows", "weights")
        )
        design = design - (centre := np.average(design[rows], axis=0, weights=weights))
        roots = np.sqrt(weights / weights.mean())[:, None]
        within = roots * np.vstack([design[one.rows] - one.mean_of(design[one.rows]) for one in batches])
        values = roots * np.nan_to_num(np.vstack([one.values - one.moments[1] for one in batches]))
        if (signal := learn_signal(values, within, units[rows])) is None:
            return None
        slopes, axes, axis_slopes = signal
        kinds, kind = np.unique(design, axis=0, return_inverse=True)
        if len(kinds) > max(_MOST_KINDS, design.shape[1]):
            kind = pd.factorize(pd.qcut(kind, _MOST_KINDS, labels=False, duplicates="drop"))[0]
            kinds = pd.DataFrame(design).groupby(kind).mean().to_numpy()
        shares = np.array([one.mean_of(np.eye(len(kinds))[kind[one.rows]]) for one in batches])
        sizes = np.array([len(one.rows) for one in batches])[:, None]
        shares = (sizes * shares + 10 * np.bincount(kind[rows], weights, len(kinds)) / weights.sum()) / (
            sizes + 10
        )
        means = np.array([one.moments[1] for one in batches])
        targets = np.array([one.mean_of(design[one.rows]) for one in batches])
        shift = _mean_square_beside(means, slopes) * len(batches) / max(len(batches) - 1, 1) + 1 / len(rows)
        seen = means @ axes - targets @ axis_slopes
        # Few batches say little of their shifts along one axis, so those of all features are heard too.
        expected = _PRIOR_BATCHES * (axes.T @ axes + np.eye(axes.shape[1])) / 2
        axis_shifts = (expected + seen.T @ seen / shift) / (_PRIOR_BATCHES + len(batches) - 1)
        covariance, noise = within.T @ within / len(rows), _mean_square_beside(values, slopes)
        # A number's rows fall into no groups that would show a mix, so the guesses keep nearer the usual one.
        usual = max(float(targets.std() / design.std()), _LEANS[0])
        leans = _LEANS if design.shape[1] > 1 else (*[usual] * 18, *_LEANS[3:5])
        return cls(centre, kinds, shares, *signal, covariance, shift, noise, axis_shifts, leans)

    def due(self, shares: np.ndarray, targets: np.ndarray) -> Effect:
        """The features' mean and deviation in an unshifted batch with these shares of these targets."""
        mean = shares @ targets / shares.sum()
        # A shift that is left in can make a share negative, which must not flatten the batch.
        excess = np.cov(targets.T, aweights=shares.clip(0), ddof=0) - self.covariance
        return mean @ self.slopes, np.sqrt(np.maximum(1 + (excess @ self.slopes * self.slopes).sum(0), 0.01))

    def _guesses(self) -> tuple[np.ndarray, np.ndarray]:
        """Mixes that a new batch may have, in pairs that lean opposite ways, and a factor on its noise."""
        rng, n_pairs = stream(0), _N_GUESSES // 2
        leans = rng.normal(size=(n_pairs, len(self.centre))) * np.resize(self.leans, n_pairs)[:, None]
        leans = leans @ self.kinds.T / np.sqrt(self.kinds.var(axis=0).sum())
        usual = np.log(self.shares[rng.integers(len(self.shares), size=n_pairs)] + 1e-9)
        noises = np.exp(2 * rng.normal(0, _NOISE_DOUBT, n_pairs))
        return softmax(np.vstack([usual + leans, usual - leans]), axis=1), np.tile(noises, 2)

    def estimate(self, batch: Batch, known: np.ndarray | None) -> tuple[np.ndarray, float]:
        """A new batch's share of each kind, and the share of its calls that hang on what stays unsure.

        Each guess at the mix implies a shift. It is weighed by how usual such a shift is, and by how well
        the rows then fall into the kinds. The `known` targets of reference samples fix their kinds.
        """
        means, places = batch.moments[1], self.kinds @ self.axis_slopes
        gaps = np.nan_to_num(batch.values - means)
        allowed = np.ones((len(gaps), len(places)), dtype=bool)
        if known is not None:
            misses = ((known[batch.rows, None] - self.centre - self.kinds) ** 2).sum(axis=2)
            allowed = ~(misses > misses.min(axis=1, keepdims=True))
        is_free, scores = np.asarray(allowed.all(axis=1)), gaps @ self.axes
        # Rows are never quite as the model says, so a large batch is heard through an even sample of them.
        order = np.lexsort((scores[:, 0], is_free))
        parts = [part[:: 1 + len(part) // _MOST_ROWS] for part in np.split(order, [(~is_free).sum()])]
        some = np.concatenate(parts)
        counts = batch.weights[some] / batch.weights.mean()
        fixed, free_share = batch.mean_of(allowed * ~is_free[:, None]), batch.mean_of(is_free)
        mixes, noises = self._guesses()
        noises = noises * (_mean_square_beside(gaps, self.slopes) + 0.05) / (self.noise + 0.05)

        def fits(mixes: np.ndarray) -> np.ndarray:
            """The log likelihood, as (guesses, rows, kinds)."""
            centres = places - ((fixed + free_share * mixes) @ places)[:, None]
            squares = (scores[some] ** 2).sum(1)[:, None] - 2 * scores[some] @ centres.transpose(0, 2, 1)
            squares += (centres**2).sum(axis=2)[:, None]
            found = -(squares / noises[:, None, None] + places.shape[1] * np.log(noises)[:, None, None]) / 2
            return np.where(allowed[some], found, -np.inf)

        def with_mixes(mixes: np.ndarray) -> np.ndarray:
            return fits(mixes) + is_free[some, None] * np.log(mixes + 1e-12)[:, None]

        # Where kinds lie far apart a guess must be exact to fit, so the rows first correct it.
        if (heard := counts * is_free[some]).any():
            mixes = heard @ softmax(with_mixes(mixes), axis=2) / heard.sum()
        shares = fixed + free_share * mixes
        size = max(self.shift, _mean_square_beside(means[None], self.slopes))
        shifts = means @ self.axes - shares @ places
        spread = size * self.axis_shifts + np.eye(places.shape[1]) / len(gaps)
        distances = (shifts * np.linalg.solve(spread, shifts.T).T).sum(axis=1)
        freedom = _PRIOR_BATCHES + len(self.shares)
        usualness = -(freedom + places.shape[1]) / 2 * np.log1p(distances / freedom)
        belief = softmax(logsumexp(with_mixes(mixes), axis=2) @ counts + usualness)
        calls = softmax(fits(mixes), axis=2)
        changes = np.abs(calls - np.tensordot(belief, calls, 1)).sum(axis=2).mean(axis=1) / 2
        # The mean guess errs towards the usual mix, which costs a batch of one kind more than its shift.
        # So the less the rows have narrowed the shift down, the more of it is left in.
        pulls = belief * np.linalg.solve(spread, (belief @ shifts - shifts).T)
        caution = _CAUTION / max(1, _CAUTION * np.abs(np.linalg.eigvals(pulls @ shifts)).max())
        caution /= max(1, distances.min() / freedom)  # A shift that no mix makes usual is taken out.
        return (belief + caution * (belief @ shifts) @ pulls) @ shares, float(belief @ changes)


def _mean_square_beside(values: np.ndarray, slopes: np.ndarray) -> float:
    """The mean square of what no mix of samples explains; 1 if a mix can explain anything."""
    span = orth(slopes.T, rcond=1e-6)
    n_free = len(values) * (values.shape[1] - span.shape[1])
    return float(np.vdot(values, values) - ((values @ span) ** 2).sum()) / n_free if n_free else 1.0
