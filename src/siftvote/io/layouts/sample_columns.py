"""Which columns of an export are samples, among its annotations and its other blocks of figures."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np

from siftvote.core.errors import SiftvoteError, unknown
from siftvote.core.notices import setting
from siftvote.core.text import listing
from siftvote.io.cells import BLANK, MARKER, MISSING, NUMBER, WORD
from siftvote.io.layouts.matching import FILE_ENDING, Affix, match_names, words_of
from siftvote.io.layouts.named import fitting, spread
from siftvote.io.layouts.sheets import Join
from siftvote.io.names import name_words
from siftvote.io.request import Request

_AMOUNT = (
    r"intensity|intensities|areas?|abundances?|height|i?baq|conc(entration)?|(max)?lfq|quantity|tpm|fpkm"
)
_FIGURE = re.compile(rf"\b({_AMOUNT}|counts?|peptides|coverage)\b")
_BLOCK_WORD = re.compile(
    rf"{_FIGURE.pattern}|peak|razor|unique|total|norm(ali[sz]ed)?|raw|spectral|ms|sequence|pg|reporter"
    r"|corrected|datafile"
)
# Which block to take, from the first choice to the last. A name that fits none comes after the fourth.
_PREFERENCE = (
    (9, r"count|peptides|coverage|ratio|range|status|state|type|found|rating|p ?val|\b(rt|mz|m z|nr\w*)\b"),
    (9, r"stderr|stdev|error|\bbackground$"),
    (0, r"^$"),
    (1, r"lfq|norm|corrected"),
    (3, r"raw|height|ibaq"),
    (2, rf"{_AMOUNT}|signal"),
)
_ANNOTATION = re.compile(
    r"\b(m ?z|(mz|rt)(med|min|max)|rt|retention|(pep)?mass|ccs|mobility|charge|shift|score|probability|length"
    r"|start|end|chr(omosome)?|npeaks|pcgroup|mean|average|avg|median|st ?dev|sd|cv|rsd|min(imum)?|max(imum)?"
    r"|sum|tot(al)?|fold|log ?fc|[pq] ?val(ue)?|anova|fdr|weight|width|fill|ratio|ids?|taxid|entrez\w*"
    rf"|index|idx|no|number|t?stat|padj|lfc|prob|mw|results|sequences|psms?|{_FIGURE.pattern})\b"
)
_CONTROL = re.compile(r"(?i)^(qc|blank|pool)|(qc|blank|pool)$")
TOTAL = re.compile(r"(?i)(grand )?tot(als?)?|sum|summe|gesamt|combined|all")


@dataclass
class Export:
    """The top of a table whose samples are in columns.

    Attributes
    ----------
    headings : each column's name.
    above : the rows above the headings.
    is_about : which columns the layout, or training, says are no samples.
    numbers, kinds : (columns, rows), of some rows below them.
    """

    headings: list[str]
    above: list[list[str]]
    is_about: np.ndarray
    numbers: np.ndarray
    kinds: np.ndarray


class SampleColumns(NamedTuple):
    """Masks of the samples and of the annotations, each block's affix, and the samples' block and names."""

    samples: np.ndarray
    annotations: np.ndarray
    affixes: list[Affix]  # The samples' comes first.
    block: str
    ids: list[str]


def is_block_title(cells: list[str]) -> bool:
    titles = set(filter(None, cells))
    return 0 < len(titles) < 8 and any(len(one) < 50 and _FIGURE.search(one.lower()) for one in titles)


def _figure_affix(heading: str) -> Affix:
    """The words around a sample's name that say what was measured, as in "LFQ intensity K11"."""
    words = words_of(heading)
    before = tuple(takewhile(_BLOCK_WORD.fullmatch, words))
    after = tuple(takewhile(_BLOCK_WORD.fullmatch, words[::-1]))[::-1]
    affix = Affix(before, after)
    return affix if len(before) < len(words) and _FIGURE.search(str(affix)) else Affix()


def ranked_blocks(names: Iterable[str], request: Request) -> list[str]:
    """The blocks from the likeliest on. If their names do not tell which that is, the user is asked."""
    ranks = {
        name: next((rank for rank, one in _PREFERENCE if re.search(one, name.lower())), 4) for name in names
    }
    ranked = sorted(ranks, key=lambda name: (ranks[name], len(name), name))
    if len(ranks) > 1 and ranks[ranked[1]] == ranks[ranked[0]] == 4 and request.may_ask and not request.block:
        choices = " or ".join(setting(block=name) for name in ranked[:6])
        raise SiftvoteError(
            f"Each name has several columns, and any could be the measurements. Set {choices}."
        )
    return ranked


