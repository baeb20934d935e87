"""k-means on pictures: fewer colours, regions, visual words and groups of like pictures.

Names load on first use, so that `quantize` does not pay for importing scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # The names are in __init__.pyi.
