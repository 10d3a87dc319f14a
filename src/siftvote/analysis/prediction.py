"""Predicting new samples."""

from collections.abc import Sequence
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from siftvote.analysis.data import paths_among, read_new, rows_of
from siftvote.core.errors import SiftvoteError
from siftvote.estimators.nesting import predict_both, predict_nested
from siftvote.estimators.parts import Part
from siftvote.io.dataset import Dataset
from siftvote.io.reading import Reading, Source, reading_of_schema
from siftvote.io.writing import write_csv
from siftvote.store.files import load, reporting_damage

Model = BaseEstimator | str | PathLike[str]
_NOT_CSV = (".xlsx", ".xls", ".sav", ".parquet", ".json", ".tsv", ".gz")


def model_file(model: Model) -> Path | None:
    """The file behind a path, which may be that of its run's folder."""
    if not isinstance(model, str | PathLike):
        return None
    return Path(model, "model.siftvote") if Path(model).is_dir() else Path(model)


def reading_of(model: BaseEstimator) -> Reading:
    """How to read new samples for a model. One that no Study fitted has only its own input to go by."""
    state = vars(model)
    if not (is_classifier(model) or is_regressor(model)) or not state.keys() & {
        "reading_",
        "schema_",
        "size_",
    }:
        raise SiftvoteError(
            "Only a fitted classifier or regressor of siftvote's can read new samples. Fit one."
        )
    if "reading_" in state:
        return state["reading_"]
    if "schema_" in state:
        return reading_of_schema(state["schema_"])
    from siftvote.io.image_reading import ImageReading

    return ImageReading(size=state["size_"])


def prediction_table(model: BaseEstimator, data: Dataset) -> pd.DataFrame:
    """The id, the predicted class, one probability per class, and whatever the model adds."""
    rows, columns = rows_of(data), {"id": data.ids}
    if hasattr(model, "predict_proba"):
        columns["predicted"], probabilities = predict_both(model, rows, model.classes_)
        columns |= {f"p_{label}": probabilities[:, k] for k, label in enumerate(model.classes_)}
    else:
        columns["predicted"] = predict_nested(model, rows)
    own = model.extra_columns(rows) if isinstance(model, Part) else {}
    return pd.DataFrame(columns | own | data.extra_columns)


def _check_out(out: Path, overwrite: bool, inputs: list[Path]) -> None:
    if out.suffix.lower() in _NOT_CSV:
        raise SiftvoteError(f"Predictions are written as CSV, so {out} would mislead. End the name in .csv.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise SiftvoteError(f"--out would replace the input {out}. Choose another file.")
    if out.exists() and not overwrite:
        raise SiftvoteError(f"{out} exists. Choose another --out, or add --overwrite.")


def predict(
    model: Model,
    new: Source | Sequence[Source],
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Predict new samples, which are read as the model's training data were. This is the `predict` command.

    Parameters
    ----------
    model : estimator or path
        A fitted model, its file, or the folder of its run.
    new : path, data frame, or a list of them
        Tables, or image files and folders.
    out : path, optional
        A CSV file to write the table to.
    overwrite : bool, default=False
        Whether `out` may be replaced.
    **options
        The command's other flags, with underscores, such as `labels`, `sheet` or `absent_as_zero`.

    Returns
    -------
    DataFrame
        `id`, `predicted`, and `p_CLASS` for each class. The reader's notes go to the logger "siftvote".

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> run = sv.Study(flowers, target="target").fit("chaid")
    >>> predict(run.model, flowers.iloc[[0, -1]])["predicted"].tolist()
    [0, 2]
    """
    file = model_file(model)
    if out is not None:
        sources = new if isinstance(new, list | tuple) else [new]
        _check_out(Path(out), overwrite, paths_among(file, *sources, options.get("labels")))
    fitted = load(file) if file else model
    with reporting_damage(file) if file else nullcontext():
        table = prediction_table(fitted, read_new(reading_of(fitted), new, **options))
    if out is not None:
        write_csv(table, out)
    return table
