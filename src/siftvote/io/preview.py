"""A corner of a file's own cells, each with the role that the reader gave it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.io.columns import Columns
from siftvote.io.dataset import Dataset
from siftvote.io.layouts.finishing import place_of
from siftvote.io.layouts.place import Place, column_letters
from siftvote.io.names import Source
from siftvote.io.reading import TableReading
from siftvote.io.request import Request
from siftvote.io.tables import read_requested, table_request


@dataclass
class Preview:
    """What `preview` gives. It has no cells if the file could not be opened.

    Attributes
    ----------
    cells, roles : row by row, each cell's text and its role. That is "header", "id", "target", "subject",
        "batch", "order", "weight", "time", "covariate", "feature", "annotation" or "dropped", or "" if the
        reading stopped before it had one.
    names : row by row, the name by which options know each cell's variable, or "".
    variables : the names of all the table's variables, as far as the reading got.
    rows, columns : the numbers and letters of these cells, as `header_row` and `cells` take them.
    sheet, sheets : the workbook's sheet that is shown, and all that it has.
    data, error : the samples, or the question or error with which the reading stopped.
    """

    cells: list[list[str]] = field(default_factory=list)
    roles: list[list[str]] = field(default_factory=list)
    names: list[list[str]] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    data: Dataset | None = None
    error: SiftvoteError | None = None


def preview(source: Source, n_rows: int = 30, n_columns: int = 20, **options: Any) -> Preview:
    """Read a table as `read_table` does, and show its first cells even if that ends in a question.

    Past `n_columns`, it adds the columns that have a role, such as the target, or else the first samples.

    >>> import pandas as pd
    >>> preview(pd.DataFrame({"class": [*"abab"], "x": [0.3, 1.2, 0.1, 0.9]}), target="class").roles[:2]
    [['header', 'header'], ['target', 'feature']]
    """
    shown, request = Preview(), Request()
    try:
        shown.data = read_requested(source, request := table_request(options))
    except SiftvoteError as error:
        shown.error = error
    shown.sheets = request.sheets
    roles, other = roles_by_name(shown.data, request), "" if shown.data is None else "dropped"
    if (place := place_of(request)) is not None:
        _show_cells(shown, place, roles, other, n_rows, n_columns)
    elif request.seen:
        table: Columns = request.seen[0]
        names = table.names[:n_columns]
        cells = zip(*(table.texts(j)[: n_rows - 1] for j in range(len(names))), strict=True)
        shown.cells = [names, *map(list, cells)]
        shown.names, shown.variables = [names] * len(shown.cells), table.names
        shown.roles = [["header"] * len(names)] + [[roles.get(name, other) for name in names]] * (
            len(shown.cells) - 1
        )
        shown.rows, shown.columns = (
            [*range(1, len(shown.cells) + 1)],
            [*map(column_letters, range(1, len(names) + 1))],
        )
    shown.cells = [[cell[:100] for cell in row] for row in shown.cells]
    return shown


def roles_by_name(data: Dataset | None, request: Request) -> dict[str | None, str]:
    if data is None or not isinstance(reading := data.reading, TableReading):
        return {request.id: "id", request.target: "target"}
    roles: dict[str | None, str] = dict.fromkeys(reading.annotations.columns, "annotation")
    for key, role in zip(reading.style.get("long", ()), ["id", "annotation", "feature"], strict=False):
        roles |= dict.fromkeys([key, *key.split("+")], role)
    roles |= {name: "covariate" if name in reading.covariates else "feature" for name in reading.features}
    roles |= {reading.weights: "weight", reading.frequency: "weight", reading.order: "order"}
    return roles | {
        reading.time: "time",
        reading.batch: "batch",
        reading.groups: "subject",
        reading.id: "id",
        reading.target: "target",
    }


def _show_cells(
    shown: Preview, place: Place, roles: dict[str | None, str], other: str, n_rows: int, n_columns: int
) -> None:
    # Far to the right may lie the target, or an export's first samples.
    with_role = [
        j
        for j, name in place.names.items()
        if roles.get(name) in {"id", "target", "subject", "batch", "time"}
    ]
    columns, wanted = place.raw.columns, list(place.samples[:8] if place.is_turned else with_role)
    is_shown = (np.arange(len(columns)) < n_columns) | np.isin(columns, wanted)
    rows = place.raw.rows[:n_rows]
    features = [row for row, name in place.names.items() if place.is_turned and roles.get(name) == "feature"]
    if features and min(features) > rows[-1]:  # Contaminants may be sorted first.
        rows = np.append(rows[:4], sorted(features))[:n_rows]
    grid = replace(place.raw, rows=rows, columns=columns[is_shown])
    shown.cells, shown.sheet = list(map(grid.row, range(len(grid.rows)))), place.sheet
    shown.rows, shown.columns = list(map(place.row_number, grid.rows)), list(map(place.letters, grid.columns))
    samples, header = set(place.samples.tolist()), place.grid.rows[place.header]

    def role(row: int, column: int, cells: list[str]) -> str:
        sample, variable = (column, row) if place.is_turned else (row, column)
        names = [place.names[variable]] if variable in place.names else []
        if place.is_turned and not names:  # A row that describes samples begins with its name.
            names = [cell.partition(":")[0].lstrip("!") for cell in cells]
        own = next((roles[name] for name in names if name in roles), other)
        if sample in samples and (row != header or own in {"id", "target"}):
            return own
        if row == header:
            return "header"
        return "annotation" if sample in place.annotations and own == "feature" else other

    shown.variables = list(place.names.values())
    shown.names = [
        [place.names.get(row if place.is_turned else column, "") for column in grid.columns]
        for row in grid.rows
    ]
    shown.roles = [
        [role(row, column, cells) for column in grid.columns]
        for row, cells in zip(grid.rows, shown.cells, strict=True)
    ]
