"""A tree as one SQL expression."""

from collections.abc import Mapping
from fractions import Fraction
from math import isinf, nextafter
from typing import Any

import numpy as np

from siftvote.learners.chaid.coding import Coding
from siftvote.learners.chaid.tree import SPLIT, Tree
from siftvote.learners.chaid.wording import interval, moment

# By column, the category that each code stands for.
Codes = Mapping[str, Mapping[Any, Any]]
_TRUTHS = {"false": 0, "true": 1}


def literal(value: Any) -> str:
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        if isinf(value):
            return "9e999" if value > 0 else "-9e999"
        # SQLite's parser rounds twice, so it can misread a decimal that is nearly halfway between floats.
        gap = Fraction(abs(value - nextafter(value, 0)))
        error = abs(Fraction(repr(value)) - Fraction(value))
        return repr(value) if error <= gap * Fraction(48, 100) else f"{value:.17e}"
    return " || char(0) || ".join("'" + part.replace("'", "''") + "'" for part in str(value).split("\0"))


def _other_spellings(categories: list[Any], codes: Mapping[Any, Any]) -> dict[Any, Any]:
    """What a database may hold in a category's place. None is given if any could be taken for a category."""
    truths = {category: _TRUTHS.get(category.lower()) for category in categories if isinstance(category, str)}
    if not codes and len(truths) == len(categories) and None not in truths.values():
        return truths
    code_of = {category: code for code, category in codes.items() if str(code) != category}
    return {} if set(map(str, code_of.values())) & set(categories) else code_of


def _condition(coding: Coding, j: int, takes: np.ndarray, codes: Codes) -> str:
    """True for the values with the codes that `takes` marks, and never for NULL."""
    column = '"' + coding.schema.names[j].replace('"', '""') + '"'
    if not coding.is_binned(j):
        categories = coding.categories(j)
        taken = [categories[code] for code in np.flatnonzero(takes[1:])]
        others = _other_spellings(categories, codes.get(coding.schema.names[j], {}))
        taken += [others[category] for category in taken if category in others]
        return f"{column} IN ({', '.join(map(literal, taken))})"
    bounds = [
        f"julianday({column}) {sign} julianday('{moment(cut)}')"
        if j in coding.schema.dates
        else f"{column} {sign} {literal(cut)}"
        for sign, cut in zip((">", "<="), interval(coding.cuts_of(j), takes), strict=True)
        if cut is not None
    ]
    return " AND ".join(bounds) or f"{column} IS NOT NULL"


def case_expression(tree: Tree, coding: Coding, results: list[Any], codes: Codes) -> str:
    """One WHEN per leaf, not nested, since SQLite's parser allows only shallow nesting.

    The child that takes blanks and unseen values comes after its siblings, and so needs no condition.
    """
    conditions: dict[int, list[str]] = {0: []}
    lines = []
    for node in tree.depth_first(blanks_last=True):
        if node:
            routes = tree.routing(parent := tree.parent[node])[0]
            own = (
                [] if routes[0] == node else [_condition(coding, tree.column[parent], routes == node, codes)]
            )
            conditions[node] = conditions[parent] + own
        if tree.stop[node] != SPLIT:
            test = " AND ".join(conditions[node])
            lines.append(f"  {f'WHEN {test} THEN' if test else 'ELSE'} {literal(results[node])}")
    if len(lines) == 1:
        lines = [f"  WHEN 1 = 1 THEN {literal(results[0])}"]
    return "\n".join(["CASE", *lines, "END"])
