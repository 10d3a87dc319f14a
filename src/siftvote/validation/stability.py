"""How far a selection can be trusted, and how short a panel will do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.resampling import Split
from siftvote.core.seeds import Seed, root_seed
from siftvote.data.rows import Data, as_rows
from siftvote.data.table import as_table
from siftvote.estimators.chain import Chain
from siftvote.estimators.parts import fitted_part
from siftvote.learners.svm.classifier import SVM
from siftvote.preprocessing.preparation import Preparation
from siftvote.selection.base import TableSelector
from siftvote.selection.evaluator import Evaluator
from siftvote.selection.genetic import GeneticSelector
from siftvote.selection.panel.base import BasePanel
from siftvote.selection.panel.estimator import Panel
from siftvote.validation.folds import FoldResult, ask, collect, fold_results, summarise, with_seeds
from siftvote.validation.measures import Measure
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits

PANEL_SIZES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100)
# A resample leaves out one of this many folds. Bootstraps would not do: their copies of a row make noise
# look significant to a selector.
RESAMPLE_FOLDS = 3
_RESAMPLES = 1


@dataclass(eq=False)
class Stability:
    """What `selection_stability` found.

    Attributes
    ----------
    panel : Panel
        The panel fitted on all rows.
    features : DataFrame
        A row for each column, best first: `feature`, `rank` (blank if it was not ranked), `chosen` on all
        rows, and `frequency`, the share of resamples that chose it.
    index : float
        Nogueira's stability index: 1 if every resample chose alike, and about 0 if at random.
    panels : DataFrame
        Held-out measures. `panel` is "top" for the best `n_features` of each fold's own ranking,
        "chosen" for each fold's own subset (`n_features` is their mean size), and "all" for no selection.
    n_resamples : int
        The number of resamples.
    evaluation : Evaluation
        The held-out predictions of the "chosen" subsets, with every measure and interval.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> found = selection_stability("cfs", *load_iris(return_X_y=True), cv=3, n_resamples=3, random_state=0)
    >>> sorted(found.chosen), found.evaluation.auc > 0.9
    (['x2', 'x3'], True)
    """

    panel: BasePanel
    features: pd.DataFrame
    index: float
    panels: pd.DataFrame
    n_resamples: int
    evaluation: Evaluation

    @property
    def selector(self) -> TableSelector | None:
        """The selector that was given, fitted on all rows."""
        return self.panel.selector_

    @property
    def chosen(self) -> list[str]:
        """The names of the columns chosen on all rows, best first."""
        return self.panel.features_.tolist()

    @property
    def accuracy(self) -> float:
        """The held-out accuracy of selecting and then classifying."""
        return self.evaluation.accuracy

    @property
    def balanced_accuracy(self) -> float:
        return self.evaluation.balanced_accuracy

    @property
    def measure(self) -> Measure:
        """What sizes are compared by."""
        return self.evaluation.metric(self.evaluation.outcome.comparing_metric)

    @property
    def suggested_size(self) -> int:
        """The shortest top panel whose `measure` is within a standard error of the best one's."""
        top = self.panels[self.panels["panel"] == "top"]
        merits = self.measure.sign * top[self.measure.name]
        enough = merits >= merits.max() - top[self.evaluation.error_name][merits.idxmax()]
        return int(top["n_features"][enough].min())


def stability_index(frequencies: np.ndarray, n_resamples: int) -> float:
    """Nogueira, Sechidis and Brown's index, from the share of resamples that chose each column.

    >>> stability_index(np.array([1.0, 1.0, 0.0, 0.0]), 10)
    1.0
    """
    variance = n_resamples / (n_resamples - 1) * np.mean(frequencies * (1 - frequencies))
    share = frequencies.mean()
    return 1.0 if variance == 0 else float(1 - variance / (share * (1 - share)))


def _choice(fitted: BaseEstimator, *_: object) -> np.ndarray:
    return fitted_part(fitted, BasePanel).features_


def _each_size(
    fitted: BaseEstimator, samples: Samples, split: Split, rng: np.random.Generator
) -> tuple[int, list[FoldResult]]:
    """The answers of the chosen panel, then of the others.

    Whatever is around the panel has its say at each size, but for a threshold, which suits only one.
    """
    panel, rows = fitted_part(fitted, BasePanel), samples.rows.take(split[1])

    def answer() -> FoldResult:
        found = ask(fitted, rows, samples.outcome, 0.0)
        return FoldResult(found.stages.get("scores", found.answers))

    return len(panel.features_), [answer(), *(answer() for _ in panel.as_others())]


def _feature_table(names: np.ndarray, panel: BasePanel, choices: list[np.ndarray]) -> pd.DataFrame:
    position = pd.Index(names).get_indexer
    ranks = pd.Series(np.arange(1, len(panel.ranking_) + 1), position(panel.ranking_), dtype="Int64")
    frequencies = np.bincount(position(np.concatenate(choices)), minlength=len(names)) / len(choices)
    chosen = pd.Index(names).isin(panel.features_)
    columns = {"feature": names, "rank": ranks, "chosen": chosen, "frequency": frequencies}
    features = pd.DataFrame(columns, index=range(len(names)))
    return features.sort_values(["rank", "frequency"], ascending=[True, False], ignore_index=True)


