"""Corrections that need no label and no other subject's rows, and so are made as samples are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.io.dataset import Dataset
from siftvote.io.new_tables import TableReader
from siftvote.io.reading import Reading, Source


class Correction:
    """A subclass is a storable dataclass. It finds its columns by name, and does without absent ones."""

    def apply(self, data: Dataset, *, labelled: bool) -> Dataset:
        """The samples corrected. Unless they are `labelled`, each needs a prediction and none may be lost."""
        raise NotImplementedError

    def describe(self) -> str:
        """Sentences for the methods text, which follow the one on the corrected data."""
        raise NotImplementedError


@storable
@dataclass(eq=False, kw_only=True)
class CorrectedReading(TableReader):
    """A reading that goes on to correct new samples as the training samples were."""

    corrections: list[Correction] = field(default_factory=list)

    def read_new(
        self, sources: Source | Sequence[Source], *, labelled: bool = False, **file_options: Any
    ) -> Dataset:
        data = super().read_new(sources, labelled=labelled, **file_options)
        for correction in self.corrections:
            data = correction.apply(data, labelled=labelled)
        return data

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        raise SiftvoteError(
            "This model corrects new samples from their run's quality controls or their subjects' other "
            "rows. Use siftvote.predict(model, table), which does that."
        )


def corrections_of(reading: Reading) -> list[Correction]:
    return reading.corrections if isinstance(reading, CorrectedReading) else []


def corrected(data: Dataset, correction: Correction) -> Dataset:
    """The training samples corrected, with a reading that will do the same to new ones."""
    own = {one.name: getattr(data.reading, one.name) for one in fields(TableReader)}
    new = correction.apply(data, labelled=True)
    reading = CorrectedReading(**own, corrections=[*corrections_of(data.reading), correction])
    new = replace(new, reading=reading.select(new.X.columns), warnings=[*new.warnings], unlabelled=None)
    if data.unlabelled is not None:
        try:
            new.unlabelled = correction.apply(
                replace(data.unlabelled, controls=data.controls), labelled=False
            )
        except SiftvoteError as error:  # The study must not be lost to these rows.
            new.warnings.append(f"The unlabelled rows have no predictions: {error}")
    return new
