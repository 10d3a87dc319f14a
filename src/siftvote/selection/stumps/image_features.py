"""From images to a table of selected filters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import check_choice, check_count
from siftvote.core.labels import require_two_classes
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.core.text import count
from siftvote.data.rows import Rows
from siftvote.data.schema import Schema
from siftvote.data.table import Table
from siftvote.estimators.base import Supervised
from siftvote.images.filter_bank import FilterBank
from siftvote.images.framing import Framing
from siftvote.images.gabor import GaborFeatures
from siftvote.images.haar import HaarFeatures
from siftvote.images.patches import PatchFeatures
from siftvote.images.stack import (
    COLOUR_CHANNELS,
    EVEN,
    GREY,
    LIFTED,
    LIGHTINGS,
    Images,
    grey_stack,
    image_rows,
)
from siftvote.io.image_reading import Size
from siftvote.selection.stumps.filters import FilterPool, Quota, responses

N_BOOSTED, PER_ROUND = 400, 2
# Few images choose unreliably, so more filters are kept for them: this many for a hundred images or fewer.
MOST_SINGLY = 1500
HAAR_BESIDE_GABOR, HAAR_ALONE = 1500, 10_000


@dataclass(eq=False)
class Selecting:
    """What a fit had at hand, with which inner folds can repeat its selection."""

    rows: Rows
    codes: np.ndarray
    pool: FilterPool
    select: Callable[[np.ndarray], np.ndarray]
    chosen: np.ndarray


@storable
class ImageFeatures(TransformerMixin, Supervised):
    """Turns images into a table of the filters that best tell their classes apart.

    It takes an array of shape (n, height, width) or (n, height, width, 3), or a list of arrays, Pillow images
    or paths of any sizes.

    Parameters
    ----------
    n_features : int, optional
        How many filters boosting selects. By default it selects 400, and up to 1,500 more are kept for how
        well each separates the classes by itself: the more, the fewer images there are.
    features : {"both", "haar", "gabor"} or a bank such as `HaarFeatures()`, default="both"
        The filters that look at shapes.
    size : int or (height, width), optional
        The size to work at. By default the images' own, shrunk to at most the area of 48 x 48 pixels.
    crop : {"face", "none"}, optional
        Whether to cut out the largest face of each image. By default this is done if most images hold a face
        that fills only part of them, or are crops of faces from `read_images`.
    lighting : {"auto", "local", "global", "none"}, default="auto"
        Remove brightness and contrast around each pixel ("local"), for the whole image ("global") or not at
        all. "auto" is "local", but first lifts the shadows of faces, and also offers the brightness of
        patches where that tells classes apart.
    n_candidates : int or None, default=500
        How many random filters each round of boosting tries. None tries them all.
    n_jobs : int, default=-1
        Threads for large rounds.
    random_state : int, optional
        Seeds the filters and the candidates.

    Attributes
    ----------
    banks_ : list of FilterBank
        The selected filters, in the order of their choice.
    channels_ : list of str
        What each bank looks at: "even" (grey with even lighting), "lifted" (the same after a square root),
        "grey", "red-green" or "blue-yellow".
    framing_ : Framing
        The working `size`, the `crop`, and whether `colour` is used.
    mean_image_ : ndarray of shape (height, width)
        The mean training image.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> step = ImageFeatures(n_features=20, random_state=0).fit(digits.images[:100], digits.target[:100])
    >>> step.transform(digits.images[100:105]).shape
    (5, 20)
    """

    banks_: list[FilterBank]
    channels_: list[str]
    framing_: Framing
    mean_image_: np.ndarray

    def __init__(
        self,
        n_features: int | None = None,
        *,
        features: str | FilterBank = "both",
        size: Size | None = None,
        crop: str | None = None,
        lighting: str = "auto",
        n_candidates: int | None = 500,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_features = n_features
        self.features = features
        self.size = size
        self.crop = crop
        self.lighting = lighting
        self.n_candidates = n_candidates
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.allow_nan = tags.input_tags.sparse = False
        tags.input_tags.three_d_array = True
        return tags

    def fit(
        self, X: Images, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> "ImageFeatures":
        """Select filters for the images `X` and their classes `y`. `groups` are not needed."""
        self.fit_selecting(image_rows(X, y, groups, sample_weight), y)
        return self

    def fit_selecting(self, rows: Rows, y: ArrayLike) -> Selecting:
        """`fit`, returning the framed images that count, and the means to select again on some of them."""
        check_choice("lighting", self.lighting, ["auto", *LIGHTINGS])
        codes, seed = self._learn_classes(y, len(rows)), root_seed(self.random_state)
        self.framing_, stack, faceless = Framing.learn(rows.values, self.size, self.crop)
        rows = replace(rows, values=stack)
        if len(kept := np.setdiff1d(np.flatnonzero(rows.weights), faceless)) < len(rows):
            rows, codes = rows.take(kept), codes[kept]
        require_two_classes(self.classes_[np.unique(codes)])
        self.mean_image_ = grey_stack(rows.values.mean(axis=0, keepdims=True, dtype=np.float64))[0]
        channels, banks = map(list, zip(*self._candidates(seed), strict=True))
        pool = FilterPool(banks, channels, self.lighting, rows.values)
        select = partial(pool.select, codes, rows.weights, self._quota(pool), seed, self.n_jobs)
        chosen = select(np.arange(len(rows)))
        self.banks_, self.channels_ = pool.subset(chosen)
        return Selecting(rows, codes, pool, select, chosen)

    def _candidates(self, seed: int) -> list[tuple[str, FilterBank]]:
        """Every bank that selection may draw from, with its channel."""
        shapes = LIFTED if self.lighting == "auto" and self.framing_.crop == "face" else EVEN
        banks = [(shapes, bank) for bank in self._shape_banks(seed, 1)]
        if self.lighting == "auto":
            banks.append((GREY, PatchFeatures(random_state=seed)))
        for channel in COLOUR_CHANNELS if self.framing_.colour else ():
            thinner = [] if isinstance(self.features, FilterBank) else self._shape_banks(seed, 4)
            banks += [(channel, bank) for bank in (*thinner, PatchFeatures(random_state=seed))]
        return banks

    def _shape_banks(self, seed: int, thinning: int) -> list[FilterBank]:
        if isinstance(self.features, FilterBank):
            return [clone(self.features)]
        check_choice("kind of image features", self.features, ["both", "haar", "gabor"])
        n_haar = max(HAAR_ALONE if self.features == "haar" else HAAR_BESIDE_GABOR, 3 * (self.n_features or 0))
        haar = HaarFeatures(max_features=n_haar // thinning, random_state=seed)
        gabor = GaborFeatures(exponent=0.5)
        if thinning > 1:
            gabor.set_params(n_orientations=4, max_features=1000)
        return [bank for name, bank in (("gabor", gabor), ("haar", haar)) if self.features in (name, "both")]

    def _quota(self, pool: FilterPool) -> Quota:
        n_candidates = None if self.n_candidates is None else check_count("n_candidates", self.n_candidates)
        if self.n_features is not None:
            return Quota(check_count("n_features", self.n_features), 1, 0, n_candidates)
        n_filters, n_images = pool.bins.shape
        n_singly = min(MOST_SINGLY, MOST_SINGLY * 100 // n_images, n_filters // 6)
        return Quota(N_BOOSTED // PER_ROUND, PER_ROUND, n_singly, n_candidates)

    def __sklearn_is_fitted__(self) -> bool:
        return "banks_" in vars(self)

    def framed(self, rows: Rows) -> Rows:
        """The rows of `image_rows`, cropped and resized."""
        check_is_fitted(self)
        return replace(rows, values=self.framing_.apply(rows.values))

    def transform(self, X: Images) -> np.ndarray:
        """One row for each image. An image in which a needed face is not found is an error."""
        stack = self.framed(image_rows(X)).values
        return responses(self.banks_, self.channels_, self.lighting, stack)

    def table_of(self, rows: Rows) -> Table:
        """The features of framed rows, with the filters' names and the rows' roles."""
        values = responses(self.banks_, self.channels_, self.lighting, rows.values)
        schema = replace(Schema.numeric(values.shape[1]), names=self.get_feature_names_out(), named=True)
        return Table(values, schema, roles=rows.roles)

    def get_feature_names_out(self, input_features: None = None) -> np.ndarray:
        """The filters' names, after their channel unless that is the usual one."""
        check_is_fitted(self)
        prefixes = ("" if channel in (EVEN, LIFTED) else f"{channel} " for channel in self.channels_)
        return np.concatenate(
            [
                prefix + bank.get_feature_names_out()
                for prefix, bank in zip(prefixes, self.banks_, strict=True)
            ]
        )

    def actions(self) -> list[str]:
        done = []
        if self.framing_.crop == "face":
            done.append("each image was cropped to its largest face (scikit-image's cascade) and set upright")
        if LIFTED in self.channels_:
            done.append("shadows were lifted by a square root")
        if self.lighting != "none" and {EVEN, LIFTED} & set(self.channels_):
            where = "for each image" if self.lighting == "global" else "around each pixel"
            done.append(f"brightness and contrast were evened out {where} for the filters of shape")
        return done

    def describe(self) -> str:
        kinds = dict.fromkeys(type(bank).__name__.removesuffix("Features") for bank in self.banks_)
        n_filters = sum(len(bank.filters_) for bank in self.banks_)
        n_colour = sum(
            len(bank.filters_)
            for bank, channel in zip(self.banks_, self.channels_, strict=True)
            if channel in COLOUR_CHANNELS
        )
        height, width = self.framing_.size
        of_colour = f"; {n_colour:,} of colour" if n_colour else ""
        singly = " and by the variance between classes" * (self.n_features is None and n_filters > N_BOOSTED)
        return (
            f"{count(n_filters, 'filter')} ({', '.join(kinds)}{of_colour}) at {height} by {width} pixels, "
            f"selected by boosted decision stumps{singly}"
        )
