"""MZmine's feature lists, as exported for GNPS or in full."""

from siftvote.io.layouts.named import Layout

FEATURES = Layout(
    "an MZmine feature list",
    signs=("row.m.z|mz_range:min",),
    blocks={
        "peak area": "(.+).Peak.area",
        "peak height": "(.+).Peak.height",
        "datafile area": "datafile:(.+):area",
        "datafile height": "datafile:(.+):height",
    },
    values="amounts",
)
