"""The baselines that a reviewer asks for. The linear ones log skewed columns, as an analyst would."""

from collections.abc import Sequence

from siftvote.core.labels import ClassWeight
from siftvote.core.seeds import Seed
from siftvote.ensembles.forests import Forest
from siftvote.learners.linear import PLSDA, Lasso, Logistic
from siftvote.learners.linear.base import Log


def logistic(
    *,
    random_state: Seed = None,
    covariates: Sequence[str] | None = None,
    class_weight: ClassWeight = None,
    scale: str = "unit",
    log: Log = "auto",
) -> Logistic:
    return Logistic(
        covariates=covariates, class_weight=class_weight, scale=scale, log=log, random_state=random_state
    )


def lasso(
    *,
    random_state: Seed = None,
    l1_ratio: float = 1.0,
    penalty: float | None = None,
    covariates: Sequence[str] | None = None,
    class_weight: ClassWeight = None,
    scale: str = "unit",
    log: Log = "auto",
) -> Lasso:
    return Lasso(
        penalty,
        l1_ratio,
        covariates=covariates,
        class_weight=class_weight,
        scale=scale,
        log=log,
        random_state=random_state,
    )


def pls_da(
    *,
    random_state: Seed = None,
    n_components: int | None = None,
    class_weight: ClassWeight = None,
    scale: str = "unit",
    log: Log = "auto",
) -> PLSDA:
    return PLSDA(n_components, class_weight=class_weight, scale=scale, log=log, random_state=random_state)


def forest(
    *,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    class_weight: ClassWeight = None,
    n_trees: int | None = None,
) -> Forest:
    return Forest(n_trees, class_weight=class_weight, n_jobs=n_jobs, random_state=random_state)
