"""Corrections that need no label and no other subject's rows, and so are made as samples are read."""

from dataclasses import replace

from siftvote.core.errors import SiftvoteError
from siftvote.data.table import Table
from siftvote.io.dataset import Dataset


class Correction:
    """A subclass is a storable dataclass. It finds its columns by name, and does without absent ones."""

    def apply(self, data: Dataset, *, labelled: bool) -> Dataset:
        """The samples corrected. Unless they are `labelled`, each needs a prediction and none may be lost."""
        raise NotImplementedError

    def apply_to_rows(self, table: Table) -> Table:
        """For `model.predict`, which must answer for every row and knows no more than the row's features."""
        raise SiftvoteError(
            "This model corrects new samples from their run's quality controls or their subjects' other "
            "rows. Use siftvote.predict(model, table), which does that."
        )

    def describe(self) -> str:
        """Sentences for the methods text, which follow the one on the corrected data."""
        raise NotImplementedError


def corrected(data: Dataset, correction: Correction) -> Dataset:
    """The training samples corrected, and the unlabelled ones too if they can be."""
    new = correction.apply(data, labelled=True)
    new = replace(new, reading=data.reading.select(new.X.columns), warnings=[*new.warnings], unlabelled=None)
    if data.unlabelled is not None:
        try:
            new.unlabelled = correction.apply(
                replace(data.unlabelled, controls=data.controls), labelled=False
            )
        except SiftvoteError as error:  # The study must not be lost to these rows.
            new.warnings.append(f"The unlabelled rows have no predictions: {error}")
    return new
