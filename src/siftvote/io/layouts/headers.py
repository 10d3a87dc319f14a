"""A table with samples in rows, and the rows around them that are no samples."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, NUMBER, WORD, fold
from siftvote.io.columns import Columns
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.annotations import annotations_of, note_dropped
from siftvote.io.layouts.named import fitting, label_variables
from siftvote.io.layouts.place import Place
from siftvote.io.layouts.sample_columns import TOTAL, choose_block, ranked_blocks
from siftvote.io.request import Request
from siftvote.io.roles.limits import BOUND

_STATISTICS = {"lod", "loq", "lloq", "uloq", "mean", "average", "median", "sd", "min", "max"}
_MOST_HEADER_ROWS = 6


def _is_second_axis(numbers: np.ndarray) -> bool:
    """Whether the first row, unlike the next, only rises or falls, as wavelengths below wavenumbers do.

    So does a sample that the features were sorted by, but its values lie among those of the others.
    """
    steps = np.diff(known := numbers[np.isfinite(numbers).all(axis=1)], axis=0)
    is_steady = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    if (steps[:, 0] != 0).sum() <= 50 or len(is_steady) < 3 or not is_steady[0] or is_steady[1:].any():
        return False
    from scipy.stats import ks_2samp

    return bool(ks_2samp(known[:, 0], known[:, 1:].ravel(), method="asymp").statistic > 0.5)


def _count_worded_rows(columns: Columns, head: list[list[str]]) -> int:
    """How many of the first rows have words above numbers. Long ones label the columns, unlike units."""
    kinds = columns.kinds[:, : 2 * HEAD_ROWS]
    if set(head[0]) == {"", "-"}:  # No column has a unit.
        return 1
    if not 0 < (first := int((kinds == NUMBER).any(axis=0).argmax())) <= len(head) or kinds.shape[1] < 4:
        return 0
    below = kinds[:, first : first + HEAD_ROWS]
    numeric = (below == NUMBER).any(axis=1) & (below != WORD).all(axis=1)
    words = (kinds[numeric, 0] == WORD).sum()
    if words < 2 or 2 * words < numeric.sum() or any(map(BOUND.fullmatch, head[0])):
        return 0
    # Further rows of words must have them above every number, or they are samples that have no numbers.
    n_rows = 1 + [*(kinds[numeric, 1:first] == WORD).all(axis=0), False].index(False)
    if n_rows > 1 or np.mean([len(cell) for cell in head[0] if cell]) > 10:
        label_variables(columns, head[0])
    return n_rows


def is_total(name: str, numbers: np.ndarray) -> bool:
    """Whether the last row of `numbers`, which is (columns, rows), is called a total and is one."""
    if not TOTAL.fullmatch(fold(name)):
        return False
    sums = np.nansum(numbers[:, :-1], axis=1)
    return bool((np.isclose(sums, numbers[:, -1], rtol=1e-3) & (sums != 0)).any())


def _count_statistics(columns: Columns, last: int) -> int:
    """How many rows, up to the last, are called mean, LOD or the like in a column of samples' names."""
    if (
        last < 3
        or columns.kinds[0, last] == NUMBER
        or 2 * len((names := columns.spelling(0)).categories) < last
    ):
        return 0
    is_statistic = [fold(str(name)) in _STATISTICS for name in names[last:0:-1][:8]]
    n_rows = [*is_statistic, False].index(False)
    # One such name may be a sample's, as SD is a state's.
    return n_rows if n_rows > 1 or (columns.kinds[:, last - n_rows] == BLANK).all() else 0


def _header_copies(columns: Columns, headings: list[str]) -> np.ndarray:
    """The rows that repeat the header, as where two files were pasted together."""
    named = [j for j, heading in enumerate(headings[:8]) if re.search(r"[^\W\d]", heading)]
    # Its heading among a column's numbers is proof, so that the names of other columns may differ.
    numeric = [j for j in named if (columns.kinds[j, :HEAD_ROWS] == NUMBER).mean() > 0.5]
    telling = sorted({named[0], *numeric}) if numeric else named
    rows = np.flatnonzero((columns.kinds[telling] == WORD).all(axis=0) & (len(named) > 1))
    for j in telling:
        rows = rows[columns.spelling(j)[rows].isin([headings[j]])] if len(rows) else rows
    return rows


