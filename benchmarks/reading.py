"""Reading CSV files, with all checks, against `pandas.read_csv` alone. Each takes the best of three turns."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from common import show, timed
from pyarrow import csv

import siftvote as sv

PLAIN = csv.WriteOptions(quoting_style="none")
TURNS = 3


def write_wide(path, n_rows=500, n_columns=50_000, gap=None):
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(",".join(["sample_id", "class", *(f"gene{j}" for j in range(n_columns))]) + "\n")
        for row in range(n_rows):
            cells = pa.array(rng.lognormal(size=n_columns).round(4)).cast(pa.string()).to_pylist()
            for j in rng.integers(n_columns, size=n_columns // 20).tolist() if gap else ():
                cells[j] = gap
            file.write(",".join([f"s{row}", "ab"[row % 2], *cells]) + "\n")
    return {"target": "class"}


def write_tall(path, n_rows=2_000_000):
    rng = np.random.default_rng(0)
    answers = pa.array(["never", "rarely", "often", "always"])
    columns = {"class": pa.array(["yes", "no"]).take(rng.integers(2, size=n_rows))}
    for j in range(4):
        columns[f"answer{j}"] = answers.take(rng.integers(4, size=n_rows))
        columns[f"count{j}"] = rng.integers(90, size=n_rows)
        columns[f"amount{j}"] = rng.lognormal(5, size=n_rows).round(2)
    csv.write_csv(pa.table(columns), path, PLAIN)
    return {"target": "class"}


def write_export(path, n_samples=200, n_features=50_000):
    rng = np.random.default_rng(0)
    names = [f"S{k}" for k in range(n_samples)]
    columns = {"row ID": np.arange(n_features), "row m/z": rng.uniform(80, 1200, n_features).round(5)}
    columns["row retention time"] = rng.uniform(0, 20, n_features).round(3)
    columns |= {f"{name}.mzML Peak area": rng.lognormal(9, size=n_features).round(1) for name in names}
    csv.write_csv(pa.table(columns), path, PLAIN)
    sheet = pd.DataFrame({"sample": names, "class": ["a", "b"] * (n_samples // 2)})
    return {"target": "class", "labels": sheet}


FILES = {
    "2,000,000 x 12, 4 of them text": write_tall,
    "500 x 20,000": partial(write_wide, n_columns=20_000),
    "500 x 10,000, 5% '<LOD'": partial(write_wide, n_columns=10_000, gap="<LOD"),
    "An export of 50,000 peaks x 200 samples, with a sheet": write_export,
}


def have_same_numbers(ours, theirs):
    """Apart from the cells below a limit, which pandas leaves blank."""
    ours = ours.select_dtypes("number")
    theirs = (theirs[ours.columns] if len(ours) == len(theirs) else theirs.iloc[:, 3:].T).to_numpy()
    return bool((np.isclose(ours, theirs, rtol=1e-12, atol=0) | np.isnan(theirs)).all())


def compare(name, write):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        options, ours, peer = write(path), [], []
        for _ in range(TURNS):
            data, *seconds = timed(sv.read_table, path, **options)
            ours.append(seconds)
            frame, *seconds = timed(pd.read_csv, path, na_values=["<LOD"])
            peer.append(seconds)
    (cpu, wall), (peer_cpu, peer_wall) = np.min(ours, axis=0), np.min(peer, axis=0)
    return {
        "file": name,
        "read_table, CPU s": cpu,
        "pandas, CPU s": peer_cpu,
        "times faster on the clock": peer_wall / wall,
        "in CPU time": peer_cpu / cpu,
        "same numbers": have_same_numbers(data.X, frame),
    }


if __name__ == "__main__":
    show("Reading a CSV file", [compare(name, write) for name, write in FILES.items()])
