"""A methods paragraph that an author can paste."""

from typing import Any

import numpy as np

from siftvote import __version__
from siftvote.core.text import count, printable
from siftvote.report.run import Run
from siftvote.report.wording import METRIC_NAMES

_MOST_CLASSES = 8
# Names in braces are the estimator's parameters, each described in turn.
_MODELS = {
    "SVMEnsemble": (
        "a voting ensemble of {members}support vector machines with radial kernels, after Chatzimichali and "
        "Bessant, each tuned for gamma and C by Box's simplex on bootstraps of a stratified two thirds of "
        "the samples"
    ),
    "SVM": "a support vector machine",
    "LinearSVM": "a linear support vector machine",
    "MLP": "a neural network with one hidden layer",
    "C45": "a C4.5 decision tree",
    "NaiveBayes": "naive Bayes",
    "KNN": "nearest neighbours",
    "CHAID": "{chaid}{depth}{ordinal}",
    "CHAIDRegressor": "{chaid}{depth}, for a numeric target",
    "GeneticCHAID": "{tree}, on features chosen by a genetic search that the tree itself scored",
    "AdaBoostM1": "up to {n_rounds} rounds of AdaBoost.M1 over {estimator}",
    "MultiBoost": "up to {n_rounds} rounds of MultiBoost (Webb) over {estimator}",
    "AdaBoostSVM": "boosted support vector machines (Li, Wang and Sung)",
    "AdaAdaSVM": "Ada-AdaSVM (Owusu and Wiafe): boosted selection, then boosted support vector machines",
    "Stacking": "a stacked ensemble",
    "SubspaceEnsemble": "the average of {n_members} members, each {estimator} on features from {selector}",
    "CheckedSelection": "{selector}, with more features kept if they did better in inner folds",
    "GeneticSelector": "a genetic search scored by {criterion}",
    "BoostedStumpSelector": "boosted decision stumps",
    "TopColumns": "a ranking by analysis of variance that kept the best {n_features}",
    "Logistic": "logistic regression with an L2 penalty",
    "PLSDA": "partial least squares discriminant analysis (PLS-DA)",
    "Forest": "a random forest{trees}",
    "Auto": "a weighted blend of the preparations, selectors and learners that led a race on held-out folds",
}
_CRITERIA = {
    "cfs": "correlation-based merit (CFS)",
    "consistency": "consistency",
    "both": "correlation-based merit (CFS) and consistency",
    "wrapper": "a classifier's cross-validated accuracy",
}
_SHUFFLED = {
    "rows": "among samples",
    "whole subjects": "among whole subjects",
    "within subjects": "within subjects",
}


def describe(model: Any) -> str | None:
    """A model or selector as a noun phrase, or None if there are no words for it."""
    name = type(model).__name__.removesuffix("Recipe")
    if name == "Chain":
        last, first = describe(getattr(model, "estimator_", model.estimator)), describe(model.transformer)
        return f"{last}, on features from {first}" if last and first else last
    if name not in _MODELS:
        return None
    words: dict[str, Any] = {
        key: (describe(value) or type(value).__name__) if hasattr(value, "get_params") else value
        for key, value in model.get_params(deep=False).items()
    }
    size = len(model.members_) if hasattr(model, "members_") else words.get("n_members")
    words["members"] = f"{size} " if isinstance(size, int) else ""
    words["chaid"] = (
        "an Exhaustive CHAID tree (Biggs, de Ville and Suen)"
        if words.get("exhaustive")
        else "a CHAID tree (Kass)"
    )
    words["tree"] = words.get("tree") or words["chaid"]
    order = words.get("ordinal_target", False)
    words["ordinal"] = ", for an ordinal target" if np.ndim(order) or order else ""
    words["depth"] = (
        "" if (depth := words.get("max_depth")) is None else f" of at most {count(depth, 'level')}"
    )
    n_trees = len(model.trees_.roots) if hasattr(model, "trees_") else words.get("n_trees")
    words["trees"] = f" of {count(n_trees, 'tree')}" if n_trees else ""
    evaluator = words.get("evaluator")
    words["criterion"] = _CRITERIA.get(str(evaluator), f"the evaluator {evaluator}")
    preprocess = words.get("preprocess") and model.preprocess
    steps = map(describe, preprocess if isinstance(preprocess, list | tuple) else [preprocess])
    inner = "".join(f", on features from {step}, repeated in each member" for step in steps if step)
    return _MODELS[name].format(**words) + inner


