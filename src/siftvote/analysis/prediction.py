"""Predicting new samples."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from siftvote.analysis.data import FILE_OPTIONS, paths_among, read_new
from siftvote.analysis.prediction_table import prediction_table
from siftvote.checks.column_faults import column_faults
from siftvote.checks.columns import ColumnProfile
from siftvote.checks.familiarity import Familiarity
from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import tell, warn
from siftvote.core.text import count, listing
from siftvote.data.rows import Rows
from siftvote.design.batch_signal import known_design
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.parts import first_said, is_fitted, parts_of
from siftvote.io.layers import LayersReading
from siftvote.io.names import Source
from siftvote.io.new_tables import reading_of_schema
from siftvote.io.writing import check_ending, write_csv, write_table
from siftvote.store.files import load, reporting_damage
from siftvote.validation.outcome import Asked
from siftvote.workflow.batches import BatchStep
from siftvote.workflow.workflow import Workflow

Model: TypeAlias = BaseEstimator | str | PathLike[str]
_MOST_COUNTED = 1000


def model_file(model: Model) -> Path | None:
    """The file behind a path, which may be that of its run's folder."""
    if not isinstance(model, str | PathLike):
        return None
    return Path(model, "model.siftvote") if Path(model).is_dir() else Path(model)


def as_workflow(model: BaseEstimator) -> Workflow:
    """A model that no Study fitted has only its own columns to go by."""
    if isinstance(model, Workflow) and model.reading is not None and is_fitted(model):
        return model
    if not (isinstance(model, TableEstimator) and is_fitted(model) and hasattr(model, "predict")):
        raise SiftvoteError(
            "Only a fitted classifier or regressor of siftvote's can read new samples. Fit one, or give a "
            "run's model."
        )
    reading = first_said(model, lambda part: vars(part).get("reading_")) or reading_of_schema(
        model.needed_schema
    )
    return Workflow.of_fitted(model, reading)


@contextmanager
def opened(model: Model) -> Iterator[Workflow]:
    """The model as a workflow. If it is from a file, what goes wrong inside the block is taken for damage."""
    given = load(file) if (file := model_file(model)) else model
    with reporting_damage(file) if file else nullcontext():
        yield as_workflow(given)


def _records_as_frame(new: Any) -> Any:
    """A dict is one sample, or columns of several."""
    records = [new] if isinstance(new, Mapping) else new
    if not (
        isinstance(records, list | tuple) and records and all(isinstance(one, Mapping) for one in records)
    ):
        return new
    is_columns = isinstance(new, Mapping) and any(map(pd.api.types.is_list_like, new.values()))
    try:
        return pd.DataFrame(new if is_columns else list(records))
    except ValueError as error:
        raise SiftvoteError("In a dict, give each column one value, or lists of one length.") from error


def _check_new(model: Workflow, rows: Rows, force: bool) -> None:
    profiles, familiarities = parts_of(model, ColumnProfile), parts_of(model, Familiarity)
    if profiles and (faults := " ".join(column_faults(model, rows, profiles[0], familiarities[0]))):
        if not force:
            raise SiftvoteError(f"{faults} Correct the file, adapt the model, or add `force=True` to go on.")
        warn(faults)
    model.check_new(rows, force=force)


def _count_unfamiliar(table: pd.DataFrame, reject: bool) -> None:
    odd = table["unfamiliar_columns"][table["unfamiliar"]]
    verb = "is" if 1 in (len(odd), len(table)) else "are"
    text = f"{len(odd):,} of {count(len(table), 'sample')} {verb} unfamiliar"
    if not len(odd):
        tell(f"{text}.")
        return
    causes = Counter(filter(None, "|".join(odd.head(_MOST_COUNTED)).split("|")))
    text += f", most often in {listing(dict(causes.most_common(3)))}" * bool(causes)
    fate = "They have no prediction." if reject else "`reject=True` leaves their predictions blank."
    warn(f"{text}. Up to 5% is usual. {fate}")


