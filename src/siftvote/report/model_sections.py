"""The report's sections on what a model is made of: members, a search, a tree or filters."""

from functools import partial

import numpy as np

from siftvote.core.text import count
from siftvote.estimators.parts import part_with
from siftvote.report import ensemble_plots, selection_plots
from siftvote.report.parts import Plot, Section, Table, first_of
from siftvote.report.run import Run
from siftvote.report.selection_plots import MOST_FEATURES

_MOST_RULES = 60


def members(run: Run) -> Section | None:
    if (ensemble := part_with(run.model, "cost_")) is None:
        return None
    section = Section("The ensemble's members")
    # Behind a step that was fitted on all rows, the members' hold-out figures would flatter.
    if ensemble is run.model:
        section.text.append(
            f"On their own, the {count(len(ensemble.members_), 'member')} have a mean held-out accuracy of "
            f"{ensemble.test_accuracy_.mean():.1%}. Their mean training accuracy, which says nothing of new "
            f"samples, is {ensemble.train_accuracy_.mean():.1%}."
        )
        section.plots += [
            Plot(
                "running_accuracy",
                "Mean accuracy as members are added. It should level off.",
                partial(ensemble_plots.plot_running_accuracy, ensemble),
            ),
            Plot(
                "accuracy_histogram",
                "Each member's accuracy on the third that it held out.",
                partial(ensemble_plots.plot_accuracy_histogram, ensemble),
            ),
        ]
    section.plots.append(
        Plot(
            "tuning", "The gamma and C that each member chose.", partial(ensemble_plots.plot_tuning, ensemble)
        )
    )
    return section


def search(run: Run) -> Section | None:
    model = run.selection.selector if run.selection else run.model
    section = Section("The search for features")
    subspaces = part_with(model, "first_selector_")
    if (
        selector := part_with(subspaces.first_selector_ if subspaces is not None else model, "history_")
    ) is not None:
        whose = "The" if subspaces is None else "The first member's"
        section.text.append(
            f"{whose} genetic search scored {count(selector.n_evaluations_, 'subset')} "
            f"in {count(selector.n_generations_, 'generation')}."
        )
        caption = "The search's own score. It is a training figure, not an accuracy to report."
        section.plots.append(
            Plot("search", caption, partial(selection_plots.plot_search, selector), left=0.85)
        )
    if not run.selection and (final := part_with(model, "chosen_")) is not None:
        names = final.schema_.names[final.chosen_]
        section.text.append(
            f"Fitted on all samples, the model keeps {len(names):,} of "
            f"{count(len(final.schema_.names), 'feature')}, "
            f"best first: {'; '.join(map(str, names[:50]))}.{first_of(50, len(names))}"
        )
    if subspaces is not None:
        names, shares = subspaces.schema_.names, subspaces.selection_frequency_
        order = np.argsort(-shares, kind="stable")
        rows = [[str(names[j]), f"{shares[j]:.0%}"] for j in order[:MOST_FEATURES] if shares[j]]
        section.tables.append(Table("The features that most members chose.", ["Feature", "Members"], rows))
    return section if section.text or section.tables else None


def tree(run: Run) -> Section | None:
    if not hasattr(model := part_with(run.model, "tree_"), "rules"):
        return None
    from siftvote.report.tree_plot import plot_tree, tree_size

    width, height = tree_size(model)
    rules = model.rules()
    caption = "The tree grown on all samples, with one rule per leaf below. Its shares are training figures."
    if len(rules) > _MOST_RULES:
        rules[_MOST_RULES:] = [f"And {count(len(rules) - _MOST_RULES, 'more rule')}."]
    plot = Plot("tree", caption, partial(plot_tree, model), width, height, 0, 0, 0, 0)
    return Section("The tree", plots=[plot], items=rules)


def filters(run: Run) -> Section | None:
    if (model := part_with(run.model, "mean_image_")) is None:
        return None
    from siftvote.report.filter_plot import plot_filters

    height = float(np.clip(2.3 * (model.size_[0] / model.size_[1] + 0.22), 1.5, 7))
    caption = (
        "Where the filters look, then the first of them. Red is a positive weight and blue a negative one."
    )
    return Section(
        "Selected filters",
        plots=[Plot("filters", caption, partial(plot_filters, model), 7.2, height, 0.1, 0.1, 0.4, 0.1)],
    )
