"""What `select` does."""

from siftvote.analysis import fitting
from siftvote.analysis.job import Job
from siftvote.analysis.models import input_kind
from siftvote.core.errors import SiftvoteError
from siftvote.validation.samples import Samples
from siftvote.validation.splits import draw_splits
from siftvote.validation.stability import PANEL_SIZES, panel_stability


def select(job: Job, resamples: int) -> None:
    if input_kind(job.data) != "table":
        raise SiftvoteError(
            "select takes a table with classes. For images, fit draws the filters it selects."
        )
    job.fitted = model = job.model("panel")
    samples = Samples.of([model], job.rows, job.data.y)
    splits = draw_splits(samples, job.cv, job.repeats, job.seed)
    found = panel_stability(model, samples, splits, PANEL_SIZES, resamples, job.seed)
    fitting.equip(job, model, found.evaluation)
    job.results.append(found)
    job.report(model, found.evaluation)
    fitting.predict_unlabelled(job, model)
