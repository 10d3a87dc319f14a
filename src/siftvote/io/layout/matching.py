"""Matching samples' names across files, which programs wrap in folders, endings and words of their own."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

_ENDINGS = "mzml|mzxml|mzdata|cdf|raw|wiff2?|lcd|cel|[bs]am|cram|fastq|fq|gz|txt|[ct]sv|j?dx|dpt|nii|nrrd|dcm"
# A file's folder and endings, a running number in brackets, and the X that R puts before a digit.
_WRAPPING = re.compile(
    rf"^.*[/\\](?=[^/\\]+\.(?i:{_ENDINGS})\b)"
    rf"|\.((?i:{_ENDINGS})|d)(?![^\W_])|^\[\d+\] | \(F\d+\)$|^X(?=[\d.])"
)
_WORD = re.compile(r"[^\W_]+")
_LONGEST_NAME = 30  # In words.

Words = tuple[str, ...]


@lru_cache(maxsize=2**16)
def words_of(name: str) -> Words:
    """What is left of a name when its wrapping, case, punctuation and leading zeros are gone.

    >>> words_of("runs/X-07.mzML Peak area"), words_of("X10.K")
    (('x', '7', 'peak', 'area'), ('10', 'k'))
    """
    found = _WORD.findall(_WRAPPING.sub("", name[-400:]).casefold())
    return tuple(word.lstrip("0") or "0" if word.isdecimal() else word for word in found)


@dataclass(frozen=True)
class Affix:
    """The words before and after a sample's name that all the names of one block share."""

    before: Words = ()
    after: Words = ()

    def __bool__(self) -> bool:
        return bool(self.before or self.after)

    def __str__(self) -> str:
        return " ".join(self.before + self.after)

    def fits(self, name: str) -> bool:
        words = words_of(name)
        end = len(words) - len(self.after)
        return end > len(self.before) and (words[: len(self.before)], words[end:]) == (
            self.before,
            self.after,
        )

    def strip(self, name: str) -> str:
        """The sample's own name, as it is spelt within `name`."""
        if not self or not self.fits(name):
            return name
        found = list(_WORD.finditer(bare := _WRAPPING.sub("", name)))
        return bare[found[len(self.before)].start() : found[-1 - len(self.after)].end()]


def _by_words(names: Iterable[str]) -> dict[Words, str]:
    """The names that their words alone tell apart, as they do not "CD4+" and "CD4-"."""
    spelt = {name: words_of(name) for name in names}
    uses = Counter(spelt.values())
    return {
        words: name for name, words in spelt.items() if uses[words] == 1 and 0 < len(words) < _LONGEST_NAME
    }


def _wrapped(outer: dict[Words, str], inner: dict[Words, str]) -> dict[Affix, dict[str, str]]:
    blocks: dict[tuple[Words, Words], dict[str, str]] = defaultdict(dict)
    lengths = set(map(len, inner))
    for words, name in outer.items():
        for length in lengths:
            for start in range(len(words) - length + 1):
                if (key := inner.get(words[start : start + length])) is not None:
                    blocks[words[:start], words[start + length :]][name] = key
    return {Affix(*affix): pairs for affix, pairs in blocks.items()}


def match_names(names: Iterable[str], keys: Iterable[str]) -> dict[Affix, dict[str, str]]:
    """The largest blocks of names that are keys with one affix, each from name to key and one to one.

    >>> list(match_names(["Area S1", "Area S10", "Area S2"], ["S1", "S2"]).values())
    [{'Area S1': 'S1', 'Area S2': 'S2'}]
    """
    names, keys = dict.fromkeys(filter(None, names)), dict.fromkeys(filter(None, keys))
    exact, most = {name: name for name in names if name in keys}, min(len(names), len(keys))
    if len(exact) == most:
        return {Affix(): exact} if exact else {}
    by_name, by_key = _by_words(names), _by_words(keys)
    blocks = _wrapped(by_name, by_key)
    plain = exact | {name: key for name, key in blocks.pop(Affix(), {}).items() if key not in exact}
    # The sheet may be the one that has the longer names. Bare numbers would match too easily.
    worded = {words: name for words, name in by_name.items() if not "".join(words).isdecimal()}
    longer = max(_wrapped(by_key, worded).values(), key=len, default={})
    if len(longer) > max(len(plain), 1) and 2 * len(longer) >= most:
        plain = {name: key for key, name in longer.items()}
    blocks = {Affix(): plain} | {
        a: pairs for a, pairs in blocks.items() if 2 * len(pairs) >= max(most, min(4, 2 * len(keys)))
    }
    largest = max(map(len, blocks.values()))
    return {affix: pairs for affix, pairs in blocks.items() if pairs and len(pairs) >= 0.9 * largest}
