"""Forking, concurrent callers, Ctrl-C and lazy imports."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import oracles
import pytest

import centroidal as ct

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def output_of(program):
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def test_fits_from_several_threads_at_once(problem):
    X, k = problem

    def fit(seed):
        return ct.kmeans(X, k, random_state=seed, n_init=1, max_iter=10, n_threads=2)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, range(4)))
    for seed, result in enumerate(together):
        oracles.assert_same_bits(result, fit(seed))


@posix_only
def test_a_forked_child_can_fit():
    program = """
import multiprocessing, numpy as np, centroidal as ct
X = np.random.default_rng(0).random((60_000, 8))
def fit():
    return ct.kmeans(X, 20, n_init=1, max_iter=5, n_threads=2).inertia
expected = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(fit).get(timeout=120) == expected)
"""
    assert output_of(program) == "True"


@posix_only
@pytest.mark.parametrize("init", ["'k-means++'", "X[:2000]"], ids=["seeded", "given"])
def test_ctrl_c_stops_a_fit_within_a_second_and_leaves_the_library_usable(init):
    program = f"""
import os, signal, threading, time, numpy as np, centroidal as ct
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((200_000, 64), dtype=np.float32)
def fit(n_init=1, max_iter=20):
    return ct.kmeans(X, 2000, init={init}, n_init=n_init, max_iter=max_iter, tol=0, n_threads=2).inertia
def interrupt():
    global sent
    sent = time.process_time()  # which other work on the machine does not stretch
    os.kill(os.getpid(), signal.SIGINT)
expected = fit()  # After this, nothing is left to compile or import.
try:
    threading.Timer(0.2, interrupt).start()
    fit(n_init=10, max_iter=300)
except KeyboardInterrupt:
    print(time.process_time() - sent < 1, fit() == expected)
"""
    assert output_of(program) == "True True"


@pytest.mark.parametrize(
    ("action", "spared"),
    [
        ("pass", ["numba", "numpy", "polars", "sklearn"]),
        ("ct.kmeans([[0, 1], [2, 3], [4, 6]], 2)", ["polars", "sklearn", "scipy.sparse", "centroidal.rows.sparse"]),
    ],
)
def test_heavy_libraries_load_only_when_needed(action, spared):
    assert output_of(f"import sys, centroidal as ct; {action}; print(sys.modules.keys() & {spared})") == "set()"


def test_every_public_name_loads_and_no_other():
    assert {"kmeans", "KMeans", "load"} <= set(ct.__all__) <= set(dir(ct))
    assert all(getattr(ct, name).__name__.endswith(name) for name in ct.__all__)
    with pytest.raises(AttributeError, match="Kmeans"):
        _ = ct.Kmeans


def test_a_blas_that_is_imported_later_is_held_to_one_thread_too():
    program = """
import numpy, threadpoolctl
from centroidal.rows.blas import one_blas_thread
with one_blas_thread():
    import scipy.linalg
threadpoolctl.threadpool_limits(2, "blas")
with one_blas_thread():
    print(all(one["num_threads"] == 1 for one in threadpoolctl.threadpool_info() if one["user_api"] == "blas"))
"""
    assert output_of(program) == "True"
