"""What a run has to show: sections of words, plots, tables and files."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from siftvote.report.canvas import LONGEST_LABEL, ROW_INCHES, labels, letters_wide

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_FORMATS = ("svg", "png")
# Text stays text in an SVG: that is quicker, and the viewer's fonts cover every script.
_STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # Or every tick is measured once more, to keep a title clear of it.
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "svg.fonttype": "none",
    "svg.hashsalt": "siftvote",
}
_LETTER_INCHES = 0.076


@contextmanager
def _styled() -> Iterator[None]:
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def room_for(names: Iterable[Any], longest: int = LONGEST_LABEL) -> float:
    """The inches that the longest of these names takes on an axis. Capitals are wider."""
    widths = (letters_wide(name) + sum(map(str.isupper, name)) / 3 for name in labels(names, longest))
    return 0.25 + _LETTER_INCHES * max(widths, default=0)


def first_of(shown: int, total: int) -> str:
    """A caption's closing sentence, if a list is cut short."""
    return f" The first {shown} of {total:,}." if total > shown else ""


@dataclass
class Plot:
    """A plot with the size of its axes and margins, in inches: measuring them would draw it twice.

    One that `is_spare` repeats what the page shows otherwise, so it is drawn only for `figures` and Python.
    """

    name: str
    caption: str
    draw: Callable[[Axes], Any]
    width: float = 2.45
    height: float = 2.1
    left: float = 0.75
    bottom: float = 0.5
    top: float = 0.3
    right: float = 0.2
    is_spare: bool = False

    @classmethod
    def of_rows(cls, name: str, caption: str, draw: Callable[[Axes], Any], rows: Sequence[Any]) -> Plot:
        """For a plot with one named row per class or feature."""
        height = max(ROW_INCHES * len(rows), min(2.1, 0.45 * len(rows)))
        return cls(name, caption, draw, height=height, left=room_for(rows), right=0.3)

    @property
    def size(self) -> tuple[float, float]:
        return self.left + self.width + self.right, self.bottom + self.height + self.top

    def figure(self) -> Figure:
        """The plot as a matplotlib figure, which leaves no trace in pyplot."""
        from matplotlib.figure import Figure

        width, height = self.size
        with _styled():
            figure = Figure((width, height))
            box = self.left / width, self.bottom / height, self.width / width, self.height / height
            self.draw(ax := figure.add_axes(box))
        # To place a label, even a blank one, Matplotlib would measure every tick once more.
        if self.bottom == Plot.bottom or not ax.get_xlabel():
            ax.xaxis.set_label_coords(0.5, -0.27 / self.height)
        if self.left == Plot.left or not ax.get_ylabel():
            ax.yaxis.set_label_coords(-0.52 / self.width, 0.5)
        return figure

    def render(self, formats: Iterable[str]) -> dict[str, bytes]:
        """The plot's file in each format."""
        figure, files = self.figure(), {}
        for kind in formats:
            file, dots = io.BytesIO(), min(300 if kind == "png" else 120, 12_000 / max(self.size))
            blank = dict.fromkeys(["Date", "Creator", "Type", "Format"]) if kind == "svg" else None
            with _styled():
                figure.savefig(file, format=kind, dpi=dots, metadata=blank)
            files[kind] = file.getvalue()
        return files

    def _repr_svg_(self) -> str:
        return self.render(["svg"])["svg"].decode()


@dataclass
class PageTable:
    """Cells as text. The first `n_text_columns` are words, and the rest numbers."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    n_text_columns: int = 1


class Branch(NamedTuple):
    """A line of an outline, with a bar. It opens to show the deeper lines that follow it."""

    depth: int
    text: str
    percent: int


@dataclass
class Section:
    """All that one result, or one part of a model, adds to a run.

    Attributes
    ----------
    title, text, plots, tables, outline, items : its section of the page, whose very first plot opens it.
    answer, cautions : sentences for the page and for the terminal.
    n_opening : how many lines of the answer may be among the three that open the page. Keep those short.
    foreword : sentences that open the page, and the page alone, before any answer.
    printed : more lines for the terminal alone.
    methods : sentences for the methods.
    summary : entries for summary.json.
    files : by name, a table, a text, or a function that makes one when it is wanted.
    """

    title: str = ""
    text: list[str] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    tables: list[PageTable] = field(default_factory=list)
    outline: list[Branch] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    n_opening: int = 1
    foreword: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    files: dict[str, pd.DataFrame | str | Callable[[], pd.DataFrame | str]] = field(default_factory=dict)

    @property
    def is_on_page(self) -> bool:
        return bool(self.text or self.plots or self.tables or self.items)
