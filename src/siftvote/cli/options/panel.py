"""The flags of `select`."""

from dataclasses import dataclass
from typing import Annotated

from siftvote.cli.options.groups import Count, Text, in_panel

_panel = in_panel("Panel")


@dataclass
class PanelOptions:
    select: Annotated[
        Text, _panel("cfs, consistency, both, wrapper, filtered, stumps or anova.", "--select", "--evaluator")
    ] = None
    max_features: Annotated[Count, _panel("The most features to choose.", min=1)] = None
    resamples: Annotated[Count, _panel("Resamples over which to count choices; 30 unless given.", min=2)] = (
        None
    )
