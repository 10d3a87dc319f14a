"""The columns that describe an export's features: they name them, and flag those that are not real."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, MARKER, NUMBER, WORD
from siftvote.io.columns import Annotations, Columns
from siftvote.io.request import Request

_READABLE = (
    r"(metabolite|compound|lipid|chemical|molecule|peak)( name| identification)?|biochemical|assay|analyte",
    r"(pg |t |associated |external )?(genes?|gene (name|symbol)s?)( primary)?|(hgnc |hugo )?symbol",
    r"(feature |pg )?(name|label)|protein names?|taxon(omy)?|clade name",
)
_MASS = re.compile(r"(row |average |med |precursor )?(m ?z|mzmed|mass|pepmass|mass to charge)")
_TIME = re.compile(r"(row |average |med )?(rt|rtmed|retention time)( min| s| sec)?")
_NO_NAME = re.compile(r"(?i)unknown|unidentified|unassigned|no record|\d+")
_FLAG = re.compile(r"(is |potential )?(reverse|decoy|contaminant)|only identified by site")
_FLAGGED_ID = re.compile(
    r"(POS|NEG)_[A-H]\(\d|"  # NanoString's controls.
    r"(REV|CON)__|(rev|contam|Cont|(?i:decoy))_|(__[a-z_A-Z]+|N_(unmapped|multimapping|noFeature|ambiguous))$"
)
_MOST_KEPT, _LONGEST_CELL = 24, 120


def _identities(about: Columns) -> np.ndarray:
    """What tells each feature from the others. A running number would mean another one in the next export."""
    is_word, is_filled = about.kinds == WORD, (about.kinds != BLANK).mean(axis=1) > 0.5
    first = about.texts(int(is_filled.argmax()))
    variety = [len(set(about.texts(j)[words])) / about.n_rows for j, words in enumerate(is_word)]
    if variety[0] > 0.95:
        first = np.where(about.kinds[0] == MARKER, about.texts(int(np.argmax(variety))), first)
        leading = np.array([cell.partition(";")[0] for cell in first], object)  # Of a group of proteins.
        return leading if len(set(leading)) == len(set(first)) else first
    masses, times = about.called(_MASS), about.called(_TIME)
    if masses and (times or not (max(variety) or masses[0] == 0)):
        pairs = about.numbers[[masses[0], *times[:1]]].T.tolist()
        rounded = [("{:.4f}@{:.2f}" if times else "m/z {:.4f}").format(*pair) for pair in pairs]
        uses = Counter(rounded)
        names = [
            name if uses[name] == 1 else "@".join(map(str, pair))
            for name, pair in zip(rounded, pairs, strict=True)
        ]
        return np.where(np.isnan(pairs).any(axis=1), first, np.array(names, object))
    short = [j for j in range(len(variety)) if np.mean([len(cell) for cell in about.texts(j)[:100]]) < 60]
    best = max(short, key=lambda j: round(variety[j], 2), default=0)
    if variety[best] <= max(0.8, variety[0]):
        return first
    return np.where(about.texts(best) == "", first, about.texts(best))


def feature_names(about: Columns, wanted: Collection[str]) -> list[str]:
    """Each feature's most readable name, unless it also goes by one that is `wanted`."""
    identities = _identities(about)
    readable = np.full(about.n_rows, "", object)
    for j in about.called(*_READABLE)[::-1]:
        cells = about.texts(j)
        is_name = np.array([not _NO_NAME.fullmatch(cell) for cell in cells]) & (about.kinds[j] > MARKER)
        readable = np.where(is_name, cells, readable)
    uses = Counter(readable)
    full = [
        f"{name} ({own})" if name and name != own else own
        for name, own in zip(readable, identities, strict=True)
    ]
    names = [name if name and uses[name] == 1 else long for name, long in zip(readable, full, strict=True)]
    if not wanted or all(name in wanted for name in names):
        return names
    others = [about.texts(j) for j in range(len(about.names)) if j == 0 or about.kinds[j].max() == WORD]
    aliases = zip(full, names, identities, readable, *others, strict=True)
    taken = set(names).intersection(wanted)
    return [
        next((alias for alias in own if alias in wanted and (alias == name or alias not in taken)), name)
        for name, own in zip(names, aliases, strict=True)
    ]


def flagged(about: Columns) -> np.ndarray:
    """Which features are decoys, contaminants or a counter's own totals."""
    found = np.array([bool(_FLAGGED_ID.match(cell)) for cell in about.texts(0)], dtype=bool)
    for j in about.called(_FLAG):
        found |= about.spelling(j).isin(["+", "1", "True", "TRUE", "true", "yes", "Yes"])
    return found


def note_dropped(is_dropped: np.ndarray, names: np.ndarray, request: Request, notes: list[str]) -> np.ndarray:
    """The features to leave out, and a note on them. A new file keeps all, as the model may need one."""
    if request.is_new:
        return np.zeros_like(is_dropped)
    if is_dropped.any():
        number, shown = count(int(is_dropped.sum()), "feature"), listing(names[is_dropped], 3)
        notes.append(f"Left out {number} flagged as decoys, contaminants, controls or the like: {shown}.")
    return is_dropped


def annotations_of(about: Columns, names: list[str]) -> Annotations:
    """The columns that tell features apart and are short enough to show."""
    kept: dict[str, np.ndarray] = {}
    for j, heading in enumerate(about.names):
        if len(kept) == _MOST_KEPT:
            break
        if about.kinds[j].min(initial=WORD) == NUMBER and about.kinds[j].max() <= MARKER:
            cells = about.numbers[j].copy()
        elif (about.kinds[j] > BLANK).any():
            cells = about.texts(j)
            if np.mean([len(cell) for cell in cells[:200]]) > _LONGEST_CELL or cells.tolist() == names:
                continue
        else:
            continue
        is_named_so = heading == about.names[0] and about.texts(0).tolist() == names
        if len(about.spelling(j).unique()) > 1 and not (is_named_so or about.is_repeated(heading)):
            kept[heading] = cells
    return Annotations(names, kept) if kept else Annotations()
