"""A plan: the metric, the seed, and each member's steps, learner, weight and calibration."""

from typing import Any

from siftvote.core.errors import SiftvoteError
from siftvote.core.seeds import root_seed
from siftvote.recipes.auto.candidates import Candidate
from siftvote.recipes.auto.menu import LEARNERS, STEPS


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
        is_sound = members and all(
            m["weight"] > 0 and m["learner"] in LEARNERS and set(m["steps"]) <= set(STEPS) for m in members
        )
    except (TypeError, KeyError, ValueError):
        is_sound = False
    if not is_sound:
        raise SiftvoteError(
            "This is not a plan of the recipe auto. Give an earlier run's plan.json or plan_."
        )
    return plan
