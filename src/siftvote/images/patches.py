"""Patch features: the mean value of a square."""

from functools import partial

import numpy as np

from siftvote.core.errors import check_count
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.images.filter_bank import FilterBank, Responses
from siftvote.images.stack import integral_images


def _responses(integrals: np.ndarray, filters: np.ndarray) -> np.ndarray:
    top, left, side = filters.T
    bottom, right = top + side, left + side
    sums = integrals[bottom, right] - integrals[top, right] - integrals[bottom, left] + integrals[top, left]
    return sums / side[:, None] ** 2


@storable
class PatchFeatures(FilterBank):
    """The mean values of random squares. Unlike Haar and Gabor features, they measure brightness itself.

    Parameters
    ----------
    max_features : int, default=400
        How many squares to draw. Their sides run from a sixteenth of the image's shorter side to all of it.
    random_state : int, default=0
        Seeds the squares.

    Attributes
    ----------
    filters_ : ndarray of shape (n_features, 3)
        Each square's top, left and side.

    Examples
    --------
    >>> PatchFeatures(max_features=3).fit_transform(np.full((1, 24, 24), 0.5))
    array([[0.5, 0.5, 0.5]])
    """

    def __init__(self, max_features: int = 400, random_state: Seed = 0) -> None:
        self.max_features = max_features
        self.random_state = random_state

    def _lay_out(self, height: int, width: int) -> np.ndarray:
        rng = stream(root_seed(self.random_state))
        shares = 2 ** rng.uniform(-4, 0, check_count("max_features", self.max_features))
        sides = np.ceil(shares * min(height, width)).astype(int)
        corners = rng.integers(0, height - sides + 1), rng.integers(0, width - sides + 1)
        return np.unique(np.column_stack([*corners, sides]), axis=0)

    def responder(self, stack: np.ndarray) -> Responses:
        return partial(_responses, integral_images(stack))

    def _names(self) -> list[str]:
        return [f"patch top={top} left={left} side={side}" for top, left, side in self.filters_.tolist()]

    def pattern(self, index: int) -> np.ndarray:
        top, left, side = self.filters_[index].tolist()
        image = np.zeros(self.size_)
        image[top : top + side, left : left + side] = 1 / side**2
        return image
