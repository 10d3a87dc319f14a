"""How the training data were read. A model keeps this, so that new data are read in the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.data.schema import Layer
from siftvote.data.table import Table
from siftvote.io.columns import Annotations
from siftvote.io.names import Source

if TYPE_CHECKING:
    from siftvote.io.dataset import Dataset


@storable
@dataclass(eq=False, kw_only=True)
class Reading:
    """What every kind of data has. By itself it stands for data that came from no file.

    Attributes
    ----------
    target : the name of the class column.
    numeric_target : whether the target is a measurement.
    ordinal_target : the classes in order, lowest first, or False if they have none.
    time : the column of follow-up times that goes with a target of events. It is no feature.
    events : the labels that mark the event, if the outcome is the time to it.
    excluded_classes : the labels that were left out.
    id, groups, weights, frequency, batch, order : the column that has each role.
    groups_pattern : the regular expression that finds the subject in an id.
    qc, qc_column : the class of the quality controls, and the column that tells them.
    codes : by column, the value labels of an SPSS or Stata file, keyed by their codes as text.
    missing_ranges : by column, an SPSS file's user-missing numbers as [lowest, highest] pairs.
    covariates : the columns of X that are covariates, such as age and sex.
    values : what kind of values the measurements are, such as "counts"; None if that was not decided.
    variable_labels : by column, the question or description behind its name.
    annotations : what the export says about each feature.
    """

    target: str | None = None
    numeric_target: bool = False
    ordinal_target: list[str] | bool = False
    time: str | None = None
    events: Sequence[str] = ()
    excluded_classes: list[str] = field(default_factory=list)
    id: str | None = None
    groups: str | None = None
    groups_pattern: str | None = None
    weights: str | None = None
    frequency: str | None = None
    batch: str | None = None
    order: str | None = None
    qc: str | None = None
    qc_column: str | None = None
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    missing_ranges: dict[str, list[list[float]]] = field(default_factory=dict)
    covariates: list[str] = field(default_factory=list)
    values: str | None = None
    variable_labels: dict[str, str] = field(default_factory=dict)
    annotations: Annotations = field(default_factory=Annotations)

    @property
    def layout(self) -> str | None:
        """A table's named layout, or "plain" or "general"."""
        return getattr(self, "style", {}).get("layout")

    @property
    def outcome(self) -> str:
        """The kind of target, as `validation/outcome.py` names it."""
        return "numeric" if self.numeric_target else "survival" if self.events else "classes"

    def with_roles(self, table: Table) -> Table:
        """The table with the roles of its columns."""
        schema = replace(table.schema, layers=(Layer(values=self.values),))
        return table.with_values(table.values, schema.with_covariates(self.covariates))

    def read_new(
        self, sources: Source | Sequence[Source], *, labelled: bool = False, **file_options: Any
    ) -> "Dataset":
        """Read new samples as the training samples were read.

        Parameters
        ----------
        sources : a path or a data frame, or a list of them, whose samples are put together.
        labelled : whether this is a test set, which must have the target.
        **file_options : those of `siftvote.read_new` for tables, and `every_face` for images.
        """
        raise SiftvoteError("These data came from no file, so there is no way to read new files like them.")

    def label(self, name: str) -> str:
        """The words for a column on a page: its variable label, if it has one."""
        if not (label := self.variable_labels.get(name)):
            return name
        return f"{label} ({name})" if [*self.variable_labels.values()].count(label) > 1 else label

    def annotate(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table whose rows are features, followed by what the file said about each."""
        key = next((name for name in ("feature", "column") if name in table.columns), None)
        if key is None or not (self.annotations or self.variable_labels):
            return table
        about = self.annotations.to_frame().reindex(table[key]).set_axis(table.index)
        if self.variable_labels:
            about["variable_label"] = table[key].map(self.variable_labels)
        about = about.rename(columns={name: f"{name} (annotation)" for name in table.columns})
        return pd.concat([table, about.dropna(axis=1, how="all")], axis=1)

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A raw DataFrame with its cells understood as in training, and its index kept."""
        return frame

    def select(self, features: Iterable[str]) -> Self:
        """The reading of a model that needs only these columns."""
        return self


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
