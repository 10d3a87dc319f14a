"""Whose image is it? Subjects from the names of folders and files."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.dataset import Dataset
from siftvote.io.roles.copies import merged_subjects

SPLIT_NAME = re.compile(r"(?i)(train|test)(ing)?|val(id|idation)?")
_NUMBERED_SUBJECT = re.compile(
    r"(?i)(?<![a-z])(?:subject|subj|sub|patient|person|participant|donor|volunteer)[-_ ]?\d+"
)
_FIRST_WORD = re.compile(r"^[^-_. ]+(?=[-_. ])")
_ALL_BUT_LAST_WORD = re.compile(r"^.*\d[A-Za-z]?(?=[-_. ][^-_. ]+$)")
# Fewer beginnings than this may as well be views or sources, such as left_1.png and right_1.png.
_FEWEST_UNNAMED = 5


def subjects_by_pattern(names: list[Path], expression: str) -> np.ndarray:
    """What the pattern finds in each file's name, or else in its folders' names, the innermost first.

    A pattern with a slash is tried on the whole path, from the class folder on.
    """
    advice = "Give a regular expression that finds the subject, such as '^[^_]+' for the text before a '_'."
    try:
        pattern = re.compile(expression)
    except (re.error, TypeError) as error:
        raise SiftvoteError(f"groups is not a regular expression ({error}). {advice}") from error
    subjects = []
    for name in names:
        texts = [name.as_posix()] if "/" in pattern.pattern else name.parts[::-1]
        match = next(filter(None, map(pattern.search, texts)), None)
        subjects.append(match and match[min(pattern.groups, 1)])
        if not subjects[-1]:
            raise SiftvoteError(
                f"The groups '{pattern.pattern}' find nothing in the name of {name}. {advice}"
            )
    return np.array(subjects, dtype=object)


def plain_subjects(names: list[Path]) -> tuple[np.ndarray, str] | None:
    """The subjects that these paths plainly name, and where they stand."""
    classes = [name.parts[0] for name in names]

    def subjects(find: Callable[[Path], str | None], share: float, fewest: int) -> np.ndarray | None:
        found = [find(name) for name in names]
        if sum(map(bool, found)) < share * len(names) or len(set(filter(None, found))) < fewest:
            return None
        filled = [subject or name.as_posix() for subject, name in zip(found, names, strict=True)]
        return np.array(filled, dtype=object) if can_hold_out(filled, classes) else None

    def in_stem(pattern: re.Pattern[str]) -> Callable[[Path], str | None]:
        return lambda name: (match := pattern.search(name.stem)) and match[0]

    for depth in range(max(len(name.parts) for name in names) - 2):
        if (found := subjects(partial(_folder, depth=depth), 0.5, 3)) is not None:
            return found, "folders"
    if (found := subjects(in_stem(_NUMBERED_SUBJECT), 0.5, 3)) is not None:
        return found, "file names"
    # A word without a number may be a kind, such as a breed, unless it turns up in several classes.
    found = subjects(in_stem(_FIRST_WORD), 0.9, _FEWEST_UNNAMED)
    if found is not None and (_span_classes(found, classes) or all(re.search(r"\d", one) for one in found)):
        return found, "file names"
    found = subjects(in_stem(_ALL_BUT_LAST_WORD), 0.9, _FEWEST_UNNAMED)
    return None if found is None else (found, "file names")


def can_hold_out(subjects: list[str], classes: list[str]) -> bool:
    """Whether some subjects have several images, and most classes several subjects."""
    n_subjects = Counter(label for _, label in set(zip(subjects, classes, strict=True)))
    is_repeated = len(set(subjects)) < len(subjects)
    return is_repeated and 2 * sum(number > 1 for number in n_subjects.values()) > len(n_subjects)


def doubtful_subjects(names: list[Path]) -> list[str]:
    """A warning if file names may name subjects, though too few of them to be sure."""
    named = [name for name in names if "_" in name.name]
    prefixes = np.array([name.name.partition("_")[0] for name in named], dtype=object)
    if len(set(prefixes)) < 3 or not _span_classes(prefixes, [name.parts[0] for name in named]):
        return []
    return [
        f"File names begin alike in several classes, with {listing(dict.fromkeys(prefixes), 3)}. If those "
        "are subjects, give the groups '^[^_]+', so that accuracy is measured on unseen subjects."
    ]


def _folder(name: Path, depth: int) -> str | None:
    folders = [part for part in name.parts[1:-1] if not SPLIT_NAME.fullmatch(part)]
    return folders[depth] if depth < len(folders) else None


def _span_classes(subjects: np.ndarray, classes: list[str]) -> bool:
    n_classes = Counter(subject for subject, _ in set(zip(subjects, classes, strict=True)))
    return 2 * sum(number > 1 for number in n_classes.values()) >= len(n_classes)


def find_subjects(data: Dataset, names: list[Path]) -> None:
    if (found := plain_subjects(names)) is None:
        data.warnings += doubtful_subjects(names)
        return
    data.groups = merged_subjects(found[0], data.notes)
    subjects = dict.fromkeys(data.groups)
    data.notes.append(
        f"The {found[1]} name {len(subjects):,} subjects ({listing(subjects, 3)}), and each one's images are "
        "held out together. `no_groups=True` undoes this."
    )
