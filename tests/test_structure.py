"""The shape of the source: what imports what, and how full its folders are."""

import os
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import grimp

import centroidal as ct

SOURCE = Path(ct.__file__).parent


def test_there_is_no_import_cycle():
    """Imports inside functions count, and so do those for type checkers, except in a package's table of exports."""
    graph = grimp.build_graph("centroidal", cache_dir=None)
    modules = [module for module in graph.modules if not graph.find_children(module)]
    TopologicalSorter({module: graph.find_modules_directly_imported_by(module) for module in modules}).prepare()
    graph = grimp.build_graph("centroidal", exclude_type_checking_imports=True, cache_dir=None)
    TopologicalSorter({module: graph.find_modules_directly_imported_by(module) for module in graph.modules}).prepare()


def test_no_folder_has_more_than_18_loose_files():
    folders = [package.parent for package in SOURCE.rglob("__init__.py")]
    assert not [folder for folder in folders if sum(path.is_file() for path in folder.iterdir()) > 18]


def test_the_tests_have_the_same_names_in_every_process(request):
    """Parallel workers refuse to start otherwise, but only on the rare run in which, say, their clocks differ."""
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-p", "no:cacheprovider"],
        cwd=request.config.rootpath,
        env=os.environ | {"PYTHONHASHSEED": "random"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {item.nodeid for item in request.session.items} - set(listing.stdout.split("\n"))


def test_only_the_runtime_touches_numba():
    def users(pattern):
        return {
            path.relative_to(SOURCE).as_posix()
            for path in SOURCE.rglob("*.py")
            if re.search(pattern, path.read_text("utf-8"))
        }

    assert {Path(path).parent for path in users(r"(from|import) (numba|llvmlite)\b")} == {Path("kernels/runtime")}
    assert users(r"numba\.(core|_[a-z])|from numba import .*\b(core|_[a-z])") == {"kernels/runtime/numba_internals.py"}


SMALL_ENVIRONMENT = """
import sys
import numpy as np

class Blocker:
    def find_spec(self, name, path=None, target=None):
        if name in sys.argv[2:]:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Blocker())
import centroidal as ct
from scipy.sparse import csr_array

X = np.random.default_rng(0).normal(size=(90, 2)) + 20 * (np.arange(90) % 3)[:, None]
labels = ct.kmeans(X, 3).labels
assert np.array_equal(ct.kmeans(csr_array(X), 3).labels, labels)
assert ct.choose_k(X).summary()["k"] == 3
ct.diagnose(X, labels), ct.stability(X, labels)
for name in ct.metrics.__all__:
    getattr(ct.metrics, name)
assert ct.metrics.silhouette_score(X, labels) > 0.8
kinds = [getattr(ct, name) for name in ct.__all__ if name.endswith(("KMeans", "Medoids", "Mixture", "Hierarchical"))]
for model in [*(kind(3) for kind in kinds), ct.DBSCAN(), ct.HDBSCAN()]:
    model.fit(X).save(sys.argv[1])
    assert np.array_equal(ct.load(sys.argv[1]).predict(X), model.predict(X))
print(len(kinds))
"""


def with_requirements(distribution):
    needs = [re.match(r"[\w.-]+", line)[0] for line in requires(distribution) or () if ";" not in line]
    return {distribution.lower()}.union(*map(with_requirements, needs))


def test_arrays_need_only_numpy_scipy_numba_and_scikit_learn(tmp_path):
    allowed = {"centroidal"}.union(*map(with_requirements, ("numpy", "scipy", "numba", "scikit-learn")))
    blocked = {module for module, owners in packages_distributions().items() if owners[0].lower() not in allowed}
    assert {"filelock", "polars", "proclimits", "psutil", "rich"} <= blocked
    command = [sys.executable, "-c", SMALL_ENVIRONMENT, tmp_path / "model.json", *blocked]
    assert subprocess.check_output(command, text=True).split() == ["8"]
