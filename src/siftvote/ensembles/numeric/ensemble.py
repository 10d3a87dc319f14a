"""The default for a number: a blend of members that each prepare the data in their own way."""

import time
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import one_blas_thread, parallel_map
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows
from siftvote.data.splitting import Splitter
from siftvote.data.table import Table, as_table
from siftvote.ensembles.numeric.members import (
    CHUNK_ROWS,
    KERNELS,
    KINDS,
    BlendMember,
    BlendTraining,
    Plan,
    plans_for,
    try_plan,
)
from siftvote.ensembles.svm import stand_in as quick
from siftvote.ensembles.svm.representation import count_numbers, unweighted_views
from siftvote.ensembles.svm.training import suits_single
from siftvote.estimators.answers import Answers, HeldOut, HeldOutModels, StandIn
from siftvote.estimators.base import TableRegressor
from siftvote.learners.linear.families import GaussianFamily
from siftvote.learners.linear.tuning import held_out_units
from siftvote.learners.weights import rows_with_weight
from siftvote.preprocessing.preparation import Preparation
from siftvote.preprocessing.steps import fit_steps, plan_steps, with_implied

N_BLENDS, N_FOLDS, LEAST_SHARE, SKEWED, FEWEST_SUBJECTS = 60, 10, 0.02, 0.75, 100
# Beyond `max_support` rows, a sample of them picks a few plans, whose kernels have at most these cells.
N_PICKED, KERNEL_CELLS, LIGHT_SUPPORT = 4, 25_000_000, 800


def _compact(values: np.ndarray) -> np.ndarray:
    """In single precision, unless a column's changes are too small beside its size for that."""
    low, high = values.min(axis=0), values.max(axis=0)
    spans, sizes = (high - low)[high > low], np.maximum(high, -low)
    is_safe = sizes.max() < 1e30 and (spans > 1e-3 * sizes[high > low] + 1e-30).all()
    return values.astype(np.float32, copy=False) if is_safe else values


def blend(data: BlendTraining, members: list[BlendMember]) -> tuple[np.ndarray, np.ndarray]:
    """The share of each (member, setting), and each row's answer by the blends that were made without it.

    Each blend draws a bootstrap of the subjects, takes each member's best setting there, and finds the
    shares with the least error.
    """
    from scipy.optimize import nnls

    y, rng, widths = data.y, stream(data.seed, 1), [member.held_out.shape[1] for member in members]
    errors = np.hstack([member.held_out for member in members]) - y[:, None]
    draws = Resampler(np.zeros(len(y)), data.table.roles.unit).bootstraps(N_BLENDS, rng)
    weights, starts = draws * data.table.weights, np.cumsum([0, *widths])
    shares = np.zeros((N_BLENDS, errors.shape[1]))
    for own, counts, losses in zip(shares, weights, weights @ errors**2, strict=True):
        best = starts[:-1] + [part.argmin() for part in np.split(losses, starts[1:-1])]
        rows = errors[:, best] * np.sqrt(counts / (losses.min() or 1))[:, None]
        # Scaled to a sum of 1, this solution has the least error of all that have that sum.
        found = nnls(np.vstack([rows, np.ones(len(best))]), np.append(0 * y, 1), maxiter=100 * len(best))[0]
        own[best] = found / found.sum()
    is_out = (draws == 0) | draws.all(axis=0)
    by_member = np.zeros((len(members), max(widths)))
    by_member[np.arange(max(widths)) < np.c_[widths]] = shares.mean(axis=0)
    return by_member, y + (shares @ errors.T * is_out).sum(axis=0) / is_out.sum(axis=0)


