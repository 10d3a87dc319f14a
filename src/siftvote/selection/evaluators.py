"""The evaluators by name, and those that are built from others."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.labels import balanced
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import seeded_clone
from siftvote.core.storable import storable
from siftvote.estimators.nesting import fit_nested, transform_nested
from siftvote.selection.cfs import CFSEvaluator, CFSScorer
from siftvote.selection.consistency import ConsistencyEvaluator, ConsistencyScorer
from siftvote.selection.evaluator import BatchScorer, Evaluator, Scorer, TrainingRows
from siftvote.selection.wrapper import WrapperEvaluator


class BothScorer(BatchScorer):
    def __init__(self, rows: TrainingRows, rng: np.random.Generator) -> None:
        super().__init__(rows)
        self.cfs, self.consistency = CFSScorer(rows), ConsistencyScorer(rows, rng)

    def score_many(self, columns: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return self.cfs.score_many(columns, starts) * self.consistency.score_many(columns, starts)


@storable
class BothEvaluator(Evaluator):
    """The CFS merit times the consistency: of four formulas tried, the best by held-out accuracy."""

    def usable(self, rows: TrainingRows) -> np.ndarray:
        return rows.binned.varies()

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> BothScorer:
        return BothScorer(rows, rng)

    def describe(self) -> str:
        return "correlation-based merit (CFS) and consistency"


@storable
class FilteredEvaluator(Evaluator):
    """Another evaluator, on rows that were first resampled or transformed.

    `resample` is "balance" (every class gets the same total weight), "bootstrap" (by subject) or None.
    `transformer` must return one column for each that it is given, in order.
    """

    def __init__(
        self,
        evaluator: str | Evaluator = "cfs",
        resample: str | None = "balance",
        transformer: BaseEstimator | None = None,
    ) -> None:
        self.evaluator = evaluator
        self.resample = resample
        self.transformer = transformer

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> Scorer:
        check_choice("resampling", self.resample, ["balance", "bootstrap", None])
        evaluator = as_evaluator(self.evaluator)
        if self.resample == "balance":
            rows = replace(rows, table=rows.table.with_roles(weight=balanced(rows.weights, rows.labels)))
        elif self.resample == "bootstrap":
            resampler = Resampler(rows.labels, rows.groups)
            drawn = np.repeat(np.arange(len(rows.labels)), resampler.bootstraps(1, rng)[0])
            # A row's copies are one subject, so that a wrapper's folds keep them together.
            rows = replace(rows, table=rows.table.with_roles(subject=resampler.subject_of_row)).take(drawn)
        if self.transformer is not None:
            transformer = seeded_clone(self.transformer, rng, keep_given=True)
            fit_nested(transformer, rows.table, rows.labels)
            table = transform_nested(transformer, rows.table)
            if table.shape != rows.table.shape:
                raise SiftvoteError(
                    f"The filter turned {rows.table.shape[1]} columns into {table.shape[1]}. "
                    "Use a transformer that keeps every column in its place."
                )
            rows = replace(rows, table=table)
        return evaluator.bind(rows, rng)

    def describe(self) -> str:
        return f"{as_evaluator(self.evaluator).describe()} on reweighted or transformed samples"


EVALUATORS: dict[str, type[Evaluator]] = {
    "cfs": CFSEvaluator,
    "consistency": ConsistencyEvaluator,
    "both": BothEvaluator,
    "wrapper": WrapperEvaluator,
    "filtered": FilteredEvaluator,
}


def as_evaluator(evaluator: str | Evaluator) -> Evaluator:
    """The evaluator of that name, or the object itself."""
    if isinstance(evaluator, Evaluator):
        return evaluator
    if hasattr(evaluator, "predict"):
        name = type(evaluator).__name__
        raise SiftvoteError(f"{name} is a classifier, not an evaluator. Pass WrapperEvaluator({name}()).")
    check_choice("evaluator", evaluator, EVALUATORS)
    return EVALUATORS[evaluator]()
