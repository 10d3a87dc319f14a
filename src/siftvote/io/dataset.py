"""What every reader returns: the samples, and how they were read."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.data.roles import Roles
from siftvote.data.rows import Rows
from siftvote.data.schema import Layer
from siftvote.data.table import Table, as_table
from siftvote.io.columns import Annotations
from siftvote.io.names import Source
from siftvote.io.roles.copies import merged_subjects

_LARGE, _MOST_OTHERS = 1_000_000, 50
_FEW_ROWS, _FEWEST_SHARES = 20_000, 20


def ids_as_text(ids: np.ndarray) -> np.ndarray:
    return pa.array(ids).cast(pa.string()).to_numpy(zero_copy_only=False) if ids.dtype.kind in "iu" else ids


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


@dataclass(eq=False, init=False)
class Dataset:
    """Samples read from a file, a folder or a data frame, and an account of how they were read.

    Parameters
    ----------
    X : a DataFrame whose nominal columns are categorical, or an (n, height, width) array of images.
    y : the labels as the file spells them, or None if it has none.
    ids : each sample's name. Row numbers from 1 if the file names none.
    groups : each sample's subject.
    weights : case weights.
    frequency : how many cases each row stands for.
    target : the name of the class column.
    notes : sentences on how the file was understood and what was left out.
    warnings : sentences that belong beside any accuracy measured on these data.
    unlabelled : the samples that have no label.
    checksum : the file's SHA-256.
    reading : how the data were read. It reads new files in the same way.
    roles : each row's id, subject, weight, batch, order and whether it is a quality control.
        `ids`, `groups` and `weights` are short for three of them.
    controls : the quality controls, which are not among the samples.
    shares : after `as_cases` on large counts, the random share of the cases to which each row belongs.
        Folds that hold out whole shares hold out a random sample of the cases.
    extra_columns : by name, values to show beside each row's prediction, such as a face's box.

    Examples
    --------
    >>> data = Dataset(pd.DataFrame({"x": [1.5, 2.5, 2.0]}), np.array(["ill", "well", "ill"]))
    >>> data.class_counts, data.ids.tolist()
    ({'ill': 2, 'well': 1}, ['1', '2', '3'])
    """

    X: Any
    y: Any
    frequency: np.ndarray | None
    target: str | None
    notes: list[str]
    warnings: list[str]
    unlabelled: "Dataset | None"
    checksum: str
    reading: Reading
    roles: Roles
    controls: "Dataset | None"
    shares: np.ndarray | None
    extra_columns: dict[str, np.ndarray]

    def __init__(
        self,
        X: pd.DataFrame | np.ndarray,
        y: np.ndarray | None = None,
        ids: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        frequency: np.ndarray | None = None,
        target: str | None = None,
        notes: list[str] | None = None,
        warnings: list[str] | None = None,
        unlabelled: "Dataset | None" = None,
        checksum: str = "",
        reading: Reading | None = None,
        *,
        roles: Roles | None = None,
        controls: "Dataset | None" = None,
        shares: np.ndarray | None = None,
        extra_columns: dict[str, np.ndarray] | None = None,
    ) -> None:
        self.X, self.y, self.frequency, self.target, self.checksum = X, y, frequency, target, checksum
        self.notes, self.warnings = [] if notes is None else notes, [] if warnings is None else warnings
        self.unlabelled, self.controls, self.shares = unlabelled, controls, shares
        self.reading = Reading(target=target) if reading is None else reading
        self.extra_columns, roles = extra_columns or {}, roles or Roles()
        if ids is None and roles.id is None:
            ids = np.arange(1, len(X) + 1)  # As text, millions of them would take longer than the reading.
        short = {"id": ids, "subject": groups, "weight": weights}
        self.roles = replace(
            roles, **{role: np.asarray(one) for role, one in short.items() if one is not None}
        )

    def __len__(self) -> int:
        return len(self.X)

    @property
    def ids(self) -> np.ndarray:
        """Each sample's name, as text."""
        self.roles = replace(self.roles, id=(ids := ids_as_text(np.asarray(self.roles.id))))
        return ids

    @property
    def groups(self) -> np.ndarray | None:
        """Each sample's subject."""
        return self.roles.subject

    @groups.setter
    def groups(self, subjects: np.ndarray | None) -> None:
        self.roles = replace(self.roles, subject=subjects)

    @property
    def weights(self) -> np.ndarray | None:
        """Case weights."""
        return self.roles.weight

    @weights.setter
    def weights(self, weights: np.ndarray | None) -> None:
        self.roles = replace(self.roles, weight=weights)

    @property
    def weights_are_counts(self) -> bool:
        """Whether the weights count cases, as they do after `as_cases` on large counts."""
        return self.shares is not None

    @property
    def class_counts(self) -> dict[str, int]:
        """The number of samples under each label's spelling, in the labels' order. Only classes have any."""
        if self.y is None or self.reading.outcome != "classes":
            return {}
        codes, classes = pd.factorize(self.y, sort=True)
        counts = self.weights[codes >= 0] if self.weights is not None and self.weights_are_counts else None
        sizes = np.bincount(codes[codes >= 0], counts).astype(np.int64)
        found = dict(zip(map(str, classes.tolist()), sizes.tolist(), strict=True))
        order = self.reading.ordinal_target if isinstance(self.reading.ordinal_target, list) else []
        return {label: found[label] for label in map(str, order) if label in found} | found

    @property
    def columns_by_kind(self) -> dict[str, list[str]]:
        """The names of the numeric, nominal, ordinal and date columns. Images have none."""
        if not isinstance(self.X, pd.DataFrame):
            return {}
        kinds: dict[str, list[str]] = {"numeric": [], "nominal": [], "ordinal": [], "date": []}
        for name, dtype in self.X.dtypes.items():
            other = "date" if dtype.kind == "M" else "numeric" if dtype.kind in "iuf" else "nominal"
            kinds["ordinal" if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered else other].append(
                name
            )
        return kinds

    def to_rows(self) -> Rows:
        """The samples as models take them: with the roles of their rows and, for a table, of its columns."""
        return self.to_table() if np.ndim(self.X) == 2 else Rows(self.X, roles=self.roles)

    def to_table(self) -> Table:
        table = as_table(Rows(self.X, roles=replace(self.roles, share=self.shares)))
        if isinstance(X := self.X, pd.DataFrame) and X.size > _LARGE and X.shape[1] > _MOST_OTHERS:
            others = np.flatnonzero(X.dtypes.to_numpy() != np.dtype(float)).tolist()
            if len(others) <= _MOST_OTHERS:  # From here on, the frame and the table are the same memory.
                self.X = pd.DataFrame(table.values, X.index, X.columns, copy=False)
                for j in others:
                    self.X.isetitem(j, X.iloc[:, j].copy())
        return self.reading.with_roles(table)

    def corner(self) -> pd.DataFrame:
        """The first rows as they were understood: their roles, their class and their first features."""
        head = self.take(np.arange(min(5, len(self))))
        known = {"id": head.ids, self.target or "class": head.y}
        if self.reading.events and head.y is not None:
            known |= {str(self.target): head.y["event"], str(self.reading.time): head.y["time"]}
        known |= {role: getattr(head.roles, role) for role in ("subject", "batch", "order", "weight")}
        shown = pd.DataFrame({name: values for name, values in known.items() if values is not None})
        if not isinstance(head.X, pd.DataFrame):
            return shown
        return pd.concat([shown, head.X.iloc[:, :4]], axis=1)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The samples at these positions."""
        X = self.X.take(rows).reset_index(drop=True) if isinstance(self.X, pd.DataFrame) else self.X[rows]
        per_row = {"y": self.y, "frequency": self.frequency, "shares": self.shares}
        taken: dict[str, Any] = {name: part[rows] for name, part in per_row.items() if part is not None}
        taken["extra_columns"] = {name: values[rows] for name, values in self.extra_columns.items()}
        return replace(
            self, X=X, roles=self.roles.take(rows), notes=[*self.notes], warnings=[*self.warnings], **taken
        )

    def as_cases(self, seed: int = 0) -> "Dataset":
        """The cases behind a table of counts, so that folds hold out cases and not whole cells.

        Small counts become one row for each case. Large ones are dealt at random into `shares`, which are
        rows with whole-number weights, and `weights_are_counts` is then true. Data without `frequency`
        come back as they are.

        Parameters
        ----------
        seed : decides how the cases are dealt.
        """
        return self if self.frequency is None else _as_cases(self, self.frequency, seed)


def _as_cases(data: Dataset, frequency: np.ndarray, seed: int) -> Dataset:
    n_cases = frequency.sum()
    if (frequency % 1).any() or n_cases > 2**53:
        raise SiftvoteError(
            "The frequencies are not whole numbers of cases. For survey weights, use `weights`."
        )
    measured = data.X.select_dtypes("number")
    if (
        data.groups is None
        and n_cases > len(data)
        and ((measured % 1 > 0).any() & (measured.nunique() > max(10, len(data) / 2))).any()
    ):
        raise SiftvoteError(
            "The rows hold measurements, so the frequencies seem to weigh individuals and not to count alike "
            "cases. Copies would be on both sides of each split. Use `weights`, or round the "
            "measurements."
        )
    counts, n_shares = frequency.astype(np.int64), max(_FEWEST_SHARES, _FEW_ROWS // len(data))
    if n_cases <= n_shares * len(data):
        cases = data.take(np.repeat(np.arange(len(data)), counts))
    elif data.weights is not None:
        raise SiftvoteError(
            f"{n_cases:,.0f} cases are too many to have both frequencies and weights. Multiply the two "
            "columns, and give the product as the weights."
        )
    else:
        dealt = np.random.default_rng(seed).multinomial(counts, np.full(n_shares, 1 / n_shares))
        rows, shares = np.nonzero(dealt)
        cases = data.take(rows)
        cases.weights, cases.shares = dealt[rows, shares].astype(np.float64), shares
    cases.warnings.append(
        f"By their frequencies, the {len(data):,} rows stand for {n_cases:,.0f} cases, which are taken to be "
        "distinct individuals. If they are survey weights, the accuracy is too high: use `weights`."
    )
    return replace(cases, frequency=None)


def concatenate(parts: list[Dataset]) -> Dataset:
    """Tables that one reading has read, as one. A role that any of them lacks is left out.

    But where training had batches, a table that names none is a batch by itself.
    """
    if len(parts) == 1:
        return parts[0]
    for number, part in enumerate(parts, 1):
        if part.reading.batch and part.roles.batch is None:
            for one in filter(None, [part, part.unlabelled, part.controls]):
                one.roles = replace(one.roles, batch=np.full(len(one), f"new file {number}", object))

    def joined(arrays: list[np.ndarray | None]) -> np.ndarray | None:
        known = [one for one in arrays if one is not None]
        if len(known) < len(arrays):
            return None
        return np.concatenate(known, dtype=None if len({one.dtype for one in known}) == 1 else object)

    roles = {role.name: joined([getattr(part.roles, role.name) for part in parts]) for role in fields(Roles)}
    if (batches := roles["batch"]) is not None:
        roles["batch"] = merged_subjects(batches, [])
    unlabelled = [part.unlabelled for part in parts if part.unlabelled is not None]
    controls = [part.controls for part in parts if part.controls is not None]
    return Dataset(
        pd.concat([part.X for part in parts], ignore_index=True),
        joined([part.y for part in parts]),
        joined([part.ids for part in parts]),
        frequency=joined([part.frequency for part in parts]),
        target=parts[0].target,
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        warnings=list(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        unlabelled=concatenate(unlabelled) if unlabelled else None,
        checksum=hashlib.sha256("".join(part.checksum for part in parts).encode()).hexdigest(),
        reading=parts[0].reading,
        roles=Roles(**roles),
        controls=concatenate(controls) if controls else None,
    )