@storable
class SVMEnsembleRegressor(TableRegressor):
    """A blend of least-squares SVMs on several preparations, weighed by their held-out errors.

    Spectra are tried raw, normalised and as derivatives. Other tables are tried with and without logs, and
    also by the lasso and a forest. A skewed target is tried as its root too.

    Parameters
    ----------
    preprocess : "auto", Preparation or list, default="auto"
        The steps that all members share. Unless they end with "auto", the members add none but scaling.
    max_support : int, default=1500
        The most rows that a kernel is built on. Further rows are learnt from, in linear time.
    n_jobs, random_state : int, optional
        The number of threads, where -1 is every core, and the seed.

    Attributes
    ----------
    blend_ : DataFrame
        Each member's `preparation`, `model`, `share`, and held-out `rmse` at its best penalty.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> y = X[:, 0] * X[:, 1]
    >>> SVMEnsembleRegressor(random_state=0).fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9
    True
    """

    steps_: list[Preparation]
    support_: np.ndarray
    members_: list[BlendMember]
    shares_: np.ndarray
    n_subjects_: int
    tried_: dict[str, list[Any]]
    step_attributes = ("steps_",)

    def __init__(
        self,
        preprocess: str | BaseEstimator | list[BaseEstimator | str] | None = "auto",
        *,
        max_support: int = 1500,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.preprocess = preprocess
        self.max_support = max_support
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _prepared(self, table: Table) -> tuple[list[Any], Table, list[Plan]]:
        listed = list(self.preprocess) if isinstance(self.preprocess, list | tuple) else [self.preprocess]
        chooses = listed[-1:] == ["auto"]
        steps = [*listed[:-1], Preparation(scale="none")] if chooses else plan_steps(self.preprocess)
        if not all(isinstance(step, Preparation) for step in steps):
            raise SiftvoteError(
                "A step that sees the target would flatter the members. Put it in front of them."
            )
        table, steps = with_implied(table, steps)
        rows, is_single = np.arange(len(table)), suits_single(table.values)
        steps, table = fit_steps(steps, table, rows, np.zeros(len(table)), stream(0), is_single=is_single)
        return (
            steps,
            table,
            plans_for(table.values, steps) if chooses else [Plan("standard", keeps_spreads=True)],
        )

    def _training(self, table: Table, y: np.ndarray, n_support: int) -> BlendTraining:
        seed, strata, rows = root_seed(self.random_state), GaussianFamily(y).strata, table.values
        folds = Splitter(strata, table.roles, are_classes=False).folds(N_FOLDS, stream(seed))
        folds = folds if folds.any() else np.arange(len(y)) % N_FOLDS
        support = rows if len(y) <= n_support else rows[Resampler(strata).thinned(n_support, stream(seed))]
        is_skewed = bool(y.min() >= 0 and pd.Series(y / (y.max() or 1)).skew() > SKEWED)
        n_numbers, units = count_numbers(self.steps_), held_out_units(table, folds)
        return BlendTraining(table, support, n_numbers, y, units, folds, is_skewed, seed)

    def _fit(self, table: Table, y: np.ndarray) -> None:
        start, rows = time.perf_counter(), np.flatnonzero(table.weights)
        if len(rows) < 2:
            raise SiftvoteError("Only 1 sample has a weight above zero. Give at least two.")
        table, self._y = rows_with_weight(table, y)
        self.n_subjects_ = Resampler(self._y, table.roles.unit).n_subjects
        with one_blas_thread():
            self.steps_, table, plans = self._prepared(table)
            held_out = self._blend(table.with_values(_compact(table.values)), self._y, plans)
        method = "each member's held-out predictions, in blends that were weighed without that sample"
        seconds = np.array([time.perf_counter() - start])
        self._held_out = HeldOut(rows, Answers.of_numbers(held_out), method, seconds, True)

    def _blend(self, table: Table, y: np.ndarray, plans: list[Plan]) -> np.ndarray:
        """Fit prepared rows, and give their held-out answers."""
        n_support = check_count("max_support", self.max_support, 10)
        if len(y) > n_support and len(plans) > N_PICKED:
            subjects = Resampler(np.zeros(len(y)), table.roles.unit).folds(len(y), stream(0))
            some = np.sort(np.argsort(subjects, kind="stable")[: n_support * 2 // 3])
            self._blend(table.take(some), y[some], plans)
            plans = self._main_plans
        data = self._training(table, y, min(n_support, max(KERNEL_CELLS // len(y), LIGHT_SUPPORT // 4)))
        tried = parallel_map(try_plan, range(len(plans)), data, plans, n_jobs=self.n_jobs, label="Members")
        members = [member for some in tried for member in some]
        shares, held_out = blend(data, members)
        totals = shares.sum(axis=1)
        kept = np.flatnonzero(totals >= min(LEAST_SHARE, totals.max()))
        self.members_ = [members[k].at(shares[k, : members[k].held_out.shape[1]]) for k in kept]
        self.support_, self.shares_ = data.support, totals[kept] / totals[kept].sum()
        self.tried_ = {
            "preparation": [plans[one.plan].words for one in members],
            "model": [KINDS[one.kind] + " of the target's root" * one.is_rooted for one in members],
            "share": np.bincount(kept, self.shares_, len(members)).tolist(),
            "rmse": [
                float(np.average((one.held_out.T - y) ** 2, 1, table.weights).min() ** 0.5) for one in members
            ],
        }
        by_plan = np.bincount([one.plan for one in self.members_], self.shares_)
        self._main_plans: list[Plan] = [plans[k] for k in np.argsort(-by_plan)[:N_PICKED] if by_plan[k]]
        return held_out

    @property
    def blend_(self) -> pd.DataFrame:
        return pd.DataFrame(self.tried_).sort_values(
            ["share", "rmse"], ascending=[False, True], ignore_index=True
        )

    def _transformed(self, table: Table, *, is_single: bool = False) -> Table:
        for step in self.steps_:
            table = step.transform_table(table, is_single=is_single and step is self.steps_[-1])
        return table

    def predict(self, X: Data) -> np.ndarray:
        """The blend's number for each row of `X`."""
        table = self._transformed(self._read_table(X))
        found = np.zeros(len(table))
        for at in (slice(start, start + 5 * CHUNK_ROWS) for start in range(0, len(table), 5 * CHUNK_ROWS)):
            rows, plan, products = table.values[at], None, None
            for share, member in zip(self.shares_, self.members_, strict=True):
                if member.plan != plan:  # The members of one plan lie together, and share their products.
                    plan = member.plan
                    products = member.view.products(rows, self.support_) if member.kind in KERNELS else None
                found[at] += share * member.predict(rows, products)
        return found

    @property
    def has_held_out(self) -> bool:
        """Among few subjects, each one's error turns on the others', so the blend's own figure flatters."""
        return vars(self).get("n_subjects_", FEWEST_SUBJECTS) >= FEWEST_SUBJECTS

    def held_out(self) -> HeldOut:
        return self._held_out

    def held_out_models(self, rows: Rows) -> HeldOutModels:
        """The main members, fitted anew without each third of the training `rows`."""
        table, used = self._read_table(rows), self._held_out.rows
        splits = Resampler(np.zeros(len(used)), table.roles.take(used).unit).splits(3, stream(0))

        def refitted(split: Split) -> SVMEnsembleRegressor:
            twin, train = copy(self).set_params(**self.lighter(0)), table.take(used[split[0]])
            train = self._transformed(train, is_single=suits_single(table.values))
            twin._blend(train, self._y[split[0]], self._main_plans)
            return twin

        models = list(parallel_map(refitted, splits, n_jobs=self.n_jobs))
        folds = [used[test] for _, test in splits]

        def answer(altered: Table, rows: np.ndarray) -> Answers:
            own = next(model for model, fold in zip(models, folds, strict=True) if rows[0] in fold)
            return Answers.of_numbers(own.predict(altered))

        return HeldOutModels(answer, folds)

    def lighter(self, share: float) -> dict[str, Any]:
        return {"max_support": LIGHT_SUPPORT} if len(self.support_) > LIGHT_SUPPORT else {}

    def stand_in(self, rows: Rows, *, unasked: bool = False) -> StandIn:
        def build(folds: list[np.ndarray], blocks: np.ndarray, rng: np.random.Generator) -> Callable:
            steps, table, _ = self._prepared(as_table(rows))
            return quick.QuickScores(
                unweighted_views(table.values, steps), folds, blocks, rows.weights, rng
            ).numbers

        return StandIn(quick.WORDS, build)

    def describe(self) -> str:
        main = (
            f"{one.share:.0%} to {one.model} on {one.preparation}"
            for one in self.blend_[:3].itertuples()
            if one.share
        )
        return (
            f"a blend of {len(self.members_)} out of {len(self.blend_)} candidates, mostly least-squares "
            "support vector machines, whose penalties and non-negative shares were chosen by held-out errors "
            f"on {N_BLENDS} bootstraps. It gave {'; '.join(main)}"
        )
