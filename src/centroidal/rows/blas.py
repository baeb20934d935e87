"""NumPy's matrix products on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For a block or a function that makes many small products.

    BLAS's threads ignore `n_threads`, change the last bits, and on a busy machine wait for each other at every product.
    """
    with threadpool_limits(1, "blas"):
        yield
