"""Rows that are exact copies of each other, and names that are spelt alike."""

import numpy as np
import pandas as pd

from siftvote.core.text import listing, spelling_key
from siftvote.io.cells import count_distinct, look_alikes
from siftvote.io.roles.likeness import components

_SAMPLED_ROWS = 50_000
_FEWEST_COPIES, _BEYOND_CHANCE, _FEW_CODES = 0.01, 50, 20


def copied_rows(X: pd.DataFrame) -> np.ndarray | None:
    """Each row's first copy, if rows of measurements are equal more often than chance explains."""
    head = X.iloc[:2000, :2000].select_dtypes("number")
    n_distinct = count_distinct(values := head.to_numpy(dtype=np.float64))
    is_measured = (n_distinct > _FEW_CODES) | ((n_distinct > 4) & (values % 1 > 0).any(axis=0))
    if not is_measured.any() or X.shape[1] < 2:
        return None
    varied = head.columns[np.argsort(-n_distinct * is_measured)[: min(8, is_measured.sum())]]
    # Copies share every value, so a band of one column's values is a sample that keeps them together.
    leading, band = X[varied[0]].to_numpy(), np.arange(min(len(X), _SAMPLED_ROWS))
    if len(X) > _SAMPLED_ROWS:
        low, high = np.nanquantile(
            leading[:: len(X) // 2000], 0.5 + np.array([-0.5, 0.5]) * _SAMPLED_ROWS / len(X)
        )
        band = np.flatnonzero((leading >= low) & (leading <= high))
    key = np.sum(
        [np.nan_to_num(X[name].to_numpy()[band]) * np.sqrt(k + np.e) for k, name in enumerate(varied)], axis=0
    )
    # Rows with nothing measured are alike by nature.
    if (np.diff(np.sort(key[key != 0])) == 0).sum() < max(1, _FEWEST_COPIES * len(key)):
        return None
    codes = pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    firsts = np.unique(codes, return_index=True)[1]
    first = np.where((X[varied].fillna(0) == 0).all(axis=1), np.arange(len(X)), firsts[codes])
    n_copies = (first != np.arange(len(X))).sum()
    sample = X.iloc[firsts[:5000], :50]
    by_chance = _chance_of_a_match(sample) * len(firsts) ** 2 / 2
    return first if n_copies >= max(1, _FEWEST_COPIES * len(X), _BEYOND_CHANCE * by_chance) else None


def _chance_of_a_match(distinct: pd.DataFrame) -> float:
    """How often two rows are equal by nature, told from the pairs that differ in just one column."""
    hashes = np.array([pd.util.hash_pandas_object(column, index=False) for _, column in distinct.items()])
    hashes *= np.arange(1, 2 * len(hashes), 2, dtype=np.uint64)[:, None]

    def share_equal(keys: np.ndarray) -> float:
        sizes = np.unique(keys, return_counts=True)[1]
        return int(sizes @ (sizes - 1)) / max(1, len(keys) * (len(keys) - 1))

    total = hashes.sum(axis=0)
    return max(share_equal(total - own) * share_equal(own) for own in hashes)


def subjects_with_copies(first: np.ndarray, ids: np.ndarray, subjects: np.ndarray | None) -> np.ndarray:
    """Subjects, with those that share a copied row made one."""
    codes, names = (np.arange(len(ids)), ids) if subjects is None else pd.factorize(subjects)
    component = components(len(names), codes, codes[first])
    return names[np.unique(component, return_index=True)[1]][component[codes]]


def subject_key(name: str) -> str:
    """Whoever types many ids puts a hyphen for an underscore in some."""
    return spelling_key(name).replace("-", " ")


def merged_subjects(groups: np.ndarray, notes: list[str], what: str = "Subjects") -> np.ndarray:
    """Subjects spelt alike as one. Taking two for one costs a little; taking one for two is a leak."""
    codes, spellings = pd.factorize(groups)
    if not (alike := look_alikes(spellings, subject_key)):
        return groups
    notes.append(f"{what} spelt alike count as one, such as {listing(alike[0])}.")
    first = {spelling: same[0] for same in alike for spelling in same}
    return np.array([first.get(spelling, spelling) for spelling in spellings], dtype=object)[codes]
