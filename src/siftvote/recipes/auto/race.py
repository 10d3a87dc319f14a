"""Cross-validating the candidates on the same folds."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split
from siftvote.core.seeds import root_seed, stream
from siftvote.recipes.auto.budget import N_FOLDS
from siftvote.recipes.auto.candidates import Candidate
from siftvote.recipes.auto.fitter import CandidateFitter, class_scores
from siftvote.validation.samples import Samples
from siftvote.validation.splits import inner_splits

# Folds are repeated only while their own luck matters: until there are this many held-out answers.
ENOUGH_ANSWERS, MAX_REPEATS = 300, 3
STOPPED = "stopped by the clock"


@dataclass(eq=False)
class Entrant:
    candidate: Candidate
    scores: list[np.ndarray] = field(default_factory=list)
    factors: tuple[float, float] = (1.0, 0.0)
    brier: float = np.nan
    outcome: str | None = None  # Why it is out.

    def probabilities(self, log_priors: np.ndarray) -> np.ndarray:
        return softmax(self.factors[0] * np.concatenate(self.scores) + self.factors[1] * log_priors, axis=1)


def _splits(samples: Samples, n_repeats: int, seed: int) -> list[Split]:
    """Folds of whole batches or subjects. A few batches can be held out in only one way."""
    found: dict[frozenset[bytes], list[Split]] = {}
    for repeat in range(n_repeats):
        splits = inner_splits(samples, N_FOLDS, root_seed(stream(seed, repeat)))
        if splits := [split for split in splits if np.ptp(samples.target[split[0]])]:
            found.setdefault(frozenset(test.tobytes() for _, test in splits), splits)
    if not found:
        raise SiftvoteError(
            "Holding rows out leaves one class to train on. Give more subjects of each class."
        )
    return [split for splits in found.values() for split in splits]


@dataclass(eq=False)
class Race:
    """`samples` may be a sample of the rows on which the blend will be refitted."""

    entrants: list[Entrant]
    samples: Samples
    weights: np.ndarray
    log_priors: np.ndarray
    is_overdue: Callable[[], bool]
    seed: int
    n_jobs: int | None
    splits: list[Split] = field(default_factory=list)
    was_stopped: bool = False

    @property
    def running(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.outcome is None]

    @property
    def rows(self) -> np.ndarray:
        """The row behind each held-out entry so far."""
        return np.concatenate([test for _, test in self.splits])

    def run(self, most_repeats: float) -> None:
        """Run the folds, and then calibrate and score each entrant that finished them."""
        n_repeats = int(min(most_repeats, MAX_REPEATS, np.ceil(ENOUGH_ANSWERS / len(self.weights))))
        for split in _splits(self.samples, max(n_repeats, 1), self.seed):
            if not self._run_fold(split):
                break
        truth, weights = self.samples.target[self.rows], self.weights[self.rows] + 1e-12
        for entrant in self.running:
            entrant.factors = calibrate(np.concatenate(entrant.scores), truth, weights, self.log_priors)
            losses = squared_errors(entrant.probabilities(self.log_priors), truth)
            entrant.brier = float(np.average(losses, weights=weights))

    def _run_fold(self, split: Split) -> bool:
        """False if the race cannot go on. A first fold counts for those that finished it."""
        (train, test), running, is_first = split, self.running, not self.splits
        # Those with the same steps run side by side, so that few prepared tables are held at a time.
        running[1:] = sorted(running[1:], key=lambda entrant: entrant.candidate)
        candidates = [entrant.candidate for entrant in running]
        fitter = CandidateFitter(candidates, self.samples, self.weights, train, self.seed)

        def attempt(candidate: Candidate) -> np.ndarray | str:
            if self.is_overdue() and not (is_first and candidate is candidates[0]):
                self.was_stopped = True
                return STOPPED
            try:
                fitted = fitter.fit(candidate)
                scores = class_scores(fitted.learner, fitted.table.take(test), len(self.samples.classes))
            except (ValueError, ArithmeticError, ImportError, OSError) as error:
                return f"failed: {error}"
            return scores if np.isfinite(scores).all() else "failed: its scores are not finite"

        results = list(parallel_map(attempt, candidates, n_jobs=self.n_jobs))
        have_all_failed = all(isinstance(result, str) for result in results)
        if not is_first and (self.was_stopped or have_all_failed):
            return False
        if have_all_failed:
            raise SiftvoteError(f"No candidate could be fitted. The first {results[0]}")
        self.splits.append(split)
        for entrant, result in zip(running, results, strict=True):
            if isinstance(result, str):
                entrant.outcome = result
            else:
                entrant.scores.append(result)
        return True
