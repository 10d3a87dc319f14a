"""Finding the table in a rectangle of text cells: where its header is, and which way round it lies."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.io.cells import NUMBER, WORD, fold, has_fraction
from siftvote.io.columns import Columns
from siftvote.io.grid import HEAD_ROWS, SAMPLE_CELLS, Grid
from siftvote.io.layouts.exports import descriptions, filled_cells, turned_columns
from siftvote.io.layouts.feature_rows import without_feature_rows
from siftvote.io.layouts.headers import is_answer_row, sample_rows
from siftvote.io.layouts.long_tables import names_samples
from siftvote.io.layouts.matching import FILE_ENDING, Affix
from siftvote.io.layouts.sample_columns import is_block_title, spread
from siftvote.io.layouts.sheets import Join, SampleSheet
from siftvote.io.names import name_words
from siftvote.io.request import Request

_REPEATING, _SAME = 0.6, 0.2  # Shares of distinct cells in a row.
# Headings that only a table with a row for each feature has.
_FEATURE_HEADING = re.compile(
    r"(row |average )?(m ?z|mzmed|pepmass|mass to charge)|(majority |pg )?protein (ids?|groups?)"
    r"|gene ?(ids?|names?|symbols?)|metabolite (name|identification)|alignment id|id ref|#? ?otu id"
    r"|clade name|taxonomy id|biochemical"
)
_FIRST_HEADING = re.compile(
    r"(# )?(gene( family)?|pathway|probe ?(set )?(id)?|feature id|metabolite|lipid ion)"
)
_SAMPLE_NAME = re.compile(r"sample ?(id|name|identification)")


@dataclass
class Layout:
    """The header's row, the first column, whether samples lie in columns, and whether a name was found."""

    header: int
    left: int
    turned: bool
    is_found: bool = False
    join: Join | None = None


def _hits(cells: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(fold, cells)))


def _variety(cells: list[str]) -> float:
    filled = [cell for cell in cells if cell.strip()]
    return len(set(filled)) / len(filled) if filled else 1.0


def describes_features(headings: list[str]) -> bool:
    """Whether these can only be the headings of a table with a row for each feature."""
    words = list(map(name_words, headings[:30]))
    return (
        any(map(_FEATURE_HEADING.fullmatch, words))
        or bool(_FIRST_HEADING.fullmatch(words[0]))
        or sum(bool(FILE_ENDING.search(heading)) for heading in headings[:100]) > 2
    )


def _heading_row(grid: Grid, full: list[int], request: Request) -> int:
    """Where an export's headings are: below the rows that describe only its samples."""
    head = replace(grid, rows=grid.rows[full], columns=grid.columns[:200])
    rows = [filled_cells(head.row(i)) for i in range(len(full))]
    start = next((i for i, row in enumerate(rows) if not row[0].startswith("!")), 0)
    numbers, kinds = head.parse(head.decimal(request, guess=True))
    best = start
    for i in range(start + 1, len(rows)):
        old, new = (list(filter(None, rows[k])) for k in (best, i))
        is_worded = 2 * (kinds[:, i] == WORD).sum() >= len(new)
        if rows[i][0] and has_fraction(numbers[:, i]).any():
            break
        is_fuller = len(new) > len(old) + (not is_worded) and len(set(new)) > len(set(old))
        is_fuller |= len(new) >= len(old) and _variety(old[1:]) < _SAME and is_worded and _variety(new) > 0.9
        if is_fuller and (is_worded or _variety(old) < _REPEATING) and (kinds[0, i] != NUMBER):
            best = i
        elif all(rows[i][:2]) and not is_worded:
            break
    return full[best]


def _join_across(grid: Grid, heading: int, sheet: SampleSheet) -> tuple[Join | None, bool]:
    """The row that names the sheet's samples, unless a column does so better, and whether either does."""
    headings = grid.row(heading)
    body = replace(grid, rows=grid.rows[heading + 1 : heading + 301])
    places = [j for j, name in enumerate(headings) if j < 30 or sheet.columns.has(name)]
    down = sheet.best_join((j, headings[j], body.column(j)) for j in places)
    is_export = describes_features(headings)
    is_certain = down and down.share > 0.9 and down.merit > 2 and Affix() in down.blocks
    if is_certain and not is_export and not any(map(str.isdecimal, headings[:30])):
        return None, True
    rows = [heading, *range(heading - 1, -1, -1), *range(heading + 1, min(heading + 3, len(grid.rows)))]
    across = sheet.best_join((i, "", grid.row(i)) for i in rows if i <= heading or len(headings) < 5000)
    is_better = across and (down is None or across.merit + 0.4 * is_export > down.merit)
    return across if is_better else None, bool(across or down)


