"""Files that each hold one sample's counts, put side by side."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count
from siftvote.io.cells import text_array
from siftvote.io.columns import Columns, check_size
from siftvote.io.formats.delimited import grid_of_text
from siftvote.io.grid import Grid
from siftvote.io.layouts.locating import read_place
from siftvote.io.layouts.named import Layout, allowed_layouts
from siftvote.io.layouts.place import Place, chosen_cells
from siftvote.io.request import Request


def sample_file_layout(content: bytes, request: Request) -> Layout | None:
    layouts = (one for one in allowed_layouts(request) if one.per_file)
    return next((one for one in layouts if re.match(one.opening, content)), None)


def _wanted_columns(content: bytes, layout: Layout, request: Request) -> list[pa.Array]:
    grid = chosen_cells(grid_of_text(content.decode(errors="replace").encode(), request, []), None, None)[0]
    rows = [list(layout.per_file)] if not layout.signs else replace(grid, rows=grid.rows[:3]).head()
    if (i := next((i for i, row in enumerate(rows) if {*layout.per_file} <= {*row}), None)) is None:
        raise SiftvoteError(f"It lacks the columns of {layout.title}. Correct or remove it.")
    body = replace(grid, rows=grid.rows[i + bool(layout.signs) :])
    body = replace(body, rows=body.rows[np.array(body.column(0)) != ""])
    places = map(rows[i].index, layout.per_file) if layout.signs else (0, len(grid.columns) - 1)
    return [body.block(j, j + 1) for j in places]


def read_sample_files(files: dict[Path, bytes], layout: Layout, request: Request) -> Columns:
    """Each file names its sample. Subfolders that hold several files name the classes."""
    columns: list[pa.Array] = []
    for name, content in files.items():
        try:
            *about, values = _wanted_columns(content, layout, request)
        except SiftvoteError as error:
            raise SiftvoteError(f"{name}: {error}") from error
        columns = columns or about
        if (
            not len(about[0]) == len(about[0].unique()) == len(columns[0])
            or (order := pc.index_in(columns[0], about[0])).null_count
        ):
            raise SiftvoteError(
                f"{name} lists a feature twice, or other features than {next(iter(files))}. Give files of "
                "one panel, each with one sample."
            )
        check_size(len(files), len(values))
        columns.append(values.take(order))
    ids = [name.name if len({one.name for one in files}) == len(files) else name.as_posix() for name in files]
    top, n_about = [[*layout.per_file[:-1], *ids]], len(layout.per_file) - 1
    folders = [name.parts[0] for name in files if len(name.parts) > 1]
    if 2 * len(set(folders)) <= len(folders) == len(files):
        label = "class" if request.sample_sheet is not None else request.target or "class"
        top.insert(0, [*[""] * (n_about - 1), label, *folders])
    cells = pa.concat_arrays(
        [part for j, own in enumerate(columns) for part in (text_array(row[j] for row in top), own)]
    )
    n_rows = len(top) + len(columns[0])
    grid = Grid(cells, np.arange(n_rows), np.arange(len(columns)) * n_rows)
    place = Place(grid, grid, len(top) - 1, True, layout=layout)
    table = read_place(place, request, [f"Read {count(len(files), 'file')}, each of one sample."])
    table.target = table.names[1] if len(top) > 1 else None
    return table
