"""Finding the subjects. Any column or cut of the ids may hold them, and the measurements decide.

Taking two subjects for one costs a little; taking one for two is a leak. So a grouping that is plainly
named needs no evidence, and one that could as well be a kind or a condition needs much.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from siftvote.core.notices import setting
from siftvote.data.roles import Roles
from siftvote.io.cells import WORD, has_fraction
from siftvote.io.codes import crossed, determines, share_within
from siftvote.io.joining import JoinedTable
from siftvote.io.names import name_words
from siftvote.io.roles.copies import subject_key
from siftvote.io.roles.id_parts import are_conditions, are_replicates, are_words, cuts, groups_from_ids
from siftvote.io.roles.identifiers import NUMBERING, SUBJECT_WORD, TIME_NAME
from siftvote.io.roles.kinds import Features, missing_words
from siftvote.io.roles.likeness import Likeness
from siftvote.io.roles.units import Design, is_condition, is_listed, is_regular

_ANIMAL = re.compile(r"\b(mouse|rat|animal|fish|pig|plant|bio)")
_MOST_ROWS, _BLOCK, _END_COLUMNS = 2000, 50, 30
_FEWEST_MIXED, _FEWEST_WORDS, _MANY_COLUMNS = 8, 13, 20
# The gain in likeness that is asked of subjects, of what could be a site, a quantity, and a condition.
_USUAL_GAIN, _SITE_GAIN, _QUANTITY_GAIN, _CONDITION_GAIN = 0.1, 0.25, 0.3, 0.7
_REPLICATE = re.compile(r"(tech(nical)? ?)?rep(licate)?( no| number| id)?|plot|tank|pot|cage")
_LEVEL, _FEW_ROWS = 1e-3, 6


@dataclass(eq=False)
class Grouping:
    """Parts, numbered from 0, of the rows that were looked at. A column or a pattern may give them."""

    parts: np.ndarray
    column: str | None = None
    pattern: str | None = None
    sign: str = ""  # What shows the subjects, where neither does.
    is_plain: bool = False
    least_gain: float = 0.0  # Where its name or place says more than its shape.

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.parts)


def _parts(names: np.ndarray) -> np.ndarray:
    """A row without a name is a part by itself."""
    codes, spellings = pd.factorize(names)
    keys = np.array([subject_key(one) for one in spellings], object)
    codes = np.where(keys[codes] == "", -1 - np.arange(len(names)), pd.factorize(keys)[0][codes])
    return pd.factorize(codes)[0]


def _most_alike(gains: dict[Grouping, float]) -> Grouping | None:
    """A column wins a close race, since it must then leave the features."""
    return max(gains, key=lambda one: gains[one] + 0.05 * bool(one.column), default=None)


class SubjectSearch:
    """Looks at the `rows` to learn from or, if they are many, at blocks of neighbours among them."""

    def __init__(
        self, joined: JoinedTable, features: Features, roles: Roles, target: np.ndarray, rows: np.ndarray
    ) -> None:
        self.joined, self.features, ids = joined, features, np.asarray(roles.id)
        self.is_wide = len(features.numeric) >= _MANY_COLUMNS  # Among a few, any category makes rows alike.
        self.kinds: list[Grouping] = []  # By words, such as tissues, or by conditions, such as days.
        self.is_whole, self.target, self.all_rows = len(rows) <= _MOST_ROWS, target, rows
        if not self.is_whole:
            rows = rows[np.argsort(ids[rows], kind="stable")] if len(rows) <= 50 * _MOST_ROWS else rows
            starts = np.linspace(0, len(rows) - _BLOCK, _MOST_ROWS // _BLOCK).astype(int)
            rows = rows[(starts[:, None] + np.arange(_BLOCK)).ravel()]
        self.rows, self.ids, self.is_numeric = rows, ids[rows], target.dtype.kind == "f"
        self.has_fine_target = self.is_numeric and has_fraction(target[rows]).mean() > 0.5
        self.y = self.strata = np.unique(target[rows], return_inverse=True)[1]
        if self.is_numeric:  # Rows of like target are alike by nature, so a band of it stands for a class.
            self.strata = self.y // max(8, (self.y.max() + 10) // 10)
        self.n_classes = 1 if self.is_numeric else self.y.max() + 1
        if roles.batch is not None:
            self.strata = self.strata + len(rows) * pd.factorize(roles.batch[rows])[0]

    def _column(self, name: str) -> np.ndarray:
        holder, j = self.joined.column(name)
        if holder is self.features.columns and self.features.chosen[j] and j not in self.features.others:
            return np.where(np.isnan(values := holder.numbers[j, self.rows]), "", values.astype(str))
        cells = holder.spelling(j)[self.rows]
        return np.where(cells.isna() | cells.isin(missing_words(None)), "", cells.astype(object))

    def _is_pure(self, one: Grouping) -> bool:
        return bool(self.y.any()) and share_within(one.parts, self.y) >= 0.9

    def _is_classes(self, one: Grouping) -> bool:
        return self._is_pure(one) and len(one.sizes) < 1.5 * self.n_classes

    def _has_shape(self, one: Grouping, names: np.ndarray | None = None) -> bool:
        """Whether there are enough parts with several rows. A few words are kinds, such as subtypes."""
        shared = one.sizes[one.sizes > 1]
        is_worded = names is not None and are_words(names)
        # Names may begin with the same word by chance, where a design repeats most.
        if shared.sum() < (0.6 if is_worded and one.pattern else 0.2) * len(
            self.rows
        ) or shared.max() > 0.4 * len(self.rows):
            return False
        classes = [one.parts[self.y == k] for k in range(2)] if self.n_classes == 2 else []
        if not one.is_plain and any(len(own) > _FEW_ROWS and not np.ptp(own) for own in classes):
            return False  # A dose, of which one class is just the zero.
        if not (self._is_pure(one) or one.is_plain):
            return len(shared) >= (_FEWEST_WORDS if is_worded else _FEWEST_MIXED) or self._is_pairing(one)
        each = 5 if is_worded else 2 if one.pattern else 3
        return len(shared) >= (5 if one.is_plain else each * max(2, self.n_classes))

    def _outer_columns(self) -> list[int]:
        """The table's text, and its columns at either end."""
        places = range(len(self.features.columns.names))
        texts = list(self.features.others)[:_END_COLUMNS]
        return sorted({*places[:_END_COLUMNS], *places[-_END_COLUMNS:], *texts})

    def _by_design(self, taken: set[str | None]) -> Grouping | None:
        table, is_free = self.features.columns, self.features.chosen.copy()
        is_free[self.features.identifiers] = True
        columns = [j for j in self._outer_columns() if is_free[j]]
        units = (table.names[j] for j in Design(self.features, columns, self.target, self.all_rows).units())
        name = next((one for one in units if one not in taken | table.repeated), None)
        return Grouping(_parts(self._column(name)), name) if name and self.y.any() else None

    def _columns(self, taken: set[str | None]) -> Iterator[Grouping]:
        """The sheet's columns, and the table's text and whole numbers."""
        table, sheet = self.features.columns, self.joined.sheet
        whole = (j for j in self._outer_columns() if not has_fraction(table.numbers[j, self.rows]).any())
        own = [table.names[j] for j in whole]
        for name in dict.fromkeys([*(sheet.names[:200] if sheet else []), *own]):
            if name in taken or name in table.repeated or (sheet and name in sheet.repeated):
                continue
            one, (holder, j) = Grouping(_parts(cells := self._column(name)), name), self.joined.column(name)
            is_feature = holder is table and self.features.chosen[j]
            is_number = is_feature and j not in self.features.others
            is_state = is_condition(name_words(name), holder.kinds[j, self.rows[0]] == WORD, one.sizes) or (
                are_conditions(cells) and not self._is_pure(one)
            )
            is_candidate = not is_state and self._has_shape(one, cells)
            self.kinds += [one] if is_state or (are_words(cells) and (is_feature or not is_candidate)) else []
            if not is_candidate:
                continue
            is_count = cells[one.parts == one.sizes.argmax()][0] == "0"  # Even if it is no feature.
            # A measurement or an answer has no design.
            if is_count or (is_feature and (is_number or are_words(cells) or not self.is_wide)):
                order = np.argsort(self.rows)
                is_together = is_listed(one.parts[order], holder.numbers[j, self.rows[order]])
                is_planned = is_together or is_regular(one.parts) or (self._is_pure(one) and self.is_wide)
                one.least_gain = _QUANTITY_GAIN if is_planned else np.inf
            elif not is_feature and one.sizes.mean() <= _FEW_ROWS:
                one.least_gain = _USUAL_GAIN
                words = name_words(name)
                one.is_plain = words == "id" or (words.endswith(" id") and not self._is_pure(one))
            is_few = len(one.sizes) < _FEWEST_WORDS and not (is_regular(one.parts) or self._is_pure(one))
            if one.least_gain < np.inf and not (is_few and is_feature and not SUBJECT_WORD.search(name)):
                yield one

    def _cuts(self) -> Iterator[Grouping]:
        seen = set()
        for pattern in cuts(self.ids) if self.joined.id else ():
            stems = groups_from_ids(pattern, self.ids)
            if (key := pd.factorize(stems)[0].tobytes()) in seen or (stems == "").mean() > 0.5:
                continue
            seen.add(key)
            one = Grouping(_parts(stems), pattern=pattern, is_plain=are_replicates(self.ids, stems))
            heads = np.array(
                [name[: name.find(stem)] + stem for name, stem in zip(self.ids, stems, strict=True)]
            )
            # D7 of a single class is a donor, or else a day that must be held out as one.
            if are_conditions(heads) and not (self._is_pure(one) and all(map(str.isalnum, heads))):
                one.least_gain = _CONDITION_GAIN if one.sizes.mean() <= _FEW_ROWS else np.inf
            is_leading = (heads == stems).mean() > 0.5  # A few endings are the cells of a design.
            is_candidate = self._has_shape(one, stems) and (is_leading or len(one.sizes) >= _FEWEST_MIXED)
            self.kinds += [one] if one.least_gain or (are_words(stems) and not is_candidate) else []
            if is_candidate:
                yield one

    def _replicates(self, taken: set[str | None]) -> Iterator[Grouping]:
        """A number that each class gives its plots from 1, or that each specimen gives its repeats."""
        for name in self.joined.called(_REPLICATE) if self.is_whole else ():
            if name in taken:
                continue
            numbers = Grouping(_parts(self._column(name)), name)
            if self.n_classes > 1 and self._has_shape(plots := self._numbered_in_each_class(numbers)):
                yield plots
            restarts = np.diff(numbers.parts, prepend=0) < 0
            runs = Grouping(restarts.cumsum(), sign=f"The runs of {name!r}", least_gain=_QUANTITY_GAIN)
            runs.is_plain = "tech" in name.lower() and is_regular(runs.parts)
            if (self._is_pure(runs) or self.is_numeric) and self._has_shape(runs):
                yield runs

    def _by_class(self, one: Grouping) -> np.ndarray:
        return crossed(one.parts, self.y)

    def _numbered_in_each_class(self, one: Grouping) -> Grouping:
        return Grouping(self._by_class(one), sign=f"{one.column!r} and the class")

    def _is_design(self, one: Grouping, likeness: Likeness) -> bool:
        """Whether the parts are alike only because each lies within a tissue, a day or the like."""
        return not one.is_plain and any(
            kind.sizes.mean() > _FEW_ROWS - 1
            and share_within(one.parts, kind.parts) >= 0.9
            and (len(kind.sizes) < 3 or likeness.evidence(kind.parts, self._by_class(kind)).p < 0.01)
            and likeness.within(kind.parts).evidence(one.parts).p > 0.01
            for kind in self.kinds
        )

    def _is_pairing(self, one: Grouping) -> bool:
        return bool(one.column) and self._by_class(one).max() + 1 == len(self.y) == self.n_classes * len(
            one.sizes
        )

    def _likeness(self, groupings: list[Grouping]) -> Likeness:
        table, numeric = self.features.columns, self.features.numeric
        tested = [j for one in groupings if (j := table.find(one.column)) is not None]
        return Likeness(table.numbers, numeric[~np.isin(numeric, tested)], self.rows, self.strata)

    def _gain(self, one: Grouping, likeness: Likeness, beyond: Grouping | None = None) -> float:
        """How alike the rows of a part are, or 0 if that is too little for subjects."""
        found, is_pure = likeness.evidence(one.parts, beyond.parts if beyond else None), self._is_pure(one)
        least = one.least_gain or (_USUAL_GAIN if is_pure or one.sizes.mean() <= _FEW_ROWS else _SITE_GAIN)
        if one.is_plain and (is_pure or not likeness.can_tell or found.p < 0.05):
            return max(found.gain, 1e-9)
        # Where no class is known, the parts may be just the classes.
        return found.gain * (found.gain >= least and found.p < _LEVEL and self.y.any())

    def namesakes(self, one: Grouping) -> list[int]:
        """The features that only name these subjects: their own column, and any label that matches it."""
        features, table = self.features, self.features.columns
        codes = {j: column.codes[self.rows] for j, column in features.nominal.items()}
        for j in (j for j in self._outer_columns() if features.chosen[j] and j not in features.others):
            numbers, words = table.numbers[j, self.rows], name_words(table.names[j])
            if NUMBERING.search(words) or words in name_words(one.column or "").split():
                codes[j] = numbers
        parts = {j: pd.factorize(own, use_na_sentinel=False)[0] for j, own in codes.items()}
        least = {j: (0.9 if j in features.others else 1) * one.parts.max() for j in parts}  # Names may recur.
        same = [j for j, own in parts.items() if determines(one.parts, own) and own.max() >= least[j]]
        own = table.find(one.column)
        return sorted({*same, own} if own is not None and features.chosen[own] and not one.is_plain else same)

    def named(self, name: str, taken: set[str | None]) -> Grouping:
        """The subjects of a column that is called so, unless each class or cage numbers its own from 1."""
        one = Grouping(_parts(cells := self._column(name)), name, is_plain=True)
        numbers = pd.to_numeric(pd.Series(cells).str.extract(r"^\D*(\d+)$")[0])
        if numbers.max() == numbers.nunique() and not self._is_pure(one):
            found = self._candidates({*taken, name})
            likeness = self._likeness([*found, one])
            if rival := self._crossing(one, self._gains(found, likeness), likeness):
                return rival
        counts = numbers.groupby(self.y).nunique()
        if self.n_classes < 2 or not self.is_whole or (numbers.groupby(self.y).max() != counts).any():
            return one
        apart = self._numbered_in_each_class(one)
        is_complete = counts.nunique() == 1 and not _ANIMAL.search(name_words(name))
        if is_complete or len(apart.sizes) == len(one.sizes):
            return one
        likeness = self._likeness([one])
        if not likeness.can_tell or likeness.evidence(one.parts, apart.parts).p < 0.05:
            return one
        self.joined.notes.append(
            f"Each class numbers {name!r} from 1, and rows of one number are not alike, so they are not "
            f"taken for pairs. If they are, set {setting(groups=name)}."
        )
        return apart

    def _candidates(self, taken: set[str | None]) -> list[Grouping]:
        found = [*self._columns(taken), *self._cuts(), *self._replicates(taken)]
        if self.is_numeric:
            equal = Grouping(self.y, sign="Equal targets", least_gain=_QUANTITY_GAIN)
            equal.is_plain = self.has_fine_target and is_regular(self.y) and len(equal.sizes) >= 15
            found += [equal] if self.is_whole and self._has_shape(equal) else []
        return found

    def _gains(self, found: list[Grouping], likeness: Likeness) -> dict[Grouping, float]:
        gains = {
            one: gain
            for one in found
            if (gain := self._gain(one, likeness)) and not self._is_design(one, likeness)
        }
        # The classes under another name, or on each day, hide the subjects within and across them.
        cells = [self._by_class(kind) for kind in self.kinds if self._is_time(kind)]
        return {
            one: gain
            for one, gain in gains.items()
            if not (self._is_classes(one) or self._is_time(one))
            and not any(np.array_equal(one.parts, own) for own in cells)
        } or gains

    def _is_time(self, one: Grouping) -> bool:
        is_date = self.features.columns.find(one.column) in self.features.unclear_dates
        return is_date or bool(TIME_NAME.search(name_words(one.column or "")))

    def _crossing(self, named: Grouping, gains: dict[Grouping, float], likeness: Likeness) -> Grouping | None:
        """The alike parts that a mere count would split, as samples 1 to 5 of each tank split the tanks."""
        if self._is_pure(named) or not likeness.can_tell:
            return None
        alike = _most_alike(gains) or (self._clusters(likeness) if self.is_whole else None)
        if alike is None or not (self.is_numeric or self._is_pure(alike)) or self._is_classes(alike):
            return None
        is_nested = max(share_within(named.parts, alike.parts), share_within(alike.parts, named.parts)) >= 0.9
        return None if is_nested or likeness.evidence(named.parts, alike.parts).p < 0.01 else alike

    def _is_mere_count(self, one: Grouping, likeness: Likeness) -> bool:
        """Whether a few large parts mix the classes and show no likeness at all."""
        is_coarse = len(one.sizes) < _FEWEST_MIXED and one.sizes.mean() > _FEW_ROWS and not self._is_pure(one)
        return is_coarse and likeness.is_measured and likeness.evidence(one.parts).p > 0.1

    def _repeating_id(self, repeating: list[str]) -> Grouping | None:
        """The coarsest of these identifiers, or else the rows' own names if many of them repeat."""
        found = [Grouping(_parts(self._column(name)), name, is_plain=True) for name in repeating]
        by_chance = 1 if "long" in self.joined.table.style else 1.05  # A long table's reruns are sure.
        if not found and self.joined.id and len(self.ids) > by_chance * len(set(self.ids)):
            same = Grouping(_parts(self.ids), self.joined.id, is_plain=True)
            return same if same.sizes.mean() <= _FEW_ROWS or self._is_pure(same) else None
        return min(found, key=lambda one: (self._is_classes(one), len(one.sizes)), default=None)

    def best(self, repeating: list[str], taken: set[str | None]) -> Grouping | None:
        """The grouping whose rows are most alike, and then any coarser one whose parts are alike too.

        `repeating` are identifiers of samples that repeat, which only evidence against them overrules.
        """
        sure, found = self._repeating_id(repeating), self._candidates(taken)
        likeness = self._likeness([*found, sure] if sure else found)
        best = _most_alike(gains := self._gains(found, likeness))
        if sure and not self._is_mere_count(sure, likeness):
            best = self._crossing(sure, gains, likeness) or sure
        if (best := best or self._by_design(taken)) is None:
            self.joined.notes += [
                f"Each value of {one.column!r} has one row of each class. If it pairs the samples, set "
                f"{setting(groups=str(one.column), paired=True)}."
                for one in filter(self._is_pairing, found)
            ]
            return self._clusters(likeness)
        for one in sorted(gains, key=lambda one: -len(one.sizes)):
            is_coarser = len(one.sizes) < len(best.sizes) and share_within(best.parts, one.parts) >= 0.9
            best = one if is_coarser and self._gain(one, likeness, best) else best
        return best

    def _clusters(self, likeness: Likeness) -> Grouping | None:
        fewest = max(_FEWEST_MIXED, 3 * self.n_classes)
        if not (likeness.is_measured and self.y.any()) or len(self.rows) < 2 * fewest:
            return None
        largest = len(self.rows) // 6 if self.is_whole else _BLOCK // 2  # A block may be a stretch of time.
        if (parts := likeness.clusters(largest)) is None:
            return None
        one = Grouping(parts, sign="Tight clusters of measurements")
        return one if (one.sizes > 1).sum() >= fewest and not self._is_design(one, likeness) else None