def _count_legend(columns: Columns, is_filled: np.ndarray, numbers: np.ndarray) -> int:
    """How many of the last rows stand apart, by their `numbers` in the file, and hold a few words alone."""
    tail = np.flatnonzero(is_filled)[-HEAD_ROWS:]
    kinds = columns.kinds[:, tail]
    is_sample = (kinds == NUMBER).any(axis=0) | (3 * (kinds != BLANK).sum(axis=0) > len(kinds))
    first = len(tail) - int(is_sample[::-1].argmax())
    is_apart = 0 < first < len(tail) and numbers[tail[first]] > numbers[tail[first - 1]] + 1
    worded = np.flatnonzero(kinds[:, first] == WORD)[:5].tolist() if is_apart else []
    is_new = [one[tail[first]] not in one[: tail[first]] for one in map(columns.spelling, worded)]
    return len(is_filled) - tail[first] if is_new and all(is_new) else 0


def _skip_closing_rows(columns: Columns, headings: list[str], rows: np.ndarray, numbers: np.ndarray) -> None:
    """Take out of `rows` the copies of the header, and the legend, statistics and totals at the end."""
    if n_legend := _count_legend(columns, rows, numbers):
        columns.notes.append(f"Skipped {count(int(rows[-n_legend:].sum()), 'row')} of text below the table.")
        rows[-n_legend:] = False
    if len(copies := _header_copies(columns, headings)):
        rows[copies] = False
        columns.notes.append(f"Skipped {count(len(copies), 'line')} on which the header is repeated.")
    last = len(rows) - 1 - int(rows[::-1].argmax())
    if n_statistics := _count_statistics(columns, last):
        rows[last + 1 - n_statistics :], last = False, last - n_statistics
        columns.notes.append(f"Skipped {count(n_statistics, 'row')} of statistics below the table.")
    names = (str(columns.spelling(j)[last]) for j in np.flatnonzero(columns.kinds[:5, last] == WORD).tolist())
    if last > 2 and any(is_total(name, columns.numbers[:, : last + 1]) for name in names):
        rows[last] = False
        columns.notes.append("Skipped the row of totals below the table.")


def _sample_rows(columns: Columns, headings: list[str], body: Grid, place: Place, is_as_is: bool) -> Columns:
    """Without empty rows and columns, and rows that repeat or extend the header, or add the others up."""
    rows = columns.kinds[0] != BLANK
    rows[~rows] = (columns.kinds[:, ~rows] != BLANK).any(axis=0)
    if rows.any() and not is_as_is:
        _skip_closing_rows(columns, headings, rows, np.searchsorted(place.raw.rows, body.rows))
    if not rows.all():
        columns = columns.take(np.flatnonzero(rows))
    is_used = np.array(headings) != ""
    is_used[~is_used] = (columns.kinds[~is_used] != BLANK).any(axis=1)
    if not is_used.all():
        columns, headings = (
            columns.select(np.flatnonzero(is_used).tolist()),
            list(compress(headings, is_used)),
        )
        columns.rename([heading and name for name, heading in zip(columns.names, headings, strict=True)])
    body, n_extra = replace(body, rows=body.rows[rows], columns=body.columns[is_used]), 0
    if rows.any() and not is_as_is:
        head, own = [body.row(i) for i in range(min(columns.n_rows, _MOST_HEADER_ROWS))], place.layout.below
        n_extra = (own and own(columns, [headings, *head])) or _count_worded_rows(columns, head)
        n_extra = n_extra or int(_is_second_axis(columns.numbers[:, :4]))
    if n_extra:
        shown = listing(filter(None, head[0]), 3)
        columns.notes.append(f"Skipped {count(n_extra, 'row')} below the header: {shown}.")
        columns, place.is_plain = columns.take(np.arange(n_extra, columns.n_rows)), False
        columns.declared = {j: one.remove_unused_categories() for j, one in columns.declared.items()}
    place.samples = body.rows[n_extra:]
    place.names = dict(zip(body.columns.tolist(), columns.names, strict=True))
    return columns


def _corner_below(body: Grid) -> tuple[int, int]:
    """How many rows describe the features, by an indented label such as LOD, and the label's column."""
    found = (0, 0)
    for i, row in enumerate(replace(body, rows=body.rows[:40], columns=body.columns[:60]).head()):
        if 2 * row[:4].count("") < len(row[:4]) and any(cell[:1].isdigit() for cell in row):
            break  # The first sample. Further down, LOD is a value.
        for j in fitting(r"(LOD|[LU]?LOQ)\b.*|Units?", row[:-3])[:1]:
            if j > 1 and 2 * row[:j].count("") >= j and (any(row[j + 1 :]) or found[0]):
                found = i + 1, j + 1
    return found


