"""The flags of `select`."""

from dataclasses import dataclass
from typing import Annotated

from siftvote.cli.options.groups import Count, Text, Texts, in_panel

_panel = in_panel("Panel")


@dataclass
class PanelOptions:
    select: Annotated[
        Text,
        _panel(
            "Use this selector: cfs, consistency, both, wrapper, filtered, stumps or anova.",
            "--select",
            "--evaluator",
        ),
    ] = None
    max_features: Annotated[Count, _panel("The panel's size. By default it is chosen, up to 20.", min=1)] = (
        None
    )
    include: Annotated[Texts, _panel("Features that must be in the panel.")] = None
    avoid: Annotated[Texts, _panel("Features that must not be in the panel.")] = None
    classifier: Annotated[Text, _panel("kernel, or logistic for an equation. By default it is chosen.")] = (
        None
    )
    class_weight: Annotated[Text, _panel("balanced, to weigh all classes alike.")] = None
    resamples: Annotated[Count, _panel("Resamples over which to count choices; 30 unless given.", min=2)] = (
        None
    )
