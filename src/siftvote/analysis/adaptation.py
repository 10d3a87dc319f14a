"""Moving a saved model to another site or instrument."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from siftvote.analysis.data import FILE_OPTIONS, paths_among, read_new
from siftvote.analysis.job import Job, call_text
from siftvote.analysis.prediction import Model, model_file, opened
from siftvote.checks.record import TrainingRecord
from siftvote.checks.site import FeatureLevels
from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import muted, tell
from siftvote.core.options import COMMANDS, options_among
from siftvote.estimators.parts import parts_of
from siftvote.io.layers import Layers
from siftvote.io.names import Source
from siftvote.report.run import Run
from siftvote.workflow.adapting import adapted
from siftvote.workflow.workflow import Workflow

FEWEST_SAMPLES, MOST_SAMPLES = 8, 5000


def adaptation_run(model: Model, reference: Source | Layers, command: str, options: dict[str, Any]) -> Run:
    for name in sorted(options.keys() - (known := options_among(*COMMANDS["adapt"]).keys())):
        raise unknown("option", name, known)
    reading = {name: options.pop(name) for name in FILE_OPTIONS if name in options}
    with opened(model) as home:
        if not parts_of(home, FeatureLevels):
            raise SiftvoteError(
                "Only a model of measurements that a study fitted with siftvote 0.3 or later knows where its "
                "features lay. Fit it again from a table, and adapt that."
            )
        own = replace(home.new_reading, **{"target": options.pop("target")} if "target" in options else {})
        data = read_new(own, home.corrections, reference, **reading)
        if data.y is not None and np.count_nonzero(~pd.isna(data.y)) >= FEWEST_SAMPLES:
            with muted():
                data = read_new(own, home.corrections, reference, labelled=True, **reading)
        else:
            data = replace(data, y=None)
    n_subjects = len(data if data.groups is None else pd.unique(data.groups))
    if n_subjects < FEWEST_SAMPLES or len(data) > MOST_SAMPLES:
        raise SiftvoteError(
            f"Adapting takes from {FEWEST_SAMPLES} subjects to {MOST_SAMPLES:,} samples, not "
            f"{n_subjects:,} and {len(data):,}. 20 to 30 are usual. With thousands, fit a new model."
        )
    if data.to_table().lacks_layer().all(axis=0).any():
        raise SiftvoteError("The reference samples must have every layer of the model. Give the others too.")
    record = parts_of(home, TrainingRecord)[0]
    job = Job(command, data, record.positive, options, home)
    with job.running(paths_among(model_file(model), reference, reading.get("labels"))):
        target = None if data.y is None else job.samples.target
        job.fitted, found = adapted(home, job.samples.rows, target, job.seed)
        job.recipe, job.results = record.recipe, [found.after, found, *job.fitted.corrections]
    return job.run


def adapt(model: Model, reference: Source | Layers, **options: Any) -> Workflow:
    """A new model for another site or instrument, from a few samples that were measured there.

    Parameters
    ----------
    model : estimator or path
        A study's model, its file, or the folder of its run. It stays as it is.
    reference : path or data frame
        About 20 to 30 samples. Without their target, they should be a mix like the training samples.
    **options
        The options for reading a file, such as `labels`; `target`, if its column has another name; and
        `out`, `overwrite` and `figures`, to write the model with a report.

    Returns
    -------
    Workflow
        What was corrected, and the held-out figure, go to the logger "siftvote".

    Examples
    --------
    >>> import siftvote as sv
    >>> wines = sv.example()
    >>> model = sv.Study(wines[::2], target="class").fit("pls-da", permutations=0).model
    >>> there = wines[1::2].assign(proline=wines["proline"] / 1000, alcohol=wines["alcohol"] - 5)
    >>> adapt(model, there[::3]).score(there, there["class"]) > 0.9
    True
    """
    run = adaptation_run(model, reference, call_text("adapt", model, reference, **options), options)
    tell(" ".join(run.answer))
    return cast(Workflow, run.model)
