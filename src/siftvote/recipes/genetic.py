"""The recipes that begin with a genetic selection: ga-boost and ga-nets."""

from collections.abc import Sequence
from typing import Any

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.ensembles.boosting import AdaBoostM1, MultiBoost
from siftvote.ensembles.stacking import Stacking
from siftvote.ensembles.subspace import SubspaceEnsemble
from siftvote.estimators.chain import Chain
from siftvote.learners.c45 import C45
from siftvote.learners.knn import KNN
from siftvote.learners.linear_svm import LinearSVM
from siftvote.learners.mlp import MLP
from siftvote.learners.naive_bayes import NaiveBayes
from siftvote.recipes.checked_selection import CheckedSelection
from siftvote.selection.evaluators import EVALUATORS
from siftvote.selection.genetic import GeneticSelector

LEARNERS: dict[str, Any] = {"mlp": MLP, "c45": C45, "naive-bayes": NaiveBayes, "svm": LinearSVM, "knn": KNN}
ENSEMBLES = ("single", "adaboost", "multiboost", "stacking")
# A network that is one of many trains for half as long: it also leaves errors for boosting to work on.
MEMBER_EPOCHS = 30
# Networks are strong already: boosted at the full rate they chase noise, and do worse than one alone.
NETWORK_BOOSTING: dict[str, Any] = {"voting": "soft", "learning_rate": 0.1}
MEMBER_HIDDEN_SIZES = (64, 32, 96, 48, 80)


def _learner(name: str, *, member: bool = False, random_state: Any = None) -> Any:
    check_choice("learner", name, LEARNERS)
    if name != "mlp":
        return LEARNERS[name]()
    return (
        MLP(n_epochs=MEMBER_EPOCHS, random_state=random_state) if member else MLP(random_state=random_state)
    )


def _selector(evaluator: Any, max_features: int | None, judge: Any, **common: Any) -> Any:
    """The genetic search, checked by `judge` if there is one."""
    if judge is None:
        return GeneticSelector(evaluator, max_features, **common)
    return CheckedSelection(
        GeneticSelector(evaluator, max_features), judge, max_features=max_features, **common
    )


def ga_boost(
    *,
    evaluator: Any = "cfs",
    ensemble: str = "adaboost",
    learner: str | Sequence[str] = "mlp",
    meta_learner: str = "mlp",
    max_features: int | None = None,
    check_selection: bool = True,
    n_rounds: int = 10,
    random_state: Any = None,
    n_jobs: int | None = -1,
) -> Any:
    """Genetic selection, then boosted neural networks.

    Parameters
    ----------
    evaluator : "cfs", "consistency", "both", "wrapper", "filtered", an evaluator, or "none" for all columns.
    ensemble : "single", "adaboost", "multiboost" or "stacking".
    learner : "mlp", "c45", "naive-bayes", "svm" or "knn". Stacking takes several, as a list or with commas.
    meta_learner : the learner on top of a stack.
    max_features : never keep more columns than this.
    check_selection : keep more columns if folds of the training rows show that the selection hurts.
    n_rounds : the most boosting rounds.
    """
    check_choice("ensemble", ensemble, ENSEMBLES)
    check_choice("meta-learner", meta_learner, LEARNERS)
    check_count("n_rounds", n_rounds)
    listed = learner if isinstance(learner, list | tuple) else str(learner).split(",")
    names = [str(name).strip() for name in listed]
    if not names or (len(names) > 1 and ensemble != "stacking"):
        raise SiftvoteError(f"Give one learner, not {len(names)}. Only stacking takes several.")

    if ensemble == "single":
        model = _learner(names[0], random_state=random_state)
    elif ensemble == "stacking":
        model = Stacking(
            [_learner(name) for name in names], _learner(meta_learner), random_state=random_state
        )
    else:
        booster = AdaBoostM1 if ensemble == "adaboost" else MultiBoost
        options = NETWORK_BOOSTING if names[0] == "mlp" else {}
        model = booster(_learner(names[0], member=True), n_rounds, random_state=random_state, **options)

    if isinstance(evaluator, str):
        check_choice("evaluator", evaluator, [*EVALUATORS, "none"])
    if evaluator == "none":
        if max_features is not None:
            raise SiftvoteError("max_features needs an evaluator. Choose one, or leave max_features out.")
        return Chain(None, model) if ensemble == "single" else model  # A lone learner takes no groups.
    judge = _learner(names[0], member=True) if check_selection else None
    return Chain(_selector(evaluator, max_features, judge, n_jobs=n_jobs, random_state=random_state), model)


def ga_nets(
    *,
    n_members: int = 10,
    evaluator: Any = "cfs",
    max_features: int | None = None,
    check_selection: bool = True,
    random_state: Any = None,
    n_jobs: int | None = -1,
) -> SubspaceEnsemble:
    """One genetic selection and one network per member, outputs averaged. Options are as in `ga_boost`."""
    if isinstance(evaluator, str):
        check_choice("evaluator", evaluator, EVALUATORS)
    judge = _learner("mlp", member=True) if check_selection else None
    selector = _selector(evaluator, max_features, judge, n_jobs=1)
    if check_selection:
        selector.set_params(n_folds=3)  # Every member checks for itself, so each check may be rougher.
    return SubspaceEnsemble(
        MLP(),
        selector,
        n_members,
        vary={"n_hidden": MEMBER_HIDDEN_SIZES},
        n_jobs=n_jobs,
        random_state=random_state,
    )
