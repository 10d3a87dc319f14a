"""Logistic regression with a ridge penalty."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from siftvote.core.calibration import squared_errors
from siftvote.core.labels import ClassWeight
from siftvote.core.seeds import Seed
from siftvote.core.storable import storable
from siftvote.learners.linear.base import LinearClassifier, Log
from siftvote.learners.linear.path import PathFits
from siftvote.learners.linear.ridge import RidgeModel
from siftvote.learners.linear.tuning import TuningFolds


@storable
class Logistic(LinearClassifier, RidgeModel):
    """Logistic regression with a ridge (L2) penalty, for two or more classes.

    Parameters
    ----------
    C : float, optional
        The inverse of the penalty, as in scikit-learn. By default, it is chosen among 11 values over seven
        decades by the Brier score in five folds by subject, and the fit is calibrated on those folds.
    covariates : list of str, optional
        Columns with no penalty and no log. With them the fit is not calibrated, which would stretch them.
    class_weight : "balanced" or dict, optional
        How much the rows of each class count.
    scale : str, default="unit"
        How columns are scaled before the penalty applies, as in `Preparation`.
    log : bool or "auto", default=False
        Whether to take logs first. "auto", the recipe's default, logs columns that are positive and skewed.
    random_state : int, optional
        The seed of the folds.

    Attributes
    ----------
    coef_, term_coefficients_ : ndarray of shape (1, n_terms) or (n_classes, n_terms)
        For the columns of X, unless logs or categories are in the way; and always for `term_names_`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    setting_ : float
        The C that was used.
    sharpness_ : float
        The factor by which calibration multiplied the coefficients.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> Logistic(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        C: float | None = None,
        *,
        covariates: Sequence[str] | None = None,
        class_weight: ClassWeight = None,
        scale: str = "unit",
        log: Log = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(C, covariates=covariates, scale=scale, log=log, random_state=random_state)
        self.class_weight = class_weight

    def _judge(self, fits: PathFits, folds: TuningFolds) -> tuple[float, float, np.ndarray]:
        scores = folds.held_out(fits.scores)
        scores = scores * [-0.5, 0.5] if scores.shape[1] == 1 else scores
        sharpness, offsets = folds.calibration(scores) if fits.factors.all() else (1.0, np.zeros(1))
        probabilities = softmax(np.asfortranarray(sharpness * scores + offsets), axis=1)
        return folds.weights @ squared_errors(probabilities, folds.codes), sharpness, offsets
