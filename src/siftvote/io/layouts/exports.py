"""An instrument's export: features in rows, samples in columns, and what describes each around them."""

import re
from dataclasses import astuple, replace
from itertools import compress

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import MARKER, MISSING_SPELLINGS, NUMBER, WORD, fold
from siftvote.io.columns import Columns
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.annotations import annotations_of, feature_names, flagged, note_dropped
from siftvote.io.layouts.headers import is_total
from siftvote.io.layouts.matching import Affix
from siftvote.io.layouts.named import GENERAL, fitting, spread
from siftvote.io.layouts.place import Place
from siftvote.io.layouts.sample_columns import (
    Export,
    SampleColumns,
    is_block_title,
    named_block,
    sample_columns,
)
from siftvote.io.request import Request

_PROFILE_ROWS = 300
_FILLER = re.compile(r"na|X\.\d+|\.\.\.\d+|Unnamed: \d+")  # What R and pandas write for a blank.
_KEYED = re.compile(r"([^:]{1,60}): ?(.*)")
_KEYED_ROW = re.compile(r"(?i)characteristics|^factors$")  # Their cells are like "state: ill".


def filled_cells(cells: list[str]) -> list[str]:
    """Cells with "" for those that say they are missing, as R fills the corner of an export."""
    return ["" if cell in MISSING_SPELLINGS or _FILLER.fullmatch(cell) else cell for cell in cells]


def descriptions(above: list[list[str]], first: int) -> dict[str, list[str]]:
    """By name, what the rows above the headings say of each column. Samples begin at column `first`."""
    found: dict[str, list[str]] = {}
    for number, row in enumerate(above, 1):
        label = next(filter(None, row[:first][::-1]), "")
        if not any(row[first:]) or (not label and is_block_title(row)):
            continue
        cells = [[_KEYED.fullmatch(part) for part in cell.split(" | ")] for cell in row]
        if _KEYED_ROW.search(label) and any(map(any, cells)):
            found |= {label: row} if fold(label) == "factors" else {}
            for j, matches in enumerate(cells):
                for match in filter(None, matches):
                    found.setdefault(match[1], [""] * len(row))[j] = match[2]
        else:
            name = label.lstrip("!") or f"row {number}"
            found[f"{name} ({number})" if name in found else name] = row if label else spread(row)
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
    return known


def _are_features(values: Columns, about: Columns, target: str | None, notes: list[str]) -> np.ndarray:
    """All rows but gaps between parts of the table, a row of units and a row of totals."""
    is_numeric = values.kinds.min(axis=1) == NUMBER
    is_kept = (
        is_numeric | (values.kinds.max(axis=1) > MARKER) | np.isin(about.kinds, [NUMBER, WORD]).any(axis=0)
    )
    if len(is_kept) > 3 and not is_numeric[0] and fold(values.names[0]) != fold(target or ""):
        has_numbers = (about.kinds[:, 1:] == NUMBER).mean(axis=1) > 0.9
        is_kept[0] &= not (has_numbers & (about.kinds[:, 0] == WORD)).any()
    last_names = (str(about.spelling(j)[-1]) for j in range(min(len(about.names), 5)))
    if len(is_kept) > 3 and any(is_total(name, values.numbers.T) for name in last_names):
        is_kept[-1] = False
        notes.append("Skipped the row of totals below the table.")
    return is_kept


def _features(place: Place, body: Grid, about: Columns, request: Request, notes: list[str]) -> Columns:
    """The rows of `body` as columns, named and annotated from the columns `about` them."""
    names = about.texts(0).tolist() if len(about.names) == 1 else feature_names(about, set(request.names))
    is_dropped = place.layout.are_dropped(about)
    is_dropped = flagged(about) | (is_dropped & ~is_dropped.all())  # Someone may have kept just those.
    is_real = ~note_dropped(is_dropped, about.texts(0), request, notes)
    values = replace(body, rows=place.samples, columns=body.rows)
    features = values.as_columns(names, values.decimal(request), request, notes)
    kept = np.flatnonzero(is_real & _are_features(features, about, request.target, notes))
    if not len(kept):
        raise SiftvoteError(
            "Every feature is empty, or flagged as a decoy or a contaminant. Check the export."
        )
    features = features.select(kept.tolist())
    place.names = dict.fromkeys(body.rows[kept].tolist(), "")
    features.annotations = annotations_of(about.take(kept), features.names)
    return features


