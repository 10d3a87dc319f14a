"""A matrix with a table about its samples and one about its features, as several formats hold them."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.notices import setting
from siftvote.core.text import listing
from siftvote.io.columns import Columns, check_size
from siftvote.io.layouts.annotations import annotations_of
from siftvote.io.request import Request

# What Bioconductor and scanpy mean by these names of a matrix.
_VALUES_BY_NAME = {"counts": "counts", "logcounts": "log2"}


def choose_block(names: Collection[str], request: Request) -> str:
    """The matrix that was asked for, or trained on, or else the first."""
    if not names:
        raise SiftvoteError("The file holds no matrix of measurements. Save it again with one.")
    if request.block is not None:
        check_choice("block", request.block, names)
    wanted = request.block or request.style.get("block", "")
    if wanted and wanted not in names and (len(names) > 1 or request.style.get("had_blocks")):
        choices = " or ".join(setting(block=name) for name in names)
        raise SiftvoteError(f"The model was trained on {wanted!r}, which is not here. Set {choices}.")
    return wanted if wanted in names else next(iter(names))


def sparse_matrix(parts: Any, shape: Collection[int], form: str = "csc") -> Any:
    check_size(*shape)
    arrays = tuple(parts[name][()] for name in ("data", "indices", "indptr"))
    matrix = (sparse.csr_array if form == "csr" else sparse.csc_array)(arrays, shape=tuple(shape))
    matrix.check_format(full_check=True)  # SciPy trusts the indices, and would write beyond its array.
    return matrix


def assay_columns(
    format_name: str,
    matrix: Any,
    samples: pd.DataFrame,
    features: pd.DataFrame,
    block: str,
    blocks: Collection[str] = (),
) -> Columns:
    """`matrix`, dense or sparse, has a row for each sample. The two tables are indexed by the names."""
    if matrix.shape != (len(samples), len(features)) or 0 in matrix.shape:
        raise SiftvoteError(
            f"The matrix is {' by '.join(map(str, matrix.shape))}, for {len(samples):,} samples and "
            f"{len(features):,} features. Check that the export finished."
        )
    check_size(*matrix.shape)
    dense = matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
    measured = Columns.typed(list(map(str, features.index)), np.array(dense.T, float, order="C"), {})
    about = samples.reset_index(drop=True).rename(columns=str)
    about = about.rename(columns={name: f"{name} (sample)" for name in {*about} & {*measured.names}})
    key = "sample name" if "sample" in about else "sample"
    about.insert(0, key, samples.index.astype(str), allow_duplicates=True)
    columns = Columns.from_frame(about).beside(measured)
    columns.id, columns.metadata = key, set(range(about.shape[1]))
    columns.style |= {"block": block, "had_blocks": len(blocks) > 1}
    columns.values = _VALUES_BY_NAME.get(block)
    if features.shape[1]:
        columns.annotations = annotations_of(Columns.from_frame(features), measured.names)
    columns.notes.append(f"Read as {format_name}.")
    if others := [setting(block=name) for name in blocks if name != block]:
        columns.notes.append(f"The measurements are {block!r}. For others, set {' or '.join(others)}.")
    if about.shape[1] > 1:
        columns.notes.append(f"These describe the samples, and are not features: {listing([*about][1:], 8)}.")
    return columns
