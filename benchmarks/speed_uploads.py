"""Reading each program's export, and bringing a file to the page.

Run `python benchmarks/speed_uploads.py [layouts|page]`; by default, both. Needs Linux.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import show, timed
from speed_tools import launched, quickest, run_parts, write_table

import siftvote as sv

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import programs
from web.conftest import Client


def widened(width):
    """What the tests' exports know of their features, for more of them."""
    numbers = np.arange(width)
    forms = {"GENES": "GEN{}", "PROTEINS": "P1{:04}", "COMPOUNDS": "compound {}"}
    found = {name: list(map(form.format, numbers)) for name, form in forms.items()}
    found |= {"MASSES": (100.0123 + 0.317 * numbers).round(4), "TIMES": (0.53 + 0.01 * numbers).round(2)}
    return found | {"N_FEATURES": width, "NUMBERS": numbers}


def layouts(n_samples=60, widths=(300, 3000)):
    """Invented exports of each program, read in Python and inspected on the command line."""
    names, rows = [f"S{number}" for number in range(n_samples)], {}
    with tempfile.TemporaryDirectory() as scratch:
        path, sheet = Path(scratch, "export.txt"), Path(scratch, "sheet.csv")
        pd.DataFrame({"sample": names, "state": map(programs.class_of, names)}).to_csv(sheet, index=False)
        for width, (name, (write, _)) in product(widths, programs.PROGRAMS.items()):
            vars(programs).update(widened(width))
            path.write_text(write(names, np.random.default_rng(0).integers(1000, 90_000, (width, n_samples))))
            read = quickest(sv.read_table, path, "state", labels=sheet)
            row = rows.setdefault(name, {"export": name, "layout": read.result.reading.layout})
            row[f"{width:,} features, s"] = read.wall
            if width == widths[-1]:
                inspect = ["inspect", path, "--target", "state", "--labels", sheet]
                row["command, s"] = launched("-m", "siftvote", *inspect)[0]
    show(f"Exports of {n_samples} samples", list(rows.values()))


def page():
    """From the upload of a file to the page that shows what was understood."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        served = sv.open_page(Path(scratch, "studies"), browser=False, wait=False)
        client = Client(served)

        def bring(path):
            assert client.get(client.go(upload=client.upload(path))).status == 200

        for shape in ((40, 20, 2), (100, 5000, 2), (100, 50_000, 2), (10_000, 500, 2)):
            path = write_table(scratch, shape)
            rows.append(
                {"table": shape, "s": timed(bring, path).wall, "pandas, s": timed(pd.read_csv, path).wall}
            )
        served.close()
    show("The page", rows[1:])


if __name__ == "__main__":
    run_parts(layouts, page)
