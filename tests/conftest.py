import numpy as np
import pytest
from hypothesis import settings
from oracles import blobs
from servers import running_postgresql

from centroidal.engine.options import ALGORITHMS, EFFORTS

# The same examples on every run. There is no deadline, as the first example may compile kernels.
settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("repeatable")

# Rows, columns, k and type. All but "small" span many chunks, and each suits another kind of assignment step.
SHAPES = {
    "small": (400, 3, 6, np.float64),
    "narrow": (140_000, 2, 12, np.float32),
    "middling": (30_000, 12, 9, np.float64),
    "wide": (4_000, 130, 40, np.float32),
}


@pytest.fixture(params=SHAPES)
def problem(request):
    """Overlapping groups, and the k to ask for."""
    n, d, k, dtype = SHAPES[request.param]
    return blobs(n, d, k).astype(dtype), k


@pytest.fixture(params=EFFORTS)
def effort(request):
    return request.param


@pytest.fixture(params=ALGORITHMS)
def algorithm(request):
    return request.param


@pytest.fixture(scope="session")
def postgresql():
    """The URL of a server that all tests share, so each makes tables of its own names."""
    with running_postgresql() as url:
        yield url


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
