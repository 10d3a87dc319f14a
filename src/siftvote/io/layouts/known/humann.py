"""HUMAnN's joined tables. Each total is followed by its parts by species, which would count it twice."""

from siftvote.io.layouts.named import Layout

_FEATURE = "# ?(Pathway|Gene Family)"

TABLE = Layout(
    "a HUMAnN table",
    signs=(_FEATURE,),
    dropped={_FEATURE: r".*\|(g__.*|unclassified)|UN(MAPPED|INTEGRATED|GROUPED)"},
)