def upright_columns(place: Place, request: Request, notes: list[str]) -> Columns:
    grid, layout = place.grid, place.layout
    if layout.blank and (not request.is_new or "layout" in request.style):
        place.grid = grid = replace(grid, blank=layout.blank)
    if layout.next_table and (titles := fitting(layout.next_table, grid.column(0)[place.header :])):
        place.grid = grid = replace(grid, rows=grid.rows[: place.header + titles[0]])
        notes.append(f"Skipped {count(len(titles), 'further table')} below the first.")
    if layout.row_labels:
        return _kit_columns(place, request, notes)
    if place.header:
        notes.append(f"Skipped {count(place.header, 'title row')} above the table.")
    place.is_plain = not (place.header or place.is_turned or grid.respelt)
    grid = replace(grid, rows=grid.rows[place.header :])
    if place.is_turned:
        grid = replace(grid, rows=grid.columns, columns=grid.rows)
    headings = [str(j + 1) for j in range(len(grid.columns))] if request.no_header else grid.row(0)
    body = replace(grid, rows=grid.rows[int(not request.no_header) :])
    is_as_is = request.layout == "plain" or request.no_header
    n_rows, n_about = (0, 0) if is_as_is else _corner_below(body)
    body = replace(body, rows=body.rows[n_rows:])
    columns = body.as_columns(headings, body.decimal(request), request, notes)
    if n_rows:
        columns.metadata, place.is_plain = set(range(n_about)), False
        notes.append(
            f"Skipped {count(n_rows, 'row')} about the features. "
            f"The columns up to {columns.names[n_about - 1]!r} describe the samples."
        )
    columns.style["samples_in"] = "columns" if place.is_turned else "rows"
    figures = replace(grid, respelt={}).row(0) if grid.respelt and not request.is_new else headings
    # Each feature has several figures, of which one is read.
    if repeated := [own for own, whole in zip(figures, headings, strict=True) if own != whole]:
        block = columns.style["block"] = choose_block(ranked_blocks(repeated, request), request, notes)
        columns.metadata = {j for j, own in enumerate(figures) if own != block}
    about = (
        j for j in sorted(columns.metadata)[:30] if 2 * (columns.kinds[j] == WORD).sum() > columns.n_rows
    )
    columns.id = next(
        (columns.names[j] for j in about if len(columns.spelling(j).categories) > 0.8 * columns.n_rows), None
    )
    return _sample_rows(columns, headings, body, place, request.layout == "plain")


def _kit_columns(place: Place, request: Request, notes: list[str]) -> Columns:
    """A table in which labelled rows, above or below the header, describe the features."""
    grid, layout, head = place.grid, place.layout, place.grid.head()
    i, corner = next(
        (i, found[0])
        for i, row in enumerate(head)
        if i != place.header and (found := fitting(layout.also, row))
    )
    headings, labels = grid.row(place.header), grid.column(corner)
    headings[corner + 1 :] = [own or other for own, other in zip(headings, grid.row(i), strict=True)][
        corner + 1 :
    ]
    described = fitting(layout.row_labels, labels)
    is_sample = np.any([np.array(grid.column(j)) != "" for j in layout.id_among(headings) or [0]], axis=0)
    is_sample[described] = is_sample[: place.header + 1] = False
    turned = replace(grid, rows=grid.columns[corner + 1 :], columns=grid.rows[described])
    about = turned.as_columns([labels[k] for k in described], turned.decimal(request, guess=True), request)
    is_dropped = note_dropped(layout.are_dropped(about), np.array(headings[corner + 1 :]), request, notes)
    used = [j for j, name in enumerate(headings) if name and (j <= corner or not is_dropped[j - corner - 1])]
    body = replace(grid, rows=grid.rows[is_sample], columns=grid.columns[used])
    columns = body.as_columns([headings[j] for j in used], body.decimal(request), request, notes)
    columns.style["samples_in"], columns.metadata = "rows", {k for k, j in enumerate(used) if j <= corner}
    rows = np.array(used[len(columns.metadata) :], int) - corner - 1
    columns.annotations = annotations_of(about.take(rows), columns.names[len(columns.metadata) :])
    place.samples, place.annotations = body.rows, grid.rows[described].tolist()
    place.names = dict(zip(body.columns.tolist(), columns.names, strict=True))
    notes.append(f"These rows describe the features: {listing(about.names, 8)}.")
    return columns
