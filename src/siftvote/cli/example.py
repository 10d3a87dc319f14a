"""siftvote example"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from siftvote.cli import terminal
from siftvote.cli.options.run import Overwrite
from siftvote.core.errors import SiftvoteError


def example(
    path: Annotated[Path, Argument(help="The CSV file to write.")] = Path("wine.csv"),
    overwrite: Overwrite = False,
) -> None:
    """Write a small real table to try things on: 178 wines of three cultivars (Forina and others, UCI)."""
    from sklearn.datasets import load_wine

    from siftvote.io.writing import write_csv

    if path.exists() and not overwrite:
        raise SiftvoteError(f"{path} exists. Choose another name, or add --overwrite.")
    table, cultivars = load_wine(return_X_y=True, as_frame=True)
    table.insert(0, "class", [f"cultivar {code + 1}" for code in cultivars])
    table.insert(0, "sample_id", [f"wine_{row + 1:03}" for row in table.index])
    write_csv(table, path)
    terminal.say(f"Wrote {path}. Its classes are in the column 'class'.")
