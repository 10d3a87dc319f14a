"""Ada-AdaSVM: boosted selection of features, then boosted SVMs. And any other classifier on images."""

from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.parallel import parallel_map
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.table import Table, as_table
from siftvote.ensembles.adaboost_svm.classifier import AdaBoostSVM
from siftvote.ensembles.adaboost_svm.least_squares import MAX_ROWS
from siftvote.ensembles.adaboost_svm.tuning import InnerFold, tuning_splits
from siftvote.estimators.base import TableClassifier
from siftvote.estimators.chain import Chain
from siftvote.estimators.nesting import fit_nested, probabilities_nested
from siftvote.images.filter_bank import FilterBank
from siftvote.images.framing import Framing
from siftvote.images.reading.files import ImageReading, Size
from siftvote.images.stack import EVEN, Images, image_rows, is_stack
from siftvote.recipes.image_copies import AUGMENTATIONS, MOST_IMAGES, Trials, copies_of
from siftvote.selection.stumps.filters import responses
from siftvote.selection.stumps.image_features import ImageFeatures
from siftvote.selection.stumps.selector import BoostedStumpSelector

TABLE_FEATURES = 200
_COPIES = {"mirror": "mirrored", "shift": "slightly shifted", "turn": "turned"}


@storable(version=2)
class AdaAdaSVM(TableClassifier):
    """Owusu and Wiafe's Ada-AdaSVM, for images or for a table.

    Images are an array of shape (n, height, width) or (n, height, width, 3), or a list of arrays, Pillow
    images or paths of any sizes. A model of faces finds the face in a whole photograph by itself.

    Parameters
    ----------
    n_features : int, optional
        How many features boosting selects. By default 200 of a table; for images see `ImageFeatures`.
    features : {"auto", "all", "texture", "both", "haar", "gabor"} or a bank such as `HaarFeatures()`
        As in `ImageFeatures`, but by default inner folds choose among texture, filters and all of them.
    size : int or (height, width), optional
        The size to work at, as in `ImageFeatures`.
    crop : {"face", "none"}, optional
        Whether to cut out the largest face of each image. By default, if the training images show faces.
    lighting : {"auto", "local", "global", "none"}, default="auto"
        What is done about brightness and contrast, as in `ImageFeatures`.
    augment : {"auto", "none", "mirror", "shift", "both", "turn"}, default="auto"
        Copies of the training images for the SVMs to learn from. With up to 600 images, "auto" adds those
        that help in inner folds.
    n_candidates : int or None, default=500
        How many random filters each round of selection tries. None tries them all, as tables always do.
    n_rounds : int, default=25
        The most SVMs to build.
    diverse : bool, default=False
        Discard an SVM that agrees too much with the earlier ones.
    loss : {"hinge", "squared"}, optional
        The SVMs' loss. By default it is squared for up to 3,000 images, and otherwise the hinge.
    n_jobs : int, default=-1
        Threads. The result does not depend on them.
    random_state : int, optional
        Seeds the filters, the candidates and the inner folds.

    Attributes
    ----------
    estimator_ : AdaBoostSVM
        The boosted SVMs.
    selector_ : BoostedStumpSelector or None
        For a table, what selected the columns.
    features_ : ImageFeatures or None
        For images, what frames them and computes the selected filters.
    augmentation_ : str
        The copies that were added.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits().images, load_digits().target
    >>> AdaAdaSVM(random_state=0).fit(X[:200:2], y[:200:2]).score(X[1:200:2], y[1:200:2]) > 0.9
    True
    """

    selector_: BoostedStumpSelector | None
    features_: ImageFeatures | None
    estimator_: AdaBoostSVM
    augmentation_: str = "none"
    step_attributes = ("selector_", "features_", "estimator_")

    def __init__(
        self,
        *,
        n_features: int | None = None,
        features: str | FilterBank = "auto",
        size: Size | None = None,
        crop: str | None = None,
        lighting: str = "auto",
        augment: str = "auto",
        n_candidates: int | None = 500,
        n_rounds: int = 25,
        diverse: bool = False,
        loss: str | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_features = n_features
        self.features = features
        self.size = size
        self.crop = crop
        self.lighting = lighting
        self.augment = augment
        self.n_candidates = n_candidates
        self.n_rounds = n_rounds
        self.diverse = diverse
        self.loss = loss
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def upgrade_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 held its filters itself, and took whole grey images as they came."""
        state["features_"] = None
        if banks := state.pop("banks_", None):
            step = state["features_"] = ImageFeatures(
                sum(len(bank.filters_) for bank in banks), crop="none", lighting=state["lighting"]
            )
            step.banks_, step.channels_ = banks, [EVEN] * len(banks)
            step.framing_, step.mean_image_ = Framing(tuple(state.pop("size_"))), state.pop("mean_image_")
            state["reading_"] = ImageReading(size=step.framing_.size)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def fit(
        self,
        X: Data | Images,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from images or a table `X` and its classes `y`.

        No inner split has one of the `groups` on both sides, and each row counts as its `sample_weight`.
        """
        seed = root_seed(self.random_state)
        check_choice("augment", self.augment, ["auto", *AUGMENTATIONS])
        self.__dict__.pop("reading_", None)
        self.__dict__.pop("schema_", None)  # An earlier fit may have had a table.
        self.selector_, self.features_, self.augmentation_ = None, None, "none"
        self.blank_shares_ = None
        if is_stack(X):
            rows, codes, folds = self._select_filters(image_rows(X, y, groups, sample_weight), y, seed)
        else:
            rows, codes, folds = self._select_columns(as_rows(X, y, groups, sample_weight), y, seed)
        loss = self.loss or ("squared" if self.features_ and len(rows) <= MAX_ROWS else "hinge")
        svm = AdaBoostSVM(
            self.n_rounds, loss=loss, diverse=self.diverse, n_jobs=self.n_jobs, random_state=seed
        )
        self.estimator_ = svm.fit_selected(rows, self.classes_[codes], folds)
        return self

    def _select_columns(
        self, given: Rows, y: ArrayLike, seed: int
    ) -> tuple[Rows, np.ndarray, list[InnerFold]]:
        table, codes = self._learn(given, y)
        n_features = TABLE_FEATURES if self.n_features is None else self.n_features

        def select(rows: np.ndarray) -> BoostedStumpSelector:
            selector = BoostedStumpSelector(n_features, n_jobs=self.n_jobs, random_state=seed)
            weights = table.weights * np.bincount(rows, minlength=len(table))
            return selector.fit(table, self.classes_[codes], sample_weight=weights)

        def fold(split: Split) -> InnerFold:
            return InnerFold(*split, select(split[0]).transform_table(table).take(np.concatenate(split)))

        self.selector_ = select(np.arange(len(table)))
        self._learn_blanks(table, codes)
        folds = list(parallel_map(fold, tuning_splits(table, codes, seed), n_jobs=self.n_jobs))
        return self.selector_.transform_table(table), codes, folds

    def _select_filters(
        self, given: Rows, y: ArrayLike, seed: int
    ) -> tuple[Rows, np.ndarray, list[InnerFold]]:
        shared = ImageFeatures().get_params().keys() - {"random_state"}
        self.features_ = ImageFeatures(random_state=seed, **{name: getattr(self, name) for name in shared})
        selecting = self.features_.fit_selecting(given, y)
        self.classes_, rows, codes = self.features_.classes_, selecting.rows, selecting.codes
        self.reading_ = self.features_.framing_.reading()
        splits = tuning_splits(rows, codes, seed)
        choices = list(parallel_map(selecting.select, [split[0] for split in splits], n_jobs=self.n_jobs))
        # The folds' filters overlap, so each is computed once.
        wanted = np.unique(np.concatenate([selecting.chosen, *choices]))
        banks, channels = selecting.pool.subset(wanted)

        @cache
        def filters_of(kind: str | None) -> list[np.ndarray]:
            stacks = copies_of(rows.values, kind) if kind else [rows.values]
            return [responses(banks, channels, self.lighting, stack) for stack in stacks]

        def features(kind: str, augmentation: str, chosen: np.ndarray) -> np.ndarray:
            """As (images and copies, features). A copy has the texture of its original."""
            if kind == "texture":
                return selecting.texture
            views = [view for one in (None, *AUGMENTATIONS[augmentation]) for view in filters_of(one)]
            texture = [selecting.texture] if kind == "all" else []
            return np.block([[view[:, wanted.searchsorted(chosen)], *texture] for view in views])

        folds = list(zip(splits, choices, strict=True))
        trials = Trials(
            features, folds, codes, rows.weights, Resampler(codes, rows.roles.subject).subject_of_row
        )
        kind = "texture" if self.features == "texture" else "all" if selecting.texture.size else "filters"
        may_copy = self.augment == "auto" and bool(folds) and len(rows) <= MOST_IMAGES
        if folds and kind == "all" and self.features == "auto":
            kind, self.augmentation_ = trials.best_kind(may_copy)
        if kind != "texture" and self.augmentation_ == "none" and (may_copy or self.augment != "auto"):
            self.augmentation_ = trials.best_copies(kind) if may_copy else self.augment
        self.features_.keep(filters=kind != "texture", texture=kind != "filters")

        selected = features(kind, self.augmentation_, selecting.chosen)
        originals = np.arange(len(selected)) % len(rows)
        inner = [
            InnerFold(training, held_out, as_table(values))
            for training, held_out, values in trials.tables(kind, self.augmentation_)
        ]
        return Rows(selected, roles=rows.roles.take(originals)), codes[originals], inner

    def _image_features(self) -> ImageFeatures:
        if self.features_ is None:
            raise AttributeError("This model was fitted on a table, not on images.")
        return self.features_

    @property
    def selected_names_(self) -> np.ndarray:
        """The selected columns or filters, in the order of their choice; filters bank by bank."""
        if self.selector_ is not None:
            return self.schema_.names[self.selector_.chosen_]
        return self._image_features().get_feature_names_out()

    def _read_table(self, X: Data) -> Table:
        if is_stack(X):
            raise SiftvoteError("This model was fitted on a table, and X holds images. Give it a table.")
        return super()._read_table(X)

    def predict_proba(self, X: Data | Images) -> np.ndarray:
        """Each class's probability. An image in which a needed face is not found is an error."""
        check_is_fitted(self)
        if self.selector_ is None:
            return probabilities_nested(self.estimator_, self._image_features().transform(X), self.classes_)
        return self.estimator_.predict_proba(self.selector_.transform_table(self._read_table(X)))

    def actions(self) -> list[str]:
        if self.augmentation_ == "none":
            return []
        why = ", as inner folds chose" * (self.augment == "auto")
        kinds = " and ".join(_COPIES[kind] for kind in AUGMENTATIONS[self.augmentation_])
        return [f"{kinds} copies of the images were added{why}"]

    def describe(self) -> str:
        first = self.features_.describe() if self.features_ else "boosted selection of features"
        return f"Ada-AdaSVM (Owusu and Wiafe): {first}, then {self.estimator_.describe()}"


@storable
class ImageChain(Chain):
    """Image features, then any classifier of tables.

    Parameters
    ----------
    transformer : ImageFeatures
        What turns the images into a table.
    estimator : classifier
        What learns from that table.

    Attributes
    ----------
    transformer_, estimator_ : estimator
        The fitted parts.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits().images, load_digits().target
    >>> model = ImageChain(ImageFeatures(random_state=0), sv.SVM()).fit(X[:200:2], y[:200:2])
    >>> model.score(X[1:200:2], y[1:200:2]) > 0.8
    True
    """

    transformer_: ImageFeatures

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = ImageFeatures().__sklearn_tags__().input_tags
        return tags

    def fit(
        self, X: Images, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from images `X` and their classes `y`, handing `groups` and weights to each part."""
        self.transformer_ = clone(self.transformer)
        selecting = self.transformer_.fit_selecting(image_rows(X, y, groups, sample_weight), y)
        self.classes_, self.reading_ = self.transformer_.classes_, self.transformer_.framing_.reading()
        step, rows = self.transformer_, selecting.rows
        filters = [responses(step.banks_, step.channels_, step.lighting, rows.values)] if step.banks_ else []
        table = step.table_of(rows, np.hstack([*filters, selecting.texture]))
        self.estimator_ = fit_nested(clone(self.estimator), table, self.classes_[selecting.codes])
        return self

    def _transformed(self, X: Images) -> Table:
        check_is_fitted(self)
        return self.transformer_.table_of(rows := image_rows(X), self.transformer_.transform(rows))