def methods(run: Run) -> str:
    sentences = [_sample(run), *run.steps]
    if run.model is not None or (run.recipe and not run.selection and not run.comparison):
        described = describe(run.model) or f"the recipe {run.recipe or type(run.model).__name__}"
        sentences.append(f"The model was {described}.")
    if found := run.evaluation:
        unit = "samples" if found.subjects is None else "subjects"
        sentences.append(
            f"Performance was measured by {found.method}. "
            + (
                f"The blend was judged on {unit} that had no part in fitting its members or in choosing "
                f"their weights, but all {unit} served to drop weak candidates and to calibrate. "
                if found.is_corrected
                else f"No model was tested on {unit} that it had been prepared, tuned or fitted on. "
            )
            + f"The 95% intervals come from a Bayesian bootstrap of {unit}"
            + ("." if found.is_test_set else ", widened because the training sets overlap.")
        )
    if compared := run.comparison:
        sentences.append(
            f"The models ({', '.join(compared.table['model'])}) were compared on the same splits, by "
            f"{METRIC_NAMES[compared.metric]} in {compared.evaluations[compared.winner].method}. Pairs were "
            "tested with Nadeau and Bengio's corrected t-test and Holm's adjustment. The best model's score "
            "was corrected for its selection by a bootstrap of the held-out predictions (Tsamardinos)."
        )
    if chosen := run.selection:
        sentences.append(
            f"Features were selected by {describe(chosen.selector) or type(chosen.selector).__name__}. The "
            "selection was repeated inside each cross-validation fold to measure accuracy, and on "
            f"{chosen.n_resamples} resamples of two thirds of the data to measure stability, by the index of "
            "Nogueira, Sechidis and Brown."
        )
    if test := run.permutation:
        sentences.append(
            f"Significance was tested by shuffling the labels {_SHUFFLED[test.shuffled]} "
            f"{count(len(test.null_scores), 'time')} and repeating the whole analysis, scored by "
            f"{METRIC_NAMES[test.metric]} in {test.method}"
            + (", with Besag and Clifford's early stopping." if test.stopped_early else ".")
        )
    return printable(
        " ".join([*sentences, f"The analysis used siftvote {__version__} with the random seed {run.seed}."])
    )


def class_counts(run: Run) -> dict[str, int]:
    """The samples per class; none if the target is a measurement."""
    return {} if run.data.reading.get("target_type") == "number" else run.data.class_counts


def _sample(run: Run) -> str:
    data, counts = run.data, class_counts(run)
    if np.ndim(data.X) == 3:
        what = f"{count(len(data), 'image')} of {data.X.shape[2]} by {data.X.shape[1]} pixels"
    else:
        what = f"{count(len(data), 'sample')} with {count(data.X.shape[1], 'feature')}"
    if data.groups is not None:
        what += f", from {count(len(set(data.groups)), 'subject')}"
    if counts:
        sizes = ", ".join(f"{label}: {size:,}" for label, size in counts.items())
        if len(counts) > _MOST_CLASSES:
            sizes = f"the smallest of {min(counts.values()):,} and the largest of {max(counts.values()):,}"
        what += f", in {len(counts)} classes ({sizes})"
    weighted = " Samples were weighted." if data.weights is not None or data.frequency is not None else ""
    return f"The data were {what}.{weighted}"
