"""What `select` does."""

from siftvote.analysis.job import Job
from siftvote.analysis.models import input_kind
from siftvote.core.errors import SiftvoteError
from siftvote.recipes.catalog import selector
from siftvote.validation.splits import DEFAULT_FOLDS
from siftvote.validation.stability import selection_stability


def select(job: Job, resamples: int) -> None:
    if input_kind(job.data) != "table":
        raise SiftvoteError(
            "select takes a table with classes. For images, fit draws the filters it selects."
        )
    own = job.model_options.own
    chosen = selector(own.pop("select", "cfs"), own.pop("max_features", None), job.seed)
    for option in own:
        raise SiftvoteError(f"select takes no option {option}.")
    found = selection_stability(
        chosen,
        **job.validating,
        prepare=job.model_options.prepare,
        cv=job.folds or DEFAULT_FOLDS,
        n_resamples=resamples,
    )
    job.results += [found, found.selector]
