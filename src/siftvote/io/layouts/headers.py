"""Rows and columns of a table that are about its samples, and are neither samples nor features."""

import re

import numpy as np

from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, NUMBER, WORD, fold
from siftvote.io.columns import Columns
from siftvote.io.grid import HEAD_ROWS, Grid
from siftvote.io.layouts.sample_columns import spread
from siftvote.io.names import name_words
from siftvote.io.roles.limits import BOUND

_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt")
_STATISTIC = re.compile(
    r"(max |plate )?(lod|[lu]?loq)|missing (data )?freq|normali[sz]ation|mean|average|median|sd"
)
_TYPES = {"continuous", "discrete", "string", "time", "numeric", "categorical", "#q2:types"}
_FLAGS = {"class", "meta", "ignore", "weight", "c", "m", "i", "w", ""}
_ANSWER_KINDS = {"Response", "Open-Ended Response"}
_MOST_HEADER_ROWS = 3
# Survey tools' own columns. The first are plain signs of one, and the others are then its too.
_SURVEY_SIGN = re.compile(
    r"(response|collector) ?id|duration in seconds|(recipient ?\w+|ip) ?(name|address)?|recorded ?date"
    r"|location ?(latitude|longitude|accuracy)|distribution ?channel|user ?language"
    r"|external ?(data )?reference|submitdate|date submitted|last ?page|start ?language|completion time"
)
_SURVEY_OTHER = re.compile(
    r"(start|end) ?date|(start|last modified) time|status|progress|finished"
    r"|respondent id|email( address)?|((first|last) )?name"
    r"|custom data \d+|response set|seed|datestamp|ipaddr|refurl|q (recaptcha|relevant).*"
    r"|date (started|last action)|(total|interview) ?time|(group|question) ?time.*"
    r"|.* (first click|last click|page submit|click count)"
)
_SET = re.compile(r"(?i)train(ing)?|test(ing)?|val(id(ation)?)?|discovery|holdout")
# A column that only one program writes, and the others that it writes with it.
_OWN_COLUMNS = {
    re.compile(r"(\w+_)?(diagnostics|general_info)_[A-Z].*"): re.compile(r"(?i)image|mask"),
    re.compile(r"redcap_\w+"): re.compile(r"\w+_(timestamp|complete)"),
    re.compile(r"num(Otu|ASV)s"): re.compile(r"label"),
}


def is_answer_row(row: list[str]) -> bool:
    """Whether this is a survey's second row of headings, with the parts of each question."""
    return not row[0] and not _ANSWER_KINDS.isdisjoint(row)


def _count_header_rows(head: list[list[str]], kinds: np.ndarray) -> int:
    """How many of the first rows label the columns or give their types."""
    n_rows = 0
    for i, row in enumerate(head):
        is_typed = bool(_TYPES.intersection(row)) and set(row) <= _TYPES | {"c", "d", "s", "t", ""}
        is_flags = i == n_rows == 1 and set(row) <= _FLAGS and ("" in row or "class" in row)
        is_answers = i == 0 and is_answer_row(row)
        if is_typed or is_flags or is_answers or any(cell.startswith('{"ImportId"') for cell in row):
            n_rows = i + 1
    has_number = (kinds[:, :HEAD_ROWS] == NUMBER).any(axis=0)
    if n_rows or not 0 < (first := int(has_number.argmax())) <= len(head) or kinds.shape[1] < 4:
        return n_rows
    below = kinds[:, first : first + HEAD_ROWS]
    numeric = (below == NUMBER).any(axis=1) & (below != WORD).all(axis=1)
    words = (kinds[numeric, 0] == WORD).sum()
    if words < 2 or 2 * words < numeric.sum() or any(map(BOUND.fullmatch, head[0])):
        return 0
    # Further rows of words must have them above every number, or they are samples that have no numbers.
    rest = [(kinds[numeric, i] == WORD).all() or set(head[i]) <= _FLAGS for i in range(1, first)]
    return 1 + [*rest, False].index(False)


def _use_header_rows(columns: Columns, headings: list[str], rows: list[list[str]]) -> None:
    """Take the questions, the types and the roles that rows below the header give."""
    first = rows[0]
    if not _ANSWER_KINDS.isdisjoint(first):  # A question heads the first of the columns that answer it.
        parts = zip(spread(headings), first, strict=True)
        named = [name if part in {"", *_ANSWER_KINDS} else f"{name} - {part}" for name, part in parts]
        columns.rename(named)
    elif _TYPES.intersection(first) or set(first) <= {"c", "d", "s", "t", ""}:
        for j, (kind, flag) in enumerate(
            zip(first, rows[-1] if len(rows) > 1 else [""] * len(first), strict=True)
        ):
            if kind in {"discrete", "d", "categorical"} and columns.kinds[j].max(initial=0) < WORD:
                columns.declared[j] = columns.spelling(j)
            if flag in {"class", "c"}:
                columns.target = columns.names[j]
            elif flag in {"weight", "w"}:
                columns.weight_column = columns.names[j]
            elif flag in _FLAGS - {""}:
                columns.metadata.add(j)
    elif len(rows) > 1 or np.mean([len(cell) for cell in first if cell]) > 10:  # Short ones are units.
        pairs = zip(columns.names, first, strict=True)
        columns.variable_labels = {
            name: label for name, label in pairs if label and fold(label) != fold(name)
        }


