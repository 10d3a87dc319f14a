"""Neighbouring bit fields read as one, so that a large node's rows are tallied a third as often."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siftvote.learners.chaid.packing import MASK, SHIFT, WORD

# A bundle has at most this many codes, unless it is a single field.
MOST_CODES = 1024
# A smaller node does not repay working the bundles out.
FEWEST_ROWS = 50_000


class Bundles(NamedTuple):
    """Fields and starts to give `tally`, and the matrix that turns its sums into those of the true fields."""

    fields: np.ndarray
    starts: np.ndarray
    margins: csr_array

    @classmethod
    def of(cls, fields: np.ndarray, starts: np.ndarray) -> "Bundles":
        bundles: list[list[int]] = []
        owners = []
        for word, shift, mask in fields.tolist():
            last = bundles[-1] if bundles else [-1, 0, 0]
            n_bits = last[MASK].bit_length()
            if (word, shift) == (last[WORD], last[SHIFT] + n_bits) and mask << n_bits < MOST_CODES:
                last[MASK] |= mask << n_bits
            else:
                bundles.append([word, shift, mask])
            owners.append(len(bundles) - 1)
        joint_starts = np.cumsum([0, *(mask + 1 for _, _, mask in bundles)])
        own, joint = [], []
        for j, owner in enumerate(owners):
            codes = np.arange(bundles[owner][MASK] + 1) >> (fields[j, SHIFT] - bundles[owner][SHIFT])
            codes &= fields[j, MASK]
            exists = np.flatnonzero(codes < starts[j + 1] - starts[j])
            own.append(starts[j] + codes[exists])
            joint.append(joint_starts[owner] + exists)
        pairs = np.concatenate(own), np.concatenate(joint)
        margins = csr_array((np.ones(len(pairs[0])), pairs), shape=(starts[-1], joint_starts[-1]))
        return cls(np.array(bundles), joint_starts, margins)
