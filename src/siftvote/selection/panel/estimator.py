"""The panel: a few features, and a classifier that needs no others."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.metaestimators import available_if

from siftvote.core.errors import check_choice
from siftvote.core.labels import ClassWeight, require_two_classes, with_class_weights
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data
from siftvote.data.table import Table
from siftvote.estimators.base import TableClassifier, unsure_of_blank_rows
from siftvote.estimators.nesting import fit_nested, input_for, probabilities_nested
from siftvote.learners.linear import Logistic
from siftvote.learners.linear.families import LogisticFamily
from siftvote.learners.linear.tuning import TuningFolds
from siftvote.selection.base import TableSelector
from siftvote.selection.panel.base import BasePanel, Names
from siftvote.selection.panel.methods import ClassTrials, Learner, PanelTrials, Trial, classifiers

CLASSIFIERS = ("auto", "kernel", "logistic")
# A table with more features is, as a whole, better served by logistic regression than by a kernel.
WIDE = 100


def _classifier_has(method: str) -> Any:
    return available_if(
        lambda panel: (
            method == "predict_proba"
            if isinstance(panel.classifier, str)
            else hasattr(panel.classifier, method)
        )
    )


@storable(version=2)
class Panel(BasePanel, TableClassifier):
    """Chooses a few features and classifies by them. New samples need no other column.

    Parameters
    ----------
    max_features : int, optional
        The number of features, `include` among them. By default, inner folds choose from 1 to 20.
    select : selector, optional
        One of siftvote's selectors. By default, inner folds choose between two kinds of forward selection
        and the lasso's path.
    classifier : {"auto", "kernel", "logistic"} or classifier, default="auto"
        "auto" is the kernel discriminant, unless logistic regression does clearly better in inner folds.
    include : list of str, optional
        Features that must be in the panel. The others are chosen for what they add to these.
    avoid : list of str, optional
        Features that must not be in it.
    covariates : list of str, optional
        Columns such as age, which are included and do not count towards `max_features`.
    prepare : dict, optional
        Options of a `Preparation` that comes first. If it works across columns, as a normalisation does,
        new samples need them all.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    other_sizes : list of int, default=()
        Also fit the top features at these sizes, and all features, so that validation can compare them.
    random_state : int, optional
        The seed of the inner folds.

    Attributes
    ----------
    selected_features_ : ndarray of str
        The columns that the classifier uses: `include`, then the others from the best on, then covariates.
    features_ : ndarray of str
        The same without the covariates.
    ranking_ : ndarray of str
        The features that were ranked, best first. It begins with `features_`.
    needed_ : ndarray of str or None
        The only columns that new samples need; None if the preparation needs all.
    classifier_ : classifier
        The fitted classifier.
    method_ : str
        How the features were chosen, in words.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> panel = Panel(3, include=["hue"], random_state=0).fit(X, y)
    >>> panel.selected_features_[0], panel.score(X[panel.selected_features_], y) > 0.9
    ('hue', True)
    """

    def __init__(
        self,
        max_features: int | None = None,
        *,
        select: TableSelector | None = None,
        classifier: str | BaseEstimator = "auto",
        include: Names = None,
        avoid: Names = None,
        covariates: Names = None,
        prepare: dict[str, Any] | None = None,
        class_weight: ClassWeight = None,
        other_sizes: Sequence[int] = (),
        random_state: Seed = None,
    ) -> None:
        shared = {"include": include, "avoid": avoid, "covariates": covariates}
        super().__init__(
            max_features,
            select=select,
            prepare=prepare,
            other_sizes=other_sizes,
            random_state=random_state,
            **shared,
        )
        self.classifier = classifier
        self.class_weight = class_weight

    @classmethod
    def upgrade_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return {"learner_" if name == "classifier_" else name: one for name, one in state.items()}

    @property
    def classifier_(self) -> BaseEstimator:
        return self.learner_

    @property
    def _is_named(self) -> bool:
        return isinstance(self.classifier, str)

    def _fit(self, table: Table, codes: np.ndarray) -> None:
        if self._is_named:
            check_choice("classifier", self.classifier, CLASSIFIERS)
        if self.class_weight is not None:
            weights = with_class_weights(table.weights, self.class_weight, self.classes_, codes)
            table = table.with_roles(weight=weights)
        require_two_classes(self.classes_[np.unique(codes[table.weights > 0])])
        super()._fit(table, self.classes_[codes])

    def _family(self, y: np.ndarray) -> LogisticFamily:
        return LogisticFamily(np.unique(y, return_inverse=True)[1])

    def _learners(self) -> list[Learner]:
        return classifiers(self.classifier if self._is_named else "auto")

    def _trials(self, table: Table, y: np.ndarray, folds: TuningFolds, fixed: np.ndarray) -> PanelTrials:
        return ClassTrials(table, folds.codes, folds, fixed)

    def _selector_trial(self, selector: TableSelector, trials: PanelTrials, size: int) -> Trial:
        untried = super()._selector_trial(selector, trials, size)
        return trials.best([untried.method], size, [size]) if self._is_named else untried

    def _fit_learner(self, table: Table, y: np.ndarray, trial: Trial) -> BaseEstimator:
        if self._is_named:
            return super()._fit_learner(table, y, trial)
        return fit_nested(clone(self.classifier), table, y)

    def _fit_on_all(self, table: Table, y: np.ndarray, trial: Trial) -> BaseEstimator:
        if self._is_named and table.shape[1] > WIDE:
            return Logistic(log="auto", random_state=0).fit(table, y)
        return self._fit_learner(table, y, trial)

    def only_choosing(self) -> Self:
        """A selector that was given owes nothing to the classifier, whose inner folds would repeat it."""
        return clone(self).set_params(**{} if self.select is None else {"classifier": DummyClassifier()})

    predict = unsure_of_blank_rows(BasePanel.predict)

    @_classifier_has("predict_proba")
    @unsure_of_blank_rows
    def predict_proba(self, X: Data) -> np.ndarray:
        """For each row of `X`, the probability of each of `classes_`."""
        table = self._narrowed(X)
        return probabilities_nested(self.classifier_, table, self.classes_)

    @_classifier_has("decision_function")
    def decision_function(self, X: Data) -> np.ndarray:
        """The classifier's own scores for the rows `X`."""
        table = self._narrowed(X)
        return self.classifier_.decision_function(input_for(self.classifier_, table))
