"""Keep a small model in today's format: `python tests/store/add_model.py RECIPE [NAME FLAG...]`.

The flags can name another target: `--target level`, or `--target died --time months`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import command, write_table

from siftvote.store.files import FORMAT_VERSION


def with_columns_named(table, flags):
    rng, is_high = np.random.default_rng(0), table["class"] == "class 1"
    others = {"level": 5 + 2 * is_high + rng.normal(size=60), "months": rng.exponential(20 - 15 * is_high)}
    others |= {"class": table.pop("class"), "died": (rng.random(60) < 0.8) * 1}
    return table.assign(**{name: column for name, column in others.items() if name in flags})


def add_model(recipe, *rest):
    models = Path(__file__).parent / "models"
    kept = models / f"format-{FORMAT_VERSION}" / f"{rest[0] if rest else recipe}.siftvote"
    if kept.exists():
        sys.exit(f"{kept} exists. A kept model is never made again.")
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        table, flags = write_table(Path(scratch), n_rows=60), [*rest[1:]]
        flags += ["--target", "class"] * ("--target" not in flags)
        with_columns_named(pd.read_csv(table), flags).to_csv(table, index=False)
        fit = ["--recipe", recipe, "--folds", 2, "--permutations", 0, "--out", Path(scratch, "run")]
        if (result := command("fit", table, *fit, *flags)).status:
            sys.exit(result.err)
        shutil.copy(Path(scratch, "run", "model.siftvote"), kept)
    print(command("predict", kept, models / "new.csv", "--out", kept.with_suffix(".csv")).err)


if __name__ == "__main__":
    add_model(*sys.argv[1:])
