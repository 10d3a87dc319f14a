"""Scoring a saved model, as it is, on new labelled samples."""

from dataclasses import replace
from typing import Any

import numpy as np

from siftvote.analysis.data import FILE_OPTIONS, paths_among, read_new
from siftvote.analysis.job import Job, call_text
from siftvote.analysis.prediction import Model, model_file, opened
from siftvote.checks.familiarity import Familiarity
from siftvote.checks.record import TrainingRecord
from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.labels import class_position
from siftvote.core.options import options_among
from siftvote.estimators.parts import parts_of
from siftvote.io.dataset import Dataset
from siftvote.io.names import Source, as_list, comma_list
from siftvote.io.roles.id_parts import groups_from_ids
from siftvote.report.run import Run
from siftvote.validation.evaluation import evaluate_fitted
from siftvote.validation.outcome import Asked
from siftvote.validation.results import Evaluation
from siftvote.workflow.workflow import Workflow

#: A new file may call these columns otherwise than the training file did.
_ROLES = ("target", "time", "groups", "batch", "weights", "frequency")
_REFITTING = {"specificity", "sensitivity", "cost"}
_RUN_OPTIONS = (
    "positive",
    *options_among("Decision").keys() - _REFITTING,
    "metric",
    "seed",
    "out",
    "overwrite",
    "figures",
    "jobs",
)


def _read(model: Workflow, new: Source, options: dict[str, Any]) -> Dataset:
    reading = model.new_reading
    roles = {name: options[name] for name in _ROLES if name in options}
    if "groups" in roles:
        roles["groups_pattern"] = None
    if "event" in options and reading.events:
        roles |= {"events": as_list(options["event"]), "classes": []}
    reading = replace(reading, **roles)
    if reading.target is None:
        raise SiftvoteError("Say which column is to be predicted, with `target`.")
    given = {name: options[name] for name in FILE_OPTIONS if name in options}
    data = read_new(reading, model.corrections, new, labelled=True, **given)
    if "groups" in options and data.groups is None:  # It names no column, so it is a pattern.
        data.groups = groups_from_ids(options["groups"], data.ids)
        if (data.groups == "").any():
            raise SiftvoteError(f"`groups` {options['groups']!r} is no column, and does not match every id.")
    if unwanted := comma_list(options.get("exclude_classes"), data.class_counts.__contains__):
        for name in sorted(set(unwanted) - data.class_counts.keys() - set(reading.excluded_classes)):
            raise unknown("class", name, data.class_counts)
        data = data.take(np.flatnonzero(~np.isin(data.y.astype(str), unwanted)))
    return data.as_cases()


def _score(model: Workflow, job: Job, record: TrainingRecord | None) -> Evaluation:
    evaluation = evaluate_fitted(
        model, job.samples, record.prior if record else job.samples.prior(), job.seed
    )
    asked, held_out = Asked(horizon=job.asked.get("horizon")), evaluation.held_out
    for check in model.checks_:
        evaluation.held_out = held_out = held_out.with_answers(check.restated(held_out.answers, asked))
    evaluation.model_text += " It was scored as it was saved, with nothing refitted."
    if record:
        evaluation.notes += record.overlap(
            job.samples.rows, job.data.checksum, parts_of(model, Familiarity)[0]
        )
    return evaluation


def evaluate_model(model: Model, new: Source, *, command: str | None = None, **options: Any) -> Run:
    """Score a locked model on new labelled samples. This is the command `evaluate NEW --model FILE`.

    Parameters
    ----------
    model : estimator or path
        A fitted model, its file, or the folder of its run. Nothing in it is refitted.
    new : path or data frame
        The samples with their classes. They are read as the model's training data were.
    command : str, optional
        What the report records in place of this call.
    **options
        `target`, `time`, `event`, `groups`, `batch`, `weights` and `frequency`, where the new file names them
        otherwise; the options for reading a file, such as `labels` or `sheet`; `exclude_classes`; `positive`
        and `prevalence`; and `out`, `overwrite` and `figures`.

    Returns
    -------
    Run

    Examples
    --------
    >>> import siftvote as sv
    >>> wines = sv.example()
    >>> model = sv.Study(wines[::2], target="class").fit("pls-da", permutations=0).model
    >>> evaluate_model(model, wines[1::2]).summary["accuracy"] > 0.9
    True
    """
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - {*_ROLES, *_RUN_OPTIONS, *FILE_OPTIONS, "exclude_classes", "event"}:
        raise SiftvoteError(f"A saved model is scored as it is, so {name.replace('_', '-')} does not apply.")
    command = command or call_text("evaluate_model", model, new, **options)
    with opened(model) as fitted:
        data, record = _read(fitted, new, options), next(iter(parts_of(fitted, TrainingRecord)), None)
    if (positive := options.pop("positive", record and record.positive)) is not None and data.class_counts:
        class_position(fitted.outcome_.classes, positive)
    job = Job(
        command, data, positive, {name: options[name] for name in _RUN_OPTIONS if name in options}, fitted
    )
    job.recipe = record.recipe if record else None
    with job.running(paths_among(model_file(model), new, options.get("labels"))):
        job.report(fitted, _score(fitted, job, record))
    return job.run
