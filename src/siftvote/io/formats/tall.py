"""The quick way through a tall, plain CSV file: Arrow converts each block while it is still in the cache."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from siftvote.io.cells import BLANK, MISSING, MISSING_SPELLINGS, NUMBER, categories_of, parse_numbers
from siftvote.io.columns import Columns, check_size
from siftvote.io.grid import Grid
from siftvote.io.layout.headers import sample_rows
from siftvote.io.layout.locating import locate
from siftvote.io.request import Request

_CODED = pa.dictionary(pa.int32(), pa.large_string())


def _blocks(
    text: bytes, head: Grid, request: Request, types: dict[int, pa.DataType], decimal: str
) -> pa.RecordBatchReader:
    return arrow_csv.open_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(len(head.columns)))),
            skip_rows_after_names=int(request.header),
            use_threads=False,
        ),
        arrow_csv.ParseOptions(delimiter=head.separator, newlines_in_values=b'"' in text),
        arrow_csv.ConvertOptions(
            column_types={str(j): kind for j, kind in types.items()},
            include_columns=list(map(str, types)),
            null_values=["", *MISSING_SPELLINGS],
            decimal_point=decimal,
            check_utf8=False,
        ),
    )


def _distinct(blocks: list[pa.Array]) -> tuple[np.ndarray, pa.Array]:
    """Each row's code, and the distinct cells."""
    whole = pa.chunked_array(blocks).combine_chunks()
    whole = whole if whole.type == _CODED else whole.dictionary_encode()
    return whole.indices.to_numpy(), whole.dictionary


def _type_for(sample: Columns, j: int, request: Request) -> pa.DataType:
    """Numbers are converted at once, unless their text is likely to be needed, as a class's is."""
    cells, kinds = sample.spelling(j).categories, sample.kinds[j]
    is_numeric = (
        kinds.min() == NUMBER and kinds.max() <= MISSING and cells.str.fullmatch(r"[-+.,\w/?]*").all()
    )
    has_thousands = cells.str.contains("." if sample.style["decimal"] == "," else ",", regex=False).any()
    if is_numeric and not has_thousands and j != sample.find(request.target):
        return pa.float64()
    return _CODED if 4 * len(cells) < sample.n_rows else pa.large_string()


def tall_columns(text: bytes, head: Grid, request: Request, notes: list[str]) -> Columns | None:
    """`head` is the file's first rows. Gives None if they, or later ones, are not plain enough."""
    layout = locate(head, request)
    if layout.turned or layout.header or layout.left or text[:1] in b"\r\n":
        return None
    headings = head.row(0) if request.header else [str(j + 1) for j in range(len(head.columns))]
    body = replace(head, rows=head.rows[int(request.header) :])
    if (decimal := body.decimal(request, guess=True)) == "." and head.separator != "," and b"," in text:
        return None  # Only the whole file can show what those commas are.
    sample = body.as_columns(headings, decimal, request)
    if "marks" in sample.style:
        return None
    types = {j: _type_for(sample, j, request) for j in range(len(headings))}
    most_rows = 1 + text.count(b"\n" if b"\n" in text[:100_000] else b"\r")
    check_size(most_rows - 2, len(types))
    numbers, kinds = np.empty((len(types), most_rows)), np.empty((len(types), most_rows), np.uint8)
    texts: dict[int, list[pa.Array]] = {j: [] for j, kind in types.items() if kind != pa.float64()}
    n_rows = 0
    try:
        for block in _blocks(text, head, request, types, decimal):
            rows, n_rows = slice(n_rows, n_rows + len(block)), n_rows + len(block)
            if n_rows > most_rows:
                return None
            for j, cells in enumerate(block.columns):
                if j in texts:
                    texts[j].append(cells)
                else:
                    numbers[j, rows] = values = cells.to_numpy(zero_copy_only=False)
                    kinds[j, rows] = np.isnan(values).view(np.uint8) * BLANK
    except pa.ArrowInvalid:
        return None
    numbers, kinds = numbers[:, :n_rows], kinds[:, :n_rows]
    coded = {j: _distinct(texts.pop(j)) for j in list(texts)}
    for j, (codes, distinct) in coded.items():
        for whole, by_code in zip(
            (numbers, kinds), parse_numbers(distinct, decimal, request.format_1), strict=True
        ):
            is_uniform = np.array_equal(by_code[1:], by_code[:-1], equal_nan=True)
            whole[j] = by_code[0] if is_uniform else by_code.take(codes)

    @lru_cache(16)
    def spelling(j: int) -> pd.Categorical:
        if j in coded:
            codes, distinct = coded[j]
        else:
            codes, distinct = _distinct(
                [block[0] for block in _blocks(text, head, request, {j: pa.large_string()}, decimal)]
            )
        levels = categories_of(distinct)
        return pd.Categorical.from_codes(levels.codes.take(codes), dtype=levels.dtype, validate=False)

    style = sample.style | {"samples_in": "rows"}
    columns = Columns(headings, numbers, kinds, spelling, notes=notes + sample.notes, style=style)
    return sample_rows(columns, headings, body, has_target=True)
