"""The estimator behind the recipe `auto`."""

import logging
import time
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator

from siftvote.core.errors import check_choice, check_positive
from siftvote.core.labels import balanced
from siftvote.core.parallel import OutOfTime, one_blas_thread, parallel_map, thread_count, time_limit
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.rows import Data, as_rows
from siftvote.data.table import Table, as_table
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import transform_nested
from siftvote.recipes.auto.blend import bagged_blend
from siftvote.recipes.auto.candidates import LONG_RACE_SECONDS, candidates_for
from siftvote.recipes.auto.fitter import CandidateFitter, class_scores
from siftvote.recipes.auto.plans import candidate_of, checked_plan
from siftvote.recipes.auto.race import Entrant, Race
from siftvote.recipes.auto.warm_up import warm_up
from siftvote.validation.folds import FoldResult, collect
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import by_subject

# The power to which "balanced" class weights are raised to suit each metric.
BALANCE = {"balanced_accuracy": 1.0, "auc": 1.0, "mcc": 0.5, "kappa": 0.5, "accuracy": 0.0, "brier": 0.0}
SMALLEST_WEIGHT = 0.015
# How much of a table one second of budget can race on.
ROWS_PER_SECOND, CELLS_PER_SECOND, FEWEST_ROWS = 250, 500_000, 150
_RACE, _BLEND, _SAMPLE = range(3)


