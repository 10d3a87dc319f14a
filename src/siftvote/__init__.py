"""Sift the features, let a committee vote, and say honestly how good it is."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `siftvote --help` does not wait for scikit-learn and Numba.
_HOMES = {
    "SiftvoteError": "core.errors",
    "read_table": "io.tables",
    "read_new": "io.tables",
    "read_images": "io.images",
    "Preparation": "preprocessing.preparation",
    "HaarFeatures": "images.haar",
    "GaborFeatures": "images.gabor",
    "SVM": "learners.svm.classifier",
    "LinearSVM": "learners.linear_svm",
    "KNN": "learners.knn",
    "MLP": "learners.mlp",
    "C45": "learners.c45",
    "NaiveBayes": "learners.naive_bayes",
    "CHAID": "learners.chaid",
    "CHAIDRegressor": "learners.chaid",
    "MDLDiscretizer": "selection.discretizer",
    "GeneticSelector": "selection.genetic",
    "BoostedStumpSelector": "selection.stumps.selector",
    "SVMEnsemble": "ensembles.svm.ensemble",
    "AdaBoostM1": "ensembles.boosting",
    "MultiBoost": "ensembles.boosting",
    "AdaBoostSVM": "ensembles.adaboost_svm.classifier",
    "SubspaceEnsemble": "ensembles.subspace",
    "Stacking": "ensembles.stacking",
    "Cascade": "ensembles.cascade",
    "Chain": "estimators.chain",
    "evaluate": "validation.evaluation",
    "permutation_test": "validation.permutation",
    "selection_stability": "validation.stability",
    "long_run": "core.parallel",
    "compare": "recipes.comparison",
    "recipe": "recipes.catalog",
    "save": "store.files",
    "load": "store.files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'siftvote' has no attribute {name!r}")
    return getattr(import_module(f"siftvote.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
