"""Signs that a test set is not independent of the training set."""

import numpy as np
import pandas as pd

from siftvote.core.notices import setting
from siftvote.io.dataset import Dataset
from siftvote.io.roles.id_parts import replicate_pattern

CONSEQUENCE = "Rows of one subject on both sides of a split make the accuracy too high."
_FEWEST_SHARED = 0.05


def _row_hashes(data: Dataset) -> np.ndarray:
    frame = data.X if isinstance(data.X, pd.DataFrame) else pd.DataFrame(data.X.reshape(len(data), -1))
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def overlap_warnings(training: Dataset, test: Dataset) -> list[str]:
    known = _row_hashes(training)
    # Among a few codes, rows repeat by nature. The training set shows how often.
    by_nature, shared = (
        pd.Index(known).duplicated(keep=False).mean(),
        np.isin(_row_hashes(test), known).mean(),
    )
    if shared > 2 * by_nature + _FEWEST_SHARED:
        return [
            f"{shared:.0%} of the test samples are also in the training set, so the accuracy is too high."
        ]
    if (
        not isinstance(training.X, pd.DataFrame)
        or all(map(str.isdecimal, test.ids))
        or test.groups is not None
    ):
        return []
    if n_shared := len(set(test.ids) & set(training.ids)):
        return [f"{n_shared:,} ids are in both the training and the test set. {CONSEQUENCE}"]
    both = replicate_pattern(np.concatenate([training.ids, test.ids]))
    if both and not replicate_pattern(training.ids):
        return [
            f"The ids suggest repeated measures of subjects that are in both the training and the test set. "
            f"{CONSEQUENCE} If so, set {setting(groups=both)}."
        ]
    return []
