"""mzTab-M, and the proteins of mzTab 1.0: tab-separated sections, each line tagged with its own."""

import io
import re
from collections import defaultdict

import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.io.columns import Columns
from siftvote.io.formats.assays import assay_columns, choose_block
from siftvote.io.formats.libraries import library
from siftvote.io.layouts.annotations import feature_names
from siftvote.io.request import Request

# The tags of each table's header and rows. The evidence, peptides and spectra are not measurements.
_SECTIONS = {"molecules": ("SMH", "SML"), "features": ("SFH", "SMF"), "proteins": ("PRH", "PRT")}
_VERSION = re.compile(r'(?i)(?:^|[\r\n])"?MTD"? *([\t,;])[\t ,;"]*(mzTab-version|\w+-title\b)')
_ABUNDANCE = r"^\w*abundance_(assay\[\d+\])$"
_PLACE = {"exp_mass_to_charge": "m/z", "retention_time_in_seconds": "RT sec"}


def is_mztab(head: str) -> bool:
    return bool(_VERSION.search(head))


def _table(header: list[str], rows: list[list[str]]) -> pd.DataFrame:
    """Spreadsheets pad lines with empty cells, which are dropped."""
    named = {name: j for j, name in enumerate(header) if name}
    if short := [row for row in rows if len(row) <= max(named.values())]:
        raise SiftvoteError(
            f"The row {short[0][:1]} is shorter than its header. Check that the file is whole."
        )
    return pd.DataFrame({name: [row[j] for row in rows] for name, j in named.items()}).replace(
        ["null", ""], None
    )


def _samples(assays: list[str], said: dict[str, str]) -> pd.DataFrame:
    """Each assay's names and study variables. From version 2.1, those come in named groups."""

    def referring(part: str, kind: str) -> list[str]:
        return [key.partition("-")[0] for key, text in said.items() if key.endswith(kind) and part in text]

    rows = []
    for assay in assays:
        location = said.get(f"{said.get(f'{assay}-ms_run_ref')}-location", "")
        row = {"assay": assay, "file": re.split(r"[/\\]", location)[-1]}
        row["specimen id"] = said.get(said.get(f"{assay}-sample_ref", ""), "")
        for variable in referring(assay, "-assay_refs"):
            groups = [said[one].split(",")[-2] for one in referring(variable, "-study_variable_refs")]
            heading = groups[0].strip() if groups else "study variable"
            level = said.get(variable) or said.get(f"{variable}-description", variable)
            row[heading] = f"{row[heading]}; {level}" if heading in row else level
        rows.append(row)
    names = [said.get(row["assay"]) or row["file"] or row["assay"] for row in rows]
    about = pd.DataFrame(rows, names if len(set(names)) == len(names) else assays)
    return about.loc[:, (about != "").any()]


def read_mztab(text: str, request: Request) -> Columns:
    with library("csv", "mzTab") as csv:
        lines = defaultdict(list)
        separator = next(_VERSION.finditer(text))[1]  # A spreadsheet may have saved it as CSV.
        for tag, *cells in filter(None, csv.reader(io.StringIO(text, newline=None), delimiter=separator)):
            lines[tag.strip().upper()[:3]].append([cell.strip() for cell in cells])
        tables = {name: _table(lines[h][0], lines[r]) for name, (h, r) in _SECTIONS.items() if lines[h]}
        filled = [name for name, one in tables.items() if one.filter(regex=_ABUNDANCE).notna().any(axis=None)]
        if not filled:
            raise SiftvoteError("The mzTab file has no abundances by assay. Export it with its quantities.")
        table = tables[block := choose_block(filled, request)]
        amounts = table.filter(regex=_ABUNDANCE)
        about = table.loc[:, ~table.columns.str.contains("abundance_")].rename(columns=_PLACE)
        if block == "molecules" and "features" in tables and "SMF_ID_REFS" in about:
            first = about["SMF_ID_REFS"].map(lambda refs: refs.split("|")[0].strip(), "ignore")
            lacking = [name for name in _PLACE if name not in table]
            places = tables["features"].set_index("SMF_ID").filter(lacking).rename(columns=_PLACE)
            about = about.join(places.reindex(first).set_axis(about.index))
        names = feature_names(Columns.from_frame(about), set(request.names))
        said = {cells[0]: cells[1] for line in lines["MTD"] if len(cells := [*filter(None, line)]) > 1}
        samples = _samples([re.sub(_ABUNDANCE, r"\1", name) for name in amounts], said)
        matrix = amounts.astype(float).to_numpy().T
    columns = assay_columns("mzTab", matrix, samples, about.set_axis(names), block, filled)
    columns.values = None if (matrix < 0).any() else "amounts"
    if 1 < len({*samples.get("study variable", ())}) <= len(samples) / 2 and not request.sample_sheet:
        columns.target = "study variable"
    return columns
