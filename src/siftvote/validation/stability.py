"""How far a selection can be trusted, and how short a panel will do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.labels import balanced
from siftvote.core.parallel import check_stop, parallel_map
from siftvote.core.resampling import mean_and_error
from siftvote.core.seeds import root_seed, seeded_clone, stream
from siftvote.data.rows import as_rows
from siftvote.data.table import Table, as_table
from siftvote.estimators.chain import Chain
from siftvote.estimators.nesting import predict_nested
from siftvote.learners.svm.classifier import SVM
from siftvote.preprocessing.preparation import Preparation
from siftvote.selection.base import TableSelector
from siftvote.selection.genetic import GeneticSelector
from siftvote.validation.samples import Samples

PANEL_SIZES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100)
# A resample leaves out one of this many folds. Bootstraps would not do: their copies of a row make noise
# look significant to a selector.
RESAMPLE_FOLDS = 3
_FINAL, _RESAMPLES, _FOLDS, _RESAMPLE_FITS, _FOLD_FITS = range(5)


@dataclass(eq=False)
class Stability:
    """What `selection_stability` found.

    Attributes
    ----------
    selector : the selector fitted on all rows
    features : a row for each column, best first: `feature`, `rank` (blank if the selector gives none),
        `chosen` on all rows, and `frequency`, the share of resamples that chose it
    index : Nogueira's stability index; 1 if every resample chose alike, about 0 if at random
    panels : held-out accuracy. `panel` is "top" for the best `n_features` of each fold's own ranking,
        "chosen" for each fold's own subset (`n_features` is their mean size), and "all" for no selection
    """

    selector: TableSelector
    features: pd.DataFrame
    index: float
    panels: pd.DataFrame
    n_resamples: int

    @property
    def chosen(self) -> list[str]:
        """The names of the columns chosen on all rows, best first."""
        return self.features["feature"][self.features["chosen"]].tolist()

    @property
    def accuracy(self) -> float:
        """The held-out accuracy of selecting and then classifying."""
        return float(self.panels.set_index("panel").loc["chosen", "accuracy"])

    @property
    def balanced_accuracy(self) -> float:
        return float(self.panels.set_index("panel").loc["chosen", "balanced_accuracy"])

    @property
    def suggested_size(self) -> int:
        """The shortest top panel whose balanced accuracy is within a standard error of the best one's."""
        top = self.panels[self.panels["panel"] == "top"]
        best = top.loc[top["balanced_accuracy"].idxmax()]
        enough = top["balanced_accuracy"] >= best["balanced_accuracy"] - best["balanced_standard_error"]
        return int(top["n_features"][enough].min())


def stability_index(frequencies: np.ndarray, n_resamples: int) -> float:
    """Nogueira, Sechidis and Brown's index, from the share of resamples that chose each column.

    >>> stability_index(np.array([1.0, 1.0, 0.0, 0.0]), 10)
    1.0
    """
    variance = n_resamples / (n_resamples - 1) * np.mean(frequencies * (1 - frequencies))
    share = frequencies.mean()
    return 1.0 if variance == 0 else float(1 - variance / (share * (1 - share)))


def _fitted(estimator: Any, samples: Samples, rng: np.random.Generator) -> Any:
    return samples.fit(seeded_clone(estimator, rng))


def _prepared(prepare: dict[str, Any], samples: Samples, rows: np.ndarray) -> tuple[Samples, np.ndarray]:
    """The samples after a preparation learnt from `rows`, and the positions that its columns had before."""
    table = as_table(samples.rows)
    if not prepare:
        return samples, np.arange(table.shape[1])
    step = Preparation(**{"scale": "none", **prepare, "one_hot": False}).fit_table(table.take(rows))
    return replace(samples, rows=step.transform_table(table)), step.source_columns_


def _choose(
    selector: Any, prepare: dict[str, Any], data: Samples, seed: int, task: tuple[int, np.ndarray]
) -> np.ndarray:
    number, rows = task
    data, positions = _prepared(prepare, data, rows)
    return positions[_fitted(selector, data.take(rows), stream(seed, _RESAMPLE_FITS, number)).chosen_]


def _try_panels(
    selector: Any,
    estimator: Any,
    prepare: dict[str, Any],
    data: Samples,
    sizes: list[int],
    seed: int,
    task: tuple[int, np.ndarray, np.ndarray],
) -> tuple[int, np.ndarray]:
    """One fold: how many columns were chosen, and which held-out rows each panel got right."""
    number, train, test = task
    data = _prepared(prepare, data, train)[0]
    table, labels = as_table(data.rows), data.y
    rng = stream(seed, _FOLD_FITS, number)
    fitted = _fitted(selector, data.take(train), rng)
    order = fitted.order_
    right = []
    for columns in [*(order[:size] for size in sizes), fitted.chosen_, np.arange(table.shape[1])]:
        check_stop()
        narrow = table.select(np.sort(columns))
        model = _fitted(estimator, replace(data, rows=narrow).take(train), rng)
        right.append(predict_nested(model, narrow.take(test)) == labels[test])
    return len(fitted.chosen_), np.array(right)


