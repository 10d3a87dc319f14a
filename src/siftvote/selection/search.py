"""The one genetic search: a sparse, informed start, evolution, then a local polish."""

import sys
from dataclasses import dataclass

import numpy as np

from siftvote.core.jit import kernel
from siftvote.selection.bits import members, pack
from siftvote.selection.evaluator import IncrementalScorer, Scorer
from siftvote.selection.ledger import SIZE_PENALTY, Ledger
from siftvote.selection.operators import breed, forage, keep_better, random_subsets, survivors

EVOLUTION_SHARE = 0.8
LARGEST_START = 64
# The bee operator abandons a subset after this many trials in a row that were no better.
ABANDON_AFTER = 10
# A small table runs out of subsets: this many generations without a new one end the search.
BARREN_GENERATIONS = 10
DOWNHILL_STEPS = 6


@dataclass
class Settings:
    """`GeneticSelector`'s checked parameters; `deadline` is on the monotonic clock."""

    most: int
    bee: bool
    population_size: int | None
    max_generations: int | None
    max_evaluations: int | None
    patience: int | None
    deadline: float | None
    crossover: float
    mutation: float
    polish: bool


@kernel
def _best_flip(
    scores: np.ndarray, chosen: np.ndarray, barred: np.ndarray, size: int, most: int
) -> tuple[int, float]:
    """The column to add or drop, or -1 if none may be, and the fitness that results."""
    flip, best = -1, -np.inf
    for column in range(len(scores)):
        new_size = size - 1 if chosen[column] else size + 1
        fitness = scores[column] - SIZE_PENALTY * new_size
        if fitness > best and 1 <= new_size <= most and not barred[column]:
            flip, best = column, fitness
    return flip, best


