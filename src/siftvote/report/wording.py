"""A run's answer in plain words."""

import numpy as np

from siftvote.core.labels import class_position
from siftvote.core.text import count, listing, printable
from siftvote.report.run import Run

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "kappa": "kappa",
    "mcc": "MCC",
}


def is_share(metric: str) -> bool:
    return metric.endswith("accuracy")


def score(metric: str, value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.1%}" if is_share(metric) else f"{value:.3f}"


def headline(run: Run) -> list[str]:
    """The answer, a sentence or two for each result. Show `cautions` beside it."""
    lines = [*_accuracy(run), *_selection(run), *_significance(run), *run.findings]
    return [printable(line) for line in lines]


def cautions(run: Run) -> list[str]:
    """What a reader must know before trusting the answer."""
    notes = [*run.data.warnings, *(run.evaluation.notes if run.evaluation else ())]
    return [printable(note) for note in dict.fromkeys(notes)]


def _accuracy(run: Run) -> list[str]:
    if (found := run.evaluation) is None:
        return []

    def with_interval(metric: str) -> str:
        low, high = (score(metric, end) for end in found.intervals[metric])
        return f"{score(metric, found.measures[metric])} (95% interval {low} to {high})"

    per_class = found.per_class
    largest, n_classes = per_class["support"].idxmax(), int((per_class["support"] > 0).sum())
    low, high = found.intervals["accuracy"]
    answer = (
        f"Held-out accuracy is {with_interval('accuracy')}, against a baseline of {found.baseline:.1%} "
        f"from always predicting {listing([largest])}."
    )
    if high < found.baseline:
        answer += " That is worse than the baseline."
    elif low <= found.baseline:
        answer += " The interval includes the baseline, so these data do not show that the model beats it."
    lines = [
        answer,
        f"Balanced accuracy is {with_interval('balanced_accuracy')}, against {1 / n_classes:.1%} by chance.",
    ]
    if not np.isnan(found.auc):
        lines[-1] += f" AUC is {with_interval('auc')}."
    if run.positive is not None and n_classes > 1:
        row = per_class.iloc[class_position(found.classes, run.positive)]
        lines.append(
            f"For {listing([run.positive])}, sensitivity is {row['tp_rate']:.1%} "
            f"and specificity {1 - row['fp_rate']:.1%}."
        )
    return [*lines, f"Measured by {found.method}."]


def _selection(run: Run) -> list[str]:
    if (found := run.selection) is None:
        return []
    panels = found.panels.set_index("panel")
    margin = 1.96 * panels.loc["chosen", "standard_error"]
    largest = max(run.data.class_counts.values(), default=0) / len(run.data)
    agreement = (
        "mostly agree"
        if found.index >= 0.75
        else "agree in part"
        if found.index >= 0.4
        else "largely disagree"
    )
    return [
        f"{len(found.chosen):,} of {count(len(found.features), 'feature')} chosen: {listing(found.chosen)}.",
        f"Selecting inside each fold gives a held-out accuracy of {found.accuracy:.1%} (about "
        f"{max(found.accuracy - margin, 0):.1%} to {min(found.accuracy + margin, 1):.1%}), against "
        f"{panels.loc['all', 'accuracy']:.1%} with all features and a baseline of {largest:.1%}.",
        f"The choices on {found.n_resamples} resamples {agreement}: the stability index is "
        f"{found.index:.2f}, where 1 is full agreement and 0 is chance.",
        f"The shortest panel about as good as the best has {count(found.suggested_size, 'feature')}.",
    ]


def _significance(run: Run) -> list[str]:
    if (found := run.permutation) is None:
        return []
    metric, n_shuffles = found.metric, len(found.null_scores)
    if found.p_value <= 0.05:
        verdict = "so chance is unlikely to explain the result"
    elif found.n_permutations < 19:
        verdict = "but so few shuffles cannot give p = 0.05 or less"
    else:
        verdict = "so chance could explain the result"
    line = (
        f"The permutation test gives p = {found.p_value:.2g}, {verdict}. "
        f"Held-out {METRIC_NAMES[metric]} is {score(metric, found.score)}, against a median of "
        f"{score(metric, found.five_numbers['median'])} on {count(n_shuffles, 'shuffle')} of the labels."
    )
    if found.stopped_early:
        line += " The test stopped early, once p could not reach 0.05."
    elif np.isclose(found.p_value * (n_shuffles + 1), 1):
        line += " No shuffle did as well, so p is the smallest that this many can give."
    return [line]
