"""A tree drawn from left to right, with its leaves' figures in one column."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from io import StringIO
from textwrap import wrap
from typing import TYPE_CHECKING, NamedTuple
from warnings import catch_warnings

import numpy as np

from siftvote.core.text import count
from siftvote.learners.chaid.tree import SPLIT
from siftvote.learners.chaid.wording import FALLBACK_NOTE, Wording, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NODES, MOST_COLOURS = 300, 7
OTHER, TRACK, LINE, INK = "#AAAAAA", "#DDDDDD", "#777777", "#1A1A1A"

# Lengths are inches at full size. A letter's width is generous, for bold text and digits.
SLIDE_HEIGHT, SLIDE_LEVELS = 7.5, 3
FONT_SIZE, LETTER, LINE_HEIGHT, PADDING = 9, 0.078, 0.155, 0.04
WIDTH, COLUMN_GAP, ROW_GAP, BAR, HEADER = 2.35, 0.2, 0.03, 0.05, 0.62
LEAF_WIDTH, LEAF_BAR = 5.55, 0.7
# So many letters fit across a box if they are not bold.
PLAIN_LETTERS = 32


class Bars(NamedTuple):
    """Each node's bar as shares of its length, and the names of the parts."""

    shares: np.ndarray
    names: list[str]


class _Box(NamedTuple):
    """A leaf's `lines` stand beside its title, and those of a node that splits below it."""

    title: list[str]
    lines: list[str]
    is_leaf: bool

    @property
    def height(self) -> float:
        if self.is_leaf:
            return max(len(self.title), len(self.lines)) * LINE_HEIGHT + 2 * PADDING
        return (len(self.title) + len(self.lines)) * LINE_HEIGHT + 2 * PADDING + BAR


def _wrapped(text: str, n_letters: float) -> list[str]:
    """At most three lines. A figure stays on the line of its "n" or "p"."""
    glued = text.replace(", n ", ", n\0").replace("(p ", "(p\0")
    return [line.replace("\0", " ") for line in wrap(glued, int(n_letters), max_lines=3, placeholder=" ...")]


