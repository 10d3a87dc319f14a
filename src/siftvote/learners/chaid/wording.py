"""A tree's branches, outline and rules in plain words."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import floor, log
from typing import TypeAlias

import numpy as np
import pandas as pd

from siftvote.core.text import spell
from siftvote.learners.chaid.coding import Coding
from siftvote.learners.chaid.tree import SPLIT, STOP_REASONS, Tree

#: By column, the category that each code stands for.
Codes: TypeAlias = Mapping[str, Mapping[object, object]]

FALLBACK_NOTE = "* also takes blanks and unseen categories"


def moment(days: float) -> str:
    """The date that a column holds as days since 1970."""
    # Far from 1970, a float of days is too coarse for microseconds.
    micros = round(Fraction(days) * 86_400_000_000, 0 if abs(days) < 2**16 else -3)
    stamp = pd.Timestamp(np.datetime64(int(micros), "us")).isoformat(" ", "microseconds")
    return stamp.removesuffix("000").removesuffix(".000").removesuffix(" 00:00:00")


def interval(cuts: np.ndarray, takes: np.ndarray) -> tuple[float | None, float | None]:
    """The open lower and closed upper end of the neighbouring bins that `takes` marks among the codes."""
    bins = np.flatnonzero(takes[1:])
    low = float(cuts[bins[0] - 1]) if bins[0] else None
    return low, float(cuts[bins[-1]]) if bins[-1] < len(cuts) else None


def p_value(log_p: float) -> str:
    """A p-value from its logarithm, also where a float would be 0."""
    log10 = min(log_p, 0) / log(10)
    if log10 > -300:
        return f"{10**log10:.2g}"
    return f"{floor(10 ** (log10 % 1 + 1)) / 10}e{floor(log10)}"


@dataclass(eq=False)
class Wording:
    """`labels` gives columns the words that stand in their names' place, such as a survey's questions."""

    tree: Tree
    coding: Coding
    labels: Mapping[str, str]

    @cached_property
    def _shown(self) -> dict[str, str]:
        """A label that two columns share comes with the column's name."""
        labels = {name: " ".join(str(label).split()) for name, label in self.labels.items() if label}
        uses = Counter(labels.get(name, name) for name in self.coding.schema.names)
        return {name: label if uses[label] == 1 else f"{label} ({name})" for name, label in labels.items()}

    @cached_property
    def is_weighted(self) -> bool:
        return not np.allclose(self.tree.weight, self.tree.sizes, rtol=1e-9, atol=0)

    def column_name(self, j: int) -> str:
        return spell(self._shown.get(name := self.coding.schema.names[j], name))

    def base(self, node: int) -> str:
        """What a node's shares are shares of. With survey weights that is not its number of cases."""
        size, weight = f"{round(self.tree.counts[node].sum(), 1):,.15g}", self.tree.weight[node]
        if not self.is_weighted:
            return size
        return f"{f'{weight:,.0f}' if weight >= 100 else f'{weight:.3g}'} weighted, n {size}"

    def name(self, node: int) -> str:
        """The name of the node's predictor."""
        return self.column_name(self.tree.column[node])

    def test(self, node: int) -> str:
        tree = self.tree
        if tree.df_within[node]:
            within = round(tree.df_within[node], 1)
            statistic = f"F {tree.statistic[node]:.4g}, df {tree.df[node]:.3g} and {within:.8g}"
        else:
            statistic = f"chi-square {tree.statistic[node]:.1f}, df {tree.df[node]:g}"
        return f"{statistic}, adjusted p {p_value(tree.log_p[node])}"

    def branch(self, node: int, *, brief: int | None = None, named: bool = True) -> str:
        """The values that lead from its parent to the node. `brief` rounds cuts, and lists only so many."""
        if node == 0:
            return "all rows"
        parent = self.tree.parent[node]
        routes, met = self.tree.routing(parent)
        text = self._condition(self.tree.column[parent], routes == node, met, brief, named)
        return f"{text} *" if self.is_fallback(node) else text

    def is_fallback(self, node: int) -> bool:
        """Whether the node gets blanks although training gave it none."""
        routes, met = self.tree.routing(self.tree.parent[node])
        return bool(node > 0 and routes[0] == node and not met[0])

    def _condition(self, j: int, takes: np.ndarray, met: np.ndarray, brief: int | None, named: bool) -> str:
        name = self.column_name(j)
        name = f'"{name}"' if brief and name.endswith("?") else name
        subject = f"{name} is " if named else ""
        blank = ["blank"] if takes[0] and met[0] else []
        if not takes[1:].any():
            return f"{subject}blank"
        if self.coding.is_binned(j):
            low, high = (self._cut(j, cut, brief) for cut in interval(self.coding.cuts_of(j), takes))
            if low and high:
                text = f"{low} < {name} <= {high}" if named else f"> {low} and <= {high}"
            elif low or high:
                text = f"{name if named else ''} {f'> {low}' if low else f'<= {high}'}".lstrip()
            else:
                return f"{subject}{'anything' if blank else 'not blank'}"
            return " or ".join([text, *blank])
        categories = self.coding.categories(j)
        codes = np.flatnonzero((takes & (met | self.coding.ordered[j]))[1:])
        listed = codes if brief is None or len(codes) <= brief + 1 else codes[:brief]
        words = [spell(categories[code]) for code in listed]
        words += [f"{len(codes) - len(listed):,} others"] * (len(listed) < len(codes)) + blank
        return subject + " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))

    def _cut(self, j: int, cut: float | None, brief: int | None) -> str:
        if cut is None:
            return ""
        if j in self.coding.schema.dates:
            return moment(cut)
        if brief is not None and not cut.is_integer():
            cuts = self.coding.cuts_of(j)
            for digits in range(5, 15):
                if len({f"{other:.{digits}g}" for other in cuts}) == len(cuts):
                    return f"{float(f'{cut:.{digits}g}'):.15g}"
        return repr(cut).removesuffix(".0")

    @cached_property
    def leaf_conditions(self) -> dict[int, str]:
        """What a row must meet to end in each leaf, with one condition per column."""
        return {leaf: self.path(leaf) for leaf in self.tree.leaves.tolist()}

    def path(self, leaf: int, brief: int | None = None) -> str:
        """The conditions that lead to a node. A `brief` one leaves out the values that training never met."""
        by_column: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for node in self.tree.path(leaf):
            routes, met = self.tree.routing(parent := self.tree.parent[node])
            j = self.tree.column[parent]
            by_column[j] = (routes == node) & (by_column[j][0] if j in by_column else True), met
        conditions = []
        for j, (takes, met) in by_column.items():
            # Blanks go in brackets, so that no "or" stands between the conditions' "and"s.
            others = bool((takes & (met | self.coding.ordered[j]))[1:].any())
            condition = self._condition(j, takes, np.append(not others, met[1:]), brief, True)
            unmet = not self.coding.ordered[j] and (takes & ~met)[1:].any()
            extras = ["blank"] if takes[0] and others and (met[0] or not brief) else []
            extras += ["unseen"] if (takes[0] or unmet) and not (brief or self.coding.is_binned(j)) else []
            conditions.append(f"{condition} (or {' or '.join(extras)})" if extras else condition)
        return " and ".join(conditions) or "anything"

    def rules(self, outcomes: list[str]) -> list[str]:
        leaves = [node for node in self.tree.depth_first() if self.tree.stop[node] != SPLIT]
        return [f"Node {leaf}: if {self.leaf_conditions[leaf]}, then {outcomes[leaf]}" for leaf in leaves]

    def outline(self, outcomes: list[str], remark: str) -> str:
        tree, lines, indent = self.tree, [], {0: ""}
        for node in tree.depth_first():
            stem = ""
            if node:
                last = node + 1 == len(tree) or tree.parent[node + 1] != tree.parent[node]
                stem = indent[tree.parent[node]] + ("`-- " if last else "|-- ")
                indent[node] = indent[tree.parent[node]] + ("    " if last else "|   ")
            stop = tree.stop[node]
            ending = f"split on {self.name(node)}, {self.test(node)}" if stop == SPLIT else STOP_REASONS[stop]
            lines.append(f"{stem}[{node}] {self.branch(node, brief=8)}: {outcomes[node]}; {ending}")
        note = f" {FALLBACK_NOTE}." if any(map(self.is_fallback, range(len(tree)))) else ""
        return "\n".join([*lines, "", f"Figures are of the training rows.{remark}{note}"])