class Search:
    """One run. `history` has a row per step: polishing?, best and median fitness, size, subsets scored."""

    def __init__(self, scorer: Scorer, settings: Settings, rng: np.random.Generator) -> None:
        self.scorer, self.settings, self.rng = scorer, settings, rng
        self.budget = settings.max_evaluations or scorer.default_evaluations
        self.ledger = Ledger(scorer, self.budget, settings.deadline)
        self.size = settings.population_size or min(max(self.budget // 30, 10), 100)
        self.ranked = np.argsort(-scorer.relevance(), kind="stable")
        self.n_columns = len(self.ranked)
        self.n_words = -(-self.n_columns // 64)
        self.most = min(settings.most, self.n_columns)
        # A column's chance falls as 1 / (rank + 32): nearly even on a narrow table, steep on a wide one.
        tickets = (self.n_columns + 32) / (np.arange(self.n_columns) + 32)
        self.urn = np.repeat(self.ranked, tickets.round().astype(np.intp))
        self.state = rng.integers(2**63, size=1, dtype=np.uint64)
        self.population = np.empty((0, self.n_words), dtype=np.uint64)
        self.fitness, self.failures = np.empty(0), np.empty(0, dtype=np.int64)
        self.history: list[tuple[float, ...]] = []
        self.n_generations = 0
        self.stop_reason = ""

    def run(self) -> np.ndarray:
        """The sorted columns of the best subset."""
        self._admit(self._first_population())
        self._record(polishing=False)
        settings = self.settings
        self._evolve(int(EVOLUTION_SHARE * self.budget) if settings.polish else self.budget)
        if settings.polish:
            self._polish()
            if settings.patience is None and self.stop_reason == "evaluations":
                self._evolve(self.budget)
        return members(self.population[0])

    def _first_population(self) -> np.ndarray:
        """The best 1, 2, 4, ... columns, and random subsets of similar sizes."""
        largest = min(self.most, LARGEST_START if self.n_columns > 2 * LARGEST_START else self.n_columns)
        sizes = [min(2**power, largest) for power in range((largest - 1).bit_length() + 1)]
        sizes = sizes[::-1][: self.size // 2]
        leaders = pack(np.argsort(self.ranked) < np.array(sizes)[:, None])
        return np.concatenate([leaders, self._random_subsets(self.size - len(leaders))])

    def _random_subsets(self, count: int) -> np.ndarray:
        largest = min(self.most, LARGEST_START // 2, self.n_columns * 3 // 4 + 1)
        return random_subsets(self.rng.integers(largest, size=count) + 1, self.n_words, self.urn, self.state)

    def _admit(self, sets: np.ndarray) -> None:
        self.population, self.fitness, self.failures = survivors(
            self.population, self.fitness, self.failures, sets, self.ledger.fitness(sets), self.size
        )

    def _record(self, polishing: bool) -> None:
        size = int.from_bytes(self.population[0].tobytes()).bit_count()
        median = self.fitness[len(self.fitness) // 2]
        self.history.append((polishing, self.fitness[0], median, size, self.ledger.n_evaluations))

    def _evolve(self, budget: int) -> None:
        settings, ledger = self.settings, self.ledger
        ledger.limit = budget
        rates = (settings.crossover, settings.mutation)
        stalled = barren = 0
        while not (reason := self._reason_to_stop(stalled, barren)):
            best, n_evaluations = self.fitness[0], ledger.n_evaluations
            self._admit(breed(self.population, self.size, *rates, self.urn, self.most, self.state))
            if settings.bee:
                self._send_bees()
            self.n_generations += 1
            stalled = 0 if self.fitness[0] > best else stalled + 1
            barren = 0 if ledger.n_evaluations > n_evaluations else barren + 1
            self._record(polishing=False)
        self.stop_reason = reason

    def _reason_to_stop(self, stalled: int, barren: int) -> str:
        if self.ledger.spent:
            return "time" if self.ledger.out_of_time else "evaluations"
        if self.n_generations == self.settings.max_generations:
            return "generations"
        exhausted = (
            barren == BARREN_GENERATIONS or self.ledger.n_evaluations == 2 ** min(self.n_columns, 62) - 1
        )
        return "stall" if exhausted or stalled == self.settings.patience else ""

    def _send_bees(self) -> None:
        trials, sources = forage(self.population, self.size // 2, self.urn, self.most, self.state)
        keep_better(
            self.population, self.fitness, self.failures, trials, self.ledger.fitness(trials), sources
        )
        self.failures[self.fitness.argmax()] = 0
        kept = self.failures < ABANDON_AFTER
        self.population = self.population[kept]
        self.fitness, self.failures = self.fitness[kept], self.failures[kept]
        self._admit(self._random_subsets(len(kept) - len(self.fitness)))

    def _polish(self) -> None:
        """Add or drop one column while that helps. At the cap on size, swap one."""
        if isinstance(self.scorer, IncrementalScorer):
            self.ledger.limit = self.settings.max_evaluations or sys.maxsize
            for start in (members(self.population[0]), self.ranked[:1]):
                self._walk(self.scorer, start)
            # A walk's step scores every neighbour, which a user's budget may not have allowed.
            if self.settings.max_evaluations is None:
                return
        self.ledger.limit = self.budget
        while not self.ledger.spent:
            columns = members(self.population[0])
            bases = [columns]
            if len(columns) == self.most < self.n_columns:
                bases += [np.delete(columns, i) for i in range(len(columns))]
            if not any(self._improve_from(base) for base in bases):
                break
            self._record(polishing=True)

    def _flags(self, columns: np.ndarray) -> np.ndarray:
        chosen = np.zeros(self.n_columns, dtype=bool)
        chosen[columns] = True
        return chosen

    def _improve_from(self, columns: np.ndarray) -> bool:
        """Admit subsets one flip away from `columns`, the likeliest first, until one beats the best."""
        best, chosen = self.fitness[0], self._flags(columns)
        inside = chosen[self.ranked]
        drops = self.ranked[inside][::-1] if len(columns) > 1 else columns[:0]
        flips = np.concatenate([drops, self.ranked[~inside]]) if len(columns) < self.most else drops
        step = self.size // 2
        for start in range(0, len(flips), step):
            if self.ledger.spent:
                break
            self._admit(pack(chosen ^ (flips[start : start + step, None] == np.arange(self.n_columns))))
            if self.fitness[0] > best:
                return True
        return False

    def _walk(self, scorer: IncrementalScorer, start: np.ndarray) -> None:
        """Keep taking the best flip, even downhill for a while, and admit the best subset on the way."""
        ledger, chosen = self.ledger, self._flags(start)
        best, best_chosen = -np.inf, chosen.copy()
        # Going downhill, a column may not flip twice, or the walk would step straight back.
        barred, n_barred = np.zeros_like(chosen), 0
        while n_barred < DOWNHILL_STEPS and ledger.n_evaluations + self.n_columns < ledger.limit:
            if ledger.out_of_time:
                break
            columns = chosen.nonzero()[0].copy()
            flip, fitness = _best_flip(scorer.score_flips(columns), chosen, barred, len(columns), self.most)
            ledger.n_evaluations += len(columns) if len(columns) == self.most else self.n_columns
            if flip < 0:
                break
            chosen[flip] = not chosen[flip]
            barred[flip], n_barred = True, n_barred + 1
            if fitness > best + SIZE_PENALTY / 2:
                best, best_chosen, barred[:], n_barred = fitness, chosen.copy(), False, 0
        self._admit(pack(best_chosen[None]))
        self._record(polishing=True)
