"""Other vector widths, and caches that cannot be used, each in a fresh process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from centroidal.kernels.runtime.host import BYTE_PATH, FEATURES, VECTOR_BITS

EVERY_KERNEL = """
import numpy as np
from scipy.spatial.distance import cdist
import centroidal as ct
from centroidal.engine.lloyd import predict as apply
from centroidal.kernels.runtime.host import TILE

rng = np.random.default_rng(0)
for n, d, k in [(40_001, 3, 20), (30_001, 9, 7), (9_001, 150, 70)]:
    X = (rng.normal(size=(n, 3)) @ rng.normal(size=(3, d))).astype(np.float32)
    result = ct.kmeans(X, k, n_init=1)
    squares = cdist(X, result.centers, "sqeuclidean")
    np.testing.assert_array_equal(result.labels, squares.argmin(axis=1))
    np.testing.assert_allclose(result.inertia, squares.min(axis=1).sum(), rtol=1e-9)
    np.testing.assert_allclose(apply.distances(X, result.centers), squares**0.5, rtol=1e-5)
print(TILE)
"""

ONE_KERNEL = """
import numpy as np
from centroidal import progress
from centroidal.rows.checks import as_matrix, check_values

with progress.watch(lambda event: print(event.stage)):
    print(check_values(as_matrix([[1, -7]])))
"""


def output_of(script, **environment):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize("bits", sorted({128, 256, 512} - {VECTOR_BITS}))
def test_other_vector_widths(bits):
    (lanes,) = output_of(EVERY_KERNEL, CENTROIDAL_VECTOR_BITS=str(bits))
    assert int(lanes) in (bits // 16, bits // 8)


@pytest.mark.parametrize("path", sorted({"portable", "avx2" if "avx2" in FEATURES else "portable"} - {BYTE_PATH}))
def test_other_byte_paths(path):
    tests = [str(Path(__file__).parents[1] / name) for name in ("kernels/test_bytes.py", "engine/test_quick.py")]
    script = (
        f"import pytest; pytest.main(['-qp', 'no:cacheprovider', '-k', 'bound or (exact and not balanced)', *{tests}])"
    )
    bits = {"CENTROIDAL_VECTOR_BITS": "256"} if path == "avx2" else {}
    words = output_of(script, CENTROIDAL_BYTE_PATH=path, **bits)
    assert "passed," in words
    assert "failed," not in words


def test_kernels_compile_once_and_again_after_damage(tmp_path):
    assert output_of(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == ["compiling", "7.0"]
    assert output_of(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == ["7.0"]
    (entry,) = tmp_path.rglob("*.nbc")
    entry.write_bytes(entry.read_bytes()[:200])
    assert output_of(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) == ["compiling", "7.0"]
