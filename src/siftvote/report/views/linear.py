"""The equation of a linear model, and the components of PLS-DA."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import count, listing
from siftvote.estimators.base import Supervised, TableTransformer
from siftvote.estimators.parts import parts_of
from siftvote.io.axis import axis_of
from siftvote.report.canvas import BLUE, COLOURS, GREY, labels, legend, name_rows
from siftvote.report.section import PageTable, Plot, Section, first_of, room_for
from siftvote.report.views import view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from siftvote.learners.linear.base import LinearModel
    from siftvote.learners.linear.pls import PLSModel
    from siftvote.report.run import Run

_MOST_TERMS, _MOST_POINTS, _MOST_KEYS, _LONGEST_KEY = 15, 2000, 14, 20
_ALONG = {
    "vip": "VIP",
    "loading_1": "First loading",
    "loading_2": "Second loading",
    "coefficient": "Coefficient",
}
_MARKERS = "o^sDvP"


@view("LassoModel", "features", ["equation.csv"])
@view("RidgeModel", "features", ["equation.csv"])
def equation(model: LinearModel, run: Run) -> Section:
    from siftvote.learners.linear.equation import BLANK, equation_of

    found = equation_of(model, run.model, run.data.to_rows(), run.positive)
    name, has_classes = model.effect_name, found.reference is not None
    terms = found.table if has_classes else found.table.assign(**{"class": ""})
    terms = terms[terms[name].notna() & (terms["coefficient"] != 0)]
    terms = terms[terms["category"] != BLANK]
    n_classes = max(terms["class"].nunique(), 1)
    shown = terms.groupby("class").head(max(_MOST_TERMS // n_classes, 1)).head(_MOST_TERMS)
    rows = [
        [
            row["class"],
            run.data.reading.label(row["feature"])
            + ("" if pd.isna(row["category"]) else f" = {row['category']}"),
            row[f"{name}_for"],
            f"{row[name]:.4g}",
            "" if np.isnan(row[f"{name}_per_sd"]) else f"{row[name + '_per_sd']:.3g}",
        ][not has_classes :]
        for row in shown.to_dict("records")
    ]
    title = name.replace("_", " ").capitalize()
    against = f" against the class {listing([found.reference])}" * has_classes
    caption = (
        f"{title}s{against}, with the other features held fixed. The penalty draws them towards "
        f"{int(name.endswith('ratio'))}, so they have no intervals.{first_of(len(shown), len(terms))}"
    )
    text = "The file equation.csv has every term, in the data's own units, and gives the model's predictions."
    if not found.stands_alone:
        text = (
            "The file equation.csv has every term, but it does not give the predictions from raw values: the "
            "model has other steps, which the methods name."
        )
    header = ["Class", "Feature", "Change", title, "Per standard deviation"][not has_classes :]
    return Section(
        "The equation",
        text=[
            text if rows else "No feature earned a place, so the model gives every sample the same answer."
        ],
        tables=[PageTable(caption, header, rows, 2 + has_classes)] if rows else [],
        summary={"equation_stands_alone": found.stands_alone},
        files={"equation.csv": found.table},
    )


@dataclass(eq=False)
class HeldOutScores:
    """Each sample on the first two components of a model that was fitted without it."""

    ids: np.ndarray
    classes: np.ndarray
    codes: np.ndarray
    scores: np.ndarray


def _plot_scores(found: HeldOutScores, ax: Axes) -> None:
    shown = np.random.default_rng(0).permutation(len(found.codes))[:_MOST_POINTS]
    (x, y), codes = found.scores[shown].T, found.codes[shown]
    drawn = [
        ax.scatter(
            x[codes == code],
            y[codes == code],
            s=16,
            color=COLOURS[code % len(COLOURS)],
            marker=_MARKERS[code % len(_MARKERS)],
            alpha=0.75,
            linewidths=0,
        )
        for code in range(len(found.classes))
    ]
    ax.set(xlabel="Component 1", ylabel="Component 2")
    if len(drawn) <= _MOST_KEYS:
        legend(ax, drawn, labels(found.classes, _LONGEST_KEY), "upper left").set_bbox_to_anchor((1, 1))


def _plot_along(title: str, values: pd.Series, ax: Axes) -> None:
    ax.plot(values.sort_index(), color=BLUE, linewidth=0.8)
    ax.set(xlabel="Position on the axis", ylabel=title)


def _plot_vip(top: pd.DataFrame, ax: Axes) -> None:
    ax.barh(np.arange(len(top)), top["vip"], 0.7, color=BLUE)
    ax.axvline(1, color=GREY, linewidth=0.8)
    name_rows(ax, top["feature"])
    ax.set_xlabel("VIP")


@view("PLSModel", "features", ["pls_scores.csv", "pls_loadings.csv", "pls_components.csv"])
def components(model: PLSModel, run: Run) -> Section | None:
    if not model.has_components:
        return None
    n = model.n_components_
    # A step that has seen every label would flatter the inner folds behind Q².
    is_fair = not any(isinstance(step, Supervised) for step in parts_of(run.model, TableTransformer))
    q2 = model.q2_ if is_fair and model.q2_ is not None else np.full(n, np.nan)
    fits = pd.DataFrame({"r2x": model.r2x_[:n], "r2y": model.r2y_[:n], "q2": q2[:n]}, index=range(1, n + 1))
    loadings = pd.DataFrame(model.x_loadings_).rename(columns=lambda k: f"loading_{k + 1}")
    loadings.insert(0, "vip", model.vip_)
    loadings.insert(0, "feature", model.preparation_.output_.names)
    if model.term_coefficients_.ndim == 1:
        loadings["coefficient"] = model.term_coefficients_
    along = loadings.set_axis(axis_of(loadings["feature"].tolist()))
    loadings = loadings.sort_values("vip", ascending=False, kind="stable")
    last, top = fits.loc[n], loadings.head(_MOST_TERMS)
    held_out = "" if np.isnan(last["q2"]) else f", and Q² is {last['q2']:.2f} in the inner folds"
    fitted = f"R²X is {last['r2x']:.2f} and R²Y {last['r2y']:.2f} in training"
    text = f"With {count(n, 'component')}, {fitted}{held_out}."
    caption = "Variable importance in projection, a training figure. Its mean square is 1."
    section = Section(
        "PLS components",
        text=[text + ("" if is_fair else " Q² is left out, since the features were chosen on all samples.")],
        printed=[text],
        plots=[Plot.of_rows("pls_vip", caption, partial(_plot_vip, top), top["feature"])],
        summary={"pls": {"n_components": n, **last.to_dict()}},
        files={"pls_loadings.csv": loadings, "pls_components.csv": fits.reset_index(names="components")},
    )
    if len(along := along[along.index.notna()]) > max(_MOST_TERMS, len(loadings) / 2):
        section.plots += [
            Plot(f"pls_{name}_along", f"{title} along the axis.", partial(_plot_along, title, along[name]))
            for name, title in _ALONG.items()
            if name in along
        ]
    if found := run.result(HeldOutScores):
        caption = "Held-out scores: each sample is placed by a model that did not see it."
        key = 0.5 + room_for(found.classes, _LONGEST_KEY)
        section.plots.insert(
            0, Plot("pls_scores", caption, partial(_plot_scores, found), 2.8, 2.8, right=key)
        )
        scores = {"component_1": found.scores[:, 0], "component_2": found.scores[:, 1]}
        section.files["pls_scores.csv"] = pd.DataFrame(
            {"id": found.ids, "class": found.classes[found.codes], **scores}
        )
    return section
