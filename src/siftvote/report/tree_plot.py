"""A CHAID tree as a plot."""

from typing import TYPE_CHECKING

from siftvote.core.errors import SiftvoteError
from siftvote.core.positive import positive_position
from siftvote.learners.chaid import CHAID
from siftvote.learners.chaid.base import BaseCHAID
from siftvote.learners.chaid.drawing import Drawing
from siftvote.outcomes.classes.evaluation import is_answer
from siftvote.recipes.trees import fitted_tree
from siftvote.report import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = (*canvas.COLOURS[:-1], "#F0E442")  # Black would merge with the text.


def positive_class(tree: BaseCHAID, named: object) -> object:
    """The class of interest: the one that is named, or else the likelier of two answers to be meant."""
    if named is None and isinstance(tree, CHAID):
        answers = tree.classes_[is_answer(tree.classes_, tree.tree_.value[0])]
        return answers[positive_position(answers)] if len(answers) == 2 else None
    return named


def _drawing(model: object, target: object, whole: bool) -> Drawing:
    if (tree := fitted_tree(model)) is None:
        raise SiftvoteError(f"There is no fitted CHAID tree in this {type(model).__name__} to draw.")
    return tree.drawing(positive_class(tree, target), whole)


def tree_size(model: object, *, target: object = None, whole: bool = False) -> tuple[float, float]:
    """The width and height, in inches, of axes on which `plot_tree` draws at full size.

    Parameters
    ----------
    model, target, whole
        As in `plot_tree`.

    Examples
    --------
    >>> import siftvote as sv
    >>> width, height = tree_size(sv.CHAID().fit([[0], [1]] * 20, ["no", "yes"] * 20))
    >>> width <= 13.33 and height <= 7.5
    True
    """
    return _drawing(model, target, whole).size()


def plot_tree(
    model: object, ax: "Axes | None" = None, *, target: object = None, whole: bool = False
) -> "Axes":
    """Draw a CHAID tree so that it fits a slide.

    Parameters
    ----------
    model : estimator
        A fitted tree, or a model that has one as a step.
    ax : matplotlib Axes, optional
        By default a new figure is made, as large as the tree needs. On smaller axes, the text shrinks.
    target : class, optional
        The class whose rate each node gives. Of two classes, by default the one opposite a class such as
        "no" or "control", and else the last. Of more, each node gives the rate of its own prediction.
    whole : bool, default=False
        Draw up to 300 nodes. Otherwise the weakest splits are left out until the rest fit 13.33 by 7.5
        inches, and the plot says so.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import siftvote as sv
    >>> plot_tree(sv.CHAID().fit([[0], [1]] * 20, ["no", "yes"] * 20)).texts[0].get_text()
    '[0] all rows'
    """
    drawing = _drawing(model, target, whole)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=drawing.size()).add_axes((0, 0, 1, 1))
    drawing.draw(ax, COLOURS)
    return ax
