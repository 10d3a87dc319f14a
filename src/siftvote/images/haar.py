"""Haar-like features: differences between the sums of neighbouring rectangles."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from siftvote.core.errors import check_choice, check_count
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.images.filter_bank import FilterBank, Responses
from siftvote.images.stack import integral_images

# The sign of each equal cell. Names, signs and order are scikit-image's.
CELL_SIGNS = {
    "type-2-x": np.array([[-1, 1]]),
    "type-2-y": np.array([[-1], [1]]),
    "type-3-x": np.array([[-1, 1, -1]]),
    "type-3-y": np.array([[-1], [1], [-1]]),
    "type-4": np.array([[-1, 1], [1, -1]]),
}
KINDS = tuple(CELL_SIGNS)
ALL_AT_24_BY_24 = 162_336


def _corner_table() -> np.ndarray:
    """For each kind, (cells down, cells across, weight) of the integral image's corners that it reads."""
    table = np.zeros((3, len(KINDS), 9), dtype=np.int64)
    for kind, signs in enumerate(CELL_SIGNS.values()):
        weights = np.diff(np.diff(np.pad(signs, 1), axis=0), axis=1)
        table[:, kind, : weights.size] = *np.indices(weights.shape).reshape(2, -1), weights.ravel()
    return table


_DOWN, _ACROSS, _WEIGHT = _corner_table()


def _placements(length: int, n_cells: int, stride: int) -> np.ndarray:
    """Every (start, cell length) of `n_cells` equal cells along one side."""
    starts = np.arange(0, length, stride)
    counts = (length - starts) // (n_cells * stride)
    steps = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts) + 1
    return np.column_stack([np.repeat(starts, counts), steps * stride])


def _responses(integrals: np.ndarray, filters: np.ndarray) -> np.ndarray:
    n_down, n_across, n_images = integrals.shape
    kind = filters[:, 0]
    top, left, height, width = filters[:, 1:].T[:, :, None]
    # ravel_multi_index refuses a corner outside the image, which SciPy's product would read unchecked.
    corners = np.ravel_multi_index(
        (top + _DOWN[kind] * height, left + _ACROSS[kind] * width), (n_down, n_across)
    )
    matrix = csr_array(
        (_WEIGHT[kind].ravel().astype(float), corners.ravel(), np.arange(0, corners.size + 1, 9)),
        shape=(len(filters), n_down * n_across),
    )
    matrix.eliminate_zeros()
    return matrix @ integrals.reshape(-1, n_images)


@storable
class HaarFeatures(FilterBank):
    """Viola and Jones's rectangle features, with scikit-image's values and order.

    Parameters
    ----------
    kinds : sequence of str, default=all five
        Which of "type-2-x", "type-2-y", "type-3-x", "type-3-y" and "type-4" to use.
    stride : int, default=1
        Positions and cell sizes are multiples of this many pixels.
    max_features : int, default=162336
        A window with more features gets a uniform sample of this many. The default keeps all of a
        24 x 24 window, and takes 1.3 MB per image.
    random_state : int, default=0
        Seeds that sample.

    Attributes
    ----------
    filters_ : ndarray of shape (n_features, 5)
        Each feature's position in `KINDS`, top, left, cell height and cell width.

    Examples
    --------
    >>> HaarFeatures().fit_transform(np.zeros((2, 24, 24))).shape
    (2, 162336)
    """

    def __init__(
        self,
        kinds: Sequence[str] = KINDS,
        stride: int = 1,
        max_features: int = ALL_AT_24_BY_24,
        random_state: Seed = 0,
    ) -> None:
        self.kinds = kinds
        self.stride = stride
        self.max_features = max_features
        self.random_state = random_state

    def _lay_out(self, height: int, width: int) -> np.ndarray:
        stride = check_count("stride", self.stride)
        most = check_count("max_features", self.max_features)
        sides = {}
        for name in [self.kinds] if isinstance(self.kinds, str) else self.kinds:
            check_choice("kind of Haar feature", name, KINDS)
            down, across = CELL_SIGNS[name].shape
            sides[KINDS.index(name)] = _placements(height, down, stride), _placements(width, across, stride)

        # Features are drawn by number: a 480 x 640 window has 45 billion, too many to list.
        total = sum(len(down) * len(across) for down, across in sides.values())
        rng = stream(root_seed(self.random_state))
        numbers = np.arange(total) if total <= most else rng.choice(total, most, replace=False)
        parts = [np.empty((0, 5), dtype=np.int32)]
        for kind, (down, across) in sides.items():
            count = len(down) * len(across)
            i, j = np.divmod(numbers[(numbers >= 0) & (numbers < count)], len(across))
            part = np.column_stack(
                [np.full(len(i), kind), down[i, 0], across[j, 0], down[i, 1], across[j, 1]]
            )
            parts.append(part[np.lexsort(part.T[::-1])])
            numbers = numbers - count
        return np.concatenate(parts, dtype=np.int32)

    def responder(self, stack: np.ndarray) -> Responses:
        return partial(_responses, integral_images(stack))

    def _names(self) -> list[str]:
        return [
            f"haar {KINDS[kind]} top={top} left={left} cell={height}x{width}"
            for kind, top, left, height, width in self.filters_.tolist()
        ]

    def pattern(self, index: int) -> np.ndarray:
        kind, top, left, height, width = self.filters_[index].tolist()
        cells = np.kron(CELL_SIGNS[KINDS[kind]], np.ones((height, width)))
        image = np.zeros(self.size_)
        image[top : top + cells.shape[0], left : left + cells.shape[1]] = cells
        return image
