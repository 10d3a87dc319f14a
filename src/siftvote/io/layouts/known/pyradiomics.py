"""PyRadiomics' batch output, whose diagnostics describe the run."""

from siftvote.io.layouts.named import Layout

_OWN = r"(\w+_)?(diagnostics|general_info)_(?-i:[A-Z]).*"

FEATURES = Layout(
    "PyRadiomics' features", signs=(_OWN,), samples_in="rows", id="Image", about=f"{_OWN}|Image|Mask"
)
