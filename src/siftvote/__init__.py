"""Sift the features, let a committee vote, and say honestly how good it is."""

import lazy_loader

__version__ = "0.5.0"

# The names in __init__.pyi load on first use, so that `siftvote --help` waits for no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
