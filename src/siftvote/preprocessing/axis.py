"""A spectrum's axis, read from the column names."""

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np

_POSITION = re.compile(r"[^\d-]*(-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)\s*(?:cm-1|\D*)")
_GAP = 2.5  # Names are often rounded, which can double a step.
_NEARBY_STEPS = 11


@lru_cache(maxsize=4)
def stretches(names: tuple[str, ...]) -> tuple[tuple[int, int], ...]:
    """The start and stop of each run of columns with no gap in the axis.

    A name such as "age" among wavelengths is in no run. Names that are no axis make one run.

    >>> stretches(("age", *map(str, [400, 402, 404, 406, 408, 600, 602, 604, 606, 608])))
    ((1, 6), (6, 11))
    """
    from scipy.ndimage import median_filter

    found = (_POSITION.fullmatch(name) for name in names)
    axis = np.array([float(match[1].replace(",", ".")) if match else np.nan for match in found])
    steps = np.diff(axis)
    # The usual step is a local one, since a time-of-flight axis widens as it goes.
    usual = median_filter(np.nan_to_num(steps), _NEARBY_STEPS, mode="mirror")
    is_joined = (steps * usual > 0) & (np.abs(steps) <= _GAP * np.abs(usual))
    if is_joined.sum() < 0.75 * len(steps):
        return ((0, len(names)),)
    edges = [0, *(np.flatnonzero(~is_joined) + 1).tolist(), len(names)]
    return tuple((start, stop) for start, stop in pairwise(edges) if not np.isnan(axis[start]))


def gaps_in_words(runs: tuple[tuple[int, int], ...]) -> str:
    return f", separately in each of {len(runs)} unbroken stretches of the axis" if len(runs) > 1 else ""
