"""A model that was adapted to another site."""

from __future__ import annotations

from typing import TYPE_CHECKING

from siftvote.report.section import Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.report.run import Run
    from siftvote.workflow.adapting import Adaptation


@view("Adaptation", "result")
def adaptation(found: Adaptation, run: Run) -> Section:
    parts = {"each feature's": found.features, "the score's": found.scores}
    what = " and then ".join(f"{whose} {part}" for whose, part in parts.items() if part != "none")
    done = (
        f"The {found.n_samples} reference samples call for {what and 'correcting '}{what or 'no correction'}."
    )
    before, after = found.unfamiliar
    section = Section(
        answer=[f"{done} Of them, {before:.0%} were unfamiliar to the model, and {after:.0%} are now."],
        methods=[f"{done} That was the least correction which did as well as any other on held-out ones."],
        summary={
            "adaptation": {"features": found.features, "scores": found.scores, "unfamiliar": found.unfamiliar}
        },
    )
    if found.before is None or found.after is None:
        section.cautions.append(
            "The reference samples have no target, so they were taken for a mix like the training samples, "
            "and nothing says how good the new model is. Add their target, or a sheet with `labels`."
        )
        return section
    measure = found.after.metric(found.after.outcome.ranking_metric)
    old, new = (measure.format(one.measures[measure.name]) for one in (found.before, found.after))
    section.answer.append(
        f"On them, {measure.title} was {old} with the model as it was, and is {new} held out."
    )
    section.summary["adaptation"]["before"] = found.before.measures
    return section
