"""A tree as SQL. sqlglot spells the names, literals and casts in each dialect."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import isinf, nextafter

import numpy as np
from sqlglot import Dialect, exp
from sqlglot.dialects.dialect import Dialects

from siftvote.core.errors import check_choice
from siftvote.learners.chaid.coding import Coding
from siftvote.learners.chaid.tree import SPLIT, Tree
from siftvote.learners.chaid.wording import Codes, interval, moment

_ALIASES = {"postgresql": "postgres", "mariadb": "mysql"}
_DIALECTS = sorted({dialect.value for dialect in Dialects} - {""} | set(_ALIASES))
_TRUTHS = {"false": 0, "true": 1}
# MySQL reads "age" as a string, and would give every row one answer. It refuses this cast, and quotes it.
_NOT_FOR_MYSQL = "  WHEN CAST(NULL AS TEXT) = 'For MySQL or MariaDB, ask for the dialect mysql' THEN NULL"
_SINGLE = np.finfo(np.float32)


def dialect_name(dialect: str | None) -> str:
    """sqlglot's name for a dialect. One that it does not know is refused."""
    name = "sqlite" if dialect is None else str(dialect).lower()
    check_choice("SQL dialect", name, _DIALECTS)
    return _ALIASES.get(name, name)


def _number(value: float) -> str:
    if isinf(value):
        return "9e999" if value > 0 else "-9e999"
    # SQLite's parser rounds twice, so it can misread a decimal that is nearly halfway between floats.
    gap = Fraction(abs(value - nextafter(value, 0)))
    if abs(Fraction(text := repr(value)) - Fraction(value)) > gap * Fraction(48, 100):
        return f"{value:.17e}"
    # Without an exponent a literal is a DECIMAL, and DuckDB does not turn a long one into the nearest float.
    return text if "e" in text or len(text) <= 15 else f"{text}e0"


def literal(value: object) -> exp.Condition:
    if isinstance(value, int | float):
        return exp.Literal(this=_number(value) if isinstance(value, float) else str(+value), is_string=False)
    first, *others = str(value).split("\0")
    text: exp.Condition = exp.Literal.string(first)
    for part in others:
        for piece in exp.Chr(expressions=[literal(0)]), literal(part):
            text = exp.DPipe(this=text, expression=piece)
    return text


def _in_single_precision(value: float) -> float:
    """What a REAL column holds in a fraction's place. A whole number stays, for integer columns."""
    return float(np.float32(value)) if value % 1 and abs(value) > float(_SINGLE.tiny) else value


def _other_spellings(categories: list[object], codes: Mapping[object, object]) -> dict[object, list[str]]:
    """What a database may hold in a category's place, as text. None if any could be taken for a category."""
    words = [str(category).lower() for category in categories]
    if not codes and set(words) <= _TRUTHS.keys() and len(set(words)) == len(words):
        return {
            category: [word, word.title(), word.upper(), *_as_text(_TRUTHS[word])]
            for category, word in zip(categories, words, strict=True)
        }
    others = {category: _as_text(code) for code, category in codes.items()}
    own = {str(category): category for category in categories}
    is_unclear = any(own.get(text, category) != category for category in others for text in others[category])
    return {} if is_unclear else others


