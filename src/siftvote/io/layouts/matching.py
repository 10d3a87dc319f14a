"""Matching samples' names across files, which programs wrap in folders, endings and words of their own."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

_ENDINGS = (
    "mzml|mzxml|mzdata|cdf|raw|wiff2?|lcd|htrms|cel|rcc|idat|[bs]am|cram|fastq|fq|gz|txt|[ct]sv|j?dx|dpt|spa|spc"
    "|nii|nrrd|dcm|png|jpe?g|tiff?|bmp|gif|p[bgpn]m"
)
FILE_ENDING = re.compile(rf"\.((?i:{_ENDINGS})|d)(?![^\W_])")
# A file's folder and endings, a running number in brackets, and the X that R puts before a digit.
_WRAPPING = re.compile(
    rf"^.*[/\\](?=[^/\\]+{FILE_ENDING.pattern})|{FILE_ENDING.pattern}|^\[\d+\] | \(F\d+\)$|^X(?=[\d.])"
)
_WORD = re.compile(r"[^\W_]+")
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_REPEAT = re.compile(
    r"((r|rep|replicate|run|inj|scan|v|visit|t|tp|d|day|w|wk|week) )?\d{1,3}"
    r"|[a-e]|pre|post|before|after|baseline"
)
_LONGEST_NAME = 30  # In words.
_MOST_NAMES = 20_000

Words = tuple[str, ...]


@lru_cache(maxsize=2**16)
def _all_words(name: str) -> Words:
    return tuple(_WORD.findall(_PADDING.sub("", name[-400:].casefold())))


@lru_cache(maxsize=2**16)
def words_of(name: str) -> Words:
    """What is left of a name when its wrapping, case, punctuation and leading zeros are gone.

    >>> words_of("runs/X-07.mzML Peak area"), words_of("X10.K")
    (('x', '7', 'peak', 'area'), ('10', 'k'))
    """
    return _all_words(_WRAPPING.sub("", name[-400:]))


@dataclass(frozen=True)
class Affix:
    """The words before and after a sample's name that all the names of one block share.

    Unless it `is_whole`, each name has words of its own among these, such as a date or a well.
    """

    before: Words = ()
    after: Words = ()
    is_whole: bool = True

    def __bool__(self) -> bool:
        return bool(self.before or self.after)

    def __str__(self) -> str:
        return " ".join(self.before + self.after)

    def fits(self, name: str) -> bool:
        if not self.is_whole:
            remaining = iter(_all_words(name))
            return all(word in remaining for word in self.before + self.after)
        words = words_of(name)
        start, end = len(self.before), len(words) - len(self.after)
        return start < end and words[:start] == self.before and words[end:] == self.after

    def strip(self, name: str) -> str:
        """The sample's own name, as it is spelt within `name`."""
        if not (self and self.is_whole and self.fits(name)):
            return name
        found = list(_WORD.finditer(bare := _WRAPPING.sub("", name)))
        return bare[found[len(self.before)].start() : found[-1 - len(self.after)].end()]


Blocks: TypeAlias = dict[Affix, dict[str, str]]


@lru_cache(maxsize=2**16)
def _runs_of(name: str) -> Words:
    """A name's runs of letters and of digits, so that "K 7" is "K7", and "7.0" is "7"."""
    return tuple(re.findall(r"\d+|[^\d ]+", " ".join(words_of(re.sub(r"^(\d+)\.0$", r"\1", name)))))


def _squeezed(name: str) -> Words:
    """Its runs with neighbouring words as one, so that "non-smoker" is "NonSmoker"."""
    return tuple(re.sub(r"(?<=\D) (?=\D)", "", " ".join(_runs_of(name))).split())


def repeats_of(names: Iterable[str], keys: Iterable[str]) -> dict[str, str]:
    """From name to key, if the keys are subjects and the names add a replicate or a visit to them.

    >>> repeats_of(["P1_a", "P1_b", "P2 rep1", "P2 rep2", "P2 area"], ["P1", "P2"])
    {'P1_a': 'P1', 'P1_b': 'P1', 'P2 rep1': 'P2', 'P2 rep2': 'P2'}
    """
    by_runs = _by_words(keys, _runs_of)

    def subject(name: str, least: int) -> str | None:
        runs = () if name[:4].upper() == "TCGA" or name.replace(".", "").isdecimal() else _runs_of(name)
        ends = (k for k in range(least, min(len(runs), 3)) if not k or _REPEAT.fullmatch(" ".join(runs[-k:])))
        return next((by_runs[stem] for k in ends if (stem := runs[: len(runs) - k]) in by_runs), None)

    if any(subject(key, 1) for key in by_runs.values()):
        return {}  # A sheet that has both P1 and P1_post lists samples.
    found = {name: key for name in names if (key := subject(name, 0))}
    n_repeated = sum(n > 1 for n in Counter(found.values()).values())
    # Beside names that the sheet has as they are, a single S5_2 may be another sample.
    fewest = 2 if any(_runs_of(name) in by_runs for name in found) else 1
    return found if n_repeated >= fewest else {}


def _by_words(names: Iterable[str], split: Callable[[str], Words] = words_of) -> dict[Words, str]:
    """The names that their words alone tell apart, as they do not "CD4+" and "CD4-"."""
    spelt = {name: split(name) for name in names}
    uses = Counter(spelt.values())
    return {
        words: name for name, words in spelt.items() if uses[words] == 1 and 0 < len(words) < _LONGEST_NAME
    }


