"""Data frames, and the Parquet files that hold them."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa

from siftvote.core.errors import SiftvoteError
from siftvote.io.columns import Columns, check_size
from siftvote.io.grid import Request


def read_frame(frame: object, request: Request) -> tuple[Columns, str]:
    """The columns of a pandas frame, or of any that narwhals knows, and a checksum of its content."""
    if not isinstance(frame, pd.DataFrame):
        import narwhals

        wrapped = narwhals.from_native(frame, pass_through=True)
        if not isinstance(wrapped, narwhals.DataFrame | narwhals.LazyFrame):
            raise SiftvoteError(f"A {type(frame).__name__} cannot be read. Give a path or a data frame.")
        frame = wrapped.lazy().collect().to_pandas()
    if 0 in frame.shape:
        raise SiftvoteError(f"The data frame has {len(frame)} rows and {frame.shape[1]} columns.")
    columns = _frame_columns(frame, request)
    checksum = hashlib.sha256("\0".join(columns.names).encode())
    checksum.update(np.ascontiguousarray(columns.numbers))
    for j in np.flatnonzero(np.isnan(columns.numbers[:, :100]).all(axis=1)).tolist():
        checksum.update(pd.util.hash_array(columns.spelling(j)))
    return columns, checksum.hexdigest()


def read_parquet(content: bytes, request: Request) -> Columns:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError, LookupError, TypeError) as error:
        raise SiftvoteError("The Parquet file is damaged or cut short. Copy it again.") from error
    columns = _frame_columns(frame, request)
    columns.notes.insert(0, "Read as Parquet.")
    return columns


def _frame_columns(frame: pd.DataFrame, request: Request) -> Columns:
    """An index may name the rows, but is no feature. One that just numbers them is passed over."""
    index = frame.index
    if index.name is None and index.dtype.kind in "iu":
        return Columns.from_frame(frame)
    levels = index.to_frame(index=False)
    levels.columns = ["index" if name is None else name for name in index.names]
    levels = levels.loc[:, ~levels.columns.isin(frame.columns)]
    columns = Columns.from_frame(pd.concat([levels, frame.reset_index(drop=True)], axis=1))
    columns.metadata = set(range(levels.shape[1]))
    if levels.shape[1] == 1 and index.is_unique:
        columns.id = columns.names[0]
    return columns