def _feature_table(table: Table, selector: TableSelector, frequencies: np.ndarray) -> pd.DataFrame:
    order = selector.order_
    features = pd.DataFrame(
        {
            "feature": table.schema.names,
            "rank": pd.Series(np.arange(1, len(order) + 1), index=order, dtype="Int64"),
            "chosen": selector.support_,
            "frequency": frequencies,
        },
        index=range(table.shape[1]),
    )
    return features.sort_values(["rank", "frequency"], ascending=[True, False], ignore_index=True)


def _require_two_classes_in(splits: list[Any], labels: np.ndarray, weights: np.ndarray) -> None:
    if any(len(np.unique(labels[train][weights[train] > 0])) < 2 for train, _ in splits):
        raise SiftvoteError(
            "Holding rows out leaves one class to train on. Give two subjects or more of each class."
        )


def selection_stability(
    selector: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    prepare: dict[str, Any] | None = None,
    estimator: Any = None,
    sizes: Sequence[int] = PANEL_SIZES,
    cv: int = 10,
    n_repeats: int = 1,
    n_resamples: int = 30,
    n_jobs: int | None = -1,
    random_state: Any = None,
) -> Stability:
    """Select on all rows, on resamples of two thirds of the subjects, and inside cross-validation.

    `selector` is one of siftvote's selectors, or an evaluator or its name for a `GeneticSelector`.
    `prepare` holds options of a `Preparation` that is refitted before each selection.
    `estimator` classifies each panel; by default it is an RBF SVM on standardised columns.
    """
    if not isinstance(selector, TableSelector):
        selector = GeneticSelector(selector)
    prepare = prepare or {}
    estimator = (
        Chain(Preparation(scale=prepare.get("scale", "unit")), SVM()) if estimator is None else estimator
    )
    n_folds, n_resamples = check_count("cv", cv, least=2), check_count("n_resamples", n_resamples, least=2)
    wanted = {check_count("A panel's size", size) for size in sizes}
    seed, table = root_seed(random_state), as_table(as_rows(X, y, groups, sample_weight))
    data = Samples.of([estimator], table, y)
    labels, weights, resampler = data.target, table.weights, data.resampler()
    n_draws = -(-n_resamples // min(RESAMPLE_FOLDS, resampler.n_subjects))
    resamples = resampler.repeated_splits(RESAMPLE_FOLDS, n_draws, seed, _RESAMPLES)
    folds = resampler.repeated_splits(n_folds, check_count("n_repeats", n_repeats), seed, _FOLDS)
    _require_two_classes_in(resamples + folds, labels, weights)

    whole, positions = _prepared(prepare, data, np.arange(len(table)))
    final = whole.fit(seeded_clone(selector, stream(seed, _FINAL), keep_given=True))
    n_columns = table.shape[1]
    times_chosen = np.zeros(n_columns)
    subsets = [(number, train) for number, (train, _) in enumerate(resamples[:n_resamples])]
    for chosen in parallel_map(
        _choose, subsets, selector, prepare, data, seed, n_jobs=n_jobs, label="Resamples"
    ):
        times_chosen[chosen] += 1

    tops = sorted({min(size, len(final.order_)) for size in wanted or {1}})
    tasks = [(number, *split) for number, split in enumerate(folds)]
    shared = (selector, estimator, prepare, data, tops, seed)
    results = list(parallel_map(_try_panels, tasks, *shared, n_jobs=n_jobs, label="Panels"))
    times_right = np.zeros((len(tops) + 2, len(table)))
    for (_, test), (_, right) in zip(folds, results, strict=True):
        times_right[:, test] += right

    evened = balanced(weights, labels)
    subjects = resampler.subject_of_row
    panels = pd.DataFrame(
        [
            (*mean_and_error(share, weights, subjects), *mean_and_error(share, evened, subjects))
            for share in times_right / n_repeats
        ],
        columns=["accuracy", "standard_error", "balanced_accuracy", "balanced_standard_error"],
    )
    # The small-sample factor, as in a sample's standard deviation.
    panels[["standard_error", "balanced_standard_error"]] *= np.sqrt(
        resampler.n_subjects / (resampler.n_subjects - 1)
    )
    panels.insert(0, "n_features", [*tops, round(np.mean([size for size, _ in results])), n_columns])
    panels.insert(0, "panel", ["top"] * len(tops) + ["chosen", "all"])
    frequencies = times_chosen / n_resamples
    features = _feature_table(as_table(whole.rows), final, frequencies[positions])
    return Stability(final, features, stability_index(frequencies, n_resamples), panels, n_resamples)
