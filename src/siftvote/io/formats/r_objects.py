"""R's .rds and .rda files: data frames, matrices, ExpressionSets and SummarizedExperiments."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.notices import setting
from siftvote.io.columns import Columns
from siftvote.io.formats.assays import assay_columns, choose_block, sparse_matrix
from siftvote.io.formats.frames import frame_columns
from siftvote.io.formats.libraries import library
from siftvote.io.formats.value_labels import Variable, apply_labels
from siftvote.io.request import Request

_LATIN_1 = 4  # Among the flags of a string.


class RObject:
    """A node of rdata's parse tree. Only what is asked for is converted, so other objects do no harm."""

    def __init__(self, node: Any = None) -> None:
        self.node = node and (node.referenced_object or node)
        self.type = self.node.info.type.name if node else "NILVALUE"

    @cached_property
    def attributes(self) -> dict[str, "RObject"]:
        return dict(RObject(self.node and self.node.attributes).items())

    def __getitem__(self, name: str) -> "RObject":
        """An attribute or a slot, or NULL."""
        return self.attributes.get(name) or RObject()

    def items(self) -> Iterator[tuple[str, "RObject"]]:
        """The named parts of a list, a pairlist or an environment."""
        if self.type == "VEC":
            names = self["names"].texts() or [str(k + 1) for k in range(len(self.node.value))]
            yield from zip(map(str, names), map(RObject, self.node.value), strict=True)
        elif self.type == "ENV":
            for part in [self.node.value.frame, *(self.node.value.hash_table.value or [])]:
                yield from RObject(part).items()
        pair = self
        while pair.type == "LIST":
            tag = RObject(pair.node.tag).node
            yield (tag and _text(tag.value)) or "", RObject(pair.node.value[0])
            pair = RObject(pair.node.value[1])

    def texts(self) -> list[Any]:
        return [_text(one) for one in self.node.value] if self.type == "STR" else []

    def numbers(self) -> np.ndarray:
        numbers = np.ma.filled(self.node.value.astype(float), np.nan)
        return np.where(np.isnan(numbers), np.nan, numbers)  # R's NA is a NaN at which NumPy warns.

    def is_a(self, *classes: str) -> bool:
        return not {*classes}.isdisjoint(self["class"].texts())

    @property
    def is_matrix(self) -> bool:
        is_dense = self.type in {"REAL", "INT"} and "dim" in self.attributes
        return (is_dense and len(self["dim"].numbers()) == 2) or self.is_a("dgCMatrix")

    @property
    def is_experiment(self) -> bool:
        return self.type == "S4" and bool({"assayData", "assays"} & self.attributes.keys())

    @property
    def is_table(self) -> bool:
        return self.is_matrix or self.is_experiment or self.is_a("data.frame", "DFrame")


def _text(node: Any) -> str | None:
    encoding = "latin-1" if node.info.gp & _LATIN_1 else "utf-8"
    return None if node.value is None else node.value.decode(encoding, "replace")


def _matrix(one: RObject) -> Any:
    if one.type == "S4":
        parts = {"data": one["x"].numbers(), "indices": one["i"].node.value, "indptr": one["p"].node.value}
        return sparse_matrix(parts, one["Dim"].node.value.tolist())
    return one.numbers().reshape(one["dim"].node.value, order="F")


def _axis_names(matrix: RObject) -> list[list[str]]:
    named = matrix["Dimnames" if matrix.type == "S4" else "dimnames"]
    return [axis.texts() for _, axis in named.items()] or [[], []]


def _matrix_frame(one: RObject) -> pd.DataFrame:
    (rows, columns), cells = _axis_names(one), _matrix(one)
    names = columns or [f"V{j + 1}" for j in range(cells.shape[1])]
    return pd.DataFrame(cells.toarray() if one.type == "S4" else cells, rows or None, names)


def _vector(one: RObject) -> Any:
    """A column of a table, or None if it is no plain vector."""
    if one.type not in {"LGL", "INT", "REAL"}:
        return pd.array(one.texts(), dtype=object) if one.type == "STR" else None
    numbers = one.numbers()
    if one.is_a("factor"):
        levels = [level or "NA" for level in one["levels"].texts()]
        return pd.Categorical.from_codes(np.nan_to_num(numbers).astype(int) - 1, levels, one.is_a("ordered"))
    if one.is_a("Date", "POSIXct"):
        return pd.to_datetime(numbers, unit="D" if one.is_a("Date") else "s")
    return pd.array(numbers, dtype="boolean") if one.type == "LGL" else numbers


def _frame(table: RObject) -> pd.DataFrame:
    """A data.frame or a DataFrame. A column that is a matrix, as of spectra, is spread out."""
    names, cells = list[str](), list[Any]()
    for name, column in (table["listData"] if table.type == "S4" else table).items():
        if column.is_matrix:
            inner = _matrix_frame(column)
            is_named = _axis_names(column)[1] and {*names}.isdisjoint(inner) and inner.shape[1] > 1
            names += [*inner] if is_named else [f"{name}.{j + 1}" for j in range(inner.shape[1])]
            cells += list(inner.to_numpy().T)
        elif (vector := _vector(column)) is not None:
            names.append(name)
            cells.append(vector)
    rows = table["rownames" if table.type == "S4" else "row.names"].texts()
    return pd.DataFrame(dict(enumerate(cells)), index=rows or None).set_axis(names, axis=1)


