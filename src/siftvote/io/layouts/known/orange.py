"""Orange's .tab files. Below the header, one row gives each column's type and the next its role."""

from siftvote.io.cells import WORD
from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout

_TYPES = "continuous|discrete|string|time"
_ROLES = {"class", "meta", "ignore", "weight", "c", "m", "i", "w", ""}


def _types_and_roles(columns: Columns, rows: list[list[str]]) -> int:
    has_roles = len(rows) > 2 and _ROLES.issuperset(rows[2])
    for j, kind in enumerate(rows[1]):
        role = rows[2][j][:1] if has_roles else ""
        if kind.startswith("d") and columns.kinds[j, 1 + has_roles :].max(initial=0) < WORD:
            columns.declared[j] = columns.spelling(j)
        if role == "c":
            columns.target = columns.names[j]
        elif role == "w":
            columns.weight_column = columns.names[j]
        elif role:
            columns.metadata.add(j)
    return 1 + has_roles


def _with_all_roles(text: bytes) -> bytes:
    """Orange ends the row of roles at the last column that has one."""
    header, types, roles, rest = text.split(b"\n", 3)
    separator = b"\t" if b"\t" in types else b","
    padding = separator * (types.count(separator) - roles.count(separator))
    return b"\n".join([header, types, roles.rstrip(b"\r") + padding, rest])


TABLE = Layout(
    "an Orange table",
    signs=(f"{_TYPES}|(?-i:c)",),
    unless=f"(?!({_TYPES}|[cdst])?$).+",
    header_offset=-1,
    samples_in="rows",
    below=_types_and_roles,
    opening=rb"[^\n]*\n((continuous|discrete|string|[cds])[,\t]){3}[^\n]*\n(class|meta)[^\n]*\n",
    table_text=_with_all_roles,
)
