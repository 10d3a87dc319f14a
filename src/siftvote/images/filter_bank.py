"""What banks of image filters have in common."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError
from siftvote.core.parallel import check_stop
from siftvote.images.stack import Images, as_stack, blocks, grey_stack

MAX_OUTPUT_BYTES = 4 * 2**30

Responses = Callable[[np.ndarray], np.ndarray]


class FilterBank(TransformerMixin, BaseEstimator):
    """Turns images of shape (n, height, width) into one column per row of `filters_`."""

    size_: tuple[int, int]
    filters_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _lay_out(self, height: int, width: int) -> np.ndarray:
        raise NotImplementedError

    def responder(self, stack: np.ndarray) -> Responses:
        """A function from rows of `filters_` to their responses to a checked stack, as (filters, images)."""
        raise NotImplementedError

    def _names(self) -> list[str]:
        raise NotImplementedError

    def get_feature_names_out(self, input_features: None = None) -> np.ndarray:
        """Each filter's kind, size and place."""
        check_is_fitted(self)
        return np.array(self._names(), dtype=object)

    def pattern(self, index: int) -> np.ndarray:
        """One filter as an image of its weights."""
        raise NotImplementedError

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Lay the filters out. Only the images' size is used."""
        height, width = as_stack(X).shape[1:3]
        filters = self._lay_out(height, width)
        if not len(filters):
            raise SiftvoteError(f"No filter fits into {height} x {width} pixels. Give larger images.")
        self.size_, self.filters_ = (height, width), filters
        return self

    def subset(self, columns: ArrayLike) -> Self:
        """A fitted bank that computes only these columns, given as positions or as a mask."""
        check_is_fitted(self)
        bank = copy(self)
        bank.filters_ = self.filters_[np.asarray(columns)]
        return bank

    def transform(self, X: Images) -> np.ndarray:
        """One row for each image, and one column for each filter. Colour images are made grey."""
        check_is_fitted(self)
        stack = grey_stack(as_stack(X))
        if stack.shape[1:] != self.size_:
            raise SiftvoteError(
                f"The images are {stack.shape[1]} x {stack.shape[2]} but the filters were laid out for "
                f"{self.size_[0]} x {self.size_[1]}. Resize them, as read_images does."
            )
        shape = (len(stack), len(self.filters_))
        if (n_bytes := 8 * shape[0] * shape[1]) > MAX_OUTPUT_BYTES:
            raise SiftvoteError(
                f"{shape[1]:,} features of {shape[0]:,} images take {n_bytes / 2**30:.1f} GiB and the limit "
                f"is {MAX_OUTPUT_BYTES // 2**30} GiB. Lower max_features, or use the recipe 'ada-adasvm'."
            )
        values = np.empty(shape)
        for rows in blocks(len(stack), stack[0].size):
            respond = self.responder(stack[rows])
            for columns in blocks(shape[1], max(len(stack[rows]), *self.size_)):
                check_stop()
                values[rows, columns] = respond(self.filters_[columns]).T
        return values
