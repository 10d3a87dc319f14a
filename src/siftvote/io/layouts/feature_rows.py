"""Kits' tables, with samples in rows and, beside the header, indented rows that describe the features."""

import re
from dataclasses import replace

import numpy as np

from siftvote.core.text import listing
from siftvote.io.grid import HEAD_ROWS, Grid

_LEAST_INDENT = 3
_DESCRIPTION = re.compile(r"(?i)(lod|[lu]?loq|units?)\b")


def without_feature_rows(grid: Grid, notes: list[str]) -> tuple[Grid, int]:
    """The table under one row of headings, and how many of its first columns describe the samples.

    Each indented row has its label, such as "LOD" or "UniProt", just before the first feature.
    """
    filled = grid.filled(HEAD_ROWS)
    if not filled.size:
        return grid, 0
    indents, widths = filled.argmax(axis=1), filled.sum(axis=1)
    is_indented = (indents >= _LEAST_INDENT) & (widths > 3) & (2 * widths > filled.shape[1] - indents)
    first = end = int(is_indented.argmax())
    indent = int(indents[first])
    while end < len(filled) and indents[end] == indent:
        end += 1
    if not is_indented.any() or end == len(filled) or not filled[end, :indent].any():
        return grid, 0
    labels = [grid.row(i)[indent] for i in range(first, end)]
    if not all(label[:1].isalpha() for label in labels):  # Samples whose first cells are missing.
        return grid, 0
    if filled[end, :indent].all() and not filled[end, indent:].any():
        # The header names only the samples' own columns, and the first indented row names the features.
        places = grid.rows[end] + grid.columns[indent + 1 :]
        respelt = dict(zip(places.tolist(), grid.row(first)[indent + 1 :], strict=True))
        grid = replace(grid, rows=grid.rows[end:], respelt=respelt)
    elif first and filled[first - 1].all() and (2 * widths[: first - 1] < filled.shape[1]).all():
        if not any(_DESCRIPTION.match(label) for label in labels):
            return grid, 0
        grid = replace(grid, rows=np.delete(grid.rows, slice(first, end)))
    else:
        return grid, 0
    notes.append(f"Skipped the rows that describe the features: {listing(labels, 8)}.")
    return grid, indent + 1
