"""A sparse matrix in a .npz file, clustered as it is. It stays sparse, so it has no preparation and no report."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from centroidal.errors import InputError
from centroidal.estimators.storage import load, read_model
from centroidal.methods.registry import Trait, methods_with
from centroidal.selection.choice import Choice, choose_k
from centroidal.wording import option
from centroidal.workflows.methods.fitting import make_estimator, rule_of
from centroidal.workflows.table.options import FitOptions


def read_sparse(path: Path) -> Any:
    from scipy.sparse import load_npz

    try:
        with path.open("rb") as file:
            matrix = load_npz(file)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (BadZipFile, EOFError, LookupError, NotImplementedError, TypeError, ValueError, ZlibError):
        raise InputError(
            f"{path} is damaged, or holds no sparse matrix. Write one with scipy.sparse.save_npz, or a dense array with"
            " numpy.save."
        ) from None
    return matrix


def choose_sparse(path: Path, ks: range | None, options: FitOptions) -> tuple[Choice, dict[str, Any]]:
    """The choice of k, and what the summary says of the input."""
    matrix = read_sparse(path)
    choice = choose_k(matrix, ks, metric=options.metric, **options.running)
    return choice, {"rows": matrix.shape[0], "preparation": [], "warnings": ["The values were used as they are."]}


def fit_sparse(path: Path, options: FitOptions) -> tuple[Any, dict[str, Any]]:
    """The fitted estimator, and the summary."""
    if not options.has(Trait.SPARSE):
        others = ", ".join(methods_with(Trait.SPARSE))
        raise InputError(f"{option('method', options.method)} needs dense rows. For a sparse matrix, use {others}.")
    matrix = read_sparse(path)
    k, judged = options.k, dict[str, Any]()
    finding = "Whether the clusters are natural groups was not tested."
    if k is None:
        choice = choose_k(matrix, metric=options.metric, **options.running)
        k, judged, finding = len(choice.centers), {"choice": choice.summary()}, choice.reason
    model = make_estimator(k, options)
    summary = _counts(model.fit(matrix).labels_, model) | judged
    method = {"name": options.method, "options": options.to_saved(), "rule": rule_of(options)}
    note = f"The values were used as they are. {finding}"
    fewer = [f"There are only {summary['k']} distinct rows."] if summary["k"] < k else []
    return model, summary | {"inertia": float(model.inertia_), "method": method, "warnings": [note, *fewer]}


def predict_sparse(model_path: Path, path: Path, n_threads: int | None) -> tuple[np.ndarray, dict[str, Any]]:
    if read_model(model_path)[0] not in methods_with(Trait.SPARSE):
        raise InputError(f"{model_path} cannot label a sparse matrix. Use a model that was fitted on a .npz file.")
    model = load(model_path).set_params(n_threads=n_threads)
    labels = model.predict(read_sparse(path))
    return labels, _counts(labels, model) | {"warnings": []}


def _counts(labels: np.ndarray, model: Any) -> dict[str, Any]:
    k = len(model.cluster_centers_)
    return {"k": k, "rows": len(labels), "sizes": np.bincount(labels, minlength=k).tolist()}
