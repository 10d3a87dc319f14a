"""An instrument's export: features in rows, samples in columns, and what describes each around them."""

import re
from dataclasses import astuple, replace
from itertools import compress

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.io.cells import MARKER, MISSING_SPELLINGS, NUMBER, WORD, fold
from siftvote.io.columns import Columns
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.annotations import annotations_of, feature_names, flagged
from siftvote.io.layouts.headers import is_total
from siftvote.io.layouts.sample_columns import Export, is_block_title, sample_columns, spread
from siftvote.io.layouts.sheets import Join
from siftvote.io.request import Request

_PROFILE_ROWS = 300
_KEYED = re.compile(r"([^:]{1,60}): ?(.*)")
_KEYED_ROW = re.compile(r"(?i)characteristics|^factors$")  # Their cells are like "state: ill".


def filled_cells(cells: list[str]) -> list[str]:
    """Cells with "" for those that say they are missing, as R fills the corner of an export."""
    return ["" if cell in MISSING_SPELLINGS or cell == "na" else cell for cell in cells]


def descriptions(above: list[list[str]], first: int) -> dict[str, list[str]]:
    """By name, what the rows above the headings say of each column. Samples begin at column `first`."""
    found: dict[str, list[str]] = {}
    for number, row in enumerate(above, 1):
        label = next(filter(None, row[:first][::-1]), "")
        if not any(row[first:]) or (not label and is_block_title(row)):
            continue
        cells = [[_KEYED.fullmatch(part) for part in cell.split(" | ")] for cell in row]
        if _KEYED_ROW.search(label) and any(map(any, cells)):
            for j, matches in enumerate(cells):
                for match in filter(None, matches):
                    found.setdefault(match[1], [""] * len(row))[j] = match[2]
        else:
            found.setdefault(label.lstrip("!") or f"row {number}", row if label else spread(row))
    return found


def _labelled(grid: Grid, header: int, above: list[list[str]], target: str | None) -> np.ndarray:
    """The columns that have a cell in the target's row, or else in a whole row that describes samples."""
    side = list(map(fold, replace(grid, rows=grid.rows[header : header + 5000]).column(0)))
    labels = [fold(next(filter(None, row), "")) for row in above]
    rows = [row for row, label in zip(above, labels, strict=True) if label == fold(target or "") != ""]
    if target and fold(target) in side:
        rows.append(filled_cells(grid.row(header + side.index(fold(target)))))
    for row in above:
        filled = np.flatnonzero(np.array(row) != "")
        if len(filled) > 2 and np.ptp(filled) < len(filled) and filled[-1] > 0.8 * len(row) - 1:
            rows.append(row)
    known = np.array(rows[0]) != "" if rows else np.zeros(len(grid.columns), dtype=bool)
    known[known.argmax()] = False
    for row in above:
        known &= ~np.isin(row, ["Average", "Stdev"])
    return known


def _count_worded_rows(body: Grid, samples: np.ndarray, request: Request) -> int:
    """How many rows of words lie between the headings and the numbers."""
    head = replace(body, rows=body.rows[:HEAD_ROWS], columns=body.columns[samples][:200])
    kinds = head.parse(head.decimal(request, guess=True))[1]
    is_worded = (kinds == WORD).any(axis=0) & (kinds != NUMBER).all(axis=0)
    return int(is_worded.argmin()) if is_worded.mean() < 0.5 else 0


def _count_coded_rows(body: Grid, annotations: np.ndarray, has_sheet: bool) -> int:
    """How many of the first rows describe the samples in numbers, as a class of 0 or 1 does."""
    head = replace(body, rows=body.rows[:HEAD_ROWS], columns=body.columns[annotations])
    for i, row in enumerate(map(head.row, range(len(head.rows)))):
        is_class = has_sheet and bool(row) and fold(row[0]) in {"label", "class", "group"}
        if not (is_class or set(row[1:]) == {"na"}):  # GCT gives such rows "na" for annotations.
            return i
    return 0


def _are_features(values: Columns, about: Columns, notes: list[str]) -> np.ndarray:
    """All rows but gaps between parts of the table, a row of units and a row of totals."""
    is_numeric = values.kinds.min(axis=1) == NUMBER
    is_kept = (
        is_numeric | (values.kinds.max(axis=1) > MARKER) | np.isin(about.kinds, [NUMBER, WORD]).any(axis=0)
    )
    if len(is_kept) > 3 and not is_numeric[0]:
        has_numbers = (about.kinds[:, 1:] == NUMBER).mean(axis=1) > 0.9
        is_kept[0] &= not (has_numbers & (about.kinds[:, 0] == WORD)).any()
    last_names = (str(about.spelling(j)[-1]) for j in range(min(len(about.names), 5)))
    if len(is_kept) > 3 and any(is_total(name, values.numbers.T) for name in last_names):
        is_kept[-1] = False
        notes.append("Skipped the row of totals below the table.")
    return is_kept


