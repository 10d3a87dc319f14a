"""Peak memory and CPU time of a whole default `siftvote fit`, against `pandas.read_csv` of the same file.

Each argument is a kind of table, its size and the threads, such as `array:200x850000:1 cohort:50000x3000:2`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from common import show, timed
from pyarrow import csv

PLAIN = csv.WriteOptions(quoting_style="none", quoting_header="none")


def write_parts(path, parts):
    with path.open("wb") as file:
        for number, part in enumerate(parts):
            PLAIN.include_header = number == 0
            csv.write_csv(pa.table(part), file, PLAIN)


def write_array(folder, n_rows, n_columns):
    """Beta values with probes in rows and a few blanks, and a sample sheet."""
    rng, names = np.random.default_rng(0), [f"GSM{1000 + k}" for k in range(n_rows)]
    is_case = rng.random(n_rows) < 0.5

    def part(probes):
        logits = rng.choice([-2.5, 0, 2], len(probes)) + 0.5 * rng.normal(size=(n_rows, len(probes)))
        logits[is_case] += 0.4 * (probes % 500 == 0)
        betas = (1 / (1 + np.exp(-logits))).round(4)
        betas[rng.random(betas.shape) < 0.001] = np.nan
        cells = (pa.array(one, from_pandas=True) for one in betas)
        return {"ID_REF": [f"cg{j:08}" for j in probes], **dict(zip(names, cells, strict=True))}

    write_parts(folder / "data.csv", map(part, np.array_split(np.arange(n_columns), 1 + n_columns // 20_000)))
    sheet = pd.DataFrame({"sample": names, "class": np.where(is_case, "case", "control")})
    sheet.to_csv(folder / "sheet.csv", index=False)
    return ["--labels", folder / "sheet.csv"]


def write_cohort(folder, n_rows, n_columns):
    """Amounts of proteins with people in rows."""
    rng = np.random.default_rng(0)

    def part(people):
        is_case = rng.random(len(people)) < 0.3
        logs = rng.normal(3, 0.5, size=(n_columns, len(people)))
        logs[::50, is_case] += 0.2
        first = {"sample_id": [f"P{k}" for k in people], "class": np.where(is_case, "case", "control")}
        return first | {f"protein{j}": one for j, one in enumerate(np.exp(logs).round(3))}

    write_parts(folder / "data.csv", map(part, np.array_split(np.arange(n_rows), 1 + n_rows // 5000)))
    return []


def command(*arguments):
    """The CPU seconds and peak bytes of one command on its own."""
    child = subprocess.Popen([sys.executable, "-m", "siftvote", *arguments], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024


def measure(case, folder):
    kind, size, jobs = case.split(":")
    n_rows, n_columns = map(int, size.split("x"))
    options = {"array": write_array, "cohort": write_cohort}[kind](folder, n_rows, n_columns)
    data, out = folder / "data.csv", folder / "run"
    seconds, peak = command("fit", data, "--target", "class", *options, "--out", out, "--jobs", jobs)
    plain, _ = command("predict", out, data, "--out", folder / "plain.csv")
    explained, _ = command("predict", out, data, "--explain", "--out", folder / "explained.csv")
    return {
        "Table": f"{kind}, {n_rows:,} x {n_columns:,}",
        "Threads": jobs,
        "Peak, GB": peak / 1e9,
        "Bytes a cell": peak / (n_rows * n_columns),
        "CPU seconds": seconds,
        "Times pandas' reading": seconds / timed(pd.read_csv, data).cpu,
        "Model, bytes a cell": (out / "model.siftvote").stat().st_size / (n_rows * n_columns),
        "Explaining, times predict": explained / plain,
    }


if __name__ == "__main__":
    rows = []
    for case in sys.argv[1:] or ["array:200x50000:1", "cohort:5000x1000:1"]:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(case, Path(folder)))
    show("A whole default fit", rows)
