"""Sentences on what was made of doubtful cells."""

import re

from siftvote.core.text import count, listing
from siftvote.io.cells import (
    BLANK,
    MARKER,
    look_alikes,
)
from siftvote.io.kinds import Features

_ABOVE = re.compile(r"(?i)(>|above) ?[a-z]|ulo[dq]")


def stray_notes(features: Features) -> list[str]:
    """What was made of words among numbers."""
    columns, notes = features.columns, []
    numeric = features.numeric
    wordy = numeric[columns.kinds.max(axis=1)[numeric] >= MARKER].tolist()
    if wordy:
        words = dict.fromkeys(
            word for j in wordy[:20] for word in columns.texts(j)[columns.kinds[j] >= MARKER]
        )
        n_cells = sum(int((columns.kinds[j] >= MARKER).sum()) for j in wordy)
        notes.append(
            f"Text among numbers counts as missing: {count(n_cells, 'cell')} ({listing(words)}) in "
            f"{listing(columns.names[j] for j in wordy)}. Mark a column as nominal to keep its text."
        )
        if above := next(filter(_ABOVE.match, words), None):
            notes.append(
                f"{above!r} is above the range, but imputing makes it low or typical. Write such cells with "
                "their limit, as in '>20'."
            )
    if features.at_limit:
        notes.append(
            f"Cells above a limit, such as {next(iter(features.at_limit.values()))!r}, count as that limit "
            f"in {listing(columns.names[j] for j in features.at_limit)}."
        )
    return notes


def category_notes(features: Features) -> list[str]:
    """What was made of doubtful spellings among categories."""
    columns, nominal, notes = features.columns, features.nominal, []
    blanked = [
        j
        for j, one in nominal.items()
        if j not in columns.declared and columns.kinds[j][one.codes < 0].max(initial=0) > BLANK
    ]
    if blanked:
        notes.append(
            f"Cells such as 'NA' count as missing in {listing(columns.names[j] for j in blanked)}. "
            "Set the missing option if they are categories."
        )
    for j in [j for j in nominal if j not in columns.declared][:1000]:
        if (
            len(nominal[j].categories) < 1000
            and (alike := look_alikes(nominal[j].categories))
            and len(notes) < 5
        ):
            notes.append(f"In {columns.names[j]!r}, {listing(alike[0])} look alike but are kept apart.")
    return notes
