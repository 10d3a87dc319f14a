"""Data frames, and the Parquet files that hold them."""

import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa

from siftvote.core.errors import SiftvoteError
from siftvote.io.cells import fold, spell, text_array
from siftvote.io.columns import Columns, check_size
from siftvote.io.formats.annotated import is_anndata, read_anndata
from siftvote.io.grid import Grid
from siftvote.io.layouts.locating import locate, to_columns
from siftvote.io.request import Request


def _as_pandas(frame: object) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        return frame
    import narwhals

    wrapped = narwhals.from_native(frame, pass_through=True)
    if not isinstance(wrapped, narwhals.DataFrame | narwhals.LazyFrame):
        raise SiftvoteError(f"A {type(frame).__name__} cannot be read. Give a path or a data frame.")
    return wrapped.lazy().collect().to_pandas()


def read_frame(source: object, request: Request) -> tuple[Columns, str]:
    """The columns of a pandas frame, or of any that narwhals knows, and a checksum of its content."""
    if is_anndata(source):
        columns = read_anndata(source, request)
    elif 0 in (frame := _as_pandas(source)).shape:
        raise SiftvoteError(f"The data frame has {len(frame)} rows and {frame.shape[1]} columns.")
    else:
        columns = frame_columns(frame, request)
    checksum = hashlib.sha256("\0".join(columns.names).encode())
    checksum.update(np.ascontiguousarray(columns.numbers).data)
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
    columns = frame_columns(frame, request)
    columns.notes.insert(0, "Read as Parquet.")
    return columns


def frame_columns(frame: pd.DataFrame, request: Request) -> Columns:
    """An index may name the rows, but is no feature. One that just numbers them is passed over."""
    index, n_levels = frame.index, 0
    if index.nlevels > 1 or index.name is not None or index.dtype.kind not in "iu":
        levels = index.to_frame(index=False)
        levels.columns = ["index" if name is None else name for name in index.names]
        levels = levels.loc[:, ~levels.columns.isin(frame.columns)]
        frame, n_levels = pd.concat([levels, frame.reset_index(drop=True)], axis=1), levels.shape[1]
    if _lies_in_columns(frame, request):
        return to_columns(_grid(frame), request.with_options(decimal="."), [])
    columns = Columns.from_frame(frame)
    columns.metadata = set(range(n_levels))
    if n_levels == 1 and index.is_unique:
        columns.id = columns.names[0]
    return columns


def _lies_in_columns(frame: pd.DataFrame, request: Request) -> bool:
    if request.samples_in is not None:
        return request.samples_in == "columns"
    named = {fold(str(name)) for name in frame.columns}
    if request.sample_sheet is None and (not request.names or not named.isdisjoint(map(fold, request.names))):
        return False
    return locate(_grid(frame.head(300)), request.with_options(decimal=".")).is_turned


def _grid(frame: pd.DataFrame) -> Grid:
    """The frame as a file would hold it."""
    is_number = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    values = frame.iloc[:, is_number].to_numpy(dtype=np.float64, na_value=np.nan).T
    numbers = pa.array(values.ravel(), from_pandas=True).cast(pa.large_string()).fill_null("")
    others = frame.iloc[:, ~is_number].astype(object)
    texts = text_array(map(spell, others.where(others.notna(), None).to_numpy().T.ravel().tolist()))
    order = np.argsort(np.argsort(~is_number, kind="stable"))
    n_rows, width = frame.shape
    # Each column's cells follow its heading.
    places = np.column_stack([n_rows * width + np.arange(width), order[:, None] * n_rows + np.arange(n_rows)])
    cells = pa.concat_arrays([numbers, texts, text_array(map(str, frame.columns))]).take(places.ravel())
    return Grid(cells, np.arange(n_rows + 1), np.arange(width) * (n_rows + 1))
