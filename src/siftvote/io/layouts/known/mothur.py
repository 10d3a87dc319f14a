"""mothur's shared file."""

from siftvote.io.layouts.named import Layout

SHARED = Layout(
    "a mothur shared file",
    signs=("num(Otu|ASV)s", "Group"),
    samples_in="rows",
    id="Group",
    about="label|num(Otu|ASV)s",
    values="counts",
)
