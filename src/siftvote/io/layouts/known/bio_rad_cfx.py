"""Bio-Rad CFX's Cq results. Where no target was typed in, the fluorophore stands for it."""

from siftvote.io.layouts.named import Layout

RESULTS = Layout(
    "Bio-Rad CFX's Cq results",
    signs=("Well", "Fluor", "Content", "Cq"),
    samples_in="rows",
    long=(("Sample",), ("Target", "Fluor"), ("Cq",)),
    dropped={"Content": r"(NTC|NRT|Neg Ctrl)(-\d+)?"},
)
