"""A suite is a module here with `CASES`, the names of what it runs on, and `main(run)`, which measures and prints.

One that reads the folder given as --data also sets `NEEDS_DATA`.
"""

from importlib import import_module
from pkgutil import iter_modules

SUITES = {module.name: import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)}
NEED_DATA = tuple(name for name, suite in SUITES.items() if getattr(suite, "NEEDS_DATA", False))
