"""A cascade of classifiers for finding a rare class."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_count, check_share, unknown
from siftvote.core.labels import encode_labels
from siftvote.core.parallel import check_stop
from siftvote.core.seeds import Seed, root_seed, seeded_clone, stream
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.roles import Roles
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.splitting import Splitter
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.nesting import fit_nested, input_for, probabilities_nested
from siftvote.estimators.parts import describe
from siftvote.images.stack import as_stack, is_stack

# One of this many folds is kept for setting thresholds.
VALIDATION_FOLDS = 3


@storable
class Cascade(TableClassifier):
    """Stages that each reject some negatives and pass nearly all positives. It takes tables or images.

    A stage learns from the positives and as many of the negatives that passed the stages before. A row that
    one stage rejects meets no later one, and a row that passes them all is positive.

    Parameters
    ----------
    estimator : classifier or list
        Any classifier, or a list with one per stage, cheapest first, whose last one repeats.
    n_stages : int, default=10
        The most stages to try. One that rejects no validation negative is left out.
    detection_rate : float, default=0.99
        The share of positives that each stage should pass.
    false_positive_rate : float, default=0.0
        Stop once the whole cascade passes no more than this share of the negatives.
    positive : optional
        The class to find; by default the rarer.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    estimators_ : list
        The stages.
    thresholds_ : ndarray
        The scores that they demand.
    positive_ : object
        The class to find.
    stages_ : DataFrame
        Each stage's rates on the validation rows.
    work_saved_ : float
        The share of stage evaluations that early rejection spared on the validation rows.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from siftvote import SVM
    >>> X, digit = load_digits(return_X_y=True)
    >>> Cascade(SVM(), random_state=0).fit(X[::2], digit[::2] == 8).score(X[1::2], digit[1::2] == 8) > 0.9
    True
    """

    on_images_: bool
    estimators_: list[Any]
    positive_: Any
    thresholds_: np.ndarray
    validation_counts_: np.ndarray

    def __init__(
        self,
        estimator: BaseEstimator | list[BaseEstimator],
        n_stages: int = 10,
        *,
        detection_rate: float = 0.99,
        false_positive_rate: float = 0.0,
        positive: object = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_stages = n_stages
        self.detection_rate = detection_rate
        self.false_positive_rate = false_positive_rate
        self.positive = positive
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: Data, y: ArrayLike, groups: ArrayLike | None = None) -> Self:  # type: ignore[override]
        templates = self._templates()
        rows = as_rows(X, y, groups)
        self.on_images_ = is_stack(rows)
        rows = replace(rows, values=as_stack(rows)) if self.on_images_ else self._learn_table(rows)
        codes = self._learn_classes(y, len(rows))
        is_positive = self._learn_positive(codes)
        rng = stream(root_seed(self.random_state))
        held_out = _validation_rows(is_positive, rows.roles, rng)

        self.estimators_ = []
        thresholds: list[float] = []
        alive = np.ones(len(rows), dtype=bool)
        counts = [np.bincount(is_positive[held_out], minlength=2)]
        positives = np.flatnonzero(is_positive & ~held_out)
        for number, template in enumerate(templates):
            check_stop()
            negatives = np.flatnonzero(alive & ~is_positive & ~held_out)
            if not len(negatives) or counts[-1][0] <= self.false_positive_rate * counts[0][0]:
                break
            training = np.sort(np.append(positives, rng.permutation(negatives)[: len(positives)]))
            stage = seeded_clone(template, rng)
            labels = self.classes_[codes[training]]
            fit_nested(stage, rows.take(training), labels)

            scores = np.full(len(rows), -np.inf)
            scores[alive] = self._scores(stage, rows.take(np.flatnonzero(alive)))
            threshold = self._threshold(scores[alive & held_out], is_positive[alive & held_out])
            passed = np.bincount(is_positive[held_out & (scores >= threshold)], minlength=2)
            if passed[0] == counts[-1][0]:
                if thresholds or number < len(templates) - 1:
                    continue
                warnings.warn(
                    "No stage could reject a negative at this detection_rate. Lower it, or use an estimator "
                    "with finer scores.",
                    stacklevel=2,
                )
            alive = scores >= threshold
            self.estimators_.append(stage)
            thresholds.append(threshold)
            counts.append(passed)
        self.thresholds_, self.validation_counts_ = np.array(thresholds), np.array(counts)
        return self

    def _templates(self) -> list[Any]:
        check_share("detection_rate", self.detection_rate, may_be=(1,))
        check_share("false_positive_rate", self.false_positive_rate, may_be=(0,))
        given = self.estimator if isinstance(self.estimator, list | tuple) else [self.estimator]
        if not given:
            raise SiftvoteError("The list of estimators is empty. Give at least one.")
        return [given[min(k, len(given) - 1)] for k in range(check_count("n_stages", self.n_stages))]

    def _learn_positive(self, codes: np.ndarray) -> np.ndarray:
        classes = self.classes_.tolist()
        if len(classes) > 2:
            raise SiftvoteError(
                f"Only binary classification is supported. A cascade finds one class, and y has "
                f"{listing(classes)}. Give y as true or false for the class to find."
            )
        if self.positive is not None and self.positive not in classes:
            raise unknown("class", self.positive, classes)
        self.positive_ = classes[int(codes.mean() <= 0.5)] if self.positive is None else self.positive
        return codes == classes.index(self.positive_)

    @property
    def _sign(self) -> int:
        return 1 if self.positive_ == self.classes_[1] else -1

    def _scores(self, stage: Any, rows: Any) -> np.ndarray:
        """Above 0 where the stage on its own would say positive."""
        if hasattr(stage, "decision_function"):
            return self._sign * np.ravel(stage.decision_function(input_for(stage, rows)))
        probabilities = probabilities_nested(stage, rows, self.classes_)
        logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))
        return self._sign * (logs[:, 1] - logs[:, 0])

    def _threshold(self, scores: np.ndarray, is_positive: np.ndarray) -> float:
        positive_scores = scores[is_positive]
        # A new positive falls below the k-th lowest of n with the chance k / (n + 1).
        n, miss_rate = len(positive_scores), 1 - self.detection_rate
        rank = int(miss_rate * (n + 1))
        bound = np.sort(positive_scores)[np.clip(rank - 1, 0, n - 1)]
        if rank == 0 and n > 1 and miss_rate > 0:
            # Even the lowest of so few would miss too many, so reach below it by Student's prediction bound.
            spread = positive_scores.std(ddof=1) * np.sqrt(1 + 1 / n)
            bound = min(bound, positive_scores.mean() + stdtrit(n - 1, miss_rate) * spread)
        bound -= 1e-9 * (1 + abs(bound))
        # Above the stage's own boundary, go no higher than it takes to reject the same negatives.
        hardest_rejected = scores[~is_positive & (scores < bound)].max(initial=-np.inf)
        return float(min(bound, max(0.0, (hardest_rejected + bound) / 2)))

    @property
    def stages_(self) -> pd.DataFrame:
        return _rates(self.validation_counts_)

    def stage_rates(self, X: Data, y: Any) -> pd.DataFrame:
        """`stages_` on new rows. The validation rows set the thresholds, so their rates are flattering."""
        n_met, margins = self._run(X)
        classes, codes = encode_labels(y, len(n_met))
        is_positive, n_passed = (classes == self.positive_)[codes], n_met - (margins < 0)
        stages = range(len(self.estimators_) + 1)
        return _rates(np.array([np.bincount(is_positive[n_passed >= k], minlength=2) for k in stages]))

    @property
    def work_saved_(self) -> float:
        return float(1 - self.stages_["share_of_rows_met"].mean())

    def _run(self, X: Data) -> tuple[np.ndarray, np.ndarray]:
        """How many stages each row meets, and how far above the last one's threshold it scores."""
        check_is_fitted(self)
        rows = Rows(as_stack(X)) if self.on_images_ else self._read_table(X)
        n_met, margins = np.zeros(len(rows), dtype=np.intp), np.zeros(len(rows))
        for stage, threshold in zip(self.estimators_, self.thresholds_, strict=True):
            if len(alive := np.flatnonzero(margins >= 0)):
                margins[alive] = self._scores(stage, rows.take(alive)) - threshold
                n_met[alive] += 1
        return n_met, margins

    def stages_met(self, X: Data) -> np.ndarray:
        """How many stages have to look at each row."""
        return self._run(X)[0]

    def decision_function(self, X: Data) -> np.ndarray:
        """Above 0 for the second class. The earlier a row is rejected, the further it is from 0."""
        n_met, margins = self._run(X)
        return self._sign * (margins / (1 + np.abs(margins)) + n_met - len(self.estimators_))

    def predict(self, X: Data) -> np.ndarray:
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.intp)]

    def describe(self) -> str:
        return (
            f"a cascade of {count(len(self.estimators_), 'stage')}, the first {describe(self.estimators_[0])}"
        )


@np.errstate(invalid="ignore")
def _rates(counts: np.ndarray) -> pd.DataFrame:
    """Each stage's rates, from the (negatives, positives) at the start and after each stage."""
    negatives, positives = counts.T
    met = (negatives + positives)[:-1]
    columns = {
        "share_of_rows_met": met / met[0],
        "detection_rate": positives[1:] / positives[:-1],
        "false_positive_rate": negatives[1:] / negatives[:-1],
        "overall_detection_rate": positives[1:] / positives[0],
        "overall_false_positive_rate": negatives[1:] / negatives[0],
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(met) + 1, name="stage"))


def _validation_rows(is_positive: np.ndarray, roles: Roles, rng: np.random.Generator) -> np.ndarray:
    folds = Splitter(is_positive, roles).folds(VALIDATION_FOLDS, rng)
    for fold in range(VALIDATION_FOLDS):
        if np.bincount(2 * (folds == fold) + is_positive, minlength=4).all():
            return folds == fold
    raise SiftvoteError(
        "A cascade needs both classes among its training rows and among its validation rows, but a class "
        "has only 1 sample or subject to spare. Add more."
    )