def _spans(words: Words, inner: dict[Words, str], lengths: set[int]) -> list[tuple[int, int]]:
    """Where the names of `inner` start and end among the words."""
    spans = ((start, start + length) for length in lengths for start in range(len(words) - length + 1))
    return [(start, end) for start, end in spans if words[start:end] in inner]


def _wrapped(outer: dict[Words, str], inner: dict[Words, str]) -> Blocks:
    """The names of `outer` that are one of `inner` with an affix."""
    blocks: dict[tuple[Words, Words], dict[str, str]] = defaultdict(dict)
    lengths = set(map(len, inner))
    for words, name in outer.items():
        for start, end in _spans(words, inner, lengths):
            blocks[words[:start], words[end:]][name] = inner[words[start:end]]
    return {Affix(*affix): pairs for affix, pairs in blocks.items()}


def _embedded(names: Iterable[str], inner: dict[Words, str]) -> Blocks:
    """The names that have one of `inner` among words that vary, as in "K11_S7" and "runs/K11/out.bam"."""
    inner = {words: key for words, key in inner.items() if not re.fullmatch(r"\d\d?|.", "".join(words))}
    lengths, hits, keys_beside = set(map(len, inner)), [], defaultdict(set)
    for name in names:
        spans = _spans(words := _all_words(name), inner, lengths)
        for start, end in spans:
            if (
                sum(first <= start and end <= last for first, last in spans) == 1
            ):  # Not a part of a longer key.
                hits.append((name, key := inner[words[start:end]], words[:start], words[end:]))
                for word in words[:start] + words[end:]:
                    keys_beside[word].add(key)
    n_keys = len({key for _, key, _, _ in hits})
    is_shared = {word for word, keys in keys_beside.items() if len(keys) == n_keys}.__contains__
    found: dict[tuple[bool, Affix], dict[tuple[str, str], None]] = defaultdict(dict)
    for name, key, before, after in hits:
        # Each word once, as a sample's own well or slot may be a number that all the names have too.
        leading, trailing = (tuple(dict.fromkeys(filter(is_shared, side))) for side in (before, after))
        affix = Affix(leading, trailing, is_whole=False)
        found[bool(before), affix][name, key] = None
    blocks: Blocks = {}
    # A sequencer numbers its files S1, S2 and so on after the sample's name, so a leading name comes first.
    for (_, affix), pairs in sorted(found.items(), key=lambda item: item[0][0]):
        name_uses, key_uses = (Counter(side) for side in zip(*pairs, strict=True))
        single = {name: key for name, key in pairs if name_uses[name] == key_uses[key] == 1}
        blocks[affix] = max(blocks.get(affix, {}), single, key=len)
    return blocks


def _largest(blocks: Blocks) -> dict[str, str]:
    return max(blocks.values(), key=len, default={})


def match_names(names: Iterable[str], keys: Iterable[str]) -> Blocks:
    """The largest blocks of names that are keys with one affix, each from name to key and one to one.

    >>> list(match_names(["Area S1", "Area S10", "Area S2"], ["S1", "S2"]).values())
    [{'Area S1': 'S1', 'Area S2': 'S2'}]
    """
    names, keys = dict.fromkeys(filter(None, names)), dict.fromkeys(filter(None, keys))
    exact, most = {name: name for name in names if name in keys}, min(len(names), len(keys))
    if len(exact) == most and not 0 < 2 * most <= len(names) <= _MOST_NAMES:  # No room for a second block.
        return {Affix(): exact} if exact else {}
    by_name, by_key = _by_words(names), _by_words(keys)
    fewest = max(most / 2, min(2, len(keys)))
    blocks = _wrapped(by_name, by_key)
    plain = exact | {name: key for name, key in blocks.pop(Affix(), {}).items() if key not in exact}
    if len(plain) < most and len(names) + len(keys) <= _MOST_NAMES:
        loose, taken = _by_words(keys, _squeezed), set(plain.values())
        for runs, name in _by_words(names, _squeezed).items():
            if runs in loose and loose[runs] not in taken:
                plain.setdefault(name, loose[runs])
    # The sheet may be the one that has the longer names. Bare numbers would match too easily.
    worded = {words: name for words, name in by_name.items() if not "".join(words).isdecimal()}
    longer = _largest(_wrapped(by_key, worded))
    best = max([plain, longer, _largest(blocks)], key=len)

    def is_better(pairs: dict[str, str]) -> bool:
        """Where one affix serves nearly all, the rest must have its form, as another vial's barcode has."""
        found, known = ({len(_all_words(name)) for name in one} for one in (pairs, best))
        return len(best) < 0.9 * most or found <= known

    if len(plain) < 0.9 * most and len(best) < most and len(names) + len(keys) <= _MOST_NAMES:
        embedded = _embedded(names, by_key)
        if len(pairs := _largest(embedded)) > max(len(plain), len(_largest(blocks))) and is_better(pairs):
            blocks = embedded
        longer = max([longer, *filter(is_better, [_largest(_embedded(keys, worded))])], key=len)
    if len(longer) > max(len(plain), 1) and len(longer) >= fewest:
        plain = {name: key for key, name in longer.items()}
    blocks = {Affix(): plain} | {affix: pairs for affix, pairs in blocks.items() if len(pairs) >= fewest}
    largest = len(_largest(blocks))
    if any(not affix.is_whole and plain.items() <= pairs.items() for affix, pairs in blocks.items()):
        del blocks[Affix()]
    return {affix: pairs for affix, pairs in blocks.items() if pairs and len(pairs) >= 0.9 * largest}
