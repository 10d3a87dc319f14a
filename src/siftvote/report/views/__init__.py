"""A view turns one type of result, or of a model's part, into a `Section`. Every file here is loaded.

A view imports its type for annotations only, so that a run loads no learner that it does not use.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from siftvote.core.discovery import import_all
from siftvote.report.section import Section

if TYPE_CHECKING:
    from siftvote.report.run import Run

Show = Callable[[Any, "Run"], Section | None]
S = TypeVar("S", bound=Show)


@dataclass(frozen=True)
class View:
    type_name: str
    place: float
    files: tuple[str, ...]
    show: Show

    def suits(self, item: object) -> bool:
        return any(
            one.__name__ == self.type_name and one.__module__.startswith("siftvote.")
            for one in type(item).__mro__
        )


_VIEWS: list[View] = []


def view(type_name: str, place: float, files: Iterable[str] = ()) -> Callable[[S], S]:
    """Register `show(item, run)` for a class and its subclasses.

    Sections, and their answers, come in the order of `place`. `files` are all that it may write, so that a
    run can tell before it starts whether it would replace one.
    """

    def register(show: S) -> S:
        _VIEWS.append(View(type_name, place, tuple(files), show))
        return show

    return register


@cache
def all_views() -> list[View]:
    import_all(__name__)
    return sorted(_VIEWS, key=lambda one: one.place)