def _is_number(category: object) -> bool:
    """Whether a column of numbers could hold the category."""
    return not isinstance(category, str) or bool(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", category))


def _as_text(code: object) -> list[str]:
    """A code as an integer, a float or a decimal column spells it."""
    text = str(code).removesuffix(".0")
    return [text, f"{text}.0", f"{text}.00"] if text.lstrip("-").isdecimal() else [text]


class SqlWriter:
    """Without a `dialect` the SQL is SQLite's, and other databases give the same answers or an error."""

    def __init__(
        self,
        tree: Tree,
        coding: Coding,
        codes: Codes,
        missing_ranges: Mapping[str, Sequence[Sequence[float]]],
        dialect: str | None,
    ) -> None:
        self.tree, self.coding, self.codes, self.missing_ranges = tree, coding, codes, missing_ranges
        self.dialect, self.guard = dialect_name(dialect), [_NOT_FOR_MYSQL] * (dialect is None)
        self.write = Dialect.get_or_raise(self.dialect).generator().generate
        self.tests = self._leaf_tests()

    def _leaf_tests(self) -> dict[int, str]:
        """The child that takes blanks and unseen values comes after its siblings, so needs no condition."""
        tree, conditions = self.tree, {0: list[str]()}
        for node in tree.depth_first(blanks_last=True)[1:]:
            routes = tree.routing(parent := tree.parent[node])[0]
            j, takes = tree.column[parent], routes == node
            write = self._in_bins if self.coding.is_binned(j) else self._in_categories
            column = exp.column(self.coding.schema.names[j], quoted=True)
            own = [] if takes[0] else [self.write(part) for part in write(column, j, takes)]
            conditions[node] = conditions[parent] + own
        return {node: " AND ".join(parts) for node, parts in conditions.items() if tree.stop[node] != SPLIT}

    def _in_categories(self, column: exp.Condition, j: int, takes: np.ndarray) -> list[exp.Condition]:
        categories = self.coding.categories(j)
        taken = [categories[code] for code in np.flatnonzero(takes[1:])]
        others = _other_spellings(categories, self.codes.get(self.coding.schema.names[j], {}))
        if others:
            # As text, one test serves a column of booleans, of codes or of words.
            column = exp.cast(column, "TEXT")
            taken = [
                text
                for category in taken
                for text in (str(category), *_as_text(category), *others.get(category, []))
            ]
        singles = {_in_single_precision(value) for value in taken if isinstance(value, float)}
        taken += sorted(singles - set(categories))
        if self.dialect == "mysql" and (others or not all(map(_is_number, categories))):
            # MySQL's usual collations take "a", "A" and "á" for one word.
            column = exp.cast(exp.cast(column, "TEXT"), "BINARY")
            taken = [str(value) for value in taken]
        return [exp.In(this=column, expressions=[literal(value) for value in dict.fromkeys(taken)])]

    def _in_bins(self, column: exp.Condition, j: int, takes: np.ndarray) -> list[exp.Condition]:
        low, high = interval(self.coding.cuts_of(j), takes)
        bounds = [] if low is None else [self._bound(column, j, low, is_low=True)]
        bounds += [] if high is None else [self._bound(column, j, high, is_low=False)]
        for first, last in self.missing_ranges.get(self.coding.schema.names[j], ()):
            if (low is None or last > low) and (high is None or first <= high):
                ends = literal(float(max(first, -1e300))), literal(float(min(last, 1e300)))
                bounds.append(exp.paren(column.between(*ends)).not_())
        return bounds or [exp.paren(column.is_(exp.null()).not_())]

    def _bound(self, column: exp.Condition, j: int, cut: float, is_low: bool) -> exp.Condition:
        if j in self.coding.schema.dates:
            column, limit = self._dates(column, moment(cut))
            return column > limit if is_low else column <= limit
        test = column > literal(cut) if is_low else column <= literal(cut)
        # A cut is an observed value. A REAL column may have rounded that value up, to the wrong side of it.
        if (single := _in_single_precision(cut)) <= cut:
            return test
        if is_low:
            return test.and_(column.neq(literal(single)))
        return exp.paren(test.or_(column.eq(literal(single))))

    def _dates(self, column: exp.Condition, cut: str) -> tuple[exp.Condition, exp.Condition]:
        """The column and the cut, in forms that compare as times."""
        if self.dialect == "sqlite":
            return exp.func("julianday", column), exp.func("julianday", literal(cut))
        cut = cut if " " in cut else f"{cut} 00:00:00"
        if self.dialect in ("postgres", "duckdb"):  # A bare literal takes the column's type, zoned or not.
            return column, literal(f"{cut}+00")
        return column, literal(cut) if self.dialect == "mysql" else exp.cast(literal(cut), "TIMESTAMP")

    def case(self, results: np.ndarray) -> str:
        """Each row's entry of `results`, by node. WHENs are not nested, since SQLite's parser is shallow."""
        values = results.tolist()
        lines = [
            f"  {f'WHEN {test} THEN' if test else 'ELSE'} {self.write(literal(values[leaf]))}"
            for leaf, test in (self.tests if len(self.tests) > 1 else {0: "1 = 1"}).items()
        ]
        return "\n".join(["CASE", *self.guard, *lines, "END"])

    def column(self, name: str, results: np.ndarray) -> str:
        return f"{self.case(results)} AS {self.write(exp.to_identifier(name, quoted=True))}"
