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
from siftvote.recipes.auto.menu import LEARNERS, ROW_SPACE, STEPS

# The safety stop comes after this many budgets, and some seconds more.
SAFETY_FACTOR, SAFETY_SECONDS = 2, 5
_JUDGING_SECONDS = 0.0007


@dataclass(frozen=True)
class Work:
    """The seconds that fits on `n_rows` rows of one table would take on one core of a typical machine."""

    n_rows: int
    n_columns: int
    n_classes: int

    @classmethod
    def on(cls, table: Table, n_classes: int) -> "Work":
        """A nominal column counts once for each of its categories."""
        schema = table.schema
        nominal = (levels for j, levels in schema.levels.items() if schema.kinds[j] == NOMINAL)
        n_more = sum(min(len(levels), MAX_INDICATORS) - 1 for levels in nominal if len(levels))
        return cls(len(table), table.shape[1] + n_more, n_classes)

    def _parts(self, candidate: Candidate) -> dict[Steps | Candidate, float]:
        parts: dict[Steps | Candidate, float] = {}
        width = self.n_columns
        for chain in candidate.chains:
            step = STEPS[chain[-1]]
            parts[chain] = step.cost.seconds(self.n_rows, width, self.n_classes)
            width = int(min(width, self.n_rows if chain[-1] == ROW_SPACE else step.most_columns))
        learning = LEARNERS[candidate.learner].cost.seconds(self.n_rows, width, self.n_classes)
        return parts | {candidate: learning + _JUDGING_SECONDS}

    def of(self, *candidates: Candidate) -> float:
        """Steps that candidates share count once."""
        return sum({part: cost for one in candidates for part, cost in self._parts(one).items()}.values())

    def affordable(self, candidates: Sequence[Candidate], seconds: float, least: int = 1) -> list[Candidate]:
        """The first `least`, and then in turn each that still fits into `seconds`."""
        kept: list[Candidate] = []
        paid: set[Steps | Candidate] = set()
        for candidate in candidates:
            parts = self._parts(candidate)
            more = sum(cost for part, cost in parts.items() if part not in paid)
            if len(kept) < least or more <= seconds:
                kept.append(candidate)
                paid.update(parts)
                seconds -= more
        return kept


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
