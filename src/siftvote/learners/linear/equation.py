"""A linear model as a table from which its predictions can be worked out by hand."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.feature_selection import SelectorMixin

from siftvote.core.positive import positive_position
from siftvote.data.rows import Rows
from siftvote.data.table import as_table
from siftvote.estimators.base import TableTransformer
from siftvote.estimators.nesting import probabilities_nested, transform_nested
from siftvote.estimators.parts import parts_of
from siftvote.learners.linear.base import LinearModel
from siftvote.preprocessing.formula import Formula
from siftvote.preprocessing.preparation import Preparation

INTERCEPT, BLANK = "(intercept)", "(blank)"


@dataclass(eq=False)
class Equation:
    """The log odds of each other class against the class `reference`, or any other outcome's one score.

    It `stands_alone` if it gives the whole model's predictions from the raw columns. That is not so after a
    step that mixes columns or rows, or before one that shifts the probabilities.
    """

    table: pd.DataFrame
    reference: str | None
    stands_alone: bool


def _after(first: Formula | None, then: Formula) -> Formula | None:
    """One formula for two preparations in a row."""
    if first is None or first.category is not None or (first.centre, first.factor) != (0, 1):
        return None
    if then.category is not None or then.levels:
        return then
    template = then.template.format(x=first.template)
    return replace(first, template=template, centre=then.centre, factor=then.factor)


def _from_raw_columns(formulas: list[Formula], front: Sequence[object]) -> list[Formula] | None:
    """The formulas with the steps in front worked into them; None if that cannot be done."""
    for step in reversed(front):
        if isinstance(step, Preparation):
            earlier = dict(zip(step.output_.names, step.formulas(), strict=True))
            joined = [
                _after(earlier[one.column], one) if one.column in earlier else one  # Covariates pass by.
                for one in formulas
            ]
            if not all(joined):
                return None
            formulas = list(filter(None, joined))
        elif not isinstance(step, SelectorMixin):
            return None
    return formulas


def _by_category(formulas: list[Formula], slopes: np.ndarray, levels: Sequence[object]) -> dict[str, float]:
    """What each category of one column adds."""
    added = dict.fromkeys([*map(str, levels), BLANK], 0.0)
    if (ranked := formulas[0]).category is None:
        return dict(zip(added, slopes[0] * np.array([*range(len(levels)), ranked.fill or 0]), strict=True))
    return added | {str(formula.category): slope for formula, slope in zip(formulas, slopes, strict=True)}


def _rows(model: LinearModel, formulas: list[Formula], plane: np.ndarray) -> list[dict[str, object]]:
    """The rows of one class, strongest feature first. `plane` is for prepared columns, intercept last."""
    centres, factors = np.array([(one.centre, one.factor) for one in formulas]).T
    slopes, terms_of = plane[:-1] * factors, defaultdict(list)
    intercept, sources = plane[-1] - slopes @ centres, model.preparation_.source_columns_
    for term in np.argsort(-np.abs(plane[:-1]), kind="stable")[: np.count_nonzero(plane[:-1])]:
        terms_of[sources[term]].append(term)
    rows: list[dict[str, object]] = []
    for source, terms in terms_of.items():
        formula = formulas[terms[0]]
        if source in model.schema_.levels:
            added = _by_category([formulas[k] for k in terms], slopes[terms], model.schema_.levels[source])
            first, base = next(iter(added.items()))
            intercept += base
            shared = {"feature": formula.column, "for": f"a change from {first!r}"}
            rows += [shared | {"category": name, "coefficient": one - base} for name, one in added.items()]
            continue
        step = {0: "1 more", 1: "10 times as much"}.get(formula.template.count("log10"), "1 more of the term")
        rows.append(
            {
                "feature": formula.column,
                "term": formula.template.format(x="x"),
                "x_if_blank": formula.fill,
                "zero_is_blank": formula.zero_is_blank,
                "coefficient": slopes[terms[0]],
                "for": "1 day later" if source in model.schema_.dates else step,
                "per_sd": plane[terms[0]] if model.scale == "unit" else np.nan,
            }
        )
    return [{"feature": INTERCEPT, "coefficient": intercept}, *rows]


def _is_all_there_is(
    model: LinearModel, front: list[TableTransformer], whole: BaseEstimator, rows: Rows
) -> bool:
    table = as_table(rows)
    features = table.features
    for step in front:
        features = transform_nested(step, features)
    own = features.beside(table.covariates) if table.schema.covariates else features
    if not is_classifier(model):
        return np.allclose(model.predict(own), whole.predict(rows), atol=0)
    return np.allclose(probabilities_nested(model, own, whole.classes_), whole.predict_proba(rows), atol=1e-9)


def is_idle(step: TableTransformer) -> bool:
    return step.looks_across_rows and not step.steps()


def equation_of(model: LinearModel, whole: BaseEstimator, rows: Rows, positive: object = None) -> Equation:
    """The equation of `model`, which is `whole` or a part of it. It is tried on some of the `rows`.

    The reference is the first class, or the second if the first is the positive one.
    """
    own = model.preparation_.formulas()
    formulas = [one or Formula(name) for one, name in zip(own, model.preparation_.output_.names, strict=True)]
    front = [
        step
        for step in parts_of(whole, TableTransformer)
        if step is not model.preparation_ and not is_idle(step)
    ]
    raw = _from_raw_columns(formulas, front) if all(own) else None
    some = rows.take(np.arange(0, len(rows), 1 + max(len(rows) // 500, rows.values.size // 10**6)))
    stands_alone = raw is not None and len(rows.shape) == 2 and _is_all_there_is(model, front, whole, some)
    planes, reference = np.vstack([model.coefficients_, model.intercepts_]).T, None
    by_class = {"": planes[0]}
    if is_classifier(model):
        first = int(positive_position(model.classes_, positive) == 0)
        by_class = dict(zip(map(str, model.classes_), planes - planes[first], strict=True))
        del by_class[reference := str(model.classes_[first])]
    terms = [
        row | {"class": label, "against": reference}
        for label, plane in by_class.items()
        for row in _rows(model, raw or formulas, plane)
    ]
    columns = ["feature", "category", "term", "x_if_blank", "zero_is_blank", "coefficient"]
    table = pd.DataFrame(terms, columns=["class", "against"] * (reference is not None) + columns)
    steps, name = pd.DataFrame(terms, columns=["for", "per_sd"]), model.effect_name
    effect = np.exp if name.endswith("ratio") else np.positive
    with np.errstate(over="ignore"):
        table[name] = effect(table["coefficient"].where(steps["for"].notna()))
        table[f"{name}_for"] = steps["for"]
        table[f"{name}_per_sd"] = effect(steps["per_sd"].astype(float))
    return Equation(table, reference, stands_alone)
