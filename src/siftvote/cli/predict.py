"""siftvote predict"""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from siftvote.cli import terminal
from siftvote.cli.options.reading import FileOptions
from siftvote.cli.options.run import AsJson, Overwrite
from siftvote.core.errors import SiftvoteError


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A model file, or the folder of its run.")],
    new: Annotated[list[Path], Argument(metavar="NEW...", help="Tables, or image files and folders.")],
    out: Annotated[Path | None, Option(help="The CSV file to write. By default, standard output.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    *,
    file: FileOptions,
) -> None:
    """Predict new samples: their id, the class, and one probability per class."""
    import pandas as pd

    from siftvote.cli.predictions import prediction_table
    from siftvote.cli.reading import read_for_model
    from siftvote.io.writing import write_csv
    from siftvote.store.files import load_with_about, reporting_damage

    model_file = model_file / "model.siftvote" if model_file.is_dir() else model_file
    if out and out.suffix.lower() in (".xlsx", ".xls", ".sav", ".parquet", ".json", ".tsv", ".gz"):
        raise SiftvoteError(f"Predictions are written as CSV, so {out} would mislead. End the name in .csv.")
    if out and out.exists():
        if any(path.exists() and out.samefile(path) for path in [model_file, *new]):
            raise SiftvoteError(f"--out would replace the input {out}. Choose another file.")
        if not overwrite:
            raise SiftvoteError(f"{out} exists. Choose another --out, or add --overwrite.")
    model, about = load_with_about(model_file)
    with terminal.compile_notice(), reporting_damage(model_file):
        datasets = read_for_model(new, model, about.get("reading"), file)
        table = pd.concat([prediction_table(model, data) for data in datasets], ignore_index=True)
    for data in datasets:
        for sentence in data.notes + data.warnings:
            terminal.say(sentence)
    if out:
        write_csv(table, out)
        terminal.say(f"Wrote {out}.")
    if as_json:
        terminal.show(terminal.as_json({"n_samples": len(table), "predictions": table.to_dict("records")}))
    elif not out and sys.stdout.isatty():
        write_csv(table, text := io.StringIO())
        terminal.show(text.getvalue().rstrip("\n"))
    elif not out:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        write_csv(table, sys.stdout)
