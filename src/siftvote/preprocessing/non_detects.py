"""Which blanks lie beyond a detection limit, and what stands for them."""

import numpy as np
from scipy.special import bdtrc

from siftvote.data.table import Table
from siftvote.data.value_kinds import AMOUNTS, DOUBLINGS, kind_of, level_of_blanks, of_assay, sample_of
from siftvote.preprocessing.step import take_columns


def beyond_limit(values: np.ndarray, kind: str) -> np.ndarray:
    """For each column, half of the least amount that was detected, on the scale of this `kind`."""
    lowest = np.fmin.reduce(values, axis=0)
    if kind == "ct":
        return np.fmax.reduce(values, axis=0) + 1
    return (
        np.where(lowest < 0, lowest, lowest / 2) if kind in AMOUNTS else lowest - 1 / DOUBLINGS.get(kind, 1)
    )


def non_detect_fills(table: Table) -> np.ndarray:
    """What stands for a blank in each column whose blanks mean "not detected", and NaN for the others.

    All do if blanks go with low intensity. Else those do that have far more than their share of the blanks.
    """
    fills, measured = np.full(table.shape[1], np.nan), np.flatnonzero(table.schema.is_measured)
    if not table.has_blanks[measured].any() or (kind := kind_of(table)) == "plain":
        return fills
    is_blank = take_columns(np.isnan(table.values), measured)
    blanks = is_blank.sum(axis=0)
    # A long stretch of columns that the same samples lack is an assay that they did not have.
    is_unrun = np.append((is_blank[:, 1:] == is_blank[:, :-1]).all(axis=0), False) & (blanks > 0)
    if is_unrun.mean() > 0.25:
        return fills
    is_low = of_assay(table.schema.names[measured])
    if level_of_blanks(sample_of(table.values, measured)) * np.sign(DOUBLINGS.get(kind, 1)) > -2.5:
        is_low &= bdtrc(blanks - 1, len(table), max(np.median(blanks), 1) / len(table)) < 0.01 / len(measured)
    fills[measured[is_low]] = beyond_limit(table.values, kind)[measured[is_low]]
    return fills