def locate(grid: Grid, request: Request) -> Layout:
    filled = grid.filled(HEAD_ROWS)
    if not filled.any():
        raise SiftvoteError("The table is empty. Check that the export finished.")
    widths = filled.sum(axis=1)
    full = np.flatnonzero(2 * widths > widths.max()).tolist()
    top = full[0]
    left = int(filled[top:].any(axis=0).argmax())
    turned = request.samples_in == "columns"
    if request.no_header:
        return Layout(top, left, turned)
    grid = replace(grid, columns=grid.columns[left:])
    if top and not turned and is_answer_row(grid.row(top)):  # Few questions, each with many parts.
        return Layout(top - 1, left, False, True)
    heading = _heading_row(grid, full, request)
    is_joined = False
    if request.sample_sheet is not None and request.samples_in != "rows":
        join, is_joined = _join_across(grid, heading, request.sample_sheet)
        if join:
            return Layout(heading, left, True, True, join)

    keys, headings = set(map(fold, request.names[:200])), grid.row(heading)
    side = replace(grid, rows=grid.rows[top : top + 5000]).column(0)
    down = _hits(side, keys)
    is_export = request.style.get("samples_in") == "columns" or describes_features(headings)
    is_export |= side[1:2] == ["Factors"]
    # Where features may be in rows, a row that names one is no header.
    is_anywhere = keys and not (request.is_new and (is_export or "long" in request.style))
    # A wide table's rows are searched in full only while nothing has been found in its first column.
    searched = replace(grid, columns=grid.columns[:1000]) if down else grid
    header, across = _row_with_most(keys, searched, full if is_anywhere else [heading], top)
    if header < heading and (_hits(headings, keys) >= across or is_joined):
        header = heading
    is_found = bool(down or across or is_joined)
    if request.samples_in is not None or is_joined:
        return Layout(heading if turned else header, left, turned, is_found)
    if not request.is_new and _is_described_above(grid, heading, keys):
        turned = is_found = True
    elif down == across == 1 and fold(side[header - top]) in keys:
        # The name heads a row and a column alike. Labels repeat, and names do not.
        turned = _variety(grid.row(header)[1:]) < min(_variety(side[header - top + 1 :]), _REPEATING)
    elif is_found:
        turned = down > across
    elif request.sample_sheet is None:
        is_long = (
            request.long
            or "long" in request.style
            or (describes_features(headings) and names_samples(headings))
        )
        turned = (is_export and not is_long) or _nearly_heads_a_row(keys, grid, top, side)
    return Layout(heading if turned else header, left, turned, is_found)


def _row_with_most(keys: set[str], grid: Grid, rows: list[int], default: int) -> tuple[int, int]:
    """The first of the rows that holds most of the names, and how many it holds."""
    best, most = default, 0
    for i in rows[: max(3, SAMPLE_CELLS // len(grid.columns))]:
        if (hits := _hits(grid.row(i), keys)) > most:
            best, most = i, hits
        if 2 * most > len(keys):
            break
    return best, most


def _nearly_heads_a_row(keys: set[str], grid: Grid, top: int, side: list[str]) -> bool:
    """Whether the target is a misspelt row of labels. The error can then suggest the right name."""
    heads = [fold(cell) for cell in side[1:HEAD_ROWS]]
    near = get_close_matches(next(iter(keys)), heads, n=1, cutoff=0.75) if len(keys) == 1 else []
    return any(
        _variety(grid.row(top + 1 + heads.index(one))[1:]) < _REPEATING < _variety(side) for one in near
    )


def _is_described_above(grid: Grid, heading: int, keys: set[str]) -> bool:
    """Whether a row above the headings begins with one of the names, and goes on with a cell per sample."""
    headings = grid.row(heading)
    if _hits(headings, keys):
        return False
    for row in (filled_cells(grid.row(i)) for i in range(heading)):
        first = next((j for j, cell in enumerate(row) if cell), len(row)) + 1
        named = descriptions([row], first) if all(headings[first - 1 : first + 1]) else {}
        if any(fold(name) in keys and sum(map(bool, cells[first:])) > 2 for name, cells in named.items()):
            return True
    return False


def _with_joined_headings(grid: Grid) -> Grid:
    """Where each name spans several figures, such as "RT" and "Area", the two rows as one of headings."""
    for i in range(1, min(len(grid.rows), 6)):
        uses = Counter(filter(None, replace(grid, columns=grid.columns[:200]).row(i)))
        if (
            not any(n > 1 and is_block_title([cell]) for cell, n in uses.items())
            or _variety([*uses.elements()]) > 0.7
        ):
            continue
        lower, upper = grid.row(i), spread(grid.row(i - 1))
        joined = [
            f"{name} {cell}" if uses[cell] > 1 else cell for name, cell in zip(upper, lower, strict=True)
        ]
        if _variety(joined) == 1 and len(set(upper)) < len(upper) / 2 + 2:
            respelt = dict(zip((grid.rows[i] + grid.columns).tolist(), joined, strict=True))
            return replace(grid, rows=np.delete(grid.rows, i - 1), respelt=respelt)
    return grid


def to_columns(grid: Grid, request: Request, notes: list[str]) -> Columns:
    grid = _with_joined_headings(grid) if not request.no_header else grid
    n_about = 0
    if not request.no_header and request.samples_in != "columns":
        grid, n_about = without_feature_rows(grid, notes)
    layout = locate(grid, request)
    grid = replace(grid, columns=grid.columns[layout.left :])
    if layout.turned and not request.no_header:
        return turned_columns(grid, layout.header, layout.join, request, notes)
    if skipped := int(grid.filled(layout.header).any(axis=1).sum()):
        notes.append(f"Skipped {count(skipped, 'title row')} above the table.")
    grid = replace(grid, rows=grid.rows[layout.header :])
    if layout.turned:
        grid = replace(grid, rows=grid.columns, columns=grid.rows)
    headings = grid.row(0) if not request.no_header else [str(j + 1) for j in range(len(grid.columns))]
    body = replace(grid, rows=grid.rows[int(not request.no_header) :])
    columns = body.as_columns(headings, body.decimal(request), request, notes)
    columns.style["samples_in"] = "columns" if layout.turned else "rows"
    about = columns.names[:n_about]
    columns = sample_rows(columns, headings, body, bool(request.names) or request.sample_sheet is not None)
    if about := [name for name in about if columns.has(name)]:
        columns.metadata.update(map(columns.require, about))
        columns.id = next((name for name in about if _SAMPLE_NAME.fullmatch(name_words(name))), None)
        columns.notes.append(f"These describe the samples, and are not features: {listing(about, 8)}.")
    return columns
