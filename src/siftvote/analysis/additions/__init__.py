"""What a study adds around any recipe. Every `Addition` in a file here takes part in each job."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from sklearn.base import BaseEstimator

from siftvote.core.discovery import import_all
from siftvote.validation.results import Evaluation

if TYPE_CHECKING:
    from siftvote.analysis.job import Job
    from siftvote.io.dataset import Dataset
    from siftvote.recipes.registry import Recipe


class Addition:
    """Each method does nothing unless a subclass says otherwise."""

    #: Its keywords in the methods of `Study`. Those that were given arrive in `given`.
    options: ClassVar[tuple[str, ...]] = ()
    #: Lower places go first, so their wrappers are the innermost.
    place: ClassVar[float] = 0
    #: Whether it takes part when a saved model is scored. The job's data are then the test set.
    suits_locked_models: ClassVar[bool] = False

    def __init__(self, job: "Job", given: dict[str, Any]) -> None:
        self.job, self.given = job, given

    def correct(self, data: "Dataset") -> "Dataset":
        """The samples as the whole job is to see them. Only for what needs no label and no other subject."""
        return data

    def wraps(self, recipe: "Recipe") -> bool:
        """Whether `wrap` is for this recipe."""
        return True

    def wrap(self, model: BaseEstimator) -> BaseEstimator:
        """The unfitted model as it is to be validated and fitted, in every command."""
        return model

    def revised(self, model: BaseEstimator, evaluation: Evaluation) -> Evaluation:
        """An evaluation as it is to be reported."""
        return evaluation

    def results(self, model: BaseEstimator, evaluation: Evaluation) -> list[object]:
        """More results for the views, once `model` has been evaluated. It may be fitted by now."""
        return []

    def equip(self, fitted: BaseEstimator, evaluation: Evaluation) -> None:
        """Add to the final model, as by appending to its `companions_`, before it is tested or saved."""


@cache
def all_additions() -> list[type[Addition]]:
    import_all(__name__)
    return sorted(Addition.__subclasses__(), key=lambda addition: addition.place)
