"""What the plots share: colours, new axes, and users' names as labels."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

from siftvote.core.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[1], "#8C8C8C"
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_LABEL = 30
ROW_INCHES = 0.19
_LINEAGE = re.compile(r"(?:^|(?<=:))(?:(?:[dkpcofgst]|D_\d+)__[A-Z\[]|(?:Bacteria|Archaea|Eukaryota)[;|]).*")
_RANK = re.compile(r"(?:^|[;|]\s*|\.(?=\w+__))(?:(?:[a-z]|D_\d+)?__)?")
_PREFIX = re.compile(r"^(?!chr)([A-Za-z_]{3,}:(?=\S))?((C\d{5}|HMDB\d+|(sp|tr)\|[\w-]+)[_|: ]+(?=\S))?")
_LIPID = re.compile(r"[A-Za-z][A-Za-z0-9]* ?[(\[][A-Za-z]?-?\d+:\d[^()]*[)\]]\**$")


def axes(ax: Axes | None, width: float = 5, height: float = 3.6) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return ax


def essence(name: str, longest: int = LONGEST_LABEL) -> str:
    """An organism without its lineage, or a compound with a long name without what says least of it.

    >>> essence("k__Bacteria; p__Bacteroidetes; g__Bacteroides; s__fragilis; t__")
    'Bacteroides fragilis'
    >>> essence("1-palmitoyl-2-arachidonoyl-GPC (16:0/20:4n6)"), essence("C03761_3-Hydroxy-3-methylglutarate")
    ('…GPC (16:0/20:4n6)', '3-Hydroxy-3-methylglutarate')
    """
    if lineage := _LINEAGE.search(name):
        ranks = [rank for rank in _RANK.split(lineage[0]) if rank]
        # A rank such as "fragilis" or "uncultured" means little without the one above it.
        named = max((k for k, rank in enumerate(ranks) if re.search("[A-Z][a-z]{2}", rank)), default=0)
        return " ".join(ranks[named:]).replace("_", " ") or name
    short = name if len(name) <= longest else _PREFIX.sub("", name)  # A layer, or an accession.
    lipid = len(short) > longest and _LIPID.search(short)
    return f"…{lipid[0]}" if lipid and lipid.start() else short


def labels(names: Iterable[Any], longest: int = LONGEST_LABEL) -> list[str]:
    """Names short enough for an axis, and still distinct.

    >>> labels(["glucose", "a rather long name", "serum of type 12, frozen", "serum of type 13, frozen"], 14)
    ['glucose', 'a rathe…g name', 'seru…12, froz…', 'seru…13, froz…']
    """
    whole = [essence(printable(name), longest) for name in names]
    rooms = [longest * len(name) // max(letters_wide(name), 1) for name in whole]
    shown = [
        name if len(name) <= room else f"{name[: room // 2]}…{name[-((room - 1) // 2) :]}"
        for name, room in zip(whole, rooms, strict=True)
    ]
    alike = defaultdict(list)
    for k, short in enumerate(shown):
        alike[short].append(k)
    for group in (group for group in alike.values() if len(group) > 1):
        # Names that differ only in the middle are shown from the word in which they differ.
        shared = commonprefix([whole[k] for k in group])  # noqa: RUF071
        start = len(re.sub(r"[^\W_]{1,6}$", "", shared))
        for k in group:
            short = f"{whole[k][: rooms[k] // 3]}…{whole[k][start:]}"
            shown[k] = short if len(short) <= rooms[k] else f"{short[: rooms[k] - 1]}…"
    uses = Counter(shown)
    return [name if uses[name] == 1 else f"{name} #{k + 1}" for k, name in enumerate(shown)]


def letters_wide(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in {"W", "F"}) for letter in text)


def name_rows(ax: Axes, names: Iterable[Any]) -> None:
    """Label rows 0, 1, 2 and so on from the top."""
    shown = labels(names)
    ax.set_yticks(range(len(shown)), shown, **AS_TEXT)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def as_percent(*scales: Any) -> None:
    for scale in scales:
        scale.get_major_locator().set_params(nbins=5, steps=[1, 2, 5, 10])
        scale.set_major_formatter(lambda share, _: f"{round(100 * share, 8) + 0:g}%")


def whole_ticks(scale: Any) -> None:
    scale.get_major_locator().set_params(nbins=5, integer=True)


def legend(ax: Axes, handles: list[Any], names: list[str], inside: str | None = None, **style: Any) -> Legend:
    """A key above the axes, or at a place `inside` them."""
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": len(names), "borderaxespad": 0.1}
    place: dict[str, Any] = ({"loc": inside} if inside else above) | style
    # Names are set afterwards: a legend would drop one that starts with an underscore.
    key = ax.legend(handles, ["name"] * len(names), frameon=False, handlelength=1.2, columnspacing=1, **place)
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=name, **AS_TEXT)
    return key