def _features(body: Grid, about: Columns, samples: np.ndarray, request: Request, notes: list[str]) -> Columns:
    """The rows of `body` as columns, named and annotated from the columns `about` them."""
    is_verbatim = request.style.get("is_verbatim")
    is_plain = is_verbatim or len(about.names) == 1
    names = about.texts(0).tolist() if is_plain else feature_names(about, set(request.names))
    if is_verbatim:
        names = [name or f"column {k + 2}" for k, name in enumerate(names)]
    is_real = np.ones(len(names), dtype=bool) if request.is_new else ~flagged(about)
    if n_flagged := int((~is_real).sum()):
        shown = listing(about.texts(0)[~is_real], 3)
        notes.append(f"Left out {count(n_flagged, 'feature')} flagged as decoys or contaminants: {shown}.")
    values = replace(body, rows=body.columns[samples], columns=body.rows)
    features = values.as_columns(names, values.decimal(request), request, notes)
    kept = np.flatnonzero(is_real & _are_features(features, about, notes))
    if not len(kept):
        raise SiftvoteError(
            "Every feature is empty, or flagged as a decoy or a contaminant. Check the export."
        )
    features = features.select(kept.tolist())
    features.annotations = annotations_of(about.take(kept), features.names)
    return features


def turned_columns(grid: Grid, header: int, join: Join | None, request: Request, notes: list[str]) -> Columns:
    """The samples as rows. `header` is the row of headings, and `join` matches some row to the sheet."""
    headings, above = grid.row(header), [filled_cells(grid.row(i)) for i in range(header)]
    body = replace(grid, rows=grid.rows[header + 1 :])
    if not len(body.rows):
        raise SiftvoteError("The table has column names but no rows. Check that the export finished.")
    some = replace(body, rows=body.rows[:: max(1, len(body.rows) // _PROFILE_ROWS)])
    export = Export(headings, above, *some.parse(some.decimal(request, guess=True)))
    if join is None:
        labelled = _labelled(grid, header, above, request.target)
        if (has_numbers := (export.kinds == NUMBER).mean(axis=1))[labelled].max(initial=0) > 0.5:
            labelled &= (has_numbers > 0) | (export.kinds != WORD).all(axis=1)
    else:
        labelled = np.isin(grid.row(join.place), [name for pairs in join.blocks.values() for name in pairs])
    on_headings = join if join is not None and join.place == header else None
    samples, annotations, affixes, block = sample_columns(export, request, on_headings, labelled, notes)
    # A plain table that merely lies on its side keeps its rows of words as features.
    is_plain = annotations.sum() == 1 and annotations[0] and join is None and body.row(0)[0] != "Factors"
    is_plain = bool(request.style.get("is_verbatim") or is_plain)
    n_worded = _count_worded_rows(body, samples, request) if not is_plain else 0
    if not is_plain:
        n_worded += _count_coded_rows(replace(body, rows=body.rows[n_worded:]), annotations, join is not None)
    for row in map(body.row, range(n_worded)):
        if not row[0].startswith("#"):
            above.append([row[0], *np.where(samples, row, "")[1:].tolist()])
    body = replace(body, rows=body.rows[n_worded:])

    if annotations.any():
        beside = replace(body, columns=body.columns[annotations])
        about = beside.as_columns(
            list(compress(headings, annotations)), beside.decimal(request, True), request
        )
    else:
        about = Columns.typed(["row"], np.arange(1.0, len(body.rows) + 1)[None], {})
    features = _features(body, about, samples, request, notes)

    described = descriptions(above, int(samples.argmax()))
    ids = [affixes[0].strip(heading) for heading in headings]
    has_ids = join is not None or len(set(compress(ids, samples))) > samples.sum() / 2
    has_ids &= fold(headings[0]) not in map(fold, request.names)
    id_name = headings[0] if not has_ids or (is_plain and not header and headings[0]) else "sample"
    if has_ids and fold(id_name) in map(fold, [request.target or "", *described]):
        id_name = "sample heading"
    rows = {id_name: ids} | {name: cells for name, cells in described.items() if name != id_name}
    top = Grid.of_rows([[cells[j] for cells in rows.values()] for j in np.flatnonzero(samples)])
    columns = top.as_columns(list(rows), features.style["decimal"], request).beside(features)
    columns.notes, columns.annotations = notes, features.annotations
    columns.metadata = set(range(int(not has_ids), len(rows)))
    columns.id = columns.names[0] if has_ids else None
    columns.style = features.style | {
        "samples_in": "columns",
        "block": block,
        "affixes": list(map(astuple, affixes)),
        "annotations": about.names,
        "is_first_a_sample": bool(samples[0]),
    }
    notes.append("Samples are in columns, so the table was turned: its rows are called columns here.")
    if len(about.names) > 1:
        notes.append(f"These describe the features, and are not samples: {listing(about.names, 8)}.")
    if described:
        notes.append(f"These rows describe the samples, and are not features: {listing(described, 8)}.")
    return columns
