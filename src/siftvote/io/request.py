"""What the user asks of a file, and what is expected in it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

from siftvote.core.errors import unknown
from siftvote.core.options import OPTIONS
from siftvote.io.columns import Columns
from siftvote.io.layouts.sheets import SampleSheet


def given_options(options: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The options that are set. None and False leave one unset."""
    for name in sorted(options.keys() - set(known)):
        raise unknown("option", name, known)
    return {name: value for name, value in options.items() if value is not None and value is not False}


@dataclass
class Request:
    """The user's options, each of which is an attribute that is None unless set, and what a file should hold.

    `names` are columns that should be there and `sample_sheet` names samples that should: they show where
    the header is, and which way round the table lies. For a file that `is_new`, `names` are the model's
    features and `style` is that of its training file. A file that `is_sheet` need only describe samples.
    `seen` gathers what was found, and `sheets` a workbook's names, for a preview.
    """

    options: dict[str, Any] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    sample_sheet: SampleSheet | None = None
    is_new: bool = False
    is_sheet: bool = False
    seen: list[Any] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    style: dict[str, Any] = field(default_factory=dict)

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONS:
            raise AttributeError(name)
        return self.options.get(name)

    @property
    def may_ask(self) -> bool:
        """Whether the layout is still open: neither training nor the user has settled it."""
        return not (self.is_new or self.layout or self.header_row or self.cells)

    def with_options(self, **options: Any) -> Self:
        return replace(self, options=self.options | options)

    def sheet_of(self, columns: Columns) -> SampleSheet:
        return SampleSheet(columns, self.target, self.id, bool(self.block or self.style.get("block")))
