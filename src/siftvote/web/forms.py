"""The questions and the declared options, as the page words them and takes them."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.notices import Answer
from siftvote.core.options import COMMANDS, OPTIONS, Option, options_among
from siftvote.io.names import as_list

_WORDS = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
QUESTIONS, SLOTS = _WORDS["questions"], _WORDS["slots"]
LABELS = {name: one.label for name, one in OPTIONS.items()} | SLOTS | _WORDS["labels"]
#: Paths come from uploads alone, and a cluster would take the data off this computer.
FIELDS = {name for name, one in OPTIONS.items() if one.type is not Path} - {"overwrite", "cluster"}
#: The roles that a click can give to a column.
ROLES = [name for name in options_among("Data", "id") if OPTIONS[name].names == "column"]


def as_words(answer: Answer) -> str:
    words = (LABELS[name] + ("" if one is ... or one is True else f": {one}") for name, one in answer.items())
    return f"“{', '.join(words)}”"


def options_of(question: str) -> dict[str, Option]:
    if question == "evaluate":  # A saved model is scored as it is.
        return options_among("File", "target", "groups", "batch", "positive", "prevalence", "figures")
    return options_among(*COMMANDS[QUESTIONS[question]["command"]])


def parsed(name: str, value: Any) -> Any:
    """A field's value in its option's type, or None if it is left as it would be."""
    check_choice("option", name, FIELDS)
    if value in (None, "", []) or value is (option := OPTIONS[name]).is_on:
        return None
    try:
        return as_list(value) if option.type is list else option.type(value)
    except ValueError as error:
        raise SiftvoteError(f"{LABELS[name]} cannot be {value!r}.") from error