def _named(about: pd.DataFrame, names: list[str], size: int, prefix: str) -> pd.DataFrame:
    index = names or [f"{prefix}{k + 1}" for k in range(size)]
    if not about.shape[1]:
        return pd.DataFrame(index=about.index if len(about) == size else index)
    return about.set_axis(index) if isinstance(about.index, pd.RangeIndex) else about


def _experiment(one: RObject, request: Request) -> Columns:
    if "assayData" in one.attributes:
        held = sorted(one["assayData"].items(), key=lambda item: item[0] != "exprs")
        kind, samples, features = "an ExpressionSet", one["phenoData"]["data"], one["featureData"]["data"]
        row_names = []
    else:
        # Before Bioconductor 3.10, the assays lay in an environment.
        data = dict(one["assays"][".xData"].items()).get(".->data", one["assays"]["data"])
        held, ranges = list(data["listData"].items()), one["rowRanges"]
        kind, samples = "a SummarizedExperiment", one["colData"]
        features = (ranges if ranges.type == "S4" else one)["elementMetadata"]
        row_names = one["NAMES"].texts() or ranges["partitioning"]["NAMES"].texts()
        row_names = row_names or ranges["ranges"]["NAMES"].texts()
    assays = {name: assay for name, assay in held if assay.is_matrix}
    assay = assays[block := choose_block(assays, request)]
    (rows, columns), matrix = _axis_names(assay), _matrix(assay).T
    of_samples = _named(_frame(samples), columns, matrix.shape[0], "sample ")
    of_features = _named(_frame(features), row_names or rows, matrix.shape[1], "V")
    return assay_columns(kind, matrix, of_samples, of_features, block, assays)


def _described(name: str, objects: dict[str, RObject], request: Request) -> Columns | None:
    """A matrix with the data frame beside it that has the target and names its samples, as in a DGEList."""
    axes, wanted = _axis_names(objects[name]), set(request.names)
    for frame in (_frame(one) for one in objects.values() if one.is_a("data.frame")):
        keys = [frame.index, *(pd.Index(frame.iloc[:, j]) for j in range(min(frame.shape[1], 30)))]
        for k, key in ((k, key) for k in (1, 0) for key in keys):
            is_wanted = not wanted.isdisjoint(axes[1 - k]) if request.is_new else request.target in frame
            if is_wanted and axes[k] and key.is_unique and {*key} >= {*axes[k]}:
                matrix = _matrix(objects[name]).T if k else _matrix(objects[name])
                features = _named(pd.DataFrame(), axes[1 - k], matrix.shape[1], "V")
                samples = frame.set_axis(key).loc[axes[k]]
                return assay_columns("an R matrix", matrix, samples, features, name.rpartition("$")[2])
    return None


def _contents(name: str, one: RObject) -> Iterator[tuple[str, RObject]]:
    yield name, one
    if one.type in {"VEC", "LIST"} and (not one["class"].texts() or one.is_a("DGEList", "EList", "list")):
        for part, inner in () if one.is_table else one.items():
            yield from _contents(f"{name}${part}".lstrip("$"), inner)


def _described_by(one: RObject) -> list[str]:
    """The names of a table's columns, or of those about an experiment's samples."""
    tables = one, one["phenoData"]["data"], one["colData"]["listData"]
    return [name for table in tables for name in table["names"].texts()]


def _variable(column: RObject) -> Variable:
    """What haven and its like keep of an SPSS or Stata variable."""
    labels, codes = column["labels"], _vector(column["labels"])
    if labels.type == "STR" and column.type != "STR":
        codes = pd.to_numeric(codes, errors="coerce")
    named = {} if codes is None else dict(zip(codes, labels["names"].texts(), strict=False))
    return Variable(next(iter(column["label"].texts()), None), named if column.type != "VEC" else {})


def read_r(content: bytes, request: Request) -> Columns:
    """Of several objects, `sheet` names the one to read."""
    with library("rdata", "R") as rdata:
        parsed = rdata.parser.parse_data(content, extension=".rda" if content.startswith(b"RD") else ".rds")
        contents = dict(_contents("", top := RObject(parsed.object)))
        if not (objects := {name: one for name, one in contents.items() if one.is_table}):
            raise SiftvoteError(
                f"This R {[*top['class'].texts(), 'file'][0]} holds no data frame, matrix, ExpressionSet "
                "or SummarizedExperiment. Take its table out in R, and save that with saveRDS or write.csv."
            )
        names = list(objects) if request.sheet is None else [str(request.sheet)]
        check_choice("object", names[0], objects)
        matrices = [name for name in names if objects[name].is_matrix]
        if len(matrices) == 1 and (columns := _described(matrices[0], objects, request)):
            return columns
        names = [name for name in names if request.target in _described_by(objects[name])] or names
        if len(names) > 1:
            choices = " or ".join(setting(sheet=name) for name in names[:8])
            raise SiftvoteError(f"Which of the file's {len(names)} tables has the samples? Set {choices}.")
        if (one := objects[names[0]]).is_experiment:
            return _experiment(one, request)
        frame = _matrix_frame(one) if one.is_matrix else _frame(one)
        variables = {name: _variable(column) for name, column in one.items()}
        # As in save(X, y), where only their order ties the two.
        beside = contents.get(f"{names[0].rpartition('$')[0]}${request.target}".lstrip("$"), RObject())
        if request.target not in frame and (y := _vector(beside)) is not None and len(y) == len(frame):
            frame.insert(0, request.target, y)
    columns = frame_columns(frame, request)
    apply_labels(columns, frame, variables, request.is_new)
    columns.notes.insert(0, f"Read as an R {'matrix' if one.is_matrix else 'data frame'}.")
    return columns
