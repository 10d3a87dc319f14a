"""A view turns one type of result, or of a model's part, into a `Section`. Every file here is loaded.

A view imports its type for annotations only, so that a run loads no learner that it does not use.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from siftvote.core.discovery import import_all
from siftvote.core.errors import check_choice
from siftvote.report.section import Section

if TYPE_CHECKING:
    from siftvote.report.run import Run

Show = Callable[[Any, "Run"], Section | None]
S = TypeVar("S", bound=Show)

#: In the order of the page, with their headings. The last is folded away until it is opened or printed.
CHAPTERS = {
    "result": "The result",  # What the job was for, if that is more than a figure: a panel, a tree.
    "performance": "How well it predicts",
    "checks": "What lies behind the figure",  # Chance, batches, covariates, layers.
    "features": "Which features matter",
    "data": "The samples",
    "machinery": "Inside the model",
}


@dataclass(frozen=True)
class View:
    type_name: str
    chapter: str
    files: tuple[str, ...]
    show: Show

    def suits(self, item: object) -> bool:
        return any(
            one.__name__ == self.type_name and one.__module__.startswith("siftvote.")
            for one in type(item).__mro__
        )


_VIEWS: list[View] = []


def view(type_name: str, chapter: str, files: Iterable[str] = ()) -> Callable[[S], S]:
    """Register `show(item, run)` for a class and its subclasses.

    `chapter` is a key of `CHAPTERS`. Within one, sections come in the order of the run's results. `files` are
    all that it may write, so that a run can tell before it starts whether it would replace one.
    """

    check_choice("chapter", chapter, CHAPTERS)

    def register(show: S) -> S:
        _VIEWS.append(View(type_name, chapter, tuple(files), show))
        return show

    return register


@cache
def all_views() -> list[View]:
    import_all(__name__)
    return sorted(_VIEWS, key=lambda one: one.show.__module__)
