"""Cutting ids into the part that may name a subject, and the rest."""

import re
from collections.abc import Iterator

import numpy as np

from siftvote.core.errors import SiftvoteError

_RUN = r"(?:[\W_]*+(?:\d++|[^\W\d_]++))"  # Of digits or of letters, with the signs before it.
_MOST_RUNS, _FEW_KINDS = 6, 12
# A part that ends so may be a condition or a run, whose rows are different subjects.
_CONDITION = re.compile(
    r"(?i)(?<![a-z])(batch|plate|run|day|d|week|wk|time|t|dose|cohort|site|group|grp|cage|exp|rep|visit)"
    r"[ _.-]?\d+([ _.-][a-z]+)?$|\d+ ?(h|hr|min|d|wk|mg|[mnuµ]m)$|^(19|20)\d\d([-_./]?\d\d){0,2}( 00:00:00)?$"
)


def groups_from_ids(pattern: str, ids: np.ndarray) -> np.ndarray:
    """The part of each id that the pattern captures, or all that it matches, or ""."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise SiftvoteError(f"`groups` {pattern!r} is neither a column nor a pattern: {error}.") from error
    found = (match and match[min(1, compiled.groups)] for match in map(compiled.search, ids))
    return np.array([subject or "" for subject in found], dtype=object)


def cuts(ids: np.ndarray) -> Iterator[str]:
    """Patterns for the ways to cut these ids between runs of digits, letters and signs, plainest first."""
    some = ids[:: 1 + len(ids) // 50]
    if max(map(len, some)) > 200:
        return
    n_runs = max(len(re.findall(_RUN, one)) for one in some)
    yield from (
        f"^(.+){re.escape(sign) if sign == '.' else sign}" for sign in "_-. " if sign in "".join(some)
    )
    lengths = range(1, min(n_runs, _MOST_RUNS + 1))
    for form in (r"^(.*?){}[\W_]*$", "^({})", r"({})[\W_]*$"):
        yield from (form.format(f"{_RUN}{{{k}}}") for k in lengths)
    yield from (f"^{_RUN}{{{skip}}}({_RUN}{{{k}}})" for skip in lengths for k in lengths if skip + k < n_runs)


def are_words(names: np.ndarray) -> bool:
    """Whether these are words, such as "liver" and a few like "BL6", and not codes, such as "M7" and "B"."""
    distinct = set(names[:2000])
    bare = {re.sub(r"\d", "", name) for name in distinct}
    some = bare if len(bare) == len(distinct) <= _FEW_KINDS else names[:: 1 + len(names) // 100]
    return bool(np.mean([bool(re.fullmatch(r"\D*[^\W\d_]{2}\D*|", name)) for name in some]) > 0.8)


def are_conditions(names: np.ndarray, is_whole: bool = False) -> bool:
    find = _CONDITION.fullmatch if is_whole else _CONDITION.search
    return bool(np.mean([bool(find(name)) for name in names[:: 1 + len(names) // 100]]) >= 0.5)


def are_replicates(ids: np.ndarray, stems: np.ndarray) -> bool:
    """Whether the stems are numbered and what follows them is counted anew, as in oil07_1 and oil07_2."""
    names, sizes = np.unique(stems[stems != ""], return_counts=True)
    if sizes.sum() < max(0.8 * len(ids), 1.2 * len(names)) or not all(map(str.startswith, ids, stems)):
        return False
    endings = {one.removeprefix(stem) for one, stem in zip(ids, stems, strict=True) if stem}
    return (
        len({tuple(re.findall(r"\d+", name)) for name in names}) >= 5
        and len(endings) <= 2 * min(sizes.max(), len(names))
        and not all(re.fullmatch(r".?\d{3,}", ending) for ending in endings)  # A site's patients.
        and not are_conditions(stems)
    )


def replicate_pattern(ids: np.ndarray) -> str | None:
    """A pattern under which ids read as replicates, for where there are no measurements to ask.

    >>> replicate_pattern(np.array([f"oil{k // 2}_{k % 2}" for k in range(20)], object))
    '^(.+)_'
    """
    ids = np.sort(ids)[:2000]
    return next((cut for cut in cuts(ids) if are_replicates(ids, groups_from_ids(cut, ids))), None)
