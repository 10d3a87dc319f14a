"""The flags of `Preparation`."""

from dataclasses import dataclass
from typing import Annotated

from siftvote.cli.options.groups import Count, Text, in_panel

_prepare = in_panel("Preparation")


@dataclass
class PreparationOptions:
    max_missing: Annotated[
        float | None, _prepare("Drop columns blank in over this share of rows.", min=0, max=1)
    ] = None
    impute: Annotated[Text, _prepare("median, half-minimum or knn.")] = None
    zeros: Annotated[Text, _prepare("Whether zeros are missing or values; by default the table tells.")] = (
        None
    )
    baseline: Annotated[Text, _prepare("Subtract each spectrum's baseline: arpls, asls or snip.")] = None
    normalize: Annotated[Text, _prepare("total, quotient, clr, snv or msc.")] = None
    log: Annotated[bool, _prepare("Take logs.", "--log")] = False
    derivative: Annotated[Count, _prepare("A Savitzky-Golay derivative: 1 or 2.")] = None
    window: Annotated[Count, _prepare("The derivative's window; 11 unless given.")] = None
    rank: Annotated[bool, _prepare("Replace values by their ranks.", "--rank")] = False
    scale: Annotated[Text, _prepare("unit, pareto, range, robust, centre or none.")] = None
