"""Random forests and boosted trees, kept as plain arrays."""

from siftvote.ensembles.forests.boosted import BoostedTrees
from siftvote.ensembles.forests.forest import Forest

__all__ = ["BoostedTrees", "Forest"]
