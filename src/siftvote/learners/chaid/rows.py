"""Which rows a tree may use, and what their weights mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import encode_labels
from siftvote.learners.chaid.columns import ColumnReader

# Fewer rows, or lighter ones, say too little about what their weights are.
_MANY_ROWS, _HEAVY = 100, 20


def _one_per_row(y: Any, n_rows: int) -> Any:
    if y is None:
        raise SiftvoteError("This estimator requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.Series | pd.Categorical):
        y = np.asarray(y, dtype=object if isinstance(y, list) and pd.isna(y).any() else None)
        y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise SiftvoteError(f"There are {n_rows} rows but {len(y)} target values. Give one per row.")
    return y


def read_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them, or -1 for a blank."""
    # Only the distinct labels become Python objects: there may be millions of rows.
    found, distinct = pd.factorize(_one_per_row(y, n_rows))
    classes, codes = encode_labels(distinct, len(distinct))
    return classes, np.append(codes, -1).astype(np.int16)[found]


def read_numbers(y: Any, n_rows: int) -> np.ndarray:
    """A numeric target as new floats, with NaN for a blank."""
    column = pd.Series(_one_per_row(y, n_rows))
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    except (TypeError, ValueError) as error:
        raise SiftvoteError(f"The target must be numbers ({error}). For classes, use CHAID.") from error
    if (huge := np.abs(values) > 1e100).any():
        row = int(huge.argmax())
        raise SiftvoteError(f"The target is {values[row]} in row {row + 1}. Correct it or leave it blank.")
    return values


def _read_weights(name: str, weights: Any, n_rows: int) -> np.ndarray:
    if weights is None:
        return np.empty(0)
    values = np.array(weights, dtype=np.float64)
    if values.shape != (n_rows,):
        raise SiftvoteError(f"{name} must have shape ({n_rows},), not {values.shape}.")
    if (infinite := values == np.inf).any():
        raise SiftvoteError(f"{name} is infinite in row {infinite.argmax() + 1}. Give a number or a blank.")
    return values


@dataclass(eq=False)
class UsableRows:
    """A mask of the rows, the count of the others by reason, and the weights (empty if not given)."""

    mask: np.ndarray
    left_out: dict[str, int]
    frequency: np.ndarray
    case: np.ndarray

    @classmethod
    def of(cls, has_target: np.ndarray, sample_weight: Any, case_weight: Any) -> "UsableRows":
        n_rows = len(has_target)
        frequency = _read_weights("sample_weight", sample_weight, n_rows)
        case = _read_weights("case_weight", case_weight, n_rows)
        rows = cls(
            np.ones(n_rows, dtype=bool), {"no target": 0, "no weight": 0, "no predictor": 0}, frequency, case
        )
        rows.keep(has_target, "no target")
        for weights in (frequency, case):
            if len(weights):
                rows.keep(weights > 0, "no weight")
        return rows

    def has_counts(self, reader: ColumnReader, target: np.ndarray) -> bool:
        """Whether `frequency` can count cases: whole numbers can, unless they plainly weigh individuals.

        A table of large counts lists the same predictor values under several values of the target.
        """
        weights = self.frequency[self.mask]
        if (weights % 1).any():
            return False
        if len(weights) < _MANY_ROWS or weights.max() < _HEAVY:
            return True
        values = pd.factorize(target[self.mask])[0]
        rarer = values != np.bincount(values, weights).argmax()
        if not rarer.any() or np.median(weights[rarer]) < _HEAVY:
            return True
        return reader.are_unique()[self.mask][rarer].mean() < 0.75

    def take_as_survey_weights(self) -> None:
        self.frequency, self.case = np.empty(0), self.frequency * (self.case if len(self.case) else 1)

    def keep(self, passing: np.ndarray, reason: str) -> None:
        self.left_out[reason] += int(np.count_nonzero(self.mask & ~passing))
        self.mask &= passing
        if not self.mask.any():
            raise SiftvoteError(
                "No row can be used: each has a blank (NaN) target, no predictor value, or a weight that is "
                "blank, zero or negative. Check those columns."
            )

    def weights(self) -> np.ndarray | None:
        """Both kinds of weight together, 0 for a row left out. Without weights: the mask, or None for all."""
        given = [weights for weights in (self.frequency, self.case) if len(weights)]
        if not given:
            return None if self.mask.all() else self.mask
        return np.where(self.mask, np.prod(given, axis=0), 0)

    def total(self) -> float:
        """How many cases the rows stand for."""
        return float(self.frequency[self.mask].sum() if len(self.frequency) else np.count_nonzero(self.mask))