def panel_stability(
    panel: BasePanel,
    around: Callable[[BasePanel, bool], BaseEstimator],
    samples: Samples,
    splits: list[Split],
    sizes: Sequence[int],
    n_resamples: int,
    seed: int,
    n_jobs: int | None = -1,
) -> Stability:
    """Repeat the choice of a fitted `panel` in `splits` and on resamples.

    `around(panel, is_whole)` makes the model that holds a panel: all of it, or only what leads to the choice.
    """
    n_resamples, resampler = check_count("The number of resamples", n_resamples, 2), samples.resampler()
    n_draws = -(-n_resamples // min(RESAMPLE_FOLDS, resampler.n_subjects))
    resamples = resampler.repeated_splits(RESAMPLE_FOLDS, n_draws, seed, _RESAMPLES)[:n_resamples]
    has_weight = samples.rows.weights > 0
    learnt = (samples.strata[train[has_weight[train]]] for train, _ in resamples + splits)
    if len(samples.classes) and not all(map(np.ptp, learnt)):
        raise SiftvoteError(
            "Holding rows out leaves one class to train on. Give two subjects or more of each class."
        )
    names = as_table(samples.rows.take(slice(1))).schema.names
    n_included = len(panel.check_columns(panel.schema_)[0])
    most = panel.max_features or len(panel.ranking_)
    tops = sorted({int(np.clip(size, n_included, min(most, len(panel.ranking_)))) for size in sizes or [1]})

    choosing = panel.only_choosing()
    drawn = fold_results(around(choosing, False), samples, resamples, seed, _choice, n_jobs, "Resamples")
    features = _feature_table(names, panel, [result.probed for result in drawn])
    sized = around(clone(panel).set_params(other_sizes=tuple(tops)), True)
    results = fold_results(sized, samples, splits, seed, _each_size, n_jobs, "Panels")
    evaluation = summarise(samples, splits, results, seed)
    n_chosen, others = zip(*(result.probed for result in results), strict=True)
    chosen, *by_size, with_all = (collect(samples, splits, list(one)) for one in zip(*others, strict=True))
    panels = pd.DataFrame(
        [replace(evaluation, held_out=one).figures() for one in (*by_size, chosen, with_all)]
    )
    panels.insert(0, "n_features", [*tops, round(np.mean(n_chosen)), len(names)])
    panels.insert(0, "panel", ["top"] * len(tops) + ["chosen", "all"])
    index = stability_index(features["frequency"].to_numpy(), n_resamples)
    return Stability(panel, features, index, panels, n_resamples, evaluation)


def selection_stability(
    selector: str | Evaluator | TableSelector | BasePanel,
    X: Data,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    prepare: dict[str, Any] | None = None,
    estimator: BaseEstimator | None = None,
    sizes: Sequence[int] = PANEL_SIZES,
    cv: int = 10,
    n_repeats: int = 1,
    n_resamples: int = 30,
    n_jobs: int | None = -1,
    random_state: Seed = None,
) -> Stability:
    """Select on all rows, on resamples of two thirds of the subjects, and inside cross-validation.

    Parameters
    ----------
    selector : Panel, selector, evaluator or str
        An evaluator, or its name, is given to a `GeneticSelector`.
    X : DataFrame or array
        The samples.
    y : array-like
        Their classes.
    groups : array-like, optional
        Each row's subject.
    sample_weight : array-like, optional
        Row weights, for both fitting and measuring.
    prepare : dict, optional
        Options of a `Preparation` that is refitted before each selection.
    estimator : classifier, optional
        What classifies each panel. By default it is a `Panel`'s own, and else an RBF SVM on scaled columns.
    sizes : list of int, default=(1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100)
        The numbers of top features to try.
    cv : int, default=10
        The number of folds.
    n_repeats : int, default=1
        How often the folds are drawn anew.
    n_resamples : int, default=30
        The resamples over which choices are counted.
    n_jobs : int, default=-1
        The number of threads; -1 is every core.
    random_state : int, optional
        The seed.

    Returns
    -------
    Stability

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> selection_stability(Panel(2), *load_iris(return_X_y=True), cv=3, n_resamples=3).accuracy > 0.85
    True
    """
    if not isinstance(selector, BasePanel):
        selector = Panel(
            select=selector if isinstance(selector, TableSelector) else GeneticSelector(selector),
            classifier=Chain(Preparation(scale=(prepare or {}).get("scale", "unit")), SVM()),
        )
    seed, given = root_seed(random_state), {"prepare": prepare, "classifier": estimator}
    model = with_seeds(clone(selector).set_params(**{k: v for k, v in given.items() if v is not None}), seed)
    samples = Samples.of([model], as_table(as_rows(X, y, groups, sample_weight)), y)
    sizes = [check_count("A panel's size", size) for size in sizes]
    splits, fitted = draw_splits(samples, cv, n_repeats, seed), samples.fit(model)
    return panel_stability(fitted, lambda panel, _: panel, samples, splits, sizes, n_resamples, seed, n_jobs)