@dataclass(eq=False)
class Drawing:
    """Unless it is to be `whole`, a tree shows those of its strongest splits that fit a slide."""

    wording: Wording
    outcomes: list[str]
    bars: Bars
    whole: bool = False

    def __post_init__(self) -> None:
        tree = self.tree = self.wording.tree
        self.figures_width = min(max(map(len, self.outcomes)), PLAIN_LETTERS) * 0.9 * LETTER + 4 * PADDING
        self.boxes = {0: self._box(0, is_leaf=True)}
        gains, candidates = tree.improvements(), [(0.0, 0)]
        while candidates:
            if children := tree.children(node := heappop(candidates)[1]):
                before = self.boxes
                self.boxes = before | {child: self._box(child, is_leaf=True) for child in children}
                self.boxes[node] = self._box(node, is_leaf=False)
                if node and not self._fits():
                    self.boxes = before
                    continue
                for child in children:
                    heappush(candidates, (-gains[child], child))

    def _fits(self) -> bool:
        if self.whole:
            return len(self.boxes) <= MOST_NODES
        return self._levels() <= SLIDE_LEVELS and self.size()[1] <= SLIDE_HEIGHT

    def _box(self, node: int, is_leaf: bool) -> _Box:
        is_folded = is_leaf and self.tree.stop[node] == SPLIT
        title = f"[{node}{'+' if is_folded else ''}] {self.wording.branch(node, brief=7, named=False)}"
        if is_leaf:
            room = LEAF_WIDTH - LEAF_BAR - self.figures_width - 2 * PADDING
            return _Box(_wrapped(title, room / LETTER), _wrapped(self.outcomes[node], PLAIN_LETTERS), is_leaf)
        split = f"by {self.wording.name(node)} (p {p_value(self.tree.log_p[node])})"
        lines = [*_wrapped(self.outcomes[node], PLAIN_LETTERS), *_wrapped(split, PLAIN_LETTERS)]
        return _Box(_wrapped(title, (WIDTH - 2 * PADDING) / LETTER), lines, is_leaf)

    def _levels(self) -> int:
        return int(self.tree.depth[max(self.boxes)])

    def _bands(self) -> tuple[dict[int, float], dict[int, float]]:
        """The height that each node takes with all below it, and that of its children alone."""
        bands, below = {}, dict.fromkeys([-1, *self.boxes], 0.0)
        for node in sorted(self.boxes, reverse=True):
            bands[node] = max(self.boxes[node].height + ROW_GAP, below[node])
            below[self.tree.parent[node]] += bands[node]
        return bands, below

    def size(self) -> tuple[float, float]:
        """The width and height of axes on which it is drawn at full size."""
        width = max(self._levels(), 1) * (WIDTH + COLUMN_GAP) + LEAF_WIDTH
        return width + 2 * PADDING, HEADER + self._bands()[0][0]

    @property
    def n_hidden(self) -> int:
        return len(self.tree) - len(self.boxes)

    @cached_property
    def _middles(self) -> dict[int, float]:
        (bands, below), middles, tops = self._bands(), {}, {-1: HEADER}
        for node in sorted(self.boxes):
            middles[node] = tops[parent := self.tree.parent[node]] + bands[node] / 2
            tops[parent] += bands[node]
            tops[node] = middles[node] - below[node] / 2
        return middles

    def draw(self, ax: "Axes", colours: Sequence[str]) -> None:
        """On axes smaller than `size`, the text shrinks."""
        from matplotlib.patches import Patch, Rectangle

        width, height = self.size()
        size = FONT_SIZE * min(ax.bbox.width / width, ax.bbox.height / height) / ax.figure.dpi
        colours = [*colours[:MOST_COLOURS], OTHER][: len(self.bars.names)]
        ax.set(xlim=(-PADDING, width - PADDING), ylim=(height, 0))
        ax.set_axis_off()

        def write(left: float, top: float, lines: list[str], weight: str = "normal") -> None:
            for number, line in enumerate(lines):
                baseline = top + PADDING + (number + 0.78) * LINE_HEIGHT
                ax.text(left, baseline, line, weight=weight, size=size, c=INK, parse_math=False, usetex=False)

        for node, box in self.boxes.items():
            left, middle = self.tree.depth[node] * (WIDTH + COLUMN_GAP), self._middles[node]
            top, right = middle - box.height / 2, width - 2 * PADDING if box.is_leaf else left + WIDTH
            fill = "white" if box.is_leaf else "#F2F2F2"
            ax.add_artist(Rectangle((left, top), right - left, box.height, fc=fill, ec=LINE, lw=0.6))
            if node:
                start, bend = self._middles[self.tree.parent[node]], left - COLUMN_GAP / 2
                ax.plot([left - COLUMN_GAP, bend, bend, left], [start, start, middle, middle], c=LINE, lw=0.8)
            write(left + PADDING, top, box.title, "bold")
            if box.is_leaf:
                write(right - LEAF_BAR - self.figures_width, top, box.lines)
                left, top, length, thickness = right - LEAF_BAR - PADDING, middle - BAR, LEAF_BAR, 2 * BAR
            else:
                write(left + PADDING, top + len(box.title) * LINE_HEIGHT, box.lines)
                top, length, thickness = top + box.height - BAR, WIDTH, BAR
            ax.add_artist(Rectangle((left, top), length, thickness, fc=TRACK, lw=0))
            for part, colour in zip(self.bars.shares[node] * length, colours, strict=True):
                if part > 0:
                    ax.add_artist(Rectangle((left, top), part, thickness, fc=colour, lw=0))
                left += part

        write(0, HEADER - LINE_HEIGHT - 3 * PADDING, [self._notes()])
        # Names are set afterwards: a legend would drop one that starts with an underscore.
        handles = [Patch(color=colour) for colour in colours]
        legend = ax.legend(
            handles, ["name"] * len(handles), loc="upper left", ncols=4, frameon=False, fontsize=size,
            borderpad=0, borderaxespad=0.2, labelspacing=0.2,
        )  # fmt: skip
        for text, name in zip(legend.get_texts(), self.bars.names, strict=True):
            text.set(text=name, color=INK, parse_math=False, usetex=False)

    def _notes(self) -> str:
        notes = ["Training rows, and adjusted p-values."]
        if any(map(self.wording.is_fallback, self.boxes)):
            notes.append(f"{FALLBACK_NOTE}.")
        if self.n_hidden:
            notes.append(f"+ splits further: {count(self.n_hidden, 'deeper node')} are not drawn.")
        return " ".join(notes)

    def svg(self) -> str:
        """The picture in Matplotlib's own colours, drawn without pyplot so that no window opens."""
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        figure, text = Figure(self.size()), StringIO()
        self.draw(figure.add_axes((0, 0, 1, 1)), [f"C{k}" for k in range(MOST_COLOURS)])
        with (
            rc_context({"svg.fonttype": "none"}),
            catch_warnings(action="ignore"),
        ):  # The viewer has the fonts.
            figure.savefig(text, format="svg", metadata={"Date": None})
        return "<svg" + text.getvalue().partition("<svg")[2]
