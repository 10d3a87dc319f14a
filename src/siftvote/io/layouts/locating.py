"""Finding the table in a rectangle of text cells: where its header is, and which way round it lies."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from siftvote.io.axis import axis_of
from siftvote.io.cells import NUMBER, WORD, fold, has_fraction, parse_numbers, text_array
from siftvote.io.columns import Columns
from siftvote.io.grid import HEAD_ROWS, SAMPLE_CELLS, Grid
from siftvote.io.layouts.exports import descriptions, filled_cells, turned_columns
from siftvote.io.layouts.headers import upright_columns
from siftvote.io.layouts.long_finding import names_samples
from siftvote.io.layouts.matching import FILE_ENDING, Affix
from siftvote.io.layouts.named import GENERAL, Layout, fitting, recognised, spread
from siftvote.io.layouts.place import Place, chosen_cells
from siftvote.io.layouts.sample_columns import is_block_title
from siftvote.io.layouts.sheets import Join, SampleSheet
from siftvote.io.names import name_words
from siftvote.io.request import Request

_REPEATING, _SAME = 0.6, 0.2  # Shares of distinct cells in a row.
_LEVELS = 4  # How many times as widely as samples the features differ in size.
# Headings that only a table with a row for each feature has.
_FEATURE_HEADING = re.compile(
    r"(row |average )?(m ?z|mzmed|pepmass|mass to charge)|(majority |pg )?protein (ids?|groups?)"
    r"|gene ?(ids?|names?|symbols?)|metabolite name|otu id|taxonomy id|biochemical"
)
_FIRST_HEADING = re.compile(r"gene|pathway|probe ?(set )?(id)?|feature id|id ref|metabolite|lipid ion")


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
    rows = list(map(filled_cells, head.head()))
    numbers, kinds = head.parse(head.decimal(request, guess=True))
    best = 0
    for i in range(1, len(rows)):
        old, new = (list(filter(None, rows[k])) for k in (best, i))
        is_worded = 2 * (kinds[:, i] == WORD).sum() >= len(new)
        if rows[i][0] and has_fraction(numbers[:, i]).any():
            break
        # A header may leave its corner blank, as R's does.
        is_fuller = len(new) > len(old) + (not is_worded or _variety(old) == 1) and len(set(new)) > len(
            set(old)
        )
        is_fuller |= len(new) >= len(old) and _variety(old[1:]) < _SAME and is_worded and _variety(new) > 0.9
        fills_corner = i > 1 and all(rows[i][:2]) and not any(any(row[:2]) for row in rows[:i])
        is_fuller |= fills_corner and is_worded and 2 * (kinds[:, i + 1 : i + 2] == NUMBER).sum() > len(new)
        if is_fuller and (is_worded or _variety(old) < _REPEATING) and (kinds[0, i] != NUMBER):
            best = i
        elif all(rows[i][:2]) and not is_worded:
            break
    return full[best]


def _join_across(
    grid: Grid, heading: int, sheet: SampleSheet, samples_in: str | None
) -> tuple[Join | None, bool]:
    """The row that names the sheet's samples, unless a column does so better, and whether either does."""
    headings = grid.row(heading)
    body = replace(grid, rows=grid.rows[heading + 1 : heading + 301])
    places = [j for j, name in enumerate(headings) if j < 30 or sheet.columns.has(name)]
    down = sheet.best_join((j, headings[j], body.column(j)) for j in places if samples_in != "columns")
    is_export = describes_features(headings)
    is_certain = down and down.share > 0.9 and down.merit > 2 and Affix() in down.blocks
    if samples_in == "rows" or (is_certain and not is_export and not any(map(str.isdecimal, headings[:30]))):
        return None, bool(down)
    rows = [heading, *range(heading - 1, -1, -1), *range(heading + 1, min(heading + 3, len(grid.rows)))]
    across = sheet.best_join((i, "", grid.row(i)) for i in rows if i <= heading or len(headings) < 5000)
    is_better = across and (down is None or across.merit + 0.4 * is_export > down.merit)
    return across if is_better else None, bool(across or down)


