"""Sentences for the user, which carry the options that answer them.

A sentence names an option in backticks, as Python takes it: `groups`, `paired=True`, or several that go
together, as in `sheet='Raw', samples_in='rows'`. Each front end words those in its own way, and the page
offers the ones that have values as choices.
"""

import ast
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from siftvote.core.options import OPTIONS

#: Options by name. One that is only named has the value `...`.
Answer = dict[str, Any]

_VALUE = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+)"""
_SETTING = rf"([a-z]\w*)(?:=({_VALUE}))?"
_MARKED = re.compile(rf"`{_SETTING}(?:, {_SETTING})*`")


def setting(**options: str | float) -> str:
    """Options with values, for a sentence.

    >>> print(setting(sheet="Raw", header_row=3))
    `sheet='Raw', header_row=3`
    """
    given = {name: str(one) if isinstance(one, str) else one for name, one in options.items()}
    return f"`{', '.join(f'{name}={value!r}' for name, value in given.items())}`"


def _answer(marked: str) -> Answer | None:
    """None for anything else in backticks, such as a command or a user's own text."""
    try:
        found = {name: ast.literal_eval(value or "...") for name, value in re.findall(_SETTING, marked)}
    except (ValueError, SyntaxError):
        return None
    return found if found.keys() <= OPTIONS.keys() else None


@dataclass(frozen=True)
class Notice:
    """A note, a warning, or the line of an error or a question.

    >>> Notice("Set `samples_in='rows'`, or name the `id`.").answers
    [{'samples_in': 'rows'}, {'id': Ellipsis}]
    """

    text: str
    is_warning: bool = False

    @property
    def answers(self) -> list[Answer]:
        return list(filter(None, (_answer(found[0]) for found in _MARKED.finditer(self.text))))


def as_flags(answer: Answer) -> str:
    """Options as they are typed.

    >>> as_flags({"sheet": "Raw data", "paired": True, "samples_in": "rows", "groups": ...})
    "--sheet 'Raw data' --paired --samples-in rows --groups"
    """
    words = []
    for name, value in answer.items():
        words.append(OPTIONS[name].flag if value is not False else f"--no-{OPTIONS[name].flag[2:]}")
        if value is not ... and not isinstance(value, bool):
            quote = "" if re.fullmatch(r"\w[\w.,:-]*", str(value)) else '"' if "'" in str(value) else "'"
            words.append(f"{quote}{value}{quote}")
    return " ".join(words)


_wording: ContextVar[Callable[[Answer], str] | None] = ContextVar("wording", default=None)
_heard: ContextVar[list[Notice] | None] = ContextVar("heard", default=None)
_is_muted = ContextVar("muted", default=False)


@contextmanager
def wording(word: Callable[[Answer], str]) -> Iterator[None]:
    """Inside the block, `worded` spells options as this front end does."""
    token = _wording.set(word)
    try:
        yield
    finally:
        _wording.reset(token)


def worded(text: str, word: Callable[[Answer], str] | None = None) -> str:
    """The text with its options as `word`, or else the front end that is running, spells them."""
    if (word := word or _wording.get()) is None:
        return text
    return _MARKED.sub(lambda found: word(answer) if (answer := _answer(found[0])) else found[0], text)


@contextmanager
def listening() -> Iterator[list[Notice]]:
    """Yield a list that gathers what `tell` is given inside the block."""
    heard: list[Notice] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """For a task, such as a fold, which would only repeat what the whole job says."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)


def tell(text: str, *, is_warning: bool = False) -> None:
    """Say something to the logger "siftvote", and to the run that is under way."""
    if _is_muted.get():
        return
    logging.getLogger("siftvote").log(logging.WARNING if is_warning else logging.INFO, worded(text))
    if (heard := _heard.get()) is not None:
        heard.append(Notice(text, is_warning))


def warn(text: str) -> None:
    tell(text, is_warning=True)
