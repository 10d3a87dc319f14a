"""What a named layout says of a program's files, and how one is recognised."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib import import_module

import numpy as np

from siftvote.core.storable import own_modules
from siftvote.io.cells import fold
from siftvote.io.columns import Columns
from siftvote.io.grid import Grid
from siftvote.io.request import Request

_LONGEST_SIGN, _HIGHEST_LOG = 200, 45


def fitting(pattern: str, cells: Iterable[str]) -> list[int]:
    """The places of the cells that a pattern fits, whole and in any case."""
    fits = re.compile(pattern, re.IGNORECASE).fullmatch
    return [j for j, cell in enumerate(cells) if fits(cell)] if pattern else []


def spread(cells: list[str]) -> list[str]:
    """A row in which each title stands for the blank cells after it too."""
    last = ""
    return [last := cell or last for cell in cells]


def label_variables(columns: Columns, labels: list[str]) -> None:
    pairs = zip(columns.names, labels, strict=True)
    columns.variable_labels = {name: label for name, label in pairs if label and fold(label) != fold(name)}


def without(remarks: bytes) -> Callable[[bytes], bytes]:
    """A `table_text` that blanks some parts, so that the other lines keep their numbers."""
    return lambda text: re.sub(remarks, lambda remark: b"\n" * remark[0].count(b"\n"), text)


@dataclass(frozen=True)
class Layout:
    """Each text is a pattern that fits a whole cell in any case. A point serves for a space, as R writes it.

    Attributes
    ----------
    title : what the notes call such a file.
    signs, unless : headings that the header has, and one that it has not.
    second_row : the first cell below the header. If samples are in columns, that row describes them.
    also : a cell in another of the first rows.
    header_offset : how far the header lies below the row with the signs. If above, it is the first row.
    opening, table_text : how a text file of several sections begins, and what gives the text of its table.
    next_table : the title, in the first column, of a further table that is not read.
    sheets : the sheet to read, among several.
    samples_in : "rows" or "columns", or None if the evidence decides.
    about : the headings of columns that describe, and hold no measurements, or cells above those.
    blocks : by name and in order of preference, the samples' headings, with the sample's name as a group.
    corner : gives how many rows below the header describe samples, and how many columns features.
    header_label : the heading just before the samples', if its group says what the header holds in place
        of their names.
    id : the column that names the samples. Of alternatives, the first that is there.
    row_labels : in the column of `also`, the labels of rows that describe the features. The columns up to
        that one describe the samples.
    long : the choices of sample, feature and value column, each in order of preference.
    per_file : if each sample has a file, the columns to read: first the feature, and last the value.
    dropped : by a description's heading, the cells that mark what the vendor says to leave out.
    below : given the columns, and the header with the next rows, uses those rows that are the program's own
        and gives their number.
    blank : cells that mean nothing is known.
    values : what the measurements are.
    finish : a last step on the table, which then has a row for each sample.
    """

    title: str
    _: KW_ONLY
    signs: tuple[str, ...] = ()
    unless: str = ""
    second_row: str = ""
    also: str = ""
    header_offset: int = 0
    opening: bytes = b""
    table_text: Callable[[bytes], bytes] | None = None
    next_table: str = ""
    sheets: str = ""
    samples_in: str | None = "columns"
    about: str = ""
    blocks: dict[str, str] = field(default_factory=dict)
    corner: Callable[[Grid, int], tuple[int, int]] = lambda grid, header: (0, 0)
    header_label: str = ""
    id: str = ""
    row_labels: str = ""
    long: tuple[tuple[str, ...], ...] = ()
    per_file: tuple[str, ...] = ()
    dropped: dict[str, str] = field(default_factory=dict)
    below: Callable[[Columns, list[list[str]]], int] | None = None
    blank: str = ""
    values: str | None = None
    finish: Callable[[Columns, Request], Columns] = lambda table, request: table

    @property
    def name(self) -> str:
        return next((name for name, own in known_layouts() if own is self), "general")

    def has_header(self, rows: list[list[str]], i: int) -> bool:
        below = rows[i + 1][:1] if i + 1 < len(rows) else []
        return (
            all(fitting(sign, rows[i]) for sign in self.signs)
            and not fitting(self.unless, rows[i])
            and bool(not self.second_row or fitting(self.second_row, below))
            and (not self.also or any(fitting(self.also, row) for row in rows[:i] + rows[i + 1 :]))
            and (
                i + self.header_offset == 0 if self.header_offset < 0 else i + self.header_offset < len(rows)
            )
        )

    def id_among(self, headings: list[str]) -> list[int]:
        return [j for choice in self.id.split("|") for j in fitting(choice, headings)[:1]]

    def are_dropped(self, about: Columns) -> np.ndarray:
        found = np.zeros(about.n_rows, dtype=bool)
        for heading, mark in self.dropped.items():
            for column in map(about.spelling, fitting(heading, about.names)):
                found |= np.isin(column.codes, fitting(mark, column.categories))
        return found

    def values_of(self, table: Columns) -> str | None:
        """`values`, unless the numbers show that someone has changed them since, as by taking logs."""
        some = np.delete(table.numbers[:5000, :200], [j for j in table.metadata if j < 5000], axis=0)
        if not len(some := some[np.isfinite(some)]):
            return None
        is_so = {
            "counts": some.min() >= 0 and not (some % 1).any(),
            "shares": some.min() >= 0 and some.max() <= 100.01,
            "amounts": some.min() >= 0 and some.max() > _HIGHEST_LOG,
            "ct": some.max() <= 50,
            "log2": np.median(some) < _HIGHEST_LOG,
        }
        return self.values if is_so.get(self.values or "") else None


GENERAL = Layout("a table", samples_in=None)


@cache
def known_layouts() -> list[tuple[str, Layout]]:
    """Each with its name. One that has more signs comes first."""
    found = [
        (module.rpartition(".")[2].replace("_", "-"), one)
        for module in own_modules(f"{__package__}.known")
        for one in vars(import_module(module)).values()
        if isinstance(one, Layout)
    ]
    return sorted(found, key=lambda pair: -len(pair[1].signs) - bool(pair[1].also or pair[1].second_row))


def allowed_layouts(request: Request) -> list[Layout]:
    """Those that the options leave open."""
    if request.no_header:
        return []
    return [
        one
        for name, one in known_layouts()
        if (request.layout or name) == name and one.samples_in in {None, request.samples_in or one.samples_in}
    ]


def recognised(rows: list[list[str]], request: Request) -> Iterator[tuple[Layout, int | None]]:
    """The layouts whose signs are in these first rows, each with its header's row if it tells that."""
    distinct = {cell for row in rows for cell in row}
    worded = "\n".join(cell for cell in distinct if len(cell) < _LONGEST_SIGN and not cell[:1].isdigit())
    for layout in allowed_layouts(request):
        wanted = list(filter(None, [*layout.signs, layout.also]))
        if layout.per_file or not (wanted and all(re.search(f"(?im)^({sign})$", worded) for sign in wanted)):
            continue
        if not layout.signs:
            yield layout, None
        elif (i := next((i for i in range(len(rows)) if layout.has_header(rows, i)), None)) is not None:
            yield layout, i + layout.header_offset
