"""What the reader makes of a study's files, kept small so that it can be remembered between clicks."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from siftvote.analysis.data import to_learn_from
from siftvote.analysis.sources import read
from siftvote.core.options import options_among
from siftvote.io.dataset import Dataset
from siftvote.io.preview import Preview, preview, roles_by_name
from siftvote.io.request import Request
from siftvote.io.tables import TABLE_OPTIONS
from siftvote.recipes.registry import recipes_for
from siftvote.web.workspace import StudyFolder

_ROWS, _COLUMNS, _FIRST_NAMES, _LAST_NAMES = 30, 40, 280, 20
_OPENING = options_among("File").keys() - {"labels", "id"}


@lru_cache(maxsize=16)
def understood(folder: Path, files_and_reading: str) -> dict[str, Any]:
    """What the study's screen shows of the data. The second argument is JSON, so that it can be a key."""
    study, data, error = StudyFolder(folder, *json.loads(files_and_reading)), None, None
    sheets, sources = study.paths("labels"), study.paths("data")
    options = study.reading | ({"labels": folder / sheets[0]} if sheets else {})
    positive = options.pop("positive", None)
    for_table = {key: options[key] for key in options.keys() & TABLE_OPTIONS}
    grids: dict[str, Preview] = {}
    try:
        grids = {
            path: _grid(folder / path, for_table if path in sources else {}) for path in sheets + sources
        }
        if not (sources and study.paths("model")):  # A model reads new files in its own way.
            data = grids[sources[0]].data if len(sources) == 1 and options == for_table else None
            data = read([folder / path for path in sources], **options) if data is None else data
            to_learn_from(data, positive)
    except Exception as raised:  # Whatever it is, the screen is needed to undo its cause.
        error = str(raised).replace(str(folder / "_")[:-1], "") or repr(raised)
    names = (one.variables or next(iter(one.names), []) for one in grids.values())
    columns = [name for some in names for name in some[:_FIRST_NAMES] + some[-_LAST_NAMES:] if name]
    return {
        "grids": {path: replace(grid, data=None, error=None) for path, grid in grids.items()},
        "error": error,
        "recipe": recipes_for("classes" if data is None else data.reading.outcome),
        "roles": roles_by_name(data, Request(options)),
        "column": list(dict.fromkeys(columns)),
    } | ({} if data is None else _facts(data))


def _facts(data: Dataset) -> dict[str, Any]:
    found = {name: one for name, one in vars(data.reading).items() if isinstance(one, str)}
    per_row = {"groups": data.groups, "batch": data.roles.batch}
    return {
        "shape": data.X.shape,
        "counts": {name: len(set(one.tolist())) for name, one in per_row.items() if one is not None},
        "class": data.class_counts,
        "found": found | {"layout": data.reading.layout},
        "corner": data.corner(),
        "warnings": data.warnings,
        "notes": data.notes,
    }


def _grid(path: Path, options: dict[str, Any]) -> Preview:
    """A file's cells and names, with fewer options if the reading does not get that far."""
    shown = preview(path, _ROWS, _COLUMNS, **options)
    fewer = {key: options[key] for key in options.keys() & _OPENING}
    if shown.variables or not options or (shown.cells and fewer == options):
        return shown
    return replace(_grid(path, {} if fewer == options else fewer), data=shown.data)
