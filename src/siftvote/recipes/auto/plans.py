"""A plan: the metric, the seed, and each member's steps, learner, weight and calibration."""

import re
from typing import Any

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import warn
from siftvote.core.seeds import root_seed
from siftvote.core.text import listing
from siftvote.recipes.auto.candidates import Candidate
from siftvote.recipes.auto.menu import DEFAULT, LEARNERS, STEPS

# Earlier plans may cite these steps and learners.
_RETIRED = re.compile(
    "log|log-ratios|ranks|unscaled|snv|second derivative|(mild|medium) weights|top 30|cfs|elastic net|pls-da|"
    r"(logistic|lda|linear svm|rbf svm)[ \d.-]+|forest|greedy extra trees|"
    "network|boosted networks|naive bayes|chaid"
)


def candidate_of(member: dict[str, Any]) -> Candidate:
    return Candidate(tuple(member["steps"]), member["learner"])


def checked_plan(plan: Any) -> dict[str, Any]:
    try:
        members = [
            {
                "steps": list(m["steps"]),
                "learner": m["learner"],
                **{key: float(m[key]) for key in ("weight", "sharpness", "shift")},
            }
            for m in plan["members"]
        ]
        plan = {"metric": plan["metric"], "seed": root_seed(int(plan["seed"])), "members": members}
        unknown = [({*m["steps"]} - {*STEPS}) | ({m["learner"]} - {*LEARNERS}) for m in members]
        is_sound = members and all(m["weight"] > 0 for m in members)
        is_sound = is_sound and all(_RETIRED.fullmatch(name) for names in unknown for name in names)
    except (TypeError, KeyError, ValueError):
        is_sound = False
    if not is_sound:
        raise SiftvoteError(
            "This is not a plan of the recipe auto. Give an earlier run's plan.json or plan_."
        )
    if weight := sum(m["weight"] for m, names in zip(members, unknown, strict=True) if names):
        retired = listing(sorted(set().union(*unknown)))
        warn(f"The plan names {retired}, which auto no longer has. The default recipe takes their weight.")
        kept = [m for m, names in zip(members, unknown, strict=True) if not names]
        weight += sum(m["weight"] for m in kept if m["learner"] == DEFAULT)
        default = {"steps": [], "learner": DEFAULT, "weight": weight, "sharpness": 1.0, "shift": 0.0}
        plan["members"] = [default, *(m for m in kept if m["learner"] != DEFAULT)]
    return plan
