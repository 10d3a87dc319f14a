"""Counts, lists and users' text, as parts of a sentence or as JSON."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable
from numbers import Rational, Real
from typing import Any

_DIRECTION_MARKS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff"
_SPACING = re.compile(r"[\s_]+")
_SPACES = re.compile(r"[\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
# Text that could be taken for the wording around it is quoted.
_AMBIGUOUS = re.compile(r'^$|^\s|\s$|^blank$|[,"*]| (or|and) ')


def printable(text: Any) -> str:
    r"""Text with its control characters spelt out, so that they cannot act on a page or a terminal.

    >>> printable("red\x1b[31m")
    'red\\x1b[31m'
    """
    text = str(text)
    if text.isprintable():
        return text
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in {"Cc", "Cs"} or letter in _DIRECTION_MARKS
        else letter
        for letter in text
    )


def spell(value: object) -> str:
    """A name, class or category as part of one line. Any kind of space becomes a plain one."""
    if isinstance(value, Real) and not isinstance(value, Rational):
        return f"{value:.15g}"
    text = _SPACES.sub(" ", str(value))
    if printable(text) == text and not _AMBIGUOUS.search(text):
        return text
    return printable(json.dumps(text, ensure_ascii=False))


def tidy(text: str) -> str:
    """Text without the padding and the split accents that nobody can see."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\ufeff\u200b").strip())


def fold(text: str) -> str:
    """A key under which spellings that differ in case, spacing or a closing stop are the same."""
    return _SPACING.sub(" ", unicodedata.normalize("NFKC", tidy(text)).casefold()).rstrip(".: ")


def spelling_key(name: object) -> str:
    """A key under which one subject, batch or category is the same however it is spelt or typed.

    >>> {spelling_key(one) for one in (1, 1.0, "1", " 1,0")}, spelling_key("P0") == spelling_key("p0 ")
    ({'1'}, True)
    """
    return re.sub(r"^\+?(-?\d+)([.,]0+)?$", r"\1", fold(str(name)))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[Any], most: int = 5) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = len(quoted) - most
    return ", ".join(quoted[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def plain(value: Any) -> Any:
    """A value as strict JSON has it: what is undefined becomes None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False)
