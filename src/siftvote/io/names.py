"""Files and names as users give them in options, and the words that names are made of."""

import re
from collections.abc import Callable, Iterable
from os import PathLike
from typing import TypeAlias

import pandas as pd

Names = str | int | Iterable[object] | None
FilePath: TypeAlias = str | PathLike[str]
Source: TypeAlias = FilePath | pd.DataFrame  # Or any data frame that narwhals knows.


def as_list(names: Names) -> list[str]:
    """One name or several, as a list of text."""
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int | float) else [str(name) for name in names]


def split_at(mark: str, text: str, is_name: Callable[[str], bool]) -> list[str]:
    """The parts of a text between marks. A name may have the mark within it.

    >>> split_at(",", "age, 1,3-diol", {"age", "1,3-diol"}.__contains__)
    ['age', '1,3-diol']
    """
    if mark not in text or is_name(text):
        return [text]
    pieces, parts = text.split(mark), []
    while pieces:
        lengths = range(2, min(len(pieces), 8) + 1)
        length = max((n for n in lengths if is_name(mark.join(pieces[:n]).strip())), default=1)
        parts.append(mark.join(pieces[:length]).strip())
        del pieces[:length]
    return [part for part in parts if part]


def comma_list(names: Names, is_name: Callable[[str], bool]) -> list[str]:
    """As `as_list`, with each item split at its commas unless it is a name."""
    return [part for item in as_list(names) for part in split_at(",", item, is_name)]


def name_words(name: str) -> str:
    """A column's name in plain lower-case words.

    >>> name_words("PatientID"), name_words("Factor Value[Run order]")
    ('patient id', 'run order')
    """
    name = re.sub(r"(?i)^(characteristics|(factor|parameter) value|comment) ?\[|^attribute_", "", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    return re.sub(r"[^\w#]+|_+", " ", name.lower()).strip()
