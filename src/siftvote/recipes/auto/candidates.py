"""Which chains of steps and a learner are worth a try on a table, and in what order."""

from typing import NamedTuple

from siftvote.data.table import Table
from siftvote.preprocessing.profile import Profile
from siftvote.recipes.auto.menu import DEFAULT, ROW_SPACE

Steps = tuple[str, ...]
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


def candidates_for(table: Table, n_rows: int) -> list[Candidate]:
    """The default, and then its challengers by promise for their cost, since a budget may end the list.

    `n_rows` of the table take part in the race. Only the look of the numbers counts, and never the labels.
    """
    n_columns, look = table.shape[1], Profile(table)
    is_wide, clipped = n_columns > n_rows, _CLIPPED if look.has_numbers else ("standard",)
    # A learner that does not work by column gets a wide table in as many columns as it has rows.
    narrow: Steps = (ROW_SPACE,) if is_wide else ()
    filtered: Steps = ("top 200",) if n_columns > 400 else ()
    offers = [
        ((), DEFAULT, True),
        ((*clipped, *narrow), "logistic 30", True),
        ((*clipped, *narrow), "lda 0.1", True),
        (("standard", *narrow), "lda 0.7", True),
        (("snv derivative", *narrow), "rbf svm 0 1", look.is_spectrum),
        ((*clipped, "strong weights", *narrow), "logistic 30", n_columns >= 20),
        (filtered, "shallow boosted trees", True),
        ((), "extra trees", True),
        (clipped, "lasso", True),
        (("standard",), "rbf svm -1 7", not is_wide),
        (("first derivative", *narrow), "rbf svm -4 8", look.is_spectrum),
        (filtered, "boosted stumps", True),
        (("standard", *narrow), "logistic 3000", True),
        ((), "deep boosted trees", not is_wide),
        ((), "smooth forest", not is_wide),
    ]
    return [Candidate(steps, learner) for steps, learner, is_suited in offers if is_suited]