def is_total(name: str, numbers: np.ndarray) -> bool:
    """Whether the last row of `numbers`, which is (columns, rows), is called a total and is one."""
    if not _TOTAL.fullmatch(fold(name)):
        return False
    sums = np.nansum(numbers[:, :-1], axis=1)
    return bool((np.isclose(sums, numbers[:, -1], rtol=1e-3) & (sums != 0)).any())


def _count_statistics(columns: Columns, last: int) -> int:
    """How many rows, up to the last, are called mean, LOD or the like in a column of samples' names."""
    if last < 3 or columns.kinds[0, last] == NUMBER:
        return 0
    names = columns.spelling(0)
    if 2 * len(names.categories) < last:
        return 0
    is_statistic = [bool(_STATISTIC.fullmatch(fold(str(name)))) for name in names[last:0:-1][:8]]
    n_rows = [*is_statistic, False].index(False)
    # One such name may be a sample's, as SD is a state's.
    return n_rows if n_rows > 1 or (columns.kinds[:, last - n_rows] == BLANK).all() else 0


def _header_copies(columns: Columns, headings: list[str]) -> np.ndarray:
    """The rows that repeat the header, as where two files were pasted together."""
    named = [j for j, heading in enumerate(headings[:8]) if re.search(r"[^\W\d]", heading)]
    if len(named) < 2 or not all(columns.kinds[j].max() == WORD for j in named):
        return np.zeros(0, dtype=np.intp)
    is_copy = np.ones(columns.n_rows, dtype=bool)
    for j in named:
        if not (is_copy := is_copy & columns.spelling(j).isin([headings[j]])).any():
            break
    return np.flatnonzero(is_copy)


def sample_rows(columns: Columns, headings: list[str], body: Grid, has_target: bool) -> Columns:
    """Without the rows that are empty, repeat or extend the header, or add the others up."""
    notes, rows = columns.notes, columns.kinds[0] != BLANK
    rows[~rows] = (columns.kinds[:, ~rows] != BLANK).any(axis=0)
    if not rows.any():
        return columns.take(np.zeros(0, dtype=np.intp))
    top = np.flatnonzero(rows[: max(1, min(len(body.rows), 2 * HEAD_ROWS))])
    head = [body.row(i) for i in top[:_MOST_HEADER_ROWS]]
    n_extra = _count_header_rows(head, columns.kinds[:, top])
    if n_extra:
        rows[top[:n_extra]] = False
        notes.append(
            f"Skipped {count(n_extra, 'row')} of text below the header: {listing(filter(None, head[0]), 3)}."
        )
        if not has_target and n_extra == 1:
            notes.append("If that row holds the labels and samples are in columns, name the target.")
    if len(copies := _header_copies(columns, headings)):
        rows[copies] = False
        notes.append(f"Skipped {count(len(copies), 'line')} on which the header is repeated.")
    last = len(rows) - 1 - int(rows[::-1].argmax())
    if n_statistics := _count_statistics(columns, last):
        rows[last + 1 - n_statistics :], last = False, last - n_statistics
        notes.append(f"Skipped {count(n_statistics, 'row')} of statistics below the table.")
    names = (str(columns.spelling(j)[last]) for j in np.flatnonzero(columns.kinds[:5, last] == WORD).tolist())
    if last > 2 and any(is_total(name, columns.numbers[:, : last + 1]) for name in names):
        rows[last] = False
        notes.append("Skipped the row of totals below the table.")
    if not rows.all():
        columns = columns.take(np.flatnonzero(rows))
    is_used = np.array([bool(heading) for heading in headings])
    is_used[~is_used] = (columns.kinds[~is_used] != BLANK).any(axis=1)
    if n_extra:
        is_used |= np.array(head[0]) != ""
    if not is_used.all():
        used = np.flatnonzero(is_used).tolist()
        headings, head = [headings[j] for j in used], [[row[j] for j in used] for row in head]
        columns = columns.select(used)
        columns.rename(
            [name if heading else "" for name, heading in zip(columns.names, headings, strict=True)]
        )
    if n_extra:
        _use_header_rows(columns, headings, head[:n_extra])
    return columns


def _is_split(columns: Columns, j: int, name: str) -> bool:
    """Whether a column records an earlier analysis's training and test sets."""
    if name not in {"split", "set", "subset", "partition"} or columns.kinds[j].max() != WORD:
        return False
    return all(_SET.fullmatch(level) for level in columns.spelling(j).categories)


def mark_run_metadata(columns: Columns) -> list[str]:
    """Mark what a program, such as a survey tool, records about its own run, and return the names."""
    found: list[int] = []
    for sign, other in _OWN_COLUMNS.items():
        if any(map(sign.fullmatch, columns.names[:1000])):
            names = enumerate(columns.names)
            found += [
                j
                for j, name in names
                if sign.fullmatch(name) or (other.fullmatch(name) and (j or name == "label"))
            ]
    words = list(map(name_words, columns.names[:1000]))
    found += [j for j, name in enumerate(words) if name == "qc warning" or _is_split(columns, j, name)]
    if len(signs := [j for j, name in enumerate(words[:30]) if _SURVEY_SIGN.fullmatch(name)]) > 1 or (
        signs and {"start date", "startdate", "start time"}.intersection(words)
    ):
        found += signs + [j for j, name in enumerate(words) if _SURVEY_OTHER.fullmatch(name)]
        ids = [j for j in found if words[j] in {"response id", "responseid", "respondent id"}]
        columns.id = columns.id or next((columns.names[j] for j in ids), None)
    columns.metadata.update(found)
    return [columns.names[j] for j in sorted(set(found))]