def _sample_table(
    described: dict[str, list[str]], samples: np.ndarray, decimal: str, request: Request
) -> Columns:
    """The rows that describe the samples, as columns."""
    cells = [[row[j] for row in described.values()] for j in np.flatnonzero(samples)]
    table = Grid.of_rows(cells).as_columns(list(described), decimal, request)
    table.metadata = set(range(len(described)))
    return table


def _count_described_rows(place: Place, body: Grid, found: SampleColumns, request: Request) -> int:
    """How many rows below the header describe the samples."""
    if stated := place.layout.corner(place.grid, place.header)[0] or bool(place.layout.second_row):
        return int(stated)
    if _is_bare(place, found.annotations) or request.layout == "plain":
        return 0
    head = replace(body, rows=body.rows[:HEAD_ROWS], columns=body.columns[found.samples][:200])
    kinds = head.parse(head.decimal(request, guess=True))[1]
    is_worded = (kinds == WORD).any(axis=0) & (kinds != NUMBER).all(axis=0)
    n_rows = int(is_worded.argmin()) if is_worded.mean() < 0.5 else 0
    # Rows that describe the samples may hold numbers too, but lack what describes every feature.
    before = np.flatnonzero(found.annotations[: found.samples.argmax()])[1:]
    is_annotated = replace(head, columns=body.columns[before]).filled(HEAD_ROWS).sum(1) > 0
    if is_worded[: (first := int(is_annotated.argmax()))].any() and is_annotated[first:].all():
        n_rows = int(np.flatnonzero((kinds[:, :first] != NUMBER).all(axis=0))[-1]) + 1
    is_coded = place.join is not None and fold(body.row(n_rows)[0]) in {"label", "class", "group"}
    return n_rows + is_coded


def _is_bare(place: Place, annotations: np.ndarray) -> bool:
    """Whether a plain table merely lies on its side, so that its rows of words are features."""
    return bool(annotations.sum() == 1 and annotations[0] and place.join is None and place.layout is GENERAL)


