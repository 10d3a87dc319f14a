"""MetaPhlAn's merged profiles, in which each read counts once at every rank."""

import re

from siftvote.core.errors import check_choice
from siftvote.core.options import OPTIONS
from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout
from siftvote.io.request import Request

_LEVELS = OPTIONS["taxon_level"].choices
_LEVEL_OF = dict(zip("kpcofgst", _LEVELS, strict=False)) | {"d": "kingdom"}


def _one_level(table: Columns, request: Request) -> Columns:
    ends = (re.search(r"(?:^|\|)([dkpcofgst])__[^|]*$", name) for name in table.names)
    levels = [end and _LEVEL_OF[end[1]] for end in ends]
    is_nested = any("|" in name and table.has(name.rpartition("|")[0]) for name in table.names)
    if request.is_new or request.taxon_level == "all" or not (is_nested or request.taxon_level):
        return table
    present = [level for level in _LEVELS if level in levels]
    level = request.taxon_level or ("species" if "species" in present else present[-1])
    check_choice("taxon level", level, present)
    table.notes.append(f"Read the taxa of one rank, {level}. `taxon_level` chooses another.")
    return table.select([j for j, own in enumerate(levels) if own in {None, level}])


PROFILES = Layout(
    "MetaPhlAn's profiles",
    samples_in=None,
    also=r"[dk]__\w+\|[ps]__.*",
    dropped={"clade_name": "(?![dk]__|UNKNOWN|UNCLASSIFIED).*"},  # Remarks that were merged with the taxa.
    finish=_one_level,
    values="shares",
)
