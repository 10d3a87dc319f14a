"""A decision for one class: its threshold and rates, calibration, gains and net benefit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from siftvote.core.text import listing
from siftvote.outcomes.classes.scores import Scores
from siftvote.report.decision_plots import plot_decision_curve, plot_gains
from siftvote.report.section import PageTable, Plot, Section
from siftvote.report.views import view

if TYPE_CHECKING:
    from siftvote.outcomes.classes.rules import Aim
    from siftvote.outcomes.classes.usefulness import Estimate, Usefulness
    from siftvote.report.run import Run

_TITLES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "slope": "Calibration slope (ideally 1)",
    "intercept": "Calibration intercept (ideally 0)",
}


def _percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def _stated(found: Estimate) -> str:
    return (
        "undefined" if np.isnan(found.value) else f"{found.value:.1%} ({found.low:.1%} to {found.high:.1%})"
    )


def _rate(aim: Aim) -> str:
    return f"a {'specificity' if aim.specificity else 'sensitivity'} of {_percent(aim.rate or 0)}"


def _answer(found: Usefulness, run: Run) -> list[str]:
    aim, name, rates, lines = found.aim, listing([found.positive]), found.rates, []
    if not np.isnan(found.threshold) and (aim.rate or aim.costs is not None):
        goal = _rate(aim) if aim.rate else "the least cost"
        lines.append(
            f"A sample is called {name} from a probability of {found.threshold:.3g}, set for {goal}."
        )
    if lines or run.positive is not None:
        lines.append(
            f"For {name}, sensitivity is {_stated(rates['sensitivity'])} and specificity "
            f"{_stated(rates['specificity'])}."
        )
    if aim.prevalence:
        lines.append(
            f"At a prevalence of {_percent(aim.prevalence)}, the positive predictive value is "
            f"{_stated(rates['ppv'])} and the negative {_stated(rates['npv'])}."
        )
    return [" ".join(lines)] if lines else []


def _cautions(found: Usefulness) -> list[str]:
    aim = found.aim
    if not aim.rate:
        return []
    if found.rates["specificity" if aim.specificity else "sensitivity"].high < aim.rate:
        return [f"The threshold was set for {_rate(aim)}, and the held-out samples fall short of that."]
    most = aim.errors(Scores.held_out(found.evaluation)).highest_share
    if most >= aim.rate - 1e-9 or found.evaluation.is_test_set:
        return []
    return [f"There are too few samples or subjects to promise {_rate(aim)}. Expect about {most:.0%}."]


def _methods(found: Usefulness) -> list[str]:
    aim, name, sentences = found.aim, listing([found.positive]), []
    if aim.rate:
        sentences.append(
            f"The threshold for {name} was set for {_rate(aim)} on held-out predictions of training samples "
            "only, and no sample was called by a threshold that it had helped to set."
        )
    if aim.prevalence:
        costs = ", and the costs above include that reweighting" * (aim.costs is not None)
        sentences.append(
            f"Predictive values, gains and net benefit were restated by Bayes' rule for a prevalence of "
            f"{_percent(aim.prevalence)}{costs}."
        )
    return sentences


def _tables(found: Usefulness, where: str) -> list[PageTable]:
    rows = [
        [_TITLES[name], format(one.value, shape), f"{one.low:{shape}} to {one.high:{shape}}"]
        for estimates, shape in ((found.rates, ".1%"), (found.calibration, ".2f"))
        for name, one in estimates.items()
        if not np.isnan(one.value)
    ]
    gains = [
        [f"{row.top:.0%}", f"{row.gain:.1%}", f"{row.response:.1%}", f"{row.lift:.2f}"]
        for row in found.gains.iloc[[0, 1, 3, 5, 7, 9]].itertuples()
    ]
    return [
        PageTable(f"The calls and probabilities{where}.", ["Measure", "Held out", "95% interval"], rows),
        PageTable(f"Gains and lift{where}.", ["Highest scores", "Gain", "Response", "Lift"], gains),
    ]


@view("Usefulness", "performance", ["gains.csv", "decision_curve.csv"])
def decision(found: Usefulness, run: Run) -> Section:
    aim, rates = found.aim, found.rates
    where = f", at a prevalence of {_percent(aim.prevalence)}" if aim.prevalence else ""
    point = {"positive": found.positive, "threshold": found.threshold, "prevalence": aim.prevalence}
    point |= {name: one.value for name, one in rates.items()}
    point["intervals"] = {name: one[1:] for name, one in rates.items()}
    calibration = {name: one.value for name, one in found.calibration.items()}
    summary = {
        "operating_point": point,
        "calibration": calibration
        | {"intervals": {name: one[1:] for name, one in found.calibration.items()}},
    }
    if run.positive is not None:
        summary |= {name: point[name] for name in ("positive", "sensitivity", "specificity")}
    benefit = "Decision curve. The model helps at thresholds where it is above acting on all and on none."
    return Section(
        f"Deciding on {listing([found.positive])}",
        plots=[
            Plot(
                "gains",
                "Held-out gains. Choosing at random follows the diagonal.",
                partial(plot_gains, found),
                is_spare=True,
            ),
            Plot("decision_curve", benefit, partial(plot_decision_curve, found)),
        ],
        tables=_tables(found, where),
        answer=_answer(found, run),
        cautions=_cautions(found),
        methods=_methods(found),
        summary=summary,
        files={"gains.csv": found.gains, "decision_curve.csv": found.decision_curve},
    )
