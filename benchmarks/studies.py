"""Do the figures of `fit` hold on studies whose designs are crossed at random?

`python benchmarks/studies.py [--studies N] [--first N] [--recipes NAME ...] [--out FILE] [TRAIT=VALUE ...]`.
The traits are the fields of `Design` in tests/studies.py, as in `outcome=numeric` or `batches=tied`.
"""

import argparse
import ast
import logging
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pandas as pd
from common import show

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from studies import Design, observe

from siftvote import SiftvoteError

# Light settings: a full ensemble, or refits on 99 shuffles, would take ten times as long.
LIGHT = {"svm-ensemble": {"members": 12, "bootstraps": 10}}
TRAITS = [
    "batches",
    "order",
    "specimens",
    "replicates",
    "shares",
    "weights",
    "blanks",
    "failed_row",
    "layers",
]


def one_study(seed, recipe, fixed):
    design = Design.drawn(seed, **fixed)
    light = LIGHT.get(recipe) if design.outcome == "classes" else None
    try:
        seen = observe(design, seed, recipe, **light or {"permutations": 0})
    except SiftvoteError as error:
        seen = {"error": str(error)}
    return {"seed": seed, "recipe": recipe, "is_noise": design.is_noise} | asdict(design) | seen


def rates(found):
    """Each cell has the number of studies behind it."""
    noise, signal = found[found["is_noise"]], found[found["signal"] > 0]

    def mean(studies, name, form=".1%"):
        values = studies.get(name, pd.Series()).dropna().astype(float)
        return f"{values.mean():{form}} ({len(values)})" if len(values) else ""

    return {
        "Noise: score": mean(noise, "ranking", ".3f"),
        "beats the baseline": mean(noise, "beats"),
        "p <= 0.05": mean(noise, "significant"),
        "adds to covariates": mean(found[found["signal"] == 0], "adds"),
        "Signal: score": mean(signal, "ranking", ".3f"),
        "on new subjects": mean(signal, "true ranking", ".3f"),
        "Intervals hold: headline": mean(found, "headline held"),
        "ranking": mean(found, "ranking held"),
        "90% sets hold": mean(found, "covered"),
        "90% specificity": mean(found, "specificity"),
        "Lost at another site": mean(signal, "lost at other site", ".3f"),
    }


def report(found):
    show("All designs", [{"Recipe": name} | rates(some) for name, some in found.groupby("recipe")])
    by_trait = [
        {"Trait": f"{trait}={value}"} | rates(some)
        for trait in TRAITS
        for value, some in found.groupby(found[trait].map(str))
    ]
    show("By trait", by_trait)
    print(found.get("error", pd.Series()).value_counts().to_string())


def trait(text):
    name, _, value = text.partition("=")
    with suppress(ValueError):
        value = ast.literal_eval(value)
    return name, value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traits", nargs="*", type=trait)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--recipes", nargs="+", default=["svm-ensemble", "logistic"])
    parser.add_argument("--out", type=Path, help="a CSV file with one row for each study")
    asked = parser.parse_args()
    seeds = range(asked.first, asked.first + asked.studies)
    logging.disable(logging.WARNING)
    rows = []
    with suppress(KeyboardInterrupt):  # What has been done by then is reported.
        rows.extend(one_study(seed, one, dict(asked.traits)) for seed in seeds for one in asked.recipes)
    found = pd.DataFrame(rows)
    if asked.out:
        found.to_csv(asked.out, index=False)
    report(found)
