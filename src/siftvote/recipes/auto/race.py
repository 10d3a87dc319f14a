"""Cross-validating candidates fold by fold, and dropping those that clearly lose or cannot be afforded."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Split, mean_and_error
from siftvote.core.seeds import root_seed, stream
from siftvote.recipes.auto.budget import Work
from siftvote.recipes.auto.candidates import Candidate
from siftvote.recipes.auto.fitter import CandidateFitter, class_scores
from siftvote.recipes.auto.menu import LEARNERS
from siftvote.validation.samples import Samples
from siftvote.validation.splits import inner_splits

N_FOLDS, MAX_REPEATS = 5, 3
# The most of the budget that goes to the first fold, to one fit in a fold, and to the refits.
FIRST_FOLD_SHARE, ONE_FIT_SHARE, REFIT_SHARE = 0.25, 0.06, 0.45
# Standard errors behind the leader at which a candidate is out, and at which its whole family is.
CLEAR_LOSS, FAMILY_LOSS = 2.5, 5.0
FEWEST_KEPT = 10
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


def _repeats(samples: Samples, seed: int) -> list[list[Split]]:
    """Folds of whole batches or subjects. A few batches can be held out in only one way."""
    found: dict[frozenset[bytes], list[Split]] = {}
    for repeat in range(MAX_REPEATS):
        splits = inner_splits(samples, N_FOLDS, root_seed(stream(seed, repeat)))
        if splits := [split for split in splits if np.ptp(samples.target[split[0]])]:
            found.setdefault(frozenset(test.tobytes() for _, test in splits), splits)
    if not found:
        raise SiftvoteError(
            "Holding rows out leaves one class to train on. Give more subjects of each class."
        )
    return list(found.values())


@dataclass(eq=False)
class Race:
    """`samples` may be a sample of the rows on which the winners will be refitted, at the cost `refitting`.

    `seconds` is the work that is left, for the race and the refits together.
    """

    entrants: list[Entrant]
    samples: Samples
    weights: np.ndarray
    log_priors: np.ndarray
    refitting: Work
    seconds: float
    is_overdue: Callable[[], bool]
    seed: int
    n_jobs: int | None
    splits: list[Split] = field(default_factory=list)
    was_stopped: bool = False

    def __post_init__(self) -> None:
        self.subjects = self.samples.resampler().subject_of_row

    @property
    def running(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.outcome is None]

    @property
    def rows(self) -> np.ndarray:
        """The row behind each held-out entry so far."""
        return np.concatenate([test for _, test in self.splits])

    def run(self) -> None:
        """Race until the folds run out, or only the work of refitting the leaders is left."""
        repeats, budget = _repeats(self.samples, self.seed), self.seconds
        fold = replace(self.refitting, n_rows=max(len(train) for train, _ in repeats[0]))
        first, *others = (entrant.candidate for entrant in self.entrants)
        others = [one for one in others if self.refitting.of(one) <= REFIT_SHARE * budget]
        self._keep([first, *others], "too slow to refit")
        others = [one for one in others if fold.of(one) <= ONE_FIT_SHARE * budget]
        leaders = self._keep(
            fold.affordable([first, *others], FIRST_FOLD_SHARE * budget), "beyond the budget"
        )
        for splits in repeats:
            for number, split in enumerate(splits):
                if self.splits:
                    spare = self.seconds - min(
                        REFIT_SHARE * budget, self.refitting.of(*leaders[:FEWEST_KEPT])
                    )
                    allowance = spare / (len(splits) - number)
                    # A later repeat must be whole, so that every row counts equally often.
                    if number == 0 and fold.of(*leaders[:FEWEST_KEPT]) > allowance:
                        return
                    if splits is repeats[0] and fold.of(*leaders[:3]) > spare:
                        return
                    leaders = self._keep(fold.affordable(leaders, allowance, 3), "behind, and work was short")
                self.seconds -= fold.of(*leaders)
                if not self._run_fold(split):
                    return
                leaders = self._judge()

    def _keep(self, candidates: list[Candidate], outcome_of_others: str) -> list[Candidate]:
        for entrant in self.running:
            entrant.outcome = None if entrant.candidate in candidates else outcome_of_others
        return candidates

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

    def _judge(self) -> list[Candidate]:
        """Drop clear losers. The rest come back in the order in which they deserve work."""
        rows, running = self.rows, self.running
        truth, weights = self.samples.target[rows], self.weights[rows] + 1e-12
        shares, losses = weights / weights.sum(), {}
        for entrant in running:
            entrant.factors = calibrate(np.concatenate(entrant.scores), truth, weights, self.log_priors)
            losses[entrant] = squared_errors(entrant.probabilities(self.log_priors), truth)
            entrant.brier = float(shares @ losses[entrant])
        running.sort(key=lambda entrant: entrant.brier)
        heads: dict[str, Entrant] = {}
        for place, entrant in enumerate(running):
            is_head = heads.setdefault(LEARNERS[entrant.candidate.learner].family, entrant) is entrant
            behind, error = mean_and_error(losses[entrant] - losses[running[0]], weights, self.subjects[rows])
            if place >= FEWEST_KEPT and behind > (FAMILY_LOSS if is_head else CLEAR_LOSS) * error:
                entrant.outcome = "clearly behind"
        # A blend gains from variety, so the best of each strong family comes before a family's runners-up.
        first = [*running[:2], *list(heads.values())[:5]]
        return [one.candidate for one in dict.fromkeys([*first, *running]) if one.outcome is None]
