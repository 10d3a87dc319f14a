"""The estimator behind the recipe `auto`."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator

from siftvote.core.errors import check_choice, check_positive
from siftvote.core.labels import balanced
from siftvote.core.parallel import long_run, one_blas_thread, parallel_map, thread_count
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.rows import Data
from siftvote.data.table import Table, as_table
from siftvote.estimators.answers import Answers, HeldOut
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import transform_nested
from siftvote.outcomes.classes.outcome import Classes
from siftvote.recipes.auto.blend import DEFAULT_PICKS, bagged_blend
from siftvote.recipes.auto.budget import Work, safety_stop
from siftvote.recipes.auto.candidates import candidates_for
from siftvote.recipes.auto.fitter import CandidateFitter, class_scores
from siftvote.recipes.auto.menu import DEFAULT
from siftvote.recipes.auto.plans import candidate_of, checked_plan
from siftvote.recipes.auto.race import STOPPED, Entrant, Race
from siftvote.validation.folds import FoldResult, collect
from siftvote.validation.outcome import metric_named
from siftvote.validation.samples import Samples
from siftvote.validation.splits import holds_out_batches

# The power to which "balanced" class weights are raised to suit each metric.
BALANCE = {"balanced_accuracy": 1.0, "auc": 1.0, "mcc": 0.5, "kappa": 0.5, "accuracy": 0.0, "brier": 0.0}
SMALLEST_WEIGHT = 0.015
# How much of a table one second of budget can race on.
ROWS_PER_SECOND, CELLS_PER_SECOND, FEWEST_ROWS = 250, 500_000, 150
_RACE, _BLEND, _SAMPLE = range(3)


@storable
class Auto(TableClassifier):
    """Races the default recipe against a dozen challengers on held-out folds, and blends those that help.

    Parameters
    ----------
    metric : {"balanced_accuracy", "accuracy", "auc", "mcc", "kappa", "brier"}, default="balanced_accuracy"
        It sets the class weights, and `score_`.
    time_budget : float, default=60
        The work to spend at most, in seconds of one typical core. It is counted and not timed, so a seed
        repeats its result. More cores finish sooner. The clock stops a fit only at twice the budget and 5
        seconds more, compiling apart.
    plan : dict, optional
        An earlier fit's `plan_`. No race is run, and the same rows give the same model.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    plan_ : dict
        The blend's members, weights and seed, as plain values for JSON.
    score_ : float or None
        The metric on held-out rows, corrected for the choice. None if a plan was given.
    leaderboard_ : DataFrame
        Every candidate, with its held-out Brier score, its weight and what became of it.
    stopped_by_clock_ : bool
        Whether the safety stop cut the fit short. Then `plan_` repeats it, and the seed may not.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> Auto(time_budget=0.2, random_state=0).fit(*load_wine(return_X_y=True)).score_ > 0.9
    True
    """

    plan_: dict[str, Any]
    score_: float | None
    stopped_by_clock_: bool = False
    log_priors_: np.ndarray
    entrants_: list[tuple[str, int, float, str | None]]
    estimators_: list[BaseEstimator]
    preparations_: list[list[BaseEstimator]]

    def __init__(
        self,
        metric: str = "balanced_accuracy",
        time_budget: float = 60,
        plan: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.metric = metric
        self.time_budget = time_budget
        self.plan = plan
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        budget = check_positive("time_budget", self.time_budget)
        samples = Samples(table.with_roles(id=table.ids), Classes(self.classes_), codes)
        plan: dict[str, Any] = (
            {"metric": self.metric, "seed": root_seed(self.random_state)}
            if self.plan is None
            else checked_plan(self.plan)
        )
        check_choice("metric", plan["metric"], BALANCE)
        weights = balanced(table.weights, codes, BALANCE[plan["metric"]])
        weights /= weights.mean()
        self.log_priors_ = np.log(np.bincount(codes) / len(codes))
        self.entrants_, self.stopped_by_clock_, self.score_ = [], False, None
        threads = long_run(max_threads=thread_count(self.n_jobs))
        with threads, one_blas_thread(), safety_stop(budget if self.plan is None else np.inf) as is_overdue:
            if self.plan is not None:
                self._refit(samples, weights, plan, is_overdue)
                return
            race = self._race(samples, weights, plan["seed"], is_overdue)
            plan["members"], corrected = _blend(race, plan["seed"])
            self.entrants_ = [(str(e.candidate), len(e.scores), e.brier, e.outcome) for e in race.entrants]
            self.stopped_by_clock_, start = race.was_stopped, time.perf_counter()
            self._refit(samples, weights, plan, is_overdue)
        self._keep_held_out(race, corrected, plan["metric"], len(codes), time.perf_counter() - start)

    def _keep_held_out(
        self, race: Race, corrected: np.ndarray, metric: str, n_rows: int, seconds: float
    ) -> None:
        by_fold = np.split(corrected, np.cumsum([len(test) for _, test in race.splits])[:-1])
        found = collect(race.samples, race.splits, [FoldResult(Answers.of_probabilities(p)) for p in by_fold])
        method = f"a race on {count(len(by_fold), 'held-out fold')}, corrected for the choice"
        n_judged = len(np.unique(race.rows))
        note = f"Within the time budget, {n_judged:,} of the {n_rows:,} rows were held out and judged."
        notes = [note] if n_judged < n_rows else []
        self._held_out = HeldOut(
            self._raced[found.rows], found.answers, method, np.array([seconds]), True, notes
        )
        self.score_ = metric_named(metric).of(found)

    @property
    def has_held_out(self) -> bool:
        return self.plan is None

    def held_out(self) -> HeldOut:
        return self._held_out

    def _race(self, samples: Samples, weights: np.ndarray, seed: int, is_overdue: Callable[[], bool]) -> Race:
        budget, table = self.time_budget, as_table(samples.rows)
        most = max(FEWEST_ROWS, budget * min(ROWS_PER_SECOND, CELLS_PER_SECOND / table.shape[1]))
        self._raced = used = Resampler(samples.target).thinned(int(most), stream(seed, _SAMPLE), least=50)
        candidates = candidates_for(table, len(used))
        kept, seconds = Work.on(table, len(used), len(self.classes_)).affordable(candidates, budget)
        race = Race(
            [Entrant(one, outcome=None if one in kept else "beyond the budget") for one in candidates],
            samples.take(used),
            weights[used],
            self.log_priors_,
            is_overdue,
            root_seed(stream(seed, _RACE)),
            self.n_jobs,
        )
        race.run(budget / seconds)
        return race

    def _refit(
        self, samples: Samples, weights: np.ndarray, plan: dict[str, Any], is_overdue: Callable[[], bool]
    ) -> None:
        candidates = [candidate_of(member) for member in plan["members"]]
        fitter = CandidateFitter(candidates, samples, weights, np.arange(len(weights)), plan["seed"])

        def refit(place: int) -> tuple[dict[str, Any], list[BaseEstimator], BaseEstimator] | None:
            if place and is_overdue():
                self.stopped_by_clock_ = True
                return None
            fitted = fitter.fit(candidates[place])
            return plan["members"][place], fitted.steps, fitted.learner

        # The default is most of the work, and has threads of its own.
        alone = [place for place, candidate in enumerate(candidates) if candidate.learner == DEFAULT]
        done = {place: refit(place) for place in alone}
        places = range(len(candidates))
        fits = parallel_map(lambda k: done[k] if k in done else refit(k), places, n_jobs=self.n_jobs)
        members, self.preparations_, self.estimators_ = map(list, zip(*filter(None, fits), strict=True))
        self.plan_ = plan | {"members": members}

    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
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
        table["outcome"] = table["outcome"].fillna(STOPPED).mask(table["weight"] > 0, "in the blend")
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
        picked = f"The blend has {count(len(blended), 'member')}, led by: {parts}."
        if not self.entrants_:
            return f"{picked} It follows a given plan."
        outcomes = table["outcome"][table["weight"] == 0].str.partition(":")[0].value_counts()
        rest = "; ".join(f"{outcome}: {n}" for outcome, n in outcomes.items())
        return (
            f"{picked} Together they had the least held-out Brier score, with classes weighted for "
            f"{self.plan_['metric'].replace('_', ' ')}, among {len(table)} candidates ({rest})."
        )

    def lighter(self, share: float) -> dict[str, Any]:
        return {"time_budget": max(share * self.time_budget, min(self.time_budget, 1))}

    def describe(self) -> str:
        members = [str(candidate_of(member)) for member in self.plan_["members"]]
        source = "that led a race on held-out folds" if self.entrants_ else "from a given plan"
        return f"a weighted blend of {count(len(members), 'candidate')} {source} ({listing(members, 3)})"


def _blend(race: Race, seed: int) -> tuple[list[dict[str, Any]], np.ndarray]:
    """The members of the plan, heaviest first, and held-out probabilities corrected for their choice."""
    running, rows = race.running, race.rows
    probabilities = np.array([entrant.probabilities(race.log_priors) for entrant in running])
    units = race.samples.resampler().subject_of_row
    if holds_out_batches(race.samples, race.splits):
        units = pd.factorize(race.samples.batches)[0]
    about_rows = (race.samples.target[rows], race.weights[rows], units[rows])
    head_start = DEFAULT_PICKS * (running[0].candidate.learner == DEFAULT)
    shares, corrected = bagged_blend(probabilities, *about_rows, stream(seed, _BLEND), head_start)
    members = []
    for place in np.argsort(-shares, kind="stable"):
        (steps, learner), (sharpness, shift) = running[place].candidate, running[place].factors
        if shares[place] >= SMALLEST_WEIGHT:
            numbers = {"weight": float(shares[place]), "sharpness": sharpness, "shift": shift}
            members.append({"steps": list(steps), "learner": learner, **numbers})
        else:
            running[place].outcome = "added little"
    return members, corrected
