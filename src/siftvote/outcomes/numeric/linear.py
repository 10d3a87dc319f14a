"""The linear models of a number, and its panel."""

import numpy as np

from siftvote.core.storable import storable
from siftvote.estimators.base import TableRegressor
from siftvote.learners.linear.base import LinearModel
from siftvote.learners.linear.families import GaussianFamily
from siftvote.learners.linear.lasso import LassoModel
from siftvote.learners.linear.ridge import RidgeModel
from siftvote.selection.panel.base import BasePanel
from siftvote.selection.panel.methods import Learner


class LinearRegressor(TableRegressor, LinearModel):
    model_words, effect_name = "linear regression", "difference"

    def _family(self, target: np.ndarray) -> GaussianFamily:
        return GaussianFamily(target)


@storable
class RidgeRegressor(LinearRegressor, RidgeModel):
    pass


@storable
class LassoRegressor(LinearRegressor, LassoModel):
    pass


@storable
class PanelRegressor(TableRegressor, BasePanel):
    def _family(self, y: np.ndarray) -> GaussianFamily:
        return GaussianFamily(y)

    def _learners(self) -> list[Learner]:
        return [RidgeRegressor(log="auto", random_state=0)] * 3
