"""PyRadiomics' batch output, whose diagnostics describe the run. Its Label picks a region of the mask."""

from siftvote.io.layouts.named import Layout

_OWN = r"(\w+_)?(diagnostics|general_info)_(?-i:[A-Z]).*"

FEATURES = Layout(
    "PyRadiomics' features",
    signs=(_OWN, ".+_(shape(2D)?|firstorder|gl[a-z]+m|ngtdm)_.+"),
    samples_in="rows",
    id="Image",
    about=f"{_OWN}|Image|Mask|Label(_channel)?",
)
