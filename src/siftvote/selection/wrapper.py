"""Wrapper selection: a subset is as good as a classifier's cross-validated accuracy on it."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.core.labels import balanced
from siftvote.core.resampling import Split
from siftvote.core.seeds import seeded_clone
from siftvote.core.storable import storable
from siftvote.data.splitting import Splitter
from siftvote.estimators.nesting import fit_nested, predict_nested
from siftvote.learners.naive_bayes import NaiveBayes
from siftvote.selection.evaluator import Evaluator, Scorer, TrainingRows
from siftvote.selection.wrapper_bayes import NaiveBayesScorer
from siftvote.selection.wrapper_neighbours import NeighboursScorer


class WrapperScorer(Scorer):
    """`credit` is what each row adds to the score when it is held out and predicted right."""

    def __init__(
        self, rows: TrainingRows, estimator: BaseEstimator, splits: list[Split], credit: np.ndarray
    ) -> None:
        super().__init__(rows)
        self.estimator, self.splits, self.credit = estimator, splits, credit
        # Without names, a library's classifier gets arrays, which it checks far quicker than DataFrames.
        table = rows.table.with_values(rows.table.values, replace(rows.table.schema, named=False))
        self.table = table.with_roles(id=None, weight=None if (rows.weights == 1).all() else rows.weights)

    def score(self, columns: np.ndarray) -> float:
        table, labels = self.table.select(columns), self.rows.labels
        predicted = np.empty_like(labels)
        for train, test in self.splits:
            if np.ptp(labels[train]) == 0:
                predicted[test] = labels[train[0]]
                continue
            model = fit_nested(clone(self.estimator), table.take(train), labels[train])
            predicted[test] = predict_nested(model, table.take(test))
        return float(self.credit[predicted == labels].sum() / self.credit.sum())


@storable
class WrapperEvaluator(Evaluator):
    """A classifier's accuracy over `cv` folds that keep subjects together and serve every subset.

    `estimator` is `NaiveBayes()` by default, and `metric` is "accuracy" or "balanced_accuracy".
    """

    def __init__(self, estimator: BaseEstimator | None = None, cv: int = 5, metric: str = "accuracy") -> None:
        self.estimator = estimator
        self.cv = cv
        self.metric = metric

    def bind(self, rows: TrainingRows, rng: np.random.Generator) -> Scorer:
        check_choice("metric", self.metric, ["accuracy", "balanced_accuracy"])
        estimator = NaiveBayes() if self.estimator is None else self.estimator
        if not hasattr(estimator, "get_params") or not is_classifier(estimator):
            raise SiftvoteError(f"A wrapper needs a classifier, such as NaiveBayes(), not {estimator!r}.")
        splits = Splitter(rows.labels, rows.table.roles).tuning(check_count("cv", self.cv, least=2), rng)
        credit = balanced(rows.weights, rows.labels) if self.metric == "balanced_accuracy" else rows.weights
        if NaiveBayesScorer.suits(estimator, rows):
            return NaiveBayesScorer(rows, estimator, splits, credit)
        if NeighboursScorer.suits(estimator, rows, splits):
            return NeighboursScorer(rows, estimator, splits, credit, rng)
        return WrapperScorer(rows, seeded_clone(estimator, rng, keep_given=True), splits, credit)

    def describe(self) -> str:
        return f"a classifier's cross-validated {self.metric.replace('_', ' ')}"