def choose_block(names: list[str], request: Request, notes: list[str]) -> str:
    """The block that the user asked for, or that training used, or else the first."""
    wanted = request.block or request.style.get("block")
    chosen = names[0]
    if wanted is not None:
        words = set(words_of(wanted))
        alike = [name for name in names if set(words_of(name)) == words]
        alike += [name for name in names if request.block and words <= set(words_of(name))]
        if not alike and request.block:
            raise unknown("block", wanted, filter(None, names))
        if not alike and wanted and chosen:
            raise SiftvoteError(
                f"The model was trained on the block {wanted!r}, and this file has {listing(names)}. "
                "To use one of those all the same, name it with `block`."
            )
        chosen = next(iter(alike), chosen)
    if others := [name for name in names if name and name != chosen]:
        notes.append(
            f"Read the block {repr(chosen) if chosen else 'of plain names'}, and not {listing(others)}. "
            "`block` chooses another."
        )
    return chosen


def _may_be_samples(export: Export, request: Request, affix: Affix, known: np.ndarray) -> np.ndarray:
    """The columns whose cells are like the samples', and whose headings are not an annotation's."""
    n_filled = ((export.kinds != BLANK) & (export.kinds != MISSING)).sum(axis=1)
    wordy = (export.kinds == WORD).sum(axis=1) / np.maximum(n_filled, 1)
    usual = wordy[known] if known.any() else wordy[1:][((n_filled > 0) & ~export.is_about)[1:]]
    may_be = (wordy <= (usual.min() if len(usual) else 0) + 0.5) & (n_filled > 0)
    if (export.kinds[known | may_be] == NUMBER).mean() > 0.2 if may_be.any() else False:
        may_be &= (export.kinds == NUMBER).any(axis=1) | (export.kinds > MARKER).any(axis=1)
    may_be &= (np.array(export.headings) != "") | (10 * n_filled > export.kinds.shape[1])  # A stray cell.
    may_be |= (n_filled == 0) & np.array([bool(FILE_ENDING.search(one)) for one in export.headings])
    for j in np.flatnonzero(may_be & ~known).tolist():
        words = re.sub(r"\b(ms[12]|log(2|10))", "", name_words(affix.strip(export.headings[j])))
        is_annotation = bool(_ANNOTATION.search(words)) and not re.search(r"\d", words)
        may_be[j] = not (is_annotation or export.is_about[j])
    may_be[0] &= bool(affix) or request.style.get("is_first_a_sample", False)
    return may_be


