"""Keep a small model in today's format: `python tests/store/add_model.py RECIPE [NAME FLAG...]`."""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import command, write_table

from siftvote.store.files import FORMAT_VERSION


def add_model(recipe, *rest):
    models = Path(__file__).parent / "models"
    kept = models / f"format-{FORMAT_VERSION}" / f"{rest[0] if rest else recipe}.siftvote"
    if kept.exists():
        sys.exit(f"{kept} exists. A kept model is never made again.")
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        table = write_table(Path(scratch), n_rows=60)
        fit = ["--target", "class", "--recipe", recipe, "--folds", 2, "--permutations", 0, "--out", scratch]
        if (result := command("fit", table, *fit, *rest[1:])).status:
            sys.exit(result.err)
        shutil.copy(Path(scratch, "model.siftvote"), kept)
    print(command("predict", kept, models / "new.csv", "--out", kept.with_suffix(".csv")).err)


if __name__ == "__main__":
    add_model(*sys.argv[1:])