@storable
class Auto(TableClassifier):
    """Races preparations, selectors and learners under a time budget, and blends the best.

    Parameters
    ----------
    metric : "balanced_accuracy", "accuracy", "auc", "mcc", "kappa" or "brier". It sets the class weights.
    time_budget : seconds on the clock. A first run's compiling is not counted.
    plan : an earlier fit's `plan_`. No race is run, and the same rows give the same model.

    Attributes
    ----------
    plan_ : the blend's members, weights and seed, as plain values for JSON.
    score_ : the metric on held-out rows, corrected for the choice. None if a plan was given.
    leaderboard_ : every candidate, with its held-out Brier score, its weight and what became of it.
    """

    plan_: dict[str, Any]
    score_: float | None
    log_priors_: np.ndarray
    entrants_: list[tuple[str, int, float, str | None]]
    estimators_: list[Any]
    preparations_: list[list[Any]]

    def __init__(
        self,
        metric: str = "balanced_accuracy",
        time_budget: float = 60,
        plan: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.metric = metric
        self.time_budget = time_budget
        self.plan = plan
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        self._fit_and_evaluate(table, codes)

    def fit_evaluate(
        self, X: Data, y: Any, groups: Any = None, sample_weight: Any = None, ids: Any = None
    ) -> Evaluation | None:
        """Fit, and return the bias-corrected evaluation behind `score_`."""
        return self._fit_and_evaluate(*self._learn(as_rows(X, y, groups, sample_weight, ids), y))

    def _fit_and_evaluate(self, table: Table, codes: np.ndarray) -> Evaluation | None:
        start, budget = time.perf_counter(), check_positive("time_budget", self.time_budget)
        samples = Samples(table.with_roles(id=table.ids), self.classes_, codes)
        plan: dict[str, Any] = (
            {"metric": self.metric, "seed": root_seed(self.random_state)}
            if self.plan is None
            else checked_plan(self.plan)
        )
        check_choice("metric", plan["metric"], BALANCE)
        weights = balanced(table.weights, codes, BALANCE[plan["metric"]])
        weights /= weights.mean()
        self.log_priors_ = np.log(np.bincount(codes) / len(codes))
        self.entrants_ = []
        evaluation, deadline = None, np.inf
        with one_blas_thread():
            if self.plan is None:
                before = time.perf_counter()
                warm_up(budget >= LONG_RACE_SECONDS)
                deadline = start + budget + max(0, time.perf_counter() - before - budget / 10)
                plan["members"], evaluation = self._race(samples, weights, plan["seed"], deadline)
            self._refit(samples, weights, plan, deadline + budget / 10)
        self.score_ = None if evaluation is None else evaluation.measures[plan["metric"]]
        return evaluation

    def _race(
        self, samples: Samples, weights: np.ndarray, seed: int, deadline: float
    ) -> tuple[list[dict[str, Any]], Evaluation]:
        n_rows, n_columns = samples.rows.shape
        most = max(FEWEST_ROWS, int(self.time_budget * min(ROWS_PER_SECOND, CELLS_PER_SECOND / n_columns)))
        used = Resampler(samples.target).thinned(most, stream(seed, _SAMPLE), least=50)
        sample = samples.take(used)
        race = Race(
            sample, weights[used], self.log_priors_, n_rows, root_seed(stream(seed, _RACE)), self.n_jobs
        )
        race.run(candidates_for(as_table(sample.rows), self.time_budget >= LONG_RACE_SECONDS), deadline)
        race.keep_whole_repeats()

        def blend(entrants: list[Entrant]) -> tuple[np.ndarray, np.ndarray]:
            probabilities = np.array([entrant.probabilities(self.log_priors_) for entrant in entrants])
            rows = race.rows
            subjects = race.resampler.subject_of_row[rows]
            return bagged_blend(
                probabilities, sample.target[rows], race.weights[rows], subjects, stream(seed, _BLEND)
            )

        shares, corrected = blend(race.running)
        members: list[dict[str, Any]] = []
        spare = (deadline - time.perf_counter()) * thread_count(self.n_jobs)
        for share, entrant in sorted(zip(shares, race.running, strict=True), key=lambda pair: -pair[0]):
            if members and (share < SMALLEST_WEIGHT or entrant.refit_seconds > spare):
                entrant.outcome = (
                    "added little to the blend" if share < SMALLEST_WEIGHT else "no time to refit"
                )
                continue
            spare -= entrant.refit_seconds
            steps, learner = entrant.candidate
            sharpness, shift = entrant.factors
            members.append(
                {
                    "steps": list(steps),
                    "learner": learner,
                    "weight": float(share),
                    "sharpness": sharpness,
                    "shift": shift,
                }
            )
        self.entrants_ = [(str(e.candidate), len(e.scores), e.brier, e.outcome) for e in race.entrants]

        by_fold = np.split(corrected, np.cumsum([len(test) for _, test in race.splits])[:-1])
        results = [FoldResult(part.argmax(axis=1), part, part) for part in by_fold]
        method = f"{len(race.splits)} held-out folds{by_subject(samples)}, corrected for the choice"
        seconds = np.array([sum(entrant.refit_seconds for entrant in race.running)])
        evaluation = Evaluation(
            samples.classes,
            collect(sample, race.splits, results),
            sample.rows.roles,
            method,
            seconds,
            seed,
            is_corrected=True,
        )
        if (n_judged := len(np.unique(race.rows))) < n_rows:
            evaluation.notes.append(
                f"Within the time budget, {n_judged:,} of the {n_rows:,} rows were held out and judged."
            )
        return members, evaluation

    def _refit(self, samples: Samples, weights: np.ndarray, plan: dict[str, Any], deadline: float) -> None:
        fitter = CandidateFitter(samples, weights, np.arange(len(weights)), plan["seed"])

        def refit(member: dict[str, Any]) -> Any:
            try:
                with time_limit(np.inf if member is plan["members"][0] else deadline - time.perf_counter()):
                    return fitter.fit(candidate_of(member))
            except OutOfTime:
                return None

        learners = list(parallel_map(refit, plan["members"], n_jobs=self.n_jobs))
        members = [
            member for member, learner in zip(plan["members"], learners, strict=True) if learner is not None
        ]
        self.plan_ = plan | {"members": members}
        self.estimators_ = [learner for learner in learners if learner is not None]
        self.preparations_ = [fitter.prepare(candidate_of(member).steps).steps for member in members]

    def predict_proba(self, X: Any) -> np.ndarray:
        given = self._read_table(X)
        prepared: dict[int, Table] = {}
        total = np.zeros((len(given), len(self.classes_)))
        for member, steps, learner in zip(
            self.plan_["members"], self.preparations_, self.estimators_, strict=True
        ):
            table = given
            for step in steps:
                if id(step) not in prepared:
                    prepared[id(step)] = transform_nested(step, table)
                table = prepared[id(step)]
            scores = (
                member["sharpness"] * class_scores(learner, table, len(self.classes_))
                + member["shift"] * self.log_priors_
            )
            total += member["weight"] * softmax(scores, axis=1)
        return total / total.sum(axis=1, keepdims=True)

    @property
    def leaderboard_(self) -> pd.DataFrame:
        weights = pd.Series({str(candidate_of(member)): member["weight"] for member in self.plan_["members"]})
        entrants = self.entrants_ or [(name, 0, np.nan, None) for name in weights.index]
        table = pd.DataFrame(entrants, columns=["candidate", "folds", "brier", "outcome"])
        table.insert(1, "weight", table["candidate"].map(weights / weights.sum()).fillna(0))
        table["outcome"] = (
            table["outcome"].fillna("no time to refit").mask(table["weight"] > 0, "in the blend")
        )
        return table.sort_values(
            ["weight", "folds", "brier"], ascending=[False, False, True], ignore_index=True
        )

    def explain(self) -> str:
        """What was picked and why, in a few sentences."""
        table = self.leaderboard_
        blended = table[table["weight"] > 0]
        parts = ", ".join(
            f"{name} ({weight:.0%})"
            for name, weight in zip(blended["candidate"][:5], blended["weight"], strict=False)
        )
        picked = f"The blend has {len(blended)} members, led by: {parts}."
        if not self.entrants_:
            return f"{picked} It follows a given plan."
        outcomes = table["outcome"][table["weight"] == 0].str.partition(":")[0].value_counts()
        rest = "; ".join(f"{outcome}: {count}" for outcome, count in outcomes.items())
        return (
            f"{picked} Together they had the least held-out Brier score, with classes weighted for "
            f"{self.plan_['metric'].replace('_', ' ')}, among {len(table)} candidates ({rest})."
        )

    def describe(self) -> str:
        members = [str(candidate_of(member)) for member in self.plan_["members"]]
        source = "that led a race on held-out folds" if self.entrants_ else "from a given plan"
        return f"a weighted blend of {count(len(members), 'candidate')} {source} ({listing(members, 3)})"


def fit_and_evaluate(model: BaseEstimator, samples: Samples, seed: int) -> Evaluation | None:
    """None if there is no race, or if a step in front of it would have seen its held-out rows."""
    if not isinstance(model, Auto) or model.plan is not None:
        return None
    logging.getLogger("siftvote").info(f"Racing candidates for up to {model.time_budget} seconds.")
    return model.fit_evaluate(samples.rows, samples.y)
