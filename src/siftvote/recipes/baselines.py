"""The baselines that a reviewer asks for. The linear ones log skewed columns, as an analyst would."""

from functools import partial

from siftvote.core.labels import ClassWeight
from siftvote.core.seeds import Seed
from siftvote.ensembles.forests import Forest
from siftvote.learners.linear import PLSDA, Lasso, Logistic

logistic = partial(Logistic, log="auto")
lasso = partial(Lasso, log="auto")
pls_da = partial(PLSDA, log="auto")


def forest(
    *,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    class_weight: ClassWeight = None,
    n_trees: int | None = None,
) -> Forest:
    return Forest(n_trees, class_weight=class_weight, n_jobs=n_jobs, random_state=random_state)
