"""Waiting for a Dask cluster, but not for ever, and only for workers of this release."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from time import monotonic
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import KilledWorker, get_client, wait
from distributed.client import ClosedClientError

from centroidal import __version__
from centroidal.errors import InputError
from centroidal.wording import option

_SETTING, _USUAL_WAIT = "centroidal.cluster-wait", "60s"
_LOOK_SECONDS = 0.5


class ClusterWatch:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._patience = parse_timedelta(dask.config.get(_SETTING, _USUAL_WAIT))
        self._checked: set[str] = set()

    def workers(self) -> dict[str, int]:
        """The threads of each worker. One of another release is refused, since it might compute otherwise."""

        def release() -> str:  # A local function travels whole, and so runs under any release.
            import centroidal

            return centroidal.__version__

        client, limit = self._client, {"callback_timeout": self._patience}
        try:
            if client.scheduler is None:
                raise ConnectionError
            threads = client.nthreads(**limit)
            new = list(threads.keys() - self._checked)
            releases = client.run(release, workers=new, on_error="return", **limit) if new else {}
        except (OSError, CancelledError, ClosedClientError):
            raise self._scheduler_lost() from None
        for address, found in releases.items():
            if isinstance(found, str | ImportError | AttributeError) and found != __version__:
                has = f"Centroidal {found}" if isinstance(found, str) else "no Centroidal"
                raise InputError(
                    f"The worker at {address} has {has}, and this machine has {__version__}. Install"
                    f" centroidal[dask]=={__version__} on every worker."
                )
        self._checked |= {address for address, found in releases.items() if found == __version__}
        return threads

    def result(self, future: Any, meanwhile: Callable[[], None] = lambda: None) -> Any:
        last_seen = monotonic()
        while not future.done():
            try:
                wait(future, timeout=_LOOK_SECONDS)
            except TimeoutError:
                meanwhile()
                if self.workers():
                    last_seen = monotonic()
                elif monotonic() - last_seen > self._patience:
                    raise InputError(
                        f"The Dask cluster has had no workers for {self._patience:g} seconds. Start some, {_repeat()}"
                        " To wait longer, set DASK_CENTROIDAL__CLUSTER_WAIT, such as to 10m."
                    ) from None
        return future.result()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Check the workers after the block, as some may have joined, and name a failure of the cluster as such."""
        try:
            yield
        except InputError:
            raise
        except KilledWorker as error:
            raise InputError(
                f"Each Dask worker that took one of the tasks died, as for lack of memory. Give them more, {_repeat()}"
            ) from error
        except Exception as error:
            self.workers()
            if getattr(error, "reason", None) == "scheduler-connection-lost":  # and it has been started again
                raise self._scheduler_lost() from None
            raise
        self.workers()

    def _scheduler_lost(self) -> InputError:
        return InputError(
            f"The Dask scheduler is gone, or gave no answer for {self._patience:g} seconds. Start it again, {_repeat()}"
        )


def current_client() -> Any:
    try:
        return get_client()
    except ValueError:
        return None


def computed(task: Any) -> Any:
    """As `task.compute()`, but a cluster is watched."""
    if (client := current_client()) is None:
        return task.compute()
    watch = ClusterWatch(client)
    watch.workers()
    with watch.watching():
        return watch.result(client.compute(task))


def _repeat() -> str:
    return f"and repeat the fit. With {option('checkpoint')}, it goes on from its checkpoint."
