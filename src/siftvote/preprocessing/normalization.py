"""Removing what differs from sample to sample as a whole: dilution, depth of sequencing, or scatter."""

from dataclasses import dataclass

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.data.value_kinds import AMOUNTS
from siftvote.preprocessing.step import ColumnStep, Training, take_columns

_OF_AMOUNTS = {
    "total": "samples were normalised to a constant sum",
    "quotient": "samples were normalised by the probabilistic quotient",
    "clr": "values became centred log-ratios, after adding {offset:.3g}",
}
_OF_SCATTER = {
    "snv": "spectra were corrected by the standard normal variate",
    "msc": "spectra were corrected for multiplicative scatter against the mean spectrum",
}
NORMALISATIONS = ("depth", *_OF_AMOUNTS, *_OF_SCATTER)


def _divided(values: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    # An all-zero row, such as a blank run, stays as it is.
    return values / np.where(divisor != 0, divisor, 1)[:, None]


def _shares(values: np.ndarray) -> np.ndarray:
    return _divided(values, np.abs(values).sum(axis=1))


@storable
@dataclass(eq=False)
class Normalization(ColumnStep):
    method: str
    reference: np.ndarray | None = None
    offset: float = 0.0

    @classmethod
    def learn(cls, training: Training) -> "Normalization | None":
        method = training.options.normalize
        if method not in _OF_AMOUNTS or not len(columns := training.measured):
            return None
        if method == "total":
            return cls(columns, method)
        values = take_columns(training.values, columns)
        if method == "quotient":
            return cls(columns, method, np.median(_shares(values), axis=0))
        if (is_negative := values.min(axis=0) < 0).any():
            raise SiftvoteError(
                f"Centred log-ratios need counts or shares, but {training.names[columns][is_negative][0]!r} "
                "has negative values. Choose another normalisation, or name that column as a covariate."
            )
        return cls(columns, method, offset=float(values.min(where=values > 0, initial=values.max() or 1)) / 2)

    def change(self, values: np.ndarray) -> np.ndarray:
        if self.method == "clr":
            logs = np.log(np.maximum(values, 0) + self.offset)
            return logs - logs.mean(axis=1, keepdims=True)
        shares = _shares(values)
        if self.reference is None:
            return shares
        # Each row's median ratio to the reference, over the peaks that both have.
        ratios = np.ma.masked_equal(shares, 0) / np.ma.masked_equal(self.reference, 0)
        return _divided(shares, np.ma.filled(np.ma.median(ratios, axis=1), 1))

    def kind_after(self, training: Training) -> str:
        return "ln" if self.method == "clr" else "amounts" if training.given_kind in AMOUNTS else "plain"

    def actions(self) -> list[str]:
        return [_OF_AMOUNTS[self.method].format(offset=self.offset)]


@storable
@dataclass(eq=False)
class ScatterCorrection(ColumnStep):
    """It follows the log, since scatter acts on absorbances, and it can make values negative."""

    reference: np.ndarray | None = None

    @classmethod
    def learn(cls, training: Training) -> "ScatterCorrection | None":
        method = training.options.normalize
        if method not in _OF_SCATTER or not len(columns := training.measured):
            return None
        return cls(columns, None if method == "snv" else take_columns(training.values, columns).mean(axis=0))

    def change(self, values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(axis=1, keepdims=True)
        if self.reference is None:
            return _divided(centred, values.std(axis=1))
        shape = self.reference - self.reference.mean()
        slopes = (centred * shape).sum(axis=1) / (shape @ shape or 1)
        return _divided(centred, slopes) + self.reference.mean()

    def actions(self) -> list[str]:
        return [_OF_SCATTER["snv" if self.reference is None else "msc"]]
