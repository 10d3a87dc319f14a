"""The selector that runs the genetic search."""

from time import monotonic

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_count, check_positive, check_share
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.table import Table
from siftvote.selection.base import TableSelector
from siftvote.selection.evaluator import BatchScorer, Evaluator, TrainingRows
from siftvote.selection.evaluators import as_evaluator
from siftvote.selection.ledger import SIZE_PENALTY
from siftvote.selection.search import Search, Settings


@storable
class GeneticSelector(TableSelector):
    """Chooses the subset of columns that an evaluator scores highest; of equal ones, the smallest.

    Parameters
    ----------
    evaluator : {"cfs", "consistency", "both", "wrapper", "filtered"} or Evaluator, default="cfs"
        What scores a subset.
    max_features : int, optional
        No larger subset is scored or returned.
    bee : bool, default=False
        Whether to add the bee operator to every generation.
    population_size : int, optional
        By default a thirtieth of the evaluations, between 10 and 100.
    max_generations : int, optional
        By default only the other limits apply.
    max_evaluations : int, optional
        The most subsets scored: by default 4,000, or 600 where each needs model fits.
    patience : int or None, default=10
        Stop after this many generations without a better subset. None never does.
    time_budget : float, optional
        Seconds. A search that it cuts short cannot be repeated exactly.
    crossover : float, default=0.8
        The share of children with two parents.
    mutation : float, default=0.05
        The adds and drops that a child gets, as a share of its size.
    polish : bool, default=True
        Whether to end by adding, dropping or swapping single columns while that helps.
    max_candidates : int, default=2000
        A wider table is searched in its most relevant columns only.
    n_jobs : int, optional
        Threads for binning and for a wrapper's refits; -1 is every core.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    chosen_ : ndarray
        The chosen columns' positions, most relevant first. It is never empty.
    order_, ranking_ : ndarray
        Every column, the chosen first and then by relevance, and each column's place in that order from 1.
    relevance_ : ndarray
        Each column's symmetric uncertainty with the class.
    score_ : float
        The evaluator's score of the chosen columns. It is a training figure, not an accuracy to report.
    n_evaluations_, n_generations_ : int
        The subsets scored and the generations bred.
    stop_reason_ : {"stall", "evaluations", "generations", "time"}
        Why breeding ended.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> GeneticSelector(random_state=0).fit(X, y).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    """

    score_: float
    n_evaluations_: int
    n_generations_: int
    stop_reason_: str
    relevance_: np.ndarray
    steps_: np.ndarray

    def __init__(
        self,
        evaluator: str | Evaluator = "cfs",
        max_features: int | None = None,
        bee: bool = False,
        *,
        population_size: int | None = None,
        max_generations: int | None = None,
        max_evaluations: int | None = None,
        patience: int | None = 10,
        time_budget: float | None = None,
        crossover: float = 0.8,
        mutation: float = 0.05,
        polish: bool = True,
        max_candidates: int = 2000,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.evaluator = evaluator
        self.max_features = max_features
        self.bee = bee
        self.population_size = population_size
        self.max_generations = max_generations
        self.max_evaluations = max_evaluations
        self.patience = patience
        self.time_budget = time_budget
        self.crossover = crossover
        self.mutation = mutation
        self.polish = polish
        self.max_candidates = max_candidates
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        evaluator, settings = as_evaluator(self.evaluator), self._settings()
        rng = stream(root_seed(self.random_state))
        rows = TrainingRows(table, codes, self.n_jobs).weighted()

        self.relevance_ = rows.binned.relevance
        ranked = np.argsort(-self.relevance_, kind="stable")
        usable = ranked[evaluator.usable(rows)[ranked]]
        candidates = np.sort(usable[: self.max_candidates]) if len(usable) else ranked[:1]
        scorer = evaluator.bind(rows.select(candidates), rng)
        search = Search(scorer, settings, rng)
        found = search.run()
        if search.fitness[0] == -np.inf:
            raise SiftvoteError(f"{type(evaluator).__name__} gave no subset a score. Check its parameters.")
        completed = scorer.completed(found, settings.most)

        known = not isinstance(scorer, BatchScorer) and len(completed) == len(found)
        self.score_ = (
            float(search.fitness[0] + SIZE_PENALTY * len(found)) if known else scorer.score(completed)
        )
        chosen = candidates[completed]
        self.chosen_ = chosen[np.argsort(-self.relevance_[chosen], kind="stable")]
        self.n_evaluations_, self.n_generations_ = search.ledger.n_evaluations, search.n_generations
        self.stop_reason_ = search.stop_reason
        self.steps_ = np.array(search.history)

    def _settings(self) -> Settings:
        def limit(name: str, least: int = 1) -> int | None:
            value = getattr(self, name)
            return None if value is None else check_count(name, value, least)

        max_candidates = check_count("max_candidates", self.max_candidates)
        seconds = None if self.time_budget is None else check_positive("time_budget", self.time_budget)
        return Settings(
            most=limit("max_features") or max_candidates,
            bee=bool(self.bee),
            population_size=limit("population_size", least=2),
            max_generations=limit("max_generations", least=0),
            max_evaluations=limit("max_evaluations"),
            patience=limit("patience"),
            deadline=None if seconds is None else monotonic() + seconds,
            crossover=check_share("crossover", self.crossover, may_be=(0, 1)),
            mutation=check_share("mutation", self.mutation, may_be=(0, 1)),
            polish=bool(self.polish),
        )

    @property
    def order_(self) -> np.ndarray:
        """Every column, best first: the chosen ones, then the rest by relevance."""
        ranked = np.argsort(-self.relevance_, kind="stable")
        return np.concatenate([self.chosen_, ranked[~self.support_[ranked]]])

    @property
    def ranking_(self) -> np.ndarray:
        """Each column's place in `order_`: 1 for the best."""
        return np.argsort(self.order_) + 1

    @property
    def history_(self) -> pd.DataFrame:
        """One row for the first population, each generation and each step of the polish."""
        polishing, best, median, sizes, n_evaluations = self.steps_.T
        return pd.DataFrame(
            {
                "step": np.where(polishing, "polish", "generation"),
                "best_score": best + SIZE_PENALTY * sizes,
                "median_score": median,
                "n_features": sizes.astype(int),
                "n_evaluations": n_evaluations.astype(int),
            }
        )

    def describe(self) -> str:
        return f"a genetic search scored by {as_evaluator(self.evaluator).describe()}"
