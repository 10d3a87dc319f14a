"""Ada-AdaSVM: boosted selection of features, then boosted SVMs."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.core.seeds import root_seed, stream
from siftvote.core.storable import storable
from siftvote.data.rows import Rows, as_rows
from siftvote.data.table import Table, as_table
from siftvote.ensembles.adaboost_svm.classifier import AdaBoostSVM
from siftvote.estimators.base import TableClassifier
from siftvote.images.filter_bank import FilterBank
from siftvote.images.gabor import GaborFeatures
from siftvote.images.haar import HaarFeatures
from siftvote.images.stack import as_stack, blocks, even_lighting, is_stack, resized
from siftvote.io.image_reading import check_size
from siftvote.selection.stumps.filters import FilterPool
from siftvote.selection.stumps.selector import BoostedStumpSelector

# The (height, width) at which to read files for this recipe. Larger stacks are shrunk to as many pixels.
IMAGE_SIZE = (48, 48)
IMAGE_FEATURES, TABLE_FEATURES = 400, 200
HAAR_POOL, HAAR_SHARE = 10_000, 0.25
MAX_TRAINING_PIXELS = 2**26


def check_training_pixels(n_images: int, size: tuple[int, int]) -> None:
    if (n_pixels := n_images * size[0] * size[1]) > MAX_TRAINING_PIXELS:
        raise SiftvoteError(
            f"{n_images:,} images of {size[0]} x {size[1]} have {n_pixels:,} pixels in all and the limit is "
            f"{MAX_TRAINING_PIXELS:,}. Choose a smaller size."
        )


def _responses(banks: list[FilterBank], stack: np.ndarray) -> np.ndarray:
    return np.hstack([bank.transform(stack) for bank in banks])


@storable
class AdaAdaSVM(TableClassifier):
    """Owusu and Wiafe's Ada-AdaSVM, for images of shape (n, height, width) or for a table.

    Parameters
    ----------
    n_features : how many features to select; by default 400 of images and 200 of a table.
    features : for images, "haar", "gabor" or "both"; or a `HaarFeatures` or `GaborFeatures` of your own.
    size : the (height, width) to work at. By default the images' own, shrunk to at most 48 x 48 pixels' area.
    lighting : remove brightness and contrast around each pixel ("local"), per image ("global") or "none".
    n_candidates : how many random filters each round of selection tries; None for all. Tables try all.
    n_rounds, diverse : as in `AdaBoostSVM`.

    Attributes
    ----------
    estimator_ : the fitted `AdaBoostSVM`.
    selector_ : for a table, the fitted `BoostedStumpSelector`; else None.
    banks_, size_, mean_image_ : for images, the selected filters in the order of their rounds, the working
        size and the mean training image. For a table `banks_` is empty.
    """

    selector_: BoostedStumpSelector | None
    banks_: list[FilterBank]
    size_: tuple[int, int]
    mean_image_: np.ndarray
    estimator_: AdaBoostSVM
    step_attributes = ("selector_", "estimator_")

    def __init__(
        self,
        *,
        n_features: int | None = None,
        features: Any = "both",
        size: Any = None,
        lighting: str = "local",
        n_candidates: int | None = 500,
        n_rounds: int = 25,
        diverse: bool = False,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.n_features = n_features
        self.features = features
        self.size = size
        self.lighting = lighting
        self.n_candidates = n_candidates
        self.n_rounds = n_rounds
        self.diverse = diverse
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        seed = root_seed(self.random_state)
        svm = AdaBoostSVM(self.n_rounds, diverse=self.diverse, n_jobs=self.n_jobs, random_state=seed)
        # An earlier fit may have had the other kind of data.
        for name in {"schema_", "size_", "mean_image_"} & set(vars(self)):
            delattr(self, name)
        self.selector_, self.banks_ = None, []
        given = as_rows(X, y, groups, sample_weight)
        self.estimator_ = (self._fit_images if is_stack(given) else self._fit_table)(svm, given, y, seed)
        return self

    def _fit_table(self, svm: AdaBoostSVM, given: Rows, y: Any, seed: int) -> AdaBoostSVM:
        table, codes = self._learn(given, y)
        n_features = TABLE_FEATURES if self.n_features is None else self.n_features

        def select(rows: np.ndarray) -> BoostedStumpSelector:
            selector = BoostedStumpSelector(n_features, n_jobs=self.n_jobs, random_state=seed)
            return selector.fit(
                table,
                self.classes_[codes],
                sample_weight=table.weights * np.bincount(rows, minlength=len(table)),
            )

        def reselect(training: np.ndarray, wanted: np.ndarray) -> Table:
            return select(training).transform_table(table).take(wanted)

        self.selector_ = select(np.arange(len(table)))
        selected = self.selector_.transform_table(table)
        return svm.fit_selected(selected, self.classes_[codes], reselect)

    def _fit_images(self, svm: AdaBoostSVM, given: Rows, y: Any, seed: int) -> AdaBoostSVM:
        stack, weights = as_stack(given), given.weights
        codes = self._learn_classes(y, len(stack))
        n_candidates = None if self.n_candidates is None else check_count("n_candidates", self.n_candidates)
        self.size_ = self._working_size(*stack.shape[1:])
        check_training_pixels(len(stack), self.size_)
        stack = resized(stack, self.size_)
        self.mean_image_ = stack.mean(axis=0, dtype=np.float64)
        stack = np.vstack(
            [even_lighting(stack[rows], self.lighting) for rows in blocks(len(stack), stack[0].size)]
        )
        pools = [(FilterPool(bank, stack), count) for bank, count in self._banks_and_counts(seed) if count]

        def select(rows: np.ndarray) -> list[FilterBank]:
            rng = stream(seed, 1)
            return [pool.select(rows, codes, weights, n, n_candidates, rng, self.n_jobs) for pool, n in pools]

        def reselect(training: np.ndarray, wanted: np.ndarray) -> Table:
            return as_table(_responses(select(training), stack[wanted]))

        self.banks_ = select(np.flatnonzero(weights))
        return svm.fit_selected(
            Rows(_responses(self.banks_, stack), roles=given.roles), self.classes_[codes], reselect
        )

    def _working_size(self, height: int, width: int) -> tuple[int, int]:
        if self.size is not None:
            return check_size(self.size)
        area = IMAGE_SIZE[0] * IMAGE_SIZE[1]
        factor = min(1, (area / (height * width)) ** 0.5, area / max(height, width))
        return max(1, round(height * factor)), max(1, round(width * factor))

    def _banks_and_counts(self, seed: int) -> list[tuple[FilterBank, int]]:
        count = IMAGE_FEATURES if self.n_features is None else check_count("n_features", self.n_features)
        if isinstance(self.features, FilterBank):
            return [(clone(self.features), count)]
        shares = {"both": HAAR_SHARE, "haar": 1, "gabor": 0}
        check_choice("kind of image features", self.features, shares)
        n_haar = round(shares[self.features] * count)
        haar = HaarFeatures(max_features=max(HAAR_POOL, 10 * n_haar), random_state=seed)
        return [(GaborFeatures(exponent=0.5), count - n_haar), (haar, n_haar)]

    @property
    def selected_names_(self) -> np.ndarray:
        """The selected columns or filters, in the order of their rounds; filters bank by bank."""
        if self.selector_ is not None:
            return self.schema_.names[self.selector_.chosen_]
        return np.concatenate([bank.get_feature_names_out() for bank in self.banks_])

    def _image_features(self, X: Any) -> np.ndarray:
        stack = as_stack(X)
        parts = []
        for rows in blocks(len(stack), self.mean_image_.size):
            evened = even_lighting(resized(stack[rows], self.size_), self.lighting)
            parts.append(_responses(self.banks_, evened))
        return np.vstack(parts)

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "estimator_")
        if self.selector_ is None:
            return self.estimator_.predict_proba(self._image_features(X))
        if is_stack(X):
            raise SiftvoteError("This model was fitted on a table, and X holds images. Give it a table.")
        return self.estimator_.predict_proba(self.selector_.transform_table(self._read_table(X)))

    def describe(self) -> str:
        return (
            f"Ada-AdaSVM (Owusu and Wiafe): boosted selection of features, then {self.estimator_.describe()}"
        )