def _find_samples(place: Place, above: list[list[str]], request: Request, notes: list[str]) -> SampleColumns:
    grid, join, headings = place.grid, place.join, place.grid.row(place.header)
    rows = grid.rows[place.header + 1 :]
    some = replace(grid, rows=rows[:: max(1, len(rows) // _PROFILE_ROWS)])
    is_about = np.isin(headings, request.style.get("annotations", []))
    is_about[[j for row in [*above, headings] for j in fitting(place.layout.about, row)]] = True
    is_about[: place.layout.corner(grid, place.header)[1]] = True
    export = Export(headings, above, is_about, *some.parse(some.decimal(request, guess=True)))
    if place.layout.per_file:
        is_sample = np.arange(len(headings)) >= len(place.layout.per_file) - 1
        return SampleColumns(is_sample, ~is_sample, [], "", headings)
    # Someone may have renamed the samples' columns, or training may have found its blocks unaided.
    plain = join.blocks.get(Affix(), {}) if join is not None and join.place == place.header else {}
    is_renamed = plain and not any(fitting(block, plain) for block in place.layout.blocks.values())
    if place.layout.blocks and not (is_renamed or request.style.get("affixes")):
        return named_block(export, place.layout.blocks, request, notes)
    if join is None:
        label = request.target or (grid.row(place.header + 1)[0] if place.layout.second_row else None)
        labelled = _labelled(grid, place.header, above, label) & ~is_about
        if (has_numbers := (export.kinds == NUMBER).mean(axis=1))[labelled].max(initial=0) > 0.5:
            labelled &= (has_numbers > 0) | (export.kinds != WORD).all(axis=1)
    else:
        labelled = np.isin(grid.row(join.place), [name for pairs in join.blocks.values() for name in pairs])
    on_headings = join if join is not None and join.place == place.header else None
    return sample_columns(export, request, on_headings, labelled, notes)


def turned_columns(place: Place, request: Request, notes: list[str]) -> Columns:
    """The samples as rows."""
    grid, header = place.grid, place.header
    headings, above = grid.row(header), [filled_cells(grid.row(i)) for i in range(header)]
    body = replace(grid, rows=grid.rows[header + 1 :])
    labels = [*above, grid.row(header + 1)] if place.layout.second_row else above
    if (
        request.is_sheet
        and all(headings)
        and request.target
        and fold(request.target) in map(fold, described := descriptions(labels, 1))
    ):
        return _sample_table({"sample": headings} | described, np.arange(len(headings)) > 0, ".", request)
    if not len(body.rows):
        advice = (
            "To use it as a sample sheet, give it with `labels`."
            if above
            else "Check that the export finished."
        )
        raise SiftvoteError(f"The table has column names but no rows. {advice}")
    found = _find_samples(place, above, request, notes)
    samples, annotations = found.samples, found.annotations
    n_described = _count_described_rows(place, body, found, request)
    for row in map(body.row, range(min(n_described, len(body.rows)))):
        if not row[0].startswith("#!"):  # Perseus' rows of types.
            above.append([row[0], *np.where(samples, row, "")[1:].tolist()])
    if not len((body := replace(body, rows=body.rows[n_described:])).rows):
        raise SiftvoteError(
            "The table describes samples, but has no features. Check that the export finished."
        )
    if annotations.any():
        beside = replace(body, columns=body.columns[annotations])
        about = beside.as_columns(
            list(compress(headings, annotations)), beside.decimal(request, True), request
        )
    else:
        about = Columns.typed(["row"], np.arange(1.0, len(body.rows) + 1)[None], {})
    place.samples, place.annotations = grid.columns[samples], grid.columns[annotations].tolist()
    features = _features(place, body, about, request, notes)

    described = descriptions(above, first := int(samples.argmax()))
    has_ids = place.join is not None or len(set(compress(found.ids, samples))) > samples.sum() / 2
    has_ids &= fold(headings[0]) not in map(fold, request.names)
    name = (
        headings[0]
        if not has_ids or (_is_bare(place, annotations) and not header and headings[0])
        else "sample"
    )
    if has_ids and fold(name) in map(fold, [request.target or "", *described]):
        name = "sample heading"
    rows = {name: found.ids} | {other: cells for other, cells in described.items() if other != name}
    if place.layout.header_label and (label := re.fullmatch(place.layout.header_label, headings[first - 1])):
        rows, has_ids = described | {label[1]: headings}, bool(described)
    top = _sample_table(rows, samples, features.style["decimal"], request)
    columns = top.beside(features)
    place.names = dict(zip(place.names, columns.names[len(rows) :], strict=True))
    place.names[grid.rows[header]] = top.names[list(rows).index(name) if name in rows else -1]
    columns.notes, columns.annotations = notes, features.annotations
    columns.metadata -= set() if has_ids else {0}
    columns.id = columns.names[0] if has_ids else None
    columns.style = features.style | {
        "samples_in": "columns",
        "block": found.block,
        "affixes": list(map(astuple, found.affixes)),
        "annotations": about.names,
        "is_first_a_sample": bool(samples[0]),
    }
    notes.append("Samples are in columns, so the table was turned: its rows are called columns here.")
    if len(about.names) > 1:
        notes.append(f"These describe the features, and are not samples: {listing(about.names, 8)}.")
    if described:
        notes.append(f"These rows describe the samples, and are not features: {listing(described, 8)}.")
    return columns
