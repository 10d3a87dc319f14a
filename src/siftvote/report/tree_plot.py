"""A CHAID tree drawn from left to right, so that more leaves need only more height."""

from textwrap import wrap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.learners.chaid import CHAID, CHAIDRegressor
from siftvote.learners.chaid.tree import SPLIT, Tree
from siftvote.learners.chaid.wording import FALLBACK_NOTE, p_value, spell
from siftvote.recipes.trees import fitted_tree
from siftvote.report import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = (*canvas.COLOURS[:-1], "#F0E442")  # Black would merge with the text.
OTHER, LINE, INK = "#BBBBBB", "#777777", "#1A1A1A"
MOST_NODES = 300

# Lengths are inches at full size.
FONT_SIZE, CHARACTERS = 8.5, 32
WIDTH, COLUMN_GAP, ROW_GAP, LINE_HEIGHT, PADDING, BAR, HEADER = 2.4, 0.3, 0.09, 0.15, 0.05, 0.07, 0.75


class _Box(NamedTuple):
    lines: list[str]
    n_bold: int
    left: float
    middle: float

    @property
    def height(self) -> float:
        return len(self.lines) * LINE_HEIGHT + 2 * PADDING + BAR


def _tree_of(model: Any) -> CHAID | CHAIDRegressor:
    if (found := fitted_tree(model)) is None or not hasattr(found, "tree_"):
        raise SiftvoteError(f"There is no fitted CHAID tree in this {type(model).__name__} to draw.")
    return found


def _wrapped(text: str, width: int = CHARACTERS) -> list[str]:
    lines = wrap(text, width)
    return lines if len(lines) <= 3 else [*lines[:2], f"{lines[2][: width - 4]} ..."]


def _lay_out(model: CHAID | CHAIDRegressor) -> dict[int, _Box]:
    """Leaves stack downwards, and a parent sits midway between its children."""
    wording, tree, outcomes = model.wording(), model.tree_, model.node_outcomes()
    deepest = tree.depth[-1] if len(tree) <= MOST_NODES else max(tree.depth[MOST_NODES] - 1, 1)
    order = [node for node in tree.depth_first() if tree.depth[node] <= deepest]
    boxes: dict[int, _Box] = {}
    bottom = HEADER
    for node in order:
        title = _wrapped(f"[{node}] {wording.branch(node, brief=5, named=False)}", CHARACTERS - 4)
        lines = title + _wrapped(outcomes[node])
        if tree.stop[node] == SPLIT:
            lines += [*_wrapped(f"split on {wording.name(node)}"), f"adjusted p {p_value(tree.log_p[node])}"]
        box = _Box(lines, len(title), tree.depth[node] * (WIDTH + COLUMN_GAP), 0)
        if tree.stop[node] != SPLIT or tree.depth[node] == deepest:
            # A parent spans at least two leaves, so half its height for each leaves it room.
            above = [boxes[ancestor].height / 2 for ancestor in [0, *tree.path(node)][:-1]]
            slot = max([box.height, *above]) + ROW_GAP
            box, bottom = box._replace(middle=bottom + slot / 2), bottom + slot
        boxes[node] = box
    for node in reversed(order):
        if middles := [boxes[child].middle for child in tree.children(node) if child in boxes]:
            boxes[node] = boxes[node]._replace(middle=(middles[0] + middles[-1]) / 2)
    return boxes


def _extent(boxes: dict[int, _Box]) -> tuple[float, float]:
    width = max(max(box.left for box in boxes.values()) + WIDTH, 3 * WIDTH)
    return width + 2 * PADDING, max(box.middle + box.height / 2 for box in boxes.values()) + PADDING


def tree_size(model: Any) -> tuple[float, float]:
    """The width and height, in inches, of axes on which `plot_tree` draws at full size."""
    return _extent(_lay_out(_tree_of(model)))


def _bars(model: CHAID | CHAIDRegressor) -> tuple[np.ndarray, list[str], list[str]]:
    """Each node's bar as shares of its width, with the parts' colours and names."""
    value = model.tree_.value
    if isinstance(model, CHAIDRegressor):
        low, high = min(value[:, 0].min(), 0), max(value[:, 0].max(), 0)
        return (value[:, :1] - low) / (high - low or 1), [COLOURS[0]], [f"mean, from {low:.4g} to {high:.4g}"]
    shown = np.sort(np.argsort(-value[0], kind="stable")[: len(COLOURS)])
    shares, colours = value[:, shown], list(COLOURS[: len(shown)])
    names = [spell(label) for label in model.classes_[shown]]
    names = [name if len(name) <= 20 else f"{name[:9]}...{name[-8:]}" for name in names]
    if len(shown) == value.shape[1]:
        return shares, colours, names
    return np.column_stack([shares, 1 - shares.sum(axis=1)]), [*colours, OTHER], [*names, "other classes"]


def _branches(tree: Tree, boxes: dict[int, _Box]) -> list[list[tuple[float, float]]]:
    elbows = []
    for node, box in boxes.items():
        if node:
            start, bend = boxes[tree.parent[node]].middle, box.left - COLUMN_GAP / 2
            elbows.append(
                [(box.left - COLUMN_GAP, start), (bend, start), (bend, box.middle), (box.left, box.middle)]
            )
    return elbows


def plot_tree(model: Any, ax: "Axes | None" = None) -> "Axes":
    """Draw a fitted CHAID tree or tree recipe, and return the axes.

    Without `ax`, a new figure is made as large as the tree needs. On smaller axes, the text shrinks.
    """
    from matplotlib.collections import LineCollection
    from matplotlib.patches import Patch, Rectangle

    model = _tree_of(model)
    tree, boxes = model.tree_, _lay_out(model)
    width, height = _extent(boxes)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    size = FONT_SIZE * min(ax.bbox.width / width, ax.bbox.height / height) / ax.figure.dpi
    as_text: dict[str, Any] = canvas.AS_TEXT | {"fontsize": size, "color": INK}
    ax.set(xlim=(-PADDING, width - PADDING), ylim=(height, 0))
    ax.set_axis_off()
    ax.add_collection(LineCollection(_branches(tree, boxes), colors=LINE, linewidths=0.8), autolim=False)

    shares, colours, names = _bars(model)
    for node, box in boxes.items():
        top, left = box.middle - box.height / 2, box.left
        fill = "#F2F2F2" if tree.stop[node] == SPLIT else "white"
        ax.add_artist(Rectangle((left, top), WIDTH, box.height, fc=fill, ec=LINE, lw=0.8))
        for number, line in enumerate(box.lines):
            baseline = top + PADDING + (number + 0.75) * LINE_HEIGHT
            ax.text(
                left + PADDING, baseline, line, weight="bold" if number < box.n_bold else "normal", **as_text
            )
        for part, colour in zip(shares[node] * WIDTH, colours, strict=True):
            if part > 0:
                ax.add_artist(Rectangle((left, top + box.height - BAR), part, BAR, fc=colour, lw=0))
            left += part

    notes = ["Training rows."]
    if any(map(model.wording().is_fallback, boxes)):
        notes.append(f"{FALLBACK_NOTE}.")
    if len(boxes) < len(tree):
        notes.append(f"{len(tree) - len(boxes):,} deeper nodes are not drawn.")
    ax.text(0, HEADER - LINE_HEIGHT, " ".join(notes), **as_text)
    handles = [Patch(color=colour) for colour in colours]
    legend = ax.legend(
        handles, ["class"] * len(names), loc="upper left", ncols=4, frameon=False, fontsize=size, borderpad=0
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **as_text)
    return ax
