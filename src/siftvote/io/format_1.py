"""What cells meant to a model of format 1, which must keep predicting as it did."""

import re

import numpy as np
import pyarrow.compute as pc

from siftvote.io.cells import ABOVE, BELOW, MARKER, NUMBER, WORD, flags, parse_numbers, text_array
from siftvote.io.columns import Columns


def reread_as_format_1(table: Columns, features: list[str]) -> None:
    """5% is 0.05, (1) is no number, a cell below a limit is missing, and a file has one decimal mark."""
    if table.style.get("samples_in") == "columns":  # A row without a name was numbered with the header.
        table.rename([re.sub(r"(?<=^column )\d+$", lambda k: str(int(k[0]) + 1), one) for one in table.names])
    table.repeated = set()
    table.style.pop("marks", None)
    if not (read := [j for j in map(table.find, features) if j is not None and j not in table.declared]):
        return
    texts = np.concatenate([table.texts(j) for j in read])
    cells = pc.utf8_trim(text_array(texts), " $€£")
    numbers, kinds = map(np.array, parse_numbers(cells, table.style.get("decimal", ".")))
    numbers[flags(pc.ends_with(cells, "%"))] /= 100
    kinds[(kinds == NUMBER) & flags(pc.match_substring_regex(cells, r"^\(|-$|^-[$€£]"))] = WORD
    kinds[np.isin(kinds, [BELOW, ABOVE]) | flags(pc.match_substring_regex(cells, r"^[<≤]=? ?-?[.,]?\d"))] = (
        MARKER
    )
    table.numbers[read] = np.where(kinds == NUMBER, numbers, np.nan).reshape(len(read), -1)
    table.kinds[read] = kinds.reshape(len(read), -1)