def locate(raw: Grid, request: Request) -> Place:
    """By the options, or else by a named layout, or else by where the expected names stand."""
    grid, header = chosen_cells(raw, request.cells, request.header_row)
    place = Place(raw, grid, header or 0, request.samples_in == "columns")
    asked, keys = request, set(map(fold, request.names[:200]))
    for layout, row in recognised(head := grid.head(), request):
        if row is None or (header in {None, row} and _may_be(layout, grid.row(row), keys)):
            place.layout, header = layout, header if row is None else row
            break
    if place.layout.samples_in is not None:
        request = request.with_options(samples_in=place.layout.samples_in)
    elif fitting(place.layout.also, (row[0] for row in head[1:])):  # Its signs are features' names.
        request = request.with_options(samples_in=request.samples_in or "columns")
    is_free = header is None and not (request.no_header or request.layout == "plain")
    grid = _with_whole_header(_with_joined_headings(grid), head) if is_free else grid
    filled = grid.filled(HEAD_ROWS + (header or 0))
    widths = filled.sum(axis=1)
    widths[0] += widths.max() == 2 and not filled[0, 0] and filled[1:, 0].all()  # Beside R's row names.
    full = np.flatnonzero(2 * widths > widths.max()).tolist()
    top = full[0] if is_free or request.no_header else min(full[0], header or 0)
    place.grid = replace(grid, columns=grid.columns[filled[top:].any(axis=0).argmax() :])
    if request.no_header:
        place.header = top
    elif not is_free:
        _orient(place, [header or 0], header or 0, keys, request)
    else:
        _orient(place, full, _heading_row(place.grid, full, request), keys, request)
    # A model that was trained without the layout may know its columns by another row's names.
    is_older = request.style.get("samples_in") == "rows" and "layout" not in request.style
    if (
        is_older
        and place.layout is not GENERAL
        and not (place.is_found or place.layout.table_text or place.layout.below)
    ):
        return locate(raw, asked.with_options(layout="general"))
    return place


def _may_be(layout: Layout, headings: list[str], keys: set[str]) -> bool:
    """Not if the target or a model's feature is a heading where samples should be, nor without any sample."""
    has_block = not layout.blocks or any(fitting(block, headings) for block in layout.blocks.values())
    return has_block and not (layout.samples_in == "columns" and _hits(headings, keys))


def _orient(place: Place, full: list[int], heading: int, keys: set[str], request: Request) -> None:
    """Settle the header, among the `full` rows, and which way round the table lies."""
    grid, top, is_joined = place.grid, full[0], False
    place.header = heading
    if request.sample_sheet is not None:
        join, is_joined = _join_across(grid, heading, request.sample_sheet, request.samples_in)
        if join:
            place.is_turned, place.is_found, place.join = True, True, join
            return
    headings = grid.row(heading)
    side = replace(grid, rows=grid.rows[top : top + 5000]).column(0)
    down = _hits(side, keys)
    is_export = request.style.get("samples_in") == "columns" or describes_features(headings)
    # Where features may be in rows, a row that names one is no header.
    is_anywhere = keys and not (request.is_new and (is_export or "long" in request.style))
    # A wide table's rows are searched in full only while nothing has been found in its first column.
    searched = replace(grid, columns=grid.columns[:1000]) if down else grid
    header, across = _row_with_most(keys, searched, full if is_anywhere else [heading], top)
    if header < heading and (_hits(headings, keys) >= across or is_joined):
        header = heading
    place.is_found, turned = bool(down or across or is_joined), down > across
    if not (request.is_new or is_joined or request.samples_in == "rows") and _is_described_above(
        grid, heading, keys
    ):
        turned = place.is_found = True
    elif request.samples_in is not None or is_joined or "long" in request.style:
        turned = request.samples_in == "columns"
    elif down == across == 1 and fold(side[header - top]) in keys:
        turned = _is_a_variable(grid.row(header)[1:], side[header - top + 1 :], header > top)
    elif not (place.is_found or request.sample_sheet or request.layout == "plain"):
        is_long = request.long or (describes_features(headings) and names_samples(headings))
        is_open = not (request.is_new or request.is_sheet)
        turned = not is_long and (is_export or (is_open and _has_levels_by_row(grid, heading, request)))
    place.header, place.is_turned = heading if turned else header, turned


