"""A suite is a module with `CASES`, the names of what it runs on, and `main(run)`, which measures and prints."""

from benchmarks.suites import (
    choice,
    default,
    groups,
    memory,
    optima,
    passes,
    predict,
    quick,
    scaling,
    seeding,
    silhouette,
    startup,
    sweep,
)

SUITES = {
    "passes": passes,
    "memory": memory,
    "startup": startup,
    "seeding": seeding,
    "predict": predict,
    "scaling": scaling,
    "default": default,
    "quick": quick,
    "silhouette": silhouette,
    "optima": optima,
    "groups": groups,
    "sweep": sweep,
    "choice": choice,
}
NEED_DATA = ("optima", "groups", "choice")
