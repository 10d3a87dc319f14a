"""A sample sheet, and which of its columns names the samples of a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.io.cells import NUMBER, fold, has_fraction
from siftvote.io.columns import Columns
from siftvote.io.layouts.matching import Affix, Blocks, match_names, repeats_of
from siftvote.io.names import name_words

_MOST_REPEATS = 10_000
_KEY_HEADINGS = {"sample", "sample id", "sample name", "sample no", "sample number", "sample #"}


@dataclass
class Join:
    """The sheet's column `key` matches the names at `place` in the table, in one or more `blocks`."""

    place: int
    key: int
    blocks: Blocks
    share: float
    merit: float


class SampleSheet:
    """`id`, if the sheet has it, is the only column that may name the samples.

    A row may serve all of a subject's samples, unless the request `has_block` to choose among those.
    """

    def __init__(self, columns: Columns, target: str | None, id: str | None, has_block: bool) -> None:
        self.columns, self.is_chosen = columns, columns.find(id) is not None
        self.target, self._has_block = columns.find(target), has_block
        self.keys: dict[int, list[str]] = {}
        others = [j for j in range(len(columns.names)) if j != self.target]
        for j in [columns.require(id)] if id and self.is_chosen else others[:200]:
            filled = [cell for cell in columns.texts(j) if cell]
            is_measured = has_fraction(columns.numbers[j]).any() and j != others[0]
            if self.is_chosen or (len(set(filled)) >= max(len(filled) / 2, 1) and not is_measured):
                self.keys[j] = filled
        self._numeric = {
            j for j, keys in self.keys.items() if (columns.kinds[j] == NUMBER).sum() > 0.9 * len(keys)
        }

    def best_join(self, places: Iterable[tuple[int, str, list[str]]]) -> Join | None:
        """Among lists of names, each with its place and its heading, the one that a column matches best."""
        best = None
        for place, heading, names in places:
            for j, keys in self.keys.items():
                if not (blocks := self._blocks(names, keys)):
                    continue
                n_matched = max(len(set(pairs.values())) for pairs in blocks.values())
                is_namesake = fold(heading) == fold(self.columns.names[j])
                n_used = sum(map(len, blocks.values()))
                if j in self._numeric and not (is_namesake or self._numbers_suffice(j, n_used, names)):
                    continue
                merit = n_matched * (0.5 if j in self._numeric else 1)
                merit += 0.2 * (Affix() in blocks) + 0.1 * is_namesake  # These only settle ties.
                merit += 0.07 * (name_words(self.columns.names[j]) in _KEY_HEADINGS)
                merit += 0.05 * n_matched / len(names)
                if best is None or merit > best.merit:
                    best = Join(place, j, blocks, n_matched / min(len(names), len(keys)), merit)
            if best and best.share == 1 and best.key not in self._numeric and Affix() in best.blocks:
                break
        return best

    def _blocks(self, names: list[str], keys: list[str]) -> Blocks:
        blocks = match_names(names, keys)
        n_matched = max(map(len, blocks.values()), default=0)
        if self._has_block or n_matched == len(names) or len(names) + len(keys) > _MOST_REPEATS:
            return blocks
        pairs = repeats_of(names, keys)
        n_subjects = len(set(pairs.values()))
        is_most = 2 * n_subjects >= len(keys) or 2 * len(pairs) > len(names)
        return {Affix(): pairs} if pairs and is_most and n_subjects >= n_matched else blocks

    def _is_running(self, j: int) -> bool:
        numbers = self.columns.numbers[j][self.columns.kinds[j] == NUMBER]
        return j in self._numeric and np.ptp(numbers) < 2 * len(numbers) and numbers.min() < 10

    def _numbers_suffice(self, j: int, n_matched: int, names: list[str]) -> bool:
        """Numbers match by chance, as a sheet's running number does that of a table's features."""
        if self.is_chosen:
            return True
        n_rows, n_numbers = len(self.keys[j]), sum(map(str.isdecimal, set(names)))
        if not self._is_running(j):
            return 2 * n_matched >= n_numbers
        if name_words(self.columns.names[j]) in _KEY_HEADINGS and n_matched > 0.9 * max(n_rows, n_numbers):
            return True
        has_names = any(len(set(keys)) >= n_rows and not self._is_running(k) for k, keys in self.keys.items())
        return (5 if len(self.keys) == 1 else 2) * n_matched >= len(set(names)) and not has_names

    def beside(self, join: Join, ids: np.ndarray, notes: list[str]) -> Columns:
        """The sheet with one row for each of `ids`."""
        keys = pd.Index(self.columns.texts(join.key), dtype=object)
        pairs = max(join.blocks.values(), key=len)
        row_of = dict(zip(keys[::-1], reversed(range(len(keys))), strict=True))
        if keys.has_duplicates:
            self._check_repeats(keys, keys.isin(list(pairs.values())), notes)
        rows = np.array([row_of[pairs[name]] if name in pairs else -1 for name in ids])
        lacking, spare = ids[rows < 0].tolist(), keys.difference([*pairs.values(), ""], sort=False).tolist()
        if min(len(lacking), len(spare)) > 3 * len(pairs):
            raise _mismatch(
                f"Only {len(pairs)} of the sheet's samples can be found in the data.", spare, lacking
            )
        if lacking:
            notes.append(f"The sample sheet has no row for {listing(lacking)}.")
        if spare:
            notes.append(f"The sample sheet has ids that the data lack: {listing(spare)}.")
        return self.columns.take(rows)

    def _check_repeats(self, keys: pd.Index, is_used: np.ndarray, notes: list[str]) -> None:
        """A sample may have several rows, as for each of its files, if they agree on its class."""
        classes = np.arange(len(keys)) if self.target is None else self.columns.texts(self.target)
        distinct = pd.DataFrame({"key": keys, "class": classes})[is_used].drop_duplicates()["key"]
        if len(repeated := distinct[distinct.duplicated()].unique()):
            raise SiftvoteError(
                f"The sample sheet repeats the ids {listing(repeated)}. Give each id one row."
            )
        if len(repeated := keys[is_used & keys.duplicated()].unique()):
            notes.append(
                f"The sample sheet has several rows for {listing(repeated)}. The first of each counts."
            )

    def mismatch(self, names: list[str]) -> SiftvoteError:
        """The error for a table none of whose `names` match."""
        if not self.keys:
            return SiftvoteError(
                f"No column of the sample sheet ({listing(self.columns.names)}) tells its rows apart. "
                "Give it one with each sample's name."
            )
        columns = sorted(self.keys, key=self._numeric.__contains__)[:3]
        keys = [
            key for j in columns if not self._is_running(j) or j == columns[0] for key in self.keys[j][:5]
        ]
        return _mismatch("No sample of the sheet is named in the data.", keys, names)


def _mismatch(finding: str, keys: list[str], names: list[str]) -> SiftvoteError:
    def likeness(pair: tuple[str, str]) -> float:
        """Mostly, how much of the sheet's name is in the data's, which may be a long path."""
        matcher = SequenceMatcher(None, pair[0].casefold(), pair[1].casefold())
        return sum(run.size for run in matcher.get_matching_blocks()) / len(pair[0]) + matcher.ratio() / 2

    names = [name[-100:] for name in dict.fromkeys(names) if name][:1000]
    key, name = max(product([key[-100:] for key in keys[:10]], names), key=likeness, default=("", ""))
    return SiftvoteError(
        f"{finding} The nearest pair is {key!r} in the sheet and {name!r} in the data. Make the names agree, "
        "or name the column that both share with `id`."
    )
