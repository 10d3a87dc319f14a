"""Spending a budget by counted work, so that neither the machine nor its load changes a result."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from numba.core import event

from siftvote.data.schema import NOMINAL
from siftvote.data.table import Table
from siftvote.preprocessing.columns import MAX_INDICATORS
from siftvote.recipes.auto.candidates import Candidate, Steps
from siftvote.recipes.auto.menu import DEFAULT, LEARNERS, ROW_SPACE, STEPS, Cost

# The safety stop comes after this many budgets, and some seconds more.
SAFETY_FACTOR, SAFETY_SECONDS = 2, 5
N_FOLDS = 5
# The default races with fewer members, at about this share of its cost. It must leave work for challengers.
_RACING_DEFAULT, _MOST_FOR_DEFAULT = 0.25, 0.7


@dataclass(frozen=True)
class Work:
    """The seconds that one typical core takes to race on `n_raced` rows and refit on `n_rows`."""

    n_rows: int
    n_raced: int
    n_columns: int
    n_classes: int

    @classmethod
    def on(cls, table: Table, n_raced: int, n_classes: int) -> "Work":
        """A nominal column counts once for each of its categories."""
        schema = table.schema
        nominal = (levels for j, levels in schema.levels.items() if schema.kinds[j] == NOMINAL)
        n_more = sum(min(len(levels), MAX_INDICATORS) - 1 for levels in nominal if len(levels))
        return cls(len(table), n_raced, table.shape[1] + n_more, n_classes)

    def _seconds(self, cost: Cost, width: float, share: float = 1.0) -> float:
        fold = cost.seconds(self.n_raced - self.n_raced // N_FOLDS, width, self.n_classes)
        return N_FOLDS * share * fold + cost.seconds(self.n_rows, width, self.n_classes)

    def affordable(self, candidates: Sequence[Candidate], budget: float) -> tuple[list[Candidate], float]:
        """In turn each that still fits into the budget, and their cost. Shared steps count once.

        The first challenger runs in any case.
        """
        kept: list[Candidate] = []
        paid: set[Steps] = set()
        spent = 0.0
        for candidate in candidates:
            more, width, is_default = 0.0, float(self.n_columns), candidate.learner == DEFAULT
            for chain in candidate.chains:
                more += self._seconds(STEPS[chain[-1]].cost, width) * (chain not in paid)
                width = min(width, self.n_rows if chain[-1] == ROW_SPACE else STEPS[chain[-1]].most_columns)
            more += self._seconds(
                LEARNERS[candidate.learner].cost, width, _RACING_DEFAULT if is_default else 1
            )
            if more <= _MOST_FOR_DEFAULT * budget if is_default else not paid or spent + more <= budget:
                kept.append(candidate)
                paid.update(candidate.chains)
                spent += more
        return kept, spent


@contextmanager
def safety_stop(time_budget: float) -> Iterator[Callable[[], bool]]:
    """Gives a test of whether the clock is far past the budget. Compiling does not count."""
    deadline = time.perf_counter() + SAFETY_FACTOR * time_budget + SAFETY_SECONDS
    with event.install_listener("numba:compiler_lock", _CompilingClock()) as compiling:
        yield lambda: not compiling.depth and time.perf_counter() - compiling.seconds > deadline


class _CompilingClock(event.Listener):
    depth, seconds, _since = 0, 0.0, 0.0

    def on_start(self, _: event.Event) -> None:
        self._since = self._since if self.depth else time.perf_counter()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        if self.depth == 1:
            self.seconds += time.perf_counter() - self._since
        self.depth = max(self.depth - 1, 0)  # Another thread may have started before this clock did.
