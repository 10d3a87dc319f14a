"""Quality controls, pairs, covariates and subjects."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siftvote.core.text import capitalised, count, listing
from siftvote.design.drift import DriftCorrection
from siftvote.design.pairs import PairCentring
from siftvote.estimators.parts import as_part
from siftvote.report.design_plots import plot_spreads
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.views import view
from siftvote.report.views.answer import with_interval
from siftvote.report.views.batches import group_table

if TYPE_CHECKING:
    from siftvote.design.findings import AddedValue, LighterFolds, Subgroups
    from siftvote.outcomes.classes.subjects import BySubject
    from siftvote.report.run import Run

_ON_THE_SCORE = (
    "The model is a regression on the covariates and on one score of the features. Any tree, rules, "
    "SQL or equation in this run give that score, and not the final prediction."
)


@view("PairCentring", "result")
def pairs(found: PairCentring, run: Run) -> Section:
    return Section(
        answer=[
            "This paired analysis answers another question: given a subject's samples together, which is "
            "which? It does not say how well one sample alone can be classified."
        ],
        summary={"paired": True},
    )


@view("DriftCorrection", "data", ["quality_controls.csv"])
def quality_controls(drift: DriftCorrection, run: Run) -> Section:
    is_judged, n_dropped = ~np.isnan(drift.after), int(drift.is_dropped.sum())
    spreads = {"feature": drift.features, "rsd_before": drift.before, "rsd_after": drift.after}
    section = Section("Quality controls", [drift.describe()])
    section.files["quality_controls.csv"] = pd.DataFrame(spreads | {"kept": ~drift.is_dropped})
    summary = section.summary["quality_controls"] = {"n_controls": drift.n_controls, "n_dropped": n_dropped}
    if is_judged.any():
        before, after = (float(np.median(one[is_judged])) for one in (drift.before, drift.after))
        summary |= {"rsd_before": before, "rsd_after": after}
        whose = "training run's " * bool(run.evaluation and run.evaluation.is_test_set)
        section.answer.append(
            f"The {whose}quality controls' median spread (RSD) was {before:.1%} before correction and "
            f"{after:.1%} after. {n_dropped:,} of {count(len(is_judged), 'feature')} "
            f"{'was' if n_dropped == 1 else 'were'} dropped as too noisy."
        )
        caption = "The controls' spread. Features beyond the dotted line after correction were dropped."
        section.plots.append(Plot("quality_controls", caption, partial(plot_spreads, drift)))
    if not is_judged.all():
        section.text.append(
            "These were kept unjudged, since they have negative values or too few controls show them: "
            f"{listing(drift.features[~is_judged])}."
        )
    if run.data.reading.order is None:
        section.cautions.append("Drift along the run was not corrected. Name the run order with `order`.")
    return section


@view("AddedValue", "checks")
def added_value(found: AddedValue, run: Run) -> Section:
    gain, names = found.gain, listing(map(run.data.reading.label, run.data.reading.covariates), 3)
    verdict = "The features add to" if gain.low > 0 else "These data do not show that the features add to"
    ranking = found.measure.title + " within the held-out batches" * found.both.holds_out_batches
    titles = {"covariates": "Covariates alone", "features": "Features alone", "both": "Both"}
    measures = {one.name: one for one in (found.measure, found.covariates.leading_measure)}.values()
    rows = [
        [title, *(with_interval(getattr(found, name), one) for one in measures)]
        for name, title in titles.items()
    ]
    alone, features, both = (f"{found.scores[name]:.3f}" for name in titles)
    where = " in the training samples" * bool(run.evaluation and run.evaluation.is_test_set)
    header = ["Model", *(capitalised(one.title) for one in measures)]
    return Section(
        "What the features add",
        [_ON_THE_SCORE] * (run.model is not None and not as_part(run.model.learner).takes_covariates),
        tables=[PageTable(f"Each was measured by {found.both.method}, with no threshold.", header, rows)],
        answer=[
            f"{verdict} {names}{where}: {ranking} is {alone} with the covariates alone, {features} "
            f"with the features alone and {both} with both, a gain of {gain.value:.3f} (95% interval "
            f"{gain.low:.3f} to {gain.high:.3f})."
        ],
        methods=[
            f"{capitalised(found.both.outcome.link_words)} on the covariates alone, the model on the "
            f"features alone and the model on both were measured on the same folds, and the gain in "
            f"{ranking} got a paired jackknife interval."
        ],
        summary={
            "added_value": {f"{name}_{found.measure.name}": value for name, value in found.scores.items()}
            | {"gain": gain.value, "interval": (gain.low, gain.high), "p_value": gain.p_value}
        },
    )


@view("Subgroups", "checks", ["subgroups.csv"])
def subgroups(found: Subgroups, run: Run) -> Section:
    named = found.table.assign(
        group=found.table["covariate"].map(run.data.reading.label) + ": " + found.table["group"]
    )
    return Section(
        "Subgroups",
        tables=[group_table("Held-out performance, with 95% intervals.", "Subgroup", named)],
        summary={"subgroups": found.table.to_dict("records")},
        files={"subgroups.csv": found.table},
    )


@view("BySubject", "performance", ["subject_predictions.csv"])
def by_subject(found: BySubject, run: Run) -> Section:
    pooled = found.evaluation
    how = "the vote of its rows" if found.by_vote else "the mean probabilities of its rows"
    measure = pooled.leading_measure
    return Section(
        answer=[
            f"With one decision for each of the {len(pooled.ids):,} subjects, by {how}, {measure.title} is "
            f"{with_interval(pooled, measure)}."
        ],
        methods=[f"Each subject was also classified once, by {how}."],
        summary={
            "by_subject": pooled.measures | {"intervals": pooled.intervals, "n_subjects": len(pooled.ids)}
        },
        files={"subject_predictions.csv": lambda: pooled.predictions.rename(columns={"id": "subject"})},
    )


@view("LighterFolds", "performance")
def lighter_folds(found: LighterFolds, run: Run) -> Section | None:
    settings = ", ".join(
        f"{name} = {value:.3g}" for name, value in found.settings.items() if isinstance(value, int | float)
    )
    words = "To save time, the models of the folds were smaller than the final one"
    return Section(methods=[f"{words}{f' ({settings})' * bool(settings)}."]) if found.settings else None
