"""MetaboLights' metabolite assignment file, m_*_maf.tsv. Its s_*.txt is the sample sheet."""

from siftvote.io.layouts.named import Layout

ASSIGNMENTS = Layout(
    "a MetaboLights assignment file",
    signs=("metabolite_identification", "database_identifier"),
    about="smallmolecule_abundance.*|database.*|search_engine.*|reliability|multiplicity|modifications",
    values="amounts",
)
