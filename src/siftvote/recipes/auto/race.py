"""Cross-validating candidates fold by fold, and dropping those that clearly lose or cannot be afforded."""

import time
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import calibrate, squared_errors
from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import OutOfTime, parallel_map, thread_count, time_limit
from siftvote.core.resampling import Split, mean_and_error
from siftvote.core.seeds import stream
from siftvote.recipes.auto.candidates import LEARNERS, Candidate
from siftvote.recipes.auto.fitter import CandidateFitter, class_scores
from siftvote.validation.samples import Samples

N_FOLDS, MAX_REPEATS = 5, 3
FIRST_ROUND_SHARE, REFIT_SHARE = 0.3, 0.45
# Standard errors behind the leader at which a candidate is out, and at which its whole family is.
CLEAR_LOSS, FAMILY_LOSS = 2.5, 5.0
FEWEST_KEPT = 10


@dataclass(eq=False)
class Entrant:
    candidate: Candidate
    scores: list[np.ndarray] = field(default_factory=list)
    fold_seconds: float = 0.0
    refit_seconds: float = 0.0
    factors: tuple[float, float] = (1.0, 0.0)
    brier: float = np.nan
    outcome: str | None = None  # Why it is out.

    def probabilities(self, log_priors: np.ndarray) -> np.ndarray:
        return softmax(self.factors[0] * np.concatenate(self.scores) + self.factors[1] * log_priors, axis=1)


class Race:
    """`samples` may be a sample of the `n_rows` rows on which the winners will be refitted."""

    def __init__(
        self,
        samples: Samples,
        weights: np.ndarray,
        log_priors: np.ndarray,
        n_rows: int,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.samples, self.weights, self.log_priors = samples, weights, log_priors
        self.n_rows, self.seed, self.n_jobs = n_rows, seed, n_jobs
        self.n_threads = thread_count(n_jobs)
        self.resampler = samples.resampler()
        self.splits: list[Split] = []
        self.entrants: list[Entrant] = []

    @property
    def running(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.outcome is None]

    @property
    def rows(self) -> np.ndarray:
        """The row behind each held-out entry so far."""
        return np.concatenate([test for _, test in self.splits])

    def run(self, candidates: list[Candidate], deadline: float) -> None:
        """Race until the folds run out, or only the time to refit the leaders is left."""
        self.entrants = [Entrant(candidate) for candidate in candidates]
        budget = deadline - time.perf_counter()
        planned = [
            s
            for repeat in range(MAX_REPEATS)
            for s in self.resampler.splits(N_FOLDS, stream(self.seed, repeat))
        ]
        planned = [split for split in planned if np.ptp(self.samples.target[split[0]])]
        if not planned:
            raise SiftvoteError(
                "Holding rows out leaves one class to train on. Give more subjects of each class."
            )
        stop = time.perf_counter() + FIRST_ROUND_SHARE * budget
        for split in planned:
            if not self._run_fold(split, stop):
                break
            leaders = self._judge(REFIT_SHARE * budget)
            refits = [entrant.refit_seconds for entrant in leaders[:FEWEST_KEPT]]
            stop = (
                deadline
                - min(REFIT_SHARE * budget, max(*refits, 1.2 * sum(refits) / self.n_threads))
                - 0.03 * budget
            )
            if not self._trim(leaders, stop - time.perf_counter()):
                break

    def keep_whole_repeats(self) -> None:
        """Forget the folds of an unfinished later repeat, so that every row counts equally often."""
        per_repeat = min(N_FOLDS, self.resampler.n_subjects)
        n_kept = len(self.splits) // per_repeat * per_repeat or len(self.splits)
        del self.splits[n_kept:]
        for entrant in self.running:
            del entrant.scores[n_kept:]

    def _run_fold(self, split: Split, stop: float) -> bool:
        """False if time ran out. In the first fold, those that did not finish are out instead."""
        train, test = split
        fitter, running = CandidateFitter(self.samples, self.weights, train, self.seed), self.running
        is_first, growth = not self.splits, self.n_rows / len(train)
        patience = (stop - time.perf_counter()) / 2 if is_first else np.inf

        def attempt(entrant: Entrant) -> np.ndarray | str:
            candidate = entrant.candidate
            is_anchor = is_first and entrant is running[0]  # The first candidate always finishes.
            try:
                with time_limit(np.inf if is_anchor else min(stop - time.perf_counter(), patience)):
                    prepared = fitter.prepare(candidate.steps)
                    start = time.perf_counter()
                    scores = class_scores(
                        fitter.fit(candidate), prepared.table.take(test), len(self.samples.classes)
                    )
            except OutOfTime:
                return "out of time"
            except (ValueError, ArithmeticError, ImportError, OSError) as error:
                return f"failed: {error}"
            seconds = time.perf_counter() - start
            sharing = sum(other.candidate.steps == candidate.steps for other in running)
            entrant.fold_seconds = seconds + prepared.seconds / sharing
            entrant.refit_seconds = (
                seconds * growth ** LEARNERS[candidate.learner].growth + prepared.seconds * growth**1.3
            )
            return scores if np.isfinite(scores).all() else "failed: its scores are not finite"

        results = list(parallel_map(attempt, running, n_jobs=self.n_jobs))
        reasons = [result for result in results if isinstance(result, str)]
        if not is_first and ("out of time" in reasons or len(reasons) == len(results)):
            return False
        if len(reasons) == len(results):
            raise SiftvoteError(f"No candidate could be fitted. The first {reasons[0]}")
        self.splits.append(split)
        for entrant, result in zip(running, results, strict=True):
            if isinstance(result, str):
                entrant.outcome = result
            else:
                entrant.scores.append(result)
        return True

    def _judge(self, refit_limit: float) -> list[Entrant]:
        """Drop clear losers. The rest come back in the order in which they deserve time."""
        refit_limit = max(refit_limit, min(entrant.refit_seconds for entrant in self.running))
        for entrant in self.running:
            if entrant.refit_seconds > refit_limit:
                entrant.outcome = "too slow to refit on all rows"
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
            behind, error = mean_and_error(
                losses[entrant] - losses[running[0]], weights, self.resampler.subject_of_row[rows]
            )
            if place >= FEWEST_KEPT and behind > (FAMILY_LOSS if is_head else CLEAR_LOSS) * error:
                entrant.outcome = "clearly behind"
        # A blend gains from variety, so the best of each strong family comes before a family's runners-up.
        first = [*running[:2], *list(heads.values())[:5]]
        return [entrant for entrant in dict.fromkeys([*first, *running]) if entrant.outcome is None]

    def _trim(self, leaders: list[Entrant], seconds: float) -> bool:
        """Keep as many as can finish the first repeat. False if no further fold fits."""
        folds_owed = N_FOLDS - len(self.splits)
        allowance = 0.85 * seconds * self.n_threads / max(folds_owed, 1)
        if folds_owed <= 0 or leaders[0].fold_seconds > allowance:
            return sum(entrant.fold_seconds for entrant in leaders) < 0.85 * seconds * self.n_threads
        for place, entrant in enumerate(leaders):
            if entrant.fold_seconds <= allowance or place < 3:
                allowance -= entrant.fold_seconds
            else:
                entrant.outcome = "behind, and time was short"
        return True
