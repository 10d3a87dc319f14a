"""What a saved model knows of the study behind it."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd

from siftvote.checks.familiarity import Familiarity
from siftvote.core.storable import storable
from siftvote.core.text import count, spelling_key
from siftvote.data.rows import Rows
from siftvote.validation.after import Check
from siftvote.validation.samples import Samples

_MOST_HASHES = 1000
_BY_CHANCE = 0.05


def _hashes(items: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blake2b(item, digest_size=8).digest() for item in items), np.uint64)


def row_hashes(rows: Rows, familiarity: Familiarity) -> np.ndarray:
    """Of the first rows. Single precision makes a number the same in a CSV file and in a workbook."""
    values = familiarity.measurements.of(rows.take(slice(_MOST_HASHES))).clip(-1e36, 1e36)
    return _hashes(row.tobytes() for row in np.nan_to_num(values, nan=1e37).astype(np.float32))


def subject_hashes(rows: Rows) -> np.ndarray:
    subjects = [] if rows.roles.subject is None else pd.unique(rows.roles.subject)[:_MOST_HASHES]
    return _hashes(spelling_key(subject).encode(errors="replace") for subject in subjects)


@storable
@dataclass(eq=False)
class TrainingRecord(Check):
    """What scoring a locked model needs of its training.

    Attributes
    ----------
    positive : the class of interest, if one was named.
    prior : the training rows' class shares, or their mean.
    checksum, rows, subjects : hashes that tell whether a test set was trained on. `rows` leaves out those
        that repeat by nature.
    """

    recipe: str | None
    positive: str | None
    prior: np.ndarray
    checksum: str
    rows: np.ndarray
    subjects: np.ndarray

    @classmethod
    def learn(
        cls, samples: Samples, hashes: np.ndarray, checksum: str, recipe: str | None, positive: object
    ) -> "TrainingRecord":
        """`hashes` are the `row_hashes` of some training rows."""
        rows = hashes if len(np.unique(hashes)) > 0.95 * len(hashes) else hashes[:0]
        named = None if positive is None else str(positive)
        return cls(recipe, named, samples.prior(), checksum, rows, subject_hashes(samples.rows))

    def overlap(self, test: Rows, checksum: str, familiarity: Familiarity | None) -> list[str]:
        """A warning if the model has seen these rows or their subjects."""
        seen = np.isin(row_hashes(test, familiarity), self.rows).mean() if familiarity else 0
        n_subjects = int(np.isin(subject_hashes(test), self.subjects).sum())
        if checksum and checksum == self.checksum:
            found = "This is the file that the model was trained on"
        elif seen > _BY_CHANCE:
            found = f"The model was trained on at least {seen:.0%} of these samples"
        elif n_subjects:
            found = f"The training samples too came from {count(n_subjects, 'subject')} named here"
        else:
            return []
        return [f"{found}, so these figures are too high. Give samples of new subjects."]
