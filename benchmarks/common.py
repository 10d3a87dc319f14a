"""Data, clocks and table printing for every benchmark."""

import time
from collections import namedtuple
from pathlib import Path

import pandas as pd

import siftvote as sv

SHARED = Path(__file__).parents[2] / "shared"
Timed = namedtuple("Timed", "result cpu wall")


def load_table(name):
    """(X, y, groups) of a real table, without the columns that its source lists as leaks."""
    path = next((SHARED / "data" / "tables").glob(f"{name}.*"))
    options = {
        "titanic": {"target": "survived", "drop": ["boat", "body", "name", "ticket"]},
        "splice": {"drop": ["Instance_name"]},
    }.get(name, {} if ".arff" in path.name else {"target": "class"})
    data = sv.read_table(path, **options)
    groups = [str(name).split("_")[0] for name in data.ids] if name == "olive_oil_ftir" else None
    return data.X, data.y, groups


def timed(function, *args, **kwargs):
    cpu, wall = time.process_time(), time.perf_counter()
    result = function(*args, **kwargs)
    return Timed(result, time.process_time() - cpu, time.perf_counter() - wall)


def show(title, rows):
    """Print a list of dicts as a Markdown table."""
    frame = pd.DataFrame(rows).map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else str(cell))
    print(f"\n### {title}\n")
    for cells in [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]:
        print("| " + " | ".join(cells) + " |", flush=True)


def take_rows(values, rows):
    """Rows of a DataFrame or an array. None stays None."""
    return None if values is None else values.take(rows, axis=0)
