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
from siftvote.images.framing import Framing, working_size
from siftvote.images.gabor import GaborFeatures
from siftvote.images.haar import HaarFeatures
from siftvote.images.patches import PatchFeatures
from siftvote.images.pixels import COLOUR_CHANNELS
from siftvote.images.reading.files import Size
from siftvote.images.stack import EVEN, GREY, LIFTED, LIGHTINGS, Images, grey_stack, image_rows, resized
from siftvote.images.texture import texture_names, texture_of
from siftvote.selection.stumps.filters import FilterPool, Quota, responses

N_BOOSTED, PER_ROUND = 400, 2
# Few images choose unreliably, so more filters are kept for them: this many for a hundred images or fewer.
MOST_SINGLY = 1500
HAAR_BESIDE_GABOR, HAAR_ALONE = 1500, 10_000
KINDS = ("auto", "all", "texture", "both", "haar", "gabor")
SMALLEST_TEXTURE = 16


@dataclass(eq=False)
class Selecting:
    """What a fit had at hand, with which inner folds can repeat its selection."""

    rows: Rows
    codes: np.ndarray
    pool: FilterPool
    select: Callable[[np.ndarray], np.ndarray]
    chosen: np.ndarray
    texture: np.ndarray


@storable
class ImageFeatures(TransformerMixin, Supervised):
    """Turns images into a table: the filters that best tell their classes apart, and their texture.

    It takes an array of shape (n, height, width) or (n, height, width, 3), or a list of arrays, Pillow images
    or paths of any sizes.

    Parameters
    ----------
    n_features : int, optional
        How many filters boosting selects. By default it selects 400, and up to 1,500 more are kept for how
        well each separates the classes by itself: the more, the fewer images there are.
    features : {"auto", "all", "texture", "both", "haar", "gabor"} or a bank such as `HaarFeatures()`
        Haar and Gabor filters ("both") each look at one place, "texture" does not depend on place or angle,
        and "all" gives all three. The default, "auto", is "all", but "both" for faces, for images under
        16 pixels, and if `n_features` or `lighting` is set.
    size : int or (height, width), optional
        The size to work at. By default the images' own, shrunk to at most the area of 96 x 96 pixels for
        texture. Filters see the area of 48 x 48 at most, unless they work alone at a given size.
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
    texture_range_ : ndarray or None
        Each figure of texture is kept between its lowest and highest in training. None if there is none.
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
    texture_range_: np.ndarray | None = None
    texture_unit_: float = 1.0

    def __init__(
        self,
        n_features: int | None = None,
        *,
        features: str | FilterBank = "auto",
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
        if not isinstance(self.features, FilterBank):
            check_choice("kind of image features", self.features, KINDS)
        is_asked = self.features in ("all", "texture")
        is_open = self.features == "auto" and self.lighting == "auto" and self.n_features is None
        self.framing_, stack, faceless = Framing.learn(rows.values, self.size, self.crop, is_asked or is_open)
        rows = replace(rows, values=stack)
        if len(kept := np.setdiff1d(np.flatnonzero(rows.weights), faceless)) < len(rows):
            rows, codes = rows.take(kept), codes[kept]
        require_two_classes(self.classes_[np.unique(codes)])
        stack, texture, self.texture_range_ = rows.values, np.empty((len(rows), 0)), None
        if is_asked or (
            is_open and self.framing_.crop != "face" and min(self.framing_.size) >= SMALLEST_TEXTURE
        ):
            self.texture_unit_ = 5 * float(stack[:: 1 + len(stack) // 200].std(dtype=np.float64)) or 1.0
            texture = texture_of(stack, self.texture_unit_)
            self.texture_range_ = np.array([texture.min(axis=0), texture.max(axis=0)])
            rows = replace(rows, values=resized(stack, working_size(self.framing_.size)))
        self.mean_image_ = grey_stack(rows.values.mean(axis=0, keepdims=True, dtype=np.float64))[0]
        channels, banks = map(list, zip(*self._candidates(seed), strict=True))
        pool = FilterPool(banks, channels, self.lighting, rows.values)
        select = partial(pool.select, codes, rows.weights, self._quota(pool), seed, self.n_jobs)
        chosen = select(np.arange(len(rows)))
        self.banks_, self.channels_ = pool.subset(chosen)
        self.keep(filters=self.features != "texture", texture=True)
        return Selecting(rows, codes, pool, select, chosen, texture)

    def keep(self, *, filters: bool, texture: bool) -> None:
        """Give up the filters or the texture, where the other does as well alone."""
        if not filters:
            self.banks_, self.channels_ = [], []
        if not texture:
            self.texture_range_ = None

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
        n_haar = max(HAAR_ALONE if self.features == "haar" else HAAR_BESIDE_GABOR, 3 * (self.n_features or 0))
        haar = HaarFeatures(max_features=n_haar // thinning, random_state=seed)
        gabor = GaborFeatures(exponent=0.5)
        if thinning > 1:
            gabor.set_params(n_orientations=4, max_features=1000)
        return {"gabor": [gabor], "haar": [haar]}.get(self.features, [gabor, haar])

    def _quota(self, pool: FilterPool) -> Quota:
        n_candidates = None if self.n_candidates is None else check_count("n_candidates", self.n_candidates)
        if self.n_features is not None:
            return Quota(check_count("n_features", self.n_features), 1, 0, n_candidates)
        n_filters, n_images = pool.bins.shape
        n_singly = min(MOST_SINGLY, MOST_SINGLY * 100 // n_images, n_filters // 6)
        return Quota(N_BOOSTED // PER_ROUND, PER_ROUND, n_singly, n_candidates)

    def __sklearn_is_fitted__(self) -> bool:
        return "banks_" in vars(self)

    def transform(self, X: Images) -> np.ndarray:
        """One row for each image. An image in which a needed face is not found is an error."""
        check_is_fitted(self)
        stack = self.framing_.apply(image_rows(X).values)
        parts = [responses(self.banks_, self.channels_, self.lighting, stack)] if self.banks_ else []
        if self.texture_range_ is not None:
            parts.append(texture_of(stack, self.texture_unit_).clip(*self.texture_range_))
        return np.hstack(parts)

    def table_of(self, rows: Rows, values: np.ndarray) -> Table:
        """The features of these rows, with their names and the rows' roles."""
        schema = replace(Schema.numeric(values.shape[1]), names=self.get_feature_names_out(), named=True)
        return Table(values, schema, roles=rows.roles)

    def get_feature_names_out(self, input_features: None = None) -> np.ndarray:
        """The filters' names, after their channel unless that is the usual one, and then the texture's."""
        check_is_fitted(self)
        names = [
            name if channel in (EVEN, LIFTED) else f"{channel} {name}"
            for channel, bank in zip(self.channels_, self.banks_, strict=True)
            for name in bank.get_feature_names_out()
        ]
        if self.texture_range_ is not None:
            names += texture_names((*self.framing_.size, *[3] * self.framing_.colour))
        return np.array(names, dtype=object)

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
        parts = [self._describe_filters()] if self.banks_ else []
        if self.texture_range_ is not None:
            (height, width), colour = self.framing_.size, " and of colour" * self.framing_.colour
            parts.append(
                f"{self.texture_range_.shape[1]:,} figures of texture{colour} (percentiles and covariances "
                f"of Gaussian derivatives) at {height} by {width} pixels"
            )
        return ", and ".join(parts)

    def _describe_filters(self) -> str:
        kinds = dict.fromkeys(type(bank).__name__.removesuffix("Features") for bank in self.banks_)
        n_filters = sum(len(bank.filters_) for bank in self.banks_)
        n_colour = sum(
            len(bank.filters_)
            for bank, channel in zip(self.banks_, self.channels_, strict=True)
            if channel in COLOUR_CHANNELS
        )
        height, width = self.mean_image_.shape
        of_colour = f"; {n_colour:,} of colour" if n_colour else ""
        singly = " and by the variance between classes" * (self.n_features is None and n_filters > N_BOOSTED)
        return (
            f"{count(n_filters, 'filter')} ({', '.join(kinds)}{of_colour}) at {height} by {width} pixels, "
            f"selected by boosted decision stumps{singly}"
        )
