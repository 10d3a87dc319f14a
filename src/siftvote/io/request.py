"""What the user asks of a file, and what is expected in it."""

from dataclasses import dataclass, field
from typing import Any

from siftvote.io.layout.sheets import SampleSheet
from siftvote.io.names import Names


@dataclass(kw_only=True)
class Request:
    """The user's options for opening a file, and what is expected in it.

    `names` are columns that should be there and `sample_sheet` names samples that should: they show where
    the header is, and which way round the table lies. For a file that `is_new`, `names` are the model's
    features and `style` is that of its training file.
    """

    sheet: str | int | None = None
    samples_in: str | None = None
    block: str | None = None
    long: Names = None
    absent_as_zero: bool = False
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool = True
    target: str | None = None
    names: list[str] = field(default_factory=list)
    sample_sheet: SampleSheet | None = None
    is_new: bool = False
    style: dict[str, Any] = field(default_factory=dict)
    format_1: bool = False
