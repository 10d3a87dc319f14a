"""A target of events with its times of follow-up."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.events import events_of
from siftvote.core.notices import setting
from siftvote.core.text import count, listing
from siftvote.io.dataset import ids_as_text
from siftvote.io.joining import JoinedTable
from siftvote.io.names import Names, comma_list, name_words
from siftvote.io.reading import TableReading
from siftvote.io.roles.labels import class_named

_FREE = re.compile(r"\b(alive|living|surviv(ed|or)|cens\w*|\w*free|no|non\w*|not|without|ned|remission)\b")
_ENDED = re.compile(
    r"\b(dead|de(ceased|ath)|died|dod|expired|event|(relaps|recur|progress|metasta|fail)\w*)\b"
)
_NAMES_THE_FREE = re.compile(r"(is |still )?(alive|living|surviv(ed|or)|censored|\w+ ?free)")
# Programs differ on whether 1 is the event in a column of such a name.
_NAMES_EITHER = re.compile(r".*\b(cens\w*|cnsr|alive|living|survived)\b.*|(overall )?survival")
_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("1", "2"))


def _plain_events(target: str, labels: list[str]) -> list[str] | None:
    """The labels that mark the event, if there is no doubt."""
    name, words = name_words(target), [name_words(re.sub(r"\.0$", "", label)) for label in labels]
    if pair := next((pair for pair in _NO_AND_YES if {*words} <= {*pair}), None):
        is_reversed = bool(_NAMES_THE_FREE.fullmatch(name))
        if (is_reversed and pair[1] == "2") or (not is_reversed and _NAMES_EITHER.fullmatch(name)):
            return None
        ended = {pair[not is_reversed]}
    else:
        ended = {word for word in words if _ENDED.search(word) and not _FREE.search(word)}
        if len(ended) != 1 or not all(word in ended or _FREE.search(word) for word in words):
            return None
    return [label for label, word in zip(labels, words, strict=True) if word in ended]


def event_labels(target: str, labels: list[str], given: Names, otherwise: str = "") -> list[str]:
    if named := comma_list(given, labels.__contains__):
        return [class_named(name, labels) for name in named]
    if (found := _plain_events(target, labels)) is None:
        choices = " or ".join(setting(event=label) for label in labels[:6])
        raise SiftvoteError(
            f"Which value of {target!r} marks the event? Set {choices}. The others then count as censored."
            + otherwise
        )
    if not found:
        raise SiftvoteError(f"No row has the event in {target!r}, which holds only {listing(labels)}.")
    return found


def _one_time(joined: JoinedTable, found: list[str], undo: str) -> str:
    """Among equally likely columns. Registries split the times of the dead from those of the living."""
    ended, lost = (
        [one for one in found if re.search(word, name_words(one))] for word in ("to death", "last")
    )
    if len(found) == 2 == len({*ended, *lost}) and len({name_words(one).split()[0] for one in found}) == 1:
        return ",".join(ended + lost)
    times = pd.DataFrame({name: holder.numbers[j] for name in found for holder, j in [joined.column(name)]})
    if not (times.corr("spearman") > 0.999).all(axis=None):  # It may be one time in two units.
        choices = " or ".join(setting(time=name) for name in found)
        raise SiftvoteError(f"Which column has the times of follow-up? Set {choices}.{undo}")
    return found[0]


def settle_events(joined: JoinedTable, reading: TableReading, times: list[str], given: Names) -> None:
    """Learn which of the likely `times` goes with the target and which labels are the event, and say so."""
    if not (times and reading.classes):
        raise SiftvoteError("A time to an event takes the events as `target`, and their times as `time`.")
    undo = " `no_time=True` predicts the target alone, as classes."
    reading.time = times[0] if len(times) == 1 else _one_time(joined, times, undo)
    reading.events = event_labels(str(reading.target), reading.classes, given, undo)
    joined.notes.append(
        f"The outcome is the time in {reading.time!r} until {reading.target!r} is {listing(reading.events)}. "
        f"Other rows count as censored.{undo}"
    )


def read_events(joined: JoinedTable, reading: TableReading, labels: pd.Categorical) -> np.ndarray:
    """Every row's event and time, which is NaN if it has none. The first filled column counts."""
    seen, events = labels.remove_unused_categories().categories.tolist(), reading.events
    if reading.classes and {*seen} - {*reading.classes, *reading.excluded_classes}:  # A new file's coding.
        events = event_labels(str(reading.target), seen, None, " Or recode the file as in training.")
    time = np.full(len(labels), np.nan)
    for name in comma_list(reading.time, joined.has):
        time = np.where(np.isnan(time), joined.numbers(name, reading.missing), time)
    y, names = events_of(labels.isin(events), time), ids_as_text(joined.ids())
    is_used = (labels.codes >= 0) & ~labels.isin(reading.excluded_classes)
    if (is_negative := is_used & (time < 0)).any():
        raise SiftvoteError(
            f"The time in {reading.time!r} is negative for the rows {listing(names[is_negative])}. "
            "Correct it, or blank it to leave the row out."
        )
    for kind, is_it in {"with": is_used & y["event"], "without": is_used & ~y["event"]}.items():
        if (n_blank := int(np.isnan(time[is_it]).sum())) > max(is_it.sum() / 2, 1):
            raise SiftvoteError(
                f"{reading.time!r} is blank in {count(n_blank, 'row')} {kind} the event. If another column "
                "has their times, give both to `time`, with a comma."
            )
    if (is_blank := is_used & np.isnan(time)).any():
        shown = listing(names[is_blank])
        joined.notes.append(f"Left out {count(int(is_blank.sum()), 'row')} without a time: {shown}.")
    return y
