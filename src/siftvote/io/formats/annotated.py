"""AnnData, as an object or an .h5ad file, and BIOM, in JSON or HDF5.

Files are read with h5py by the formats' specifications, since anndata itself holds pandas at an old version.
"""

import io
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from siftvote.core.errors import SiftvoteError
from siftvote.io.columns import Columns
from siftvote.io.formats.assays import assay_columns, choose_block, sparse_matrix
from siftvote.io.formats.libraries import library
from siftvote.io.request import Request


def is_anndata(source: object) -> bool:
    return all(hasattr(type(source), part) for part in ("obs", "var", "layers", "uns"))


def read_anndata(source: Any, request: Request) -> Columns:
    """The object's `X`, or the layer that `block` names."""
    layers = {name: one for name, one in {"X": source.X, **source.layers}.items() if name and one is not None}
    block = choose_block(layers, request)
    matrix = layers[block].to_memory() if hasattr(layers[block], "to_memory") else layers[block]
    return _with_logs(assay_columns("AnnData", matrix, source.obs, source.var, block, layers), source.uns)


def _with_logs(columns: Columns, uns: Any) -> Columns:
    """scanpy records that it took logs of `X`, but not that it scaled them, which leaves some below 0."""
    is_logged = columns.style["block"] == "X" and "log1p" in uns
    if is_logged and not (columns.numbers[len(columns.metadata) :] < 0).any():
        base = uns["log1p"].get("base")
        base = np.asarray(base).item() if getattr(base, "shape", ()) == () else None
        columns.values = {None: "ln", 2: "log2", 10: "log10"}.get(base)
    return columns


def read_hdf5(content: bytes, request: Request) -> Columns:
    with library("h5py", "HDF5") as h5py, h5py.File(io.BytesIO(content)) as file:
        if "observation/matrix" in file:
            samples, features = _biom_table(file["sample"]), _biom_table(file["observation"])
            matrix = sparse_matrix(file["observation/matrix"], (len(samples), len(features)))
            return _biom_columns(matrix, samples, features)
        if "obs" in file and "var" in file and "mod" not in file:
            return _read_h5ad(file, request)
        kind = "loom" if "row_attrs" in file else "MuData" if "mod" in file else "HDF5"
    raise SiftvoteError(f"This {kind} file is neither AnnData nor BIOM. Save its table as .h5ad or CSV.")


def _read_h5ad(file: Any, request: Request) -> Columns:
    if not hasattr(file["obs"], "keys"):
        raise SiftvoteError("This file is from before AnnData 0.7. Open it with anndata and write it again.")
    layers = ({"X": file["X"]} if "X" in file else {}) | dict(file.get("layers", {}))
    matrix = layers[block := choose_block(layers, request)]
    if hasattr(matrix, "keys"):
        matrix = sparse_matrix(matrix, matrix.attrs["shape"].tolist(), matrix.attrs["encoding-type"][:3])
    columns = assay_columns("AnnData", matrix, _frame(file["obs"]), _frame(file["var"]), block, layers)
    return _with_logs(columns, file.get("uns", {}))


def _cells(node: Any) -> Any:
    """A column: plain, of categories, or with a mask of missing values."""
    if "categories" in node.attrs:  # As AnnData 0.7 wrote them.
        levels = node.file[node.attrs["categories"]]
        return pd.Categorical.from_codes(node[()], _cells(levels), bool(levels.attrs.get("ordered")))
    if not hasattr(node, "keys"):
        return node.asstr(errors="replace")[()] if node.dtype.kind in "OS" else node[()]
    if "codes" in node:
        ordered = bool(node.attrs["ordered"])
        return pd.Categorical.from_codes(node["codes"][()], _cells(node["categories"]), ordered)
    return pd.Series(_cells(node["values"])).convert_dtypes().mask(node["mask"][()]).array


def _frame(group: Any) -> pd.DataFrame:
    columns = {name: _cells(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, index=_cells(group[group.attrs["_index"]]))


def _joined(cell: Any) -> Any:
    """A lineage, which BIOM holds as a list of ranks, in one cell."""
    return "; ".join(map(str, filter(None, cell))) if isinstance(cell, list | np.ndarray) else cell


def _biom_table(axis: Any) -> pd.DataFrame:
    about = {name: list(_cells(node)) for name, node in axis.get("metadata", {}).items()}
    return pd.DataFrame(about, index=_cells(axis["ids"]))


def read_biom_json(content: bytes, request: Request) -> Columns:
    with library("json", "BIOM") as json:
        table = json.loads(content)
        samples, features = (
            pd.DataFrame([one.get("metadata") or {} for one in axis], [one["id"] for one in axis])
            for axis in (table["columns"], table["rows"])
        )
        if table.get("matrix_element_type") in {"str", "unicode"}:
            raise SiftvoteError("The BIOM table holds words. Give one of counts or abundances.")
        cells = np.array(table["data"], dtype=float)
        if table["matrix_type"] == "dense":
            return _biom_columns(cells.T, samples, features)
        feature, sample, amounts = cells.reshape(-1, 3).T
        places, shape = (sample.astype(int), feature.astype(int)), (len(samples), len(features))
        return _biom_columns(sparse.coo_array((amounts, places), shape=shape), samples, features)


def _biom_columns(matrix: Any, samples: pd.DataFrame, features: pd.DataFrame) -> Columns:
    """BIOM is made for counts. Fractions show that they were turned into something else."""
    columns = assay_columns("BIOM", matrix, samples.map(_joined), features.map(_joined), "table")
    amounts = columns.numbers[len(columns.metadata) :]
    columns.values = "counts" if (amounts == amounts.round()).all() else None
    return columns
