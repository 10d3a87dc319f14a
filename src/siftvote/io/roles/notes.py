"""Sentences on what was made of doubtful cells."""

import numpy as np

from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, MARKER
from siftvote.io.roles.kinds import Features


def stray_notes(features: Features) -> list[str]:
    """What was made of words among numbers."""
    columns, notes = features.columns, []
    wordy = features.numeric[columns.kinds.max(axis=1)[features.numeric] >= MARKER]
    is_lost = (columns.kinds[wordy] >= MARKER) & np.isnan(columns.numbers[wordy])
    if len(lossy := np.flatnonzero(is_lost.any(axis=1))):
        words = dict.fromkeys(word for k in lossy[:20] for word in columns.texts(wordy[k])[is_lost[k]])
        notes.append(
            f"Text among numbers counts as missing: {count(int(is_lost.sum()), 'cell')} ({listing(words)}) "
            f"in {listing(columns.names[j] for j in wordy[lossy])}. Mark a column nominal to keep its text."
        )
    for signs, meaning in [
        ("<≤", "below a limit, such as {!r}, count as half of"),
        (">≥", "above a limit, such as {!r}, count as"),
    ]:
        found = {j: word for j, words in features.bounds.items() for word in words[::-1] if word[0] in signs}
        if found:
            where = listing(columns.names[j] for j in found)
            notes.append(f"Cells {meaning.format(next(iter(found.values())))} that limit in {where}.")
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
            "Set `missing` if they are categories."
        )
    return notes
