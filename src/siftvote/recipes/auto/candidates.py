"""Which chains of steps and a learner are worth a try on a table, and in what order."""

from collections.abc import Iterable
from typing import NamedTuple

from siftvote.data.table import Table
from siftvote.preprocessing.profile import Profile
from siftvote.recipes.auto.menu import LEARNERS, ROW_SPACE

Steps = tuple[str, ...]
_PAIR = ("logistic 30", "rbf svm 0 1")
_CORE = (*_PAIR, "rbf svm -2 4", "lda 0.1")
_SOFT = ("lda 0.7", "rbf svm -2 1", "logistic 1")
_HARD = ("rbf svm -4 8", "lda 0.003", "linear svm 2", "linear svm 7", "logistic 3000")
_LOCAL = ("rbf svm 1 3", "rbf svm 3 2", "rbf svm -1 7", "rbf svm 5 3")
_CLIPPED = ("log if skewed", "soft clip")


class Candidate(NamedTuple):
    steps: Steps
    learner: str

    def __str__(self) -> str:
        return " > ".join([*(step for step in self.steps if step != ROW_SPACE), self.learner])

    @property
    def chains(self) -> list[Steps]:
        """Its steps up to each in turn. Candidates that start alike share the work."""
        return [self.steps[: k + 1] for k in range(len(self.steps))]


def candidates_for(table: Table, n_rows: int, time_budget: float) -> list[Candidate]:
    """Most promising for their cost first, since a small budget reaches only the first few.

    `n_rows` of the table take part in the race. Only the look of the numbers counts, and never the labels.
    """
    n_columns, look = table.shape[1], Profile(table)
    found: list[Candidate] = []
    is_wide, has_many = n_columns > n_rows, n_columns >= 20

    def add(steps: Steps, learners: Iterable[str], when: bool = True, by_column: bool = False) -> None:
        """A learner that does not work `by_column` gets a wide table in as many columns as it has rows."""
        chain = (*steps, ROW_SPACE) if is_wide and not by_column else steps
        found.extend(Candidate(chain, learner) for learner in learners if when)

    clipped = _CLIPPED if look.has_numbers else ("standard",)
    is_composition = has_many and look.is_skewed and not (table.values < 0).any()
    filtered: Steps = ("top 200",) if n_columns > 400 else ()
    add(clipped, _CORE)
    add(("standard",), _CORE)
    add(("standard",), _LOCAL[:2], not is_wide)
    add(("snv derivative",), _CORE, look.is_spectrum)
    add((*clipped, "medium weights"), _PAIR)
    add((*clipped, "strong weights"), _PAIR, has_many)
    add((), ["forest"], by_column=True)
    add(filtered, ["shallow boosted trees"], by_column=True)
    add((), ["extra trees"], by_column=True)
    for step in ("first derivative", "snv"):
        add((step,), _CORE, look.is_spectrum)
    add(("log if skewed",), _CORE, look.is_skewed)
    add(("standard",), _SOFT)
    add(clipped, [*_SOFT, "rbf svm 1 3"])
    add(("log if skewed",), ["elastic net"], by_column=True)
    add(("standard",), ["rbf svm -1 7"], not is_wide)
    add((), ["network", "deep boosted trees"], not is_wide, by_column=True)
    add((*clipped, "mild weights"), _PAIR)
    add(("standard", "medium weights"), _PAIR)
    add(("log-ratios", "soft clip"), _CORE[:3], is_composition)
    add(("ranks",), _CORE, look.has_numbers)
    add(("unscaled",), _CORE, look.has_one_unit)
    add(("second derivative",), _CORE, look.is_spectrum)
    add(filtered, ["naive bayes", "greedy extra trees", "boosted stumps"], by_column=True)
    add(clipped, ["lasso"], by_column=True)
    add(("standard",), _HARD[:2])
    add((*clipped, "top 30"), _PAIR, n_columns > 50, by_column=True)
    add((), ["svm-ensemble"], by_column=True)
    add((*clipped, "medium weights"), ["rbf svm 1 3", "rbf svm 3 2"], not is_wide)
    add((), ["smooth forest", "boosted networks", "chaid"], not is_wide, by_column=True)
    add(("standard",), ["pls-da", *_HARD, *(() if is_wide else _LOCAL)])
    for step in ("snv derivative", "first derivative", "snv"):
        add((step,), ["pls-da", *_HARD[:2]], look.is_spectrum)
    add(("cfs",), ["naive bayes"], by_column=True)
    add(("cfs", "standard"), _PAIR, by_column=True)
    return [one for one in dict.fromkeys(found) if LEARNERS[one.learner].least_budget <= time_budget]