def _are_named_alike(headings: list[str], known: np.ndarray) -> np.ndarray:
    """The headings that have letters, digits and marks where a known sample's has."""
    shapes = np.array([re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", heading)) for heading in headings])
    return np.isin(shapes, shapes[known]) & (shapes != "a")


def _are_alike(export: Export, known: np.ndarray) -> np.ndarray:
    """The columns that lie among the known samples, or have names or numbers like theirs."""
    logs = np.log10(
        np.abs(export.numbers), out=np.zeros(export.numbers.shape), where=np.abs(export.numbers) > 0
    )
    sizes = logs.sum(axis=1) / np.maximum((logs != 0).sum(axis=1), 1)
    is_alike = (sizes > sizes[known].min() - 0.5) & (sizes < sizes[known].max() + 0.5)
    first, last = np.flatnonzero(known)[[0, -1]]
    # Annotations come first, so there a like size alone proves little.
    is_alike[:first] &= np.array([bool(re.search(r"\d", one)) for one in export.headings[:first]], bool)
    is_alike[first:last] = True
    is_alike |= np.array([bool(_CONTROL.search(heading)) for heading in export.headings])
    return is_alike | _are_named_alike(export.headings, known)


def _other_figures(headings: list[str], ids: Iterable[str]) -> np.ndarray:
    """The columns that give any figure for these samples."""
    blocks = match_names(headings, ids)
    return np.isin(headings, [name for affix in filter(None, blocks) for name in blocks[affix]])


def _affixes_of(headings: list[str], request: Request, join: Join | None) -> list[Affix]:
    """Each heading's affix: the longest that the sheet, training or the words for a figure show."""
    uses = Counter(filter(None, map(_figure_affix, headings)))
    fewest = 1 if request.is_new and max(uses.values(), default=0) == 1 else 2  # A new file may have one.
    stored = (Affix(tuple(one[0]), tuple(one[1]), one[2]) for one in request.style.get("affixes", ()))
    known = [*(join.blocks if join else stored), *(affix for affix, n in uses.items() if n >= fewest)]
    known = sorted(filter(None, known), key=lambda affix: -len(str(affix)))
    return [next((affix for affix in known if affix.fits(heading)), Affix()) for heading in headings]


def sample_columns(
    export: Export, request: Request, join: Join | None, labelled: np.ndarray, notes: list[str]
) -> SampleColumns:
    """`join` matches the headings to a sample sheet. Otherwise `labelled` marks the columns with a label."""
    headings, affixes = export.headings, _affixes_of(export.headings, request, join)
    ids, families = list(map(Affix.strip, affixes, headings)), np.array(list(map(str, affixes)))
    is_plain = request.style.get("block") == ""  # Training took for samples what only later blocks explain.
    telling = families == next(filter(None, families), None) if is_plain else families != ""
    in_block = (families != "") | _other_figures(headings, compress(ids, telling))
    # In the first column stands a remark, such as a program's command, and no block's title.
    titles = next((np.array(spread(["", *row[1:]])) for row in export.above if is_block_title(row)), None)
    blocks, is_own = {Affix(): labelled}, np.array([not TOTAL.fullmatch(name) for name in ids])
    if join is not None:
        blocks = {affix: np.isin(headings, list(pairs)) for affix, pairs in join.blocks.items()}
        is_text = (
            (export.kinds == WORD).any(axis=1)
            & (export.kinds != NUMBER).all(axis=1)
            & blocks.get(Affix(), False)
        )
        if is_text.any() and 2 * (last := np.flatnonzero(is_text)[-1]) < len(headings):
            blocks[Affix()][: last + 1] = False  # The sheet lists the annotations too.
    elif not labelled.any() and titles is None:
        blocks = {affix: (families == str(affix)) & is_own for affix in dict.fromkeys(filter(None, affixes))}
        plain = _may_be_samples(export, request, Affix(), labelled) & ~in_block
        largest = max(map(sum, blocks.values()), default=-1)
        if plain.sum() > largest or (plain.any() and is_plain):
            blocks[Affix()] = plain & np.array([bool(FILE_ENDING.search(heading)) for heading in headings])
    has_values = (np.abs(export.numbers) > 0).any(axis=1)
    if not (request.block or request.is_new):  # Programs write a block even if they did not compute it.
        blocks = {one: own for one, own in blocks.items() if has_values[own].any() or not own.any()} or blocks
    by_name, affix = {str(affix): affix for affix in reversed(blocks)}, next(iter(blocks))
    if len(by_name) > 1 or (affix and titles is None):
        affix = by_name[choose_block(ranked_blocks(by_name, request), request, notes)]
    known = blocks[affix]
    if not affix and len(own := set(compress(affixes, known))) == 1:
        affix = own.pop()
    is_alike = ~in_block | (titles is not None and not known.any())
    if known.any():
        is_alike &= is_own & (_are_named_alike(headings, known) if affix else _are_alike(export, known))
        is_alike |= np.isin(families, families[known]) & (families != "")
    block, samples = str(affix), known | (is_alike & _may_be_samples(export, request, affix, known))
    if titles is not None and (found := titles[samples & (titles != "")].tolist()):
        block = choose_block(ranked_blocks(found, request), request, notes)
        in_block |= samples & (titles != "")
        samples &= titles == block
    if not samples.any():
        raise SiftvoteError(
            f"The features seem to be in rows, but none of the columns {listing(headings)} is a sample. If "
            "the samples are in rows, set `samples_in='rows'`."
        )
    annotations = ~samples & ~in_block & ((export.kinds != BLANK).any(axis=1) | (np.array(headings) != ""))
    annotations[0] = not samples[0]
    return SampleColumns(
        samples, annotations, list(dict.fromkeys([affix, *blocks])), block, list(map(affix.strip, headings))
    )


def named_block(
    export: Export, patterns: dict[str, str], request: Request, notes: list[str]
) -> SampleColumns:
    """One of a named layout's blocks. A heading belongs to the first whose pattern fits it."""
    blocks, ids = np.full(len(export.headings), "", object), list(export.headings)
    for name, pattern in reversed(patterns.items()):
        for j in fitting(pattern, export.headings):
            blocks[j], ids[j] = name, re.sub(f"(?i)^{pattern}$", r"\1", export.headings[j])
    names = [name for name in patterns if name in blocks]
    has_values = (np.abs(export.numbers) > 0).any(axis=1)
    listed = set().union(*request.sample_sheet.keys.values()) if request.sample_sheet else set()
    is_listed = np.isin(export.headings, list(listed))
    # Programs write a block even if they did not compute it, and a sheet may spell out one block's headings.
    names.sort(key=lambda name: (not is_listed[blocks == name].any(), not has_values[blocks == name].any()))
    samples = blocks == (block := choose_block(names, request, notes))
    annotations = (blocks == "") & ~_other_figures(export.headings, compress(ids, samples))
    ids = export.headings if is_listed[samples].any() else ids
    return SampleColumns(samples, annotations, [], block, ids)
