"""Finding the subjects that a table plainly names: in a column, in its ids, or by copies of a row."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import MISSING_SPELLINGS, look_alikes
from siftvote.io.names import name_words

# The first are subjects even if they are few. The others may be kinds, as in animal = cat.
_SURE = "subject|subj|patient|participant|donor|volunteer|mouse|rat|animal|individual"
SUBJECT = f"{_SURE}|person|respondent|customer|user"
_CODE = "id|no|nr|num|number|name|code|index|identifier|barcode|#"
SUBJECT_COLUMN = re.compile(
    rf"(\w+ )?(?P<who>{SUBJECT}|pat|pt)( external)? ?(?P<code>id|identifier)|id (of )?({SUBJECT})"
    rf"|(?P<bare>{SUBJECT}|source name)|({SUBJECT}) ?({_CODE})|usubjid"
)
_REPLICATE = r"(?i:rep|replicate|tech|scan|inj|r)[ _.-]?\d+(?:\.\w+)?"
_ID_PATTERNS = (
    *(r"^(.+)_", r"^(.+)-", r"^(.+)\.", r"^(.+) ", rf"^(.+)[ _.-]{_REPLICATE}$"),
    *(r"^([^ _.-]+)[ _.-]", r"^([^ _.-]+[ _.-][^ _.-]+)[ _.-]", r"^(.*\d)[A-Za-z]+\d?$"),
)
# A stem that ends so is a condition or a run, whose rows are different subjects.
_CONDITION = re.compile(
    r"(?i)(?<![a-z])(batch|plate|run|day|d|week|wk|time|t|dose|cohort|site|group|grp|cage|exp)[ _.-]?\d+$"
    r"|\d ?(h|hr|min|d|wk|mg|[mnuµ]m)$|^(19|20)\d\d([-_.]?\d\d){0,2}$"
)
_FEWEST_SUBJECTS, _MOST_REPLICATES, _MOST_IDS = 5, 12, 5000
_SAMPLED_ROWS = 50_000
_FEWEST_COPIES, _BEYOND_CHANCE, _FEW_CODES = 0.01, 50, 20


def names_subjects(name: str, column: pd.Categorical, labels: pd.Categorical | None) -> bool:
    """Whether a column with a subject's name holds subjects, and not a few kinds such as yes and no."""
    found = SUBJECT_COLUMN.fullmatch(name_words(name))
    known = (column.codes >= 0) & ~column.isin(MISSING_SPELLINGS)
    values = column[known].unique().tolist()
    if not found or len(values) < 3 or any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", one) for one in values[:99]):
        return False
    is_pure = False
    if labels is not None:
        known &= labels.codes >= 0
        pairs = pd.DataFrame({"subject": column.codes[known], "class": labels.codes[known]}).drop_duplicates()
        is_pure = pairs["subject"].is_unique
        if is_pure and pairs["class"].is_unique:
            return False
    if not found["bare"]:
        return True
    if all(map(str.isdecimal, values)):
        sizes = column[known].value_counts()
        is_count = "0" in values and not is_pure and sizes["0"] > 2 * sizes[sizes > 0].median()
        return len(values) >= (3 if re.fullmatch(_SURE, found["bare"]) and not is_count else 15)
    if np.mean([bool(re.search(r"\d|^[A-Z]{1,3}$", value)) for value in values]) > 0.8:
        return not {"Y", "N"} <= set(values) or len(values) > 7
    if is_pure and len(values) > 3:
        return True
    may_be_kinds = found["bare"] in {"subject", "animal", "customer", "user"}
    return len(values) > (_FEW_CODES if may_be_kinds and not is_pure else 7)


def subject_pattern(ids: np.ndarray, n_classes: int) -> tuple[str, bool] | None:
    """A pattern under which ids are a subject's name and a replicate's, and whether that is beyond doubt.

    >>> subject_pattern(np.array([f"oil{k // 2}_{k % 2}" for k in range(20)]), 2)
    ('^(.+)_', True)
    >>> subject_pattern(np.array([f"{kind}_{k}" for kind in ("ctrl", "case") for k in range(10)]), 2)
    """
    names, fits = list(dict.fromkeys(ids[:_MOST_IDS])), list[tuple[bool, int, int, str]]()
    for pattern in _ID_PATTERNS:
        matches = list(filter(None, map(re.compile(pattern).match, names)))
        stems = Counter(match[1] for match in matches)
        if len(matches) < 0.8 * len(names) or len(stems) < max(_FEWEST_SUBJECTS, n_classes + 1):
            continue
        endings = {match.string[match.end(1) :] for match in matches}
        size = len(matches) / len(stems)
        is_named = all(re.match(rf"(?i)({SUBJECT})[ _.-]?\d+$", stem) for stem in stems)
        if size < 1.2 or not (
            is_named or (size <= _MOST_REPLICATES and len(endings) <= 2 * _MOST_REPLICATES)
        ):
            continue
        if 2 * sum(n for stem, n in stems.items() if _CONDITION.search(stem)) >= len(matches):
            continue
        # Subjects are numbered, and their replicates are counted anew. WT_1, KO_1 and so on may be neither.
        numbers = {tuple(re.findall(r"\d+", stem)) for stem in stems}
        is_plain = is_named or (
            len(numbers) >= _FEWEST_SUBJECTS
            and len(endings) <= 2 * max(stems.values())
            and not all(re.fullmatch(r".\d{3,}", ending) for ending in endings)  # A site's patients.
        )
        fits.append((not is_plain, len(stems), len(fits), pattern))
    return (min(fits)[3], not min(fits)[0]) if fits else None


def copied_rows(X: pd.DataFrame) -> np.ndarray | None:
    """Each row's first copy, if rows of measurements are equal more often than chance explains."""
    head = X.iloc[:2000, :2000].select_dtypes("number")
    values = np.sort(head.to_numpy(dtype=np.float64), axis=0)
    n_distinct = (np.diff(values, axis=0) > 0).sum(axis=0) + 1
    is_measured = (n_distinct > _FEW_CODES) | ((n_distinct > 4) & (values % 1 > 0).any(axis=0))
    if not is_measured.any():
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
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    codes, names = (np.arange(len(ids)), ids) if subjects is None else pd.factorize(subjects)
    links = coo_array((np.ones(len(codes)), (codes, codes[first])), shape=(len(names), len(names)))
    component = connected_components(links, directed=False)[1]
    return names[np.unique(component, return_index=True)[1]][component[codes]]


def groups_from_ids(pattern: str, ids: np.ndarray) -> np.ndarray:
    """The part of each id that the pattern captures, or all that it matches, or ""."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SiftvoteError(f"`groups` {pattern!r} is neither a column nor a pattern: {error}.") from error
    found = (match and match[min(1, compiled.groups)] for match in map(compiled.search, ids))
    return np.array([subject or "" for subject in found], dtype=object)


def merged_subjects(groups: np.ndarray, notes: list[str], what: str = "Subjects") -> np.ndarray:
    """Subjects spelt alike as one. Taking two for one costs a little; taking one for two is a leak."""
    codes, spellings = pd.factorize(groups)
    if not (alike := look_alikes(spellings)):
        return groups
    notes.append(f"{what} that differ only in case or spacing count as one, such as {listing(alike[0])}.")
    first = {spelling: same[0] for same in alike for spelling in same}
    return np.array([first.get(spelling, spelling) for spelling in spellings], dtype=object)[codes]
