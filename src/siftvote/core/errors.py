"""The one error type for bad input, and the checks and messages that many places share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from siftvote.core.notices import Answer, Notice
from siftvote.core.text import listing


class SiftvoteError(ValueError):
    """Input that siftvote cannot use. The message is one line: what, where, and what to do.

    A question is such an error, whose `answers` are the options that would settle it.
    """

    @property
    def answers(self) -> list[Answer]:
        return Notice(str(self)).answers


class BadOption(SiftvoteError):
    """A name or a number that the user chose, and that would be wrong for any rows."""


def unknown(what: str, name: Any, known: Iterable[Any]) -> BadOption:
    """An error for a name that is not among `known`, suggesting the nearest."""
    by_folded = {str(option).casefold(): option for option in known if option is not None}
    near = get_close_matches(str(name).casefold(), by_folded, n=1)
    if near:
        return BadOption(f"There is no {what} {str(name)!r}. Did you mean {str(by_folded[near[0]])!r}?")
    return BadOption(f"There is no {what} {str(name)!r}. Choose from {listing(by_folded.values(), 12)}.")


def infinite_cell(column: Any, row: Any) -> SiftvoteError:
    """`row` counts from 0."""
    return SiftvoteError(
        f"Column {column!r} is infinite in row {row + 1}. Replace infinity with a number or a blank."
    )


def check_choice(what: str, value: Any, options: Collection[Any]) -> None:
    if value not in list(options):
        raise unknown(what, value, options)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise BadOption(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise BadOption(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def check_share(name: str, value: Any, *, may_be: tuple[int, ...] = ()) -> float:
    """A number between 0 and 1. `may_be` holds those of the two ends that are allowed."""
    if not isinstance(value, Real) or not (0 < float(value) < 1 or value in may_be):
        low, high = "at least 0" if 0 in may_be else "above 0", "at most 1" if 1 in may_be else "below 1"
        raise BadOption(f"{name} is a share, {low} and {high}, not {value!r}. Write 90% as 0.9.")
    return float(value)
