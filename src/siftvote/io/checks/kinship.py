"""What a column's name says of its tie to the target."""

import re

import numpy as np

from siftvote.io.names import name_words
from siftvote.io.roles.kinds import Features

_MARGIN, _FEW_AKIN, _STEM = 100, 6, 5
# Words that say how a quantity is given, and not which it is.
_FORM = re.compile(
    r"class|label|target|group|grp|cat|category|band|level|status|score|total|sum|mean|value|index|flag"
    r"|occurred|present|diagnosed|the|of|in|per"
    r"|[kmnu]g|[cm]m|[dm]l|ha|pct|percent|days|weeks|months|mths|years"
)
_EARLIER = re.compile(r"\b(baseline|before|pre|prev|previous|prior|past|last|history|family|initial)\b")


def outer_numeric(features: Features) -> np.ndarray:
    """The numeric columns at either end, where people add what they have worked out."""
    numeric = features.numeric
    return np.union1d(numeric[:_MARGIN], numeric[-_MARGIN:])


def name_stems(name: str) -> set[str]:
    """The beginnings of the words that say which quantity a column holds."""
    words = re.findall(r"[^\W\d]{2,}", name_words(name))
    return {word[:_STEM] for word in words if not _FORM.fullmatch(word)} or {"score"}.intersection(words)


def is_earlier(name: str) -> bool:
    return bool(_EARLIER.search(name_words(name)))


def akin_columns(features: Features, target: str) -> list[int]:
    """The few columns whose names hold the target's. Less evidence will do for them."""
    forms, names = [*filter(None, map(name_stems, target.split("/")))], features.columns.names
    columns = sorted({*outer_numeric(features).tolist(), *features.nominal}) if forms else []
    found = [j for j in columns if any(map(name_stems(names[j]).issuperset, forms))]
    found = [j for j in found if not is_earlier(names[j])]
    return found if len(found) <= _FEW_AKIN else []
