"""Figures of a clustering, drawn with Matplotlib.

Each plot draws on `ax` and returns it. Only when `ax` is left out is pyplot imported, to open a new figure. Names load
on first use, so that the report, which shares the palette, does not pay for importing Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # The names are in __init__.pyi.