def _is_a_variable(row: list[str], below: list[str], is_low: bool) -> bool:
    """Where a name heads a row and a column alike, whether the row has its values.

    Labels repeat, and names do not. Numbers are in no order, unlike an axis.
    """
    numbers, variety = axis_of(row), _variety(below)
    steps = np.sign(np.diff(numbers[np.isfinite(numbers)]))
    is_numeric = len(steps) >= max(5, 0.7 * len(row))
    if is_numeric and abs(steps.mean()) > 0.9:
        return False
    if _variety(row) < min(variety, _REPEATING):
        return True
    is_mixed = is_numeric and abs(steps.mean()) < 0.6 and variety > 0.9
    return bool(is_mixed and (is_low or (parse_numbers(text_array(below))[1] == WORD).mean() > 0.9))


def _row_with_most(keys: set[str], grid: Grid, rows: list[int], default: int) -> tuple[int, int]:
    """The first of the rows that holds most of the names, and how many it holds."""
    best, most = default, 0
    for i in rows[: max(3, SAMPLE_CELLS // len(grid.columns))]:
        if (hits := _hits(grid.row(i), keys)) > most:
            best, most = i, hits
        if 2 * most > len(keys):
            break
    return best, most


def _has_levels_by_row(grid: Grid, heading: int, request: Request) -> bool:
    """Whether a tall matrix's rows differ far more in size than its columns, as only features do."""
    rows = grid.rows[heading + 1 :]
    some = replace(grid, rows=rows[:: 1 + len(rows) // 200], columns=grid.columns[:200])
    numbers = some.parse(some.decimal(request, guess=True))[0]
    numbers = numbers[np.isfinite(numbers).mean(axis=1) > 0.5] if len(rows) >= 100 else numbers[:0]
    if not 4 <= len(numbers) < len(rows) or parse_numbers(text_array(grid.row(heading)[-1:]))[1] == NUMBER:
        return False
    ranks = pd.DataFrame(pd.Series(numbers.ravel()).rank().to_numpy().reshape(numbers.shape))
    by_row, by_column = ((one - one.median()).abs().median() for one in (ranks.mean(), ranks.mean(axis=1)))
    return bool(by_row > _LEVELS * by_column and ranks.nunique(axis=1).median() > 20)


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


def _with_whole_header(grid: Grid, head: list[list[str]]) -> Grid:
    """Where the annotations' headings stand in a row of their own, that row with the samples' names too."""
    filled = np.array(head[:30]) != ""
    top = int((2 * filled.sum(axis=1) > filled.sum(axis=1).max()).argmax())  # Below any titles.
    start, i = int(filled[top].argmax()), top + int(filled[top:, 0].argmax())
    if grid.respelt or not (start > 1 and filled[i, :2].all() and filled[i + 1 :, start + 1 :].any()):
        return grid
    # Columns of averages may follow the samples, with headings in the lower row alone.
    is_named = np.array(grid.row(top)) != ""
    stop = len(is_named) - int(is_named[::-1].argmax())
    rest = grid.row(i)[start + 1 : stop]
    is_nameless = not any(rest) or (len(set(rest)) == 1 and is_block_title(rest))  # Such as "Peak Height".
    if not (start < stop - 2 and is_named[start:stop].all() and is_nameless):
        return grid
    order, named = np.arange(len(grid.cells)), grid.columns[start + filled[i, start] : stop]
    order[grid.rows[i] + named] = grid.rows[top] + named
    return replace(grid, cells=grid.cells.take(order))


def read_place(place: Place, request: Request, notes: list[str]) -> Columns:
    request.seen.append(place)
    if place.is_turned and not request.no_header:
        return turned_columns(place, request, notes)
    return upright_columns(place, request, notes)


def to_columns(grid: Grid, request: Request, notes: list[str]) -> Columns:
    return read_place(locate(grid, request), request, notes)