def write_predictions(table: pd.DataFrame, out: str | PathLike[str] | TextIO) -> None:
    for flag in table.columns.intersection(["unfamiliar", "outside_range"]):
        words = pd.Categorical.from_codes(table[flag].astype(np.int8), ["false", "true"])
        table = table.assign(**{flag: words})
    write_table(table, Path(out)) if isinstance(out, str | PathLike) else write_csv(table, out)


def _check_out(out: Path, overwrite: bool, inputs: list[Path]) -> None:
    check_ending(out)
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise SiftvoteError(f"`out` would replace the input {out}. Choose another file.")
    if out.exists() and not overwrite:
        raise SiftvoteError(f"{out} exists. Choose another `out`, or add `overwrite=True`.")


def predict(
    model: Model,
    new: Source | Sequence[Source] | Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    confidence: float | None = None,
    reject: bool = False,
    explain: bool = False,
    prevalence: float | None = None,
    positive: object = None,
    horizon: float | None = None,
    force: bool = False,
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
        Tables, or image files and folders. A dict is one sample's values by column or, for a model of
        layers, any of those by name.
    confidence : float, optional
        Add `set`: the classes that cannot be ruled out at this confidence, such as 0.9, joined by "|".
    reject : bool, default=False
        Whether unfamiliar samples get no class.
    explain : bool, default=False
        Whether to add `explanation`: the features that pushed each call most, joined by "|".
    prevalence : float, optional
        Restate the probabilities for where the positive class has this share. The calls do not change.
    positive : optional
        The class that `prevalence` is of. By default it is the study's.
    horizon : float, optional
        For a time to an event, the time by which `p_event` is given. By default it is the study's.
    force : bool, default=False
        Whether to go on if a column that matters is wholly blank, or on another scale than in training,
        or if a batch's shift cannot be told apart from its mix of samples.
    out : path, optional
        A .csv, .xlsx or .sav file to write the table to.
    overwrite : bool, default=False
        Whether `out` may be replaced.
    **options
        The command's other flags, with underscores, such as `labels`, `sheet` or `absent_as_zero`.

    Returns
    -------
    DataFrame
        `id`, `predicted`, and `p_CLASS` for each class. A model from a `Study` adds `unfamiliar`, and the
        `unfamiliar_columns` that made a sample so. A pandas frame's index is kept. Notes and warnings go to
        the logger "siftvote".

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> run = sv.Study(flowers, target="target").fit("chaid")
    >>> predict(run.model, flowers.iloc[[0, -1]])["predicted"].tolist()
    [0, 2]
    """
    for name in sorted(options.keys() - {*FILE_OPTIONS, "every_face", "embedding"}):
        raise unknown(
            "option", name, [*list(signature(predict).parameters)[2:-1], *FILE_OPTIONS, "every_face"]
        )
    if out is not None:
        _check_out(Path(out), overwrite, paths_among(model_file(model), new, options.get("labels")))
    asked = Asked(confidence, prevalence, positive, explain, reject, horizon)
    with opened(model) as fitted:
        new = new if isinstance(fitted.reading, LayersReading) else _records_as_frame(new)
        data = read_new(fitted.new_reading, fitted.corrections, new, **options)
        rows = data.extra_columns.pop("row")
        # Rows with a label are reference samples. An event alone says too little.
        if data.y is not None and parts_of(fitted, BatchStep) and not data.reading.events:
            data.roles = replace(data.roles, known=known_design(data.y, fitted.outcome_.classes))
        _check_new(fitted, data.to_rows(), force)
        table = prediction_table(fitted, data, asked)
    if isinstance(new, pd.DataFrame) and (fitted.corrections or len(new) == len(table)):
        table.index = new.index[rows]  # pandas aligns columns by their index.
    if "unfamiliar" in table:
        _count_unfamiliar(table, reject)
    if out is not None:
        write_predictions(table, out)
    return table
