"""How the training table was read. A model keeps this, so that new data are read in the same way."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from siftvote.io.dataset import Reading


@dataclass(eq=False, kw_only=True)
class TableReading(Reading):
    """How a table was read. `TableReader` adds the reading of new files.

    Attributes
    ----------
    features : the columns of X.
    categories : each nominal or ordinal column's categories.
    ordinal, dates : the columns of these kinds.
    measured_range : each feature's lowest and highest number, which place cells such as "<LOD".
    repeated : the features that shared a name in the file, and so are told apart by their order alone.
    label_type : "text", "integer" or "boolean".
    classes : the labels that were kept.
    groups_given : whether the user named the subjects, so that every row must have one.
    missing : the user's spellings of a missing value.
    stray_words : words among numbers, which count as missing.
    header : whether the file has column names.
    style : the separator, decimal mark, encoding and layout that were found.
    absent_as_zero : whether a feature that a new file lacks counts as 0.
    columns_only : whether the model was fitted in Python, so that only its columns are known.
    """

    features: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)
    ordinal: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    measured_range: np.ndarray | None = None
    repeated: list[str] = field(default_factory=list)
    label_type: str = "text"
    classes: list[str] = field(default_factory=list)
    groups_given: bool = True
    missing: list[str] | None = None
    stray_words: list[str] = field(default_factory=list)
    header: bool = True
    style: dict[str, Any] = field(default_factory=dict)
    absent_as_zero: bool = False
    columns_only: bool = False

    def select(self, features: Iterable[str]) -> Self:
        wanted = set(features)
        kept = [k for k, name in enumerate(self.features) if name in wanted]
        return replace(
            self,
            features=[self.features[k] for k in kept],
            categories={name: levels for name, levels in self.categories.items() if name in wanted},
            covariates=[name for name in self.covariates if name in wanted],
            measured_range=None if self.measured_range is None else self.measured_range[kept],
            annotations=self.annotations.select(wanted),
        )
