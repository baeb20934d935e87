"""Parts on a Dask cluster. Each stays with one worker, and tasks and their small answers travel.

A task uses one thread, as a worker already runs a task on each of its own. What a worker keeps about a part hangs on
that part's result, so Dask frees it with the part, and after a loss it is simply computed again.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from pickle import dumps
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.lloyd.query import Query
from centroidal.engine.options import KMeansOptions
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.partitioned.budget import MemoryBudget
from centroidal.partitioned.dataset import PartitionedDataset
from centroidal.partitioned.parts import Answer, Layout, Part, Parts, merged, tree
from centroidal.partitioned.query import Model, PartsQuery
from centroidal.partitioned.sources import from_chunks, layout_of
from centroidal.partitioned.store import Store
from centroidal.progress import Event, Meter
from centroidal.rows.blocks import block_weights, blocks, located, whole_rows
from centroidal.rows.checks import as_floats, as_stored_matrix
from centroidal.rows.cluster_watch import ClusterWatch, current_client

_STATE_PER_ROW = 32  # bytes, as told to Dask, which spills a part and drops its state when memory runs short
_LARGE_TASK = 1 << 20


class _Outcome(NamedTuple):
    n_rows: int
    checksum: int
    answer: Any


def _checksum(values: np.ndarray | None) -> int:
    """The same for any order of the rows, which a shuffle does not keep."""
    return 0 if values is None else int(values.view(f"u{values.itemsize}").sum(dtype=np.uint64))


class _Block:
    """A piece in a worker's memory."""

    first_row = 0

    def __init__(self, number: int, layout: Layout, allow_missing: bool, values: Any, weights: Any) -> None:
        self.place, self.values, self.weights = f"partition {number}", np.empty(0), weights
        if len(values):
            with located(self.place):
                if layout.names and tuple(values.columns) != layout.names:
                    raise InputError("Its columns differ from those of the frame, in their names or their order.")
                self.values = as_stored_matrix(values, allow_missing=allow_missing)
                self.weights = block_weights(weights, len(values))
        self.checksum = _checksum(self.values) + (_checksum(self.weights) if len(values) else 0)

    def __len__(self) -> int:
        return len(self.values)

    def read(self) -> tuple[Any, Any]:
        return self.values, self.weights

    def release(self) -> None:
        pass


class _Held:
    """A piece, and what its worker remembers about it."""

    def __init__(self, number: int, piece: Any, row_bytes: int) -> None:
        self.number, self.piece, self.store = number, piece, Store()
        self._bytes = len(piece) * ((row_bytes if isinstance(piece, _Block) else 0) + row_bytes // 5 + _STATE_PER_ROW)

    def __sizeof__(self) -> int:
        return self._bytes


def _hold_block(number: int, layout: Layout, allow_missing: bool, values: Any, weights: Any) -> _Held:
    return _Held(number, _Block(number, layout, allow_missing, values, weights), layout.row_bytes)


class _Job:
    """A task, wrapped so that Dask does not look into it for tasks and keys of its own."""

    def __init__(self, task: Callable[[Part], Any], layout: Layout) -> None:
        self.task, self.layout = task, layout

    def itself(self) -> "_Job":
        return self


def _work(job: _Job, held: _Held) -> _Outcome:
    n, checksum = len(held.piece), held.piece.checksum if isinstance(held.piece, _Block) else 0
    return _Outcome(n, checksum, job.task(Part(held.number, held.piece, job.layout, held.store, 1)) if n else None)


def _join(merge: Callable[[Any, Any], Any], *outcomes: _Outcome) -> _Outcome:
    lengths, checksums, answers = zip(*outcomes, strict=True)
    return _Outcome(sum(lengths), sum(checksums), merged(merge, answers))


class ClusterParts(Parts):
    """`pieces` are futures. With `workers_of`, each part's tasks go to one worker for as long as that lives."""

    def __init__(
        self,
        client: Any,
        pieces: list[Any],
        layout: Layout,
        budget: MemoryBudget,
        n_threads: int,
        workers_of: Any = None,
    ) -> None:
        super().__init__(pieces, layout, budget, n_threads)
        self._client, self._workers_of = client, workers_of or [None] * len(pieces)
        self._watch = ClusterWatch(client)
        self._checksum: int | None = None  # of all rows, when they were first read

    def _known_lengths(self) -> dict[int, int]:
        return {}

    def close(self) -> None:
        super().close()
        self.pieces = ()

    def _submit(self, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
        return _submit(self._client, function, *arguments, worker=worker)

    def _tasks(self, task: Callable[[Part], Any]) -> Iterator[Any]:
        job: Any = _Job(task, self.layout)
        if len(self.pieces) * len(dumps(job)) > _LARGE_TASK:
            job = self._submit(job.itself)  # Each worker then fetches it once.
        return (
            self._submit(_work, job, held, worker=worker)
            for held, worker in zip(self.pieces, self._workers_of, strict=True)
        )

    def each(self, task: Callable[[Part], Answer], stage: Event, reads: bool = True) -> Iterator[Answer]:
        meter, ahead = Meter(stage, self.n_rows), 2 * sum(self._watch.workers().values())
        tasks, running, total = self._tasks(task), deque[Any](), 0
        for _ in self.pieces:
            with self._naming_faults():
                while len(running) <= ahead and (future := next(tasks, None)) is not None:
                    running.append(future)
                n, checksum, answer = self._watch.result(running.popleft())
            total += checksum
            if n:
                meter.add(n)
                yield answer
        self._check_unchanged(total)

    def fold(
        self,
        task: Callable[[Part], Answer],
        merge: Callable[[Answer, Answer], Answer],
        stage: Event,
        reads: bool = True,
    ) -> Answer | None:
        meter = Meter(stage, self.n_rows)

        def report() -> None:
            meter.add(sum(n for number, n in self.lengths.items() if leaves[number].done()) - meter.done)

        with self._naming_faults():
            leaves = list(self._tasks(task))
            root = tree(iter(leaves), len(self.pieces), lambda group: self._submit(partial(_join, merge), *group))
            n, checksum, answer = self._watch.result(root, report)
        self._check_unchanged(checksum)
        meter.add(n - meter.done)
        return answer

    def _check_unchanged(self, checksum: int) -> None:
        if self._checksum not in (None, checksum):
            raise InputError(
                "A lost worker's partitions of X came out differently when they were computed again. Seed what is"
                " random in X, or write it to files that stay as they are, and fit those."
            )
        self._checksum = checksum

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            with self._watch.watching():
                yield
        except InputError:
            raise
        except Exception as error:
            for number, held in enumerate(self.pieces):
                if held.status == "error":
                    raise _unreadable(number, held.exception()) from error
            raise


def _unreadable(number: int, error: BaseException) -> InputError:
    return InputError(f"Cannot read partition {number}: {type(error).__name__}: {error}")


def _submit(client: Any, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
    place = {"workers": [worker], "allow_other_workers": True} if worker else {}
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):  # Centres can be megabytes.
        return client.submit(function, *arguments, key=f"centroidal-{uuid4().hex}", **place)


def on_client(parts: Parts, client: Any) -> ClusterParts:
    """The parts of a file or a spool, read by the client's workers. They must see it under the same path."""
    if not all(piece.travels for piece in parts.pieces):
        raise InputError("Workers cannot read an array or weights held by this process. Give a Dask array instead.")
    watch = ClusterWatch(client)
    workers = [address for address, count in sorted(watch.workers().items()) for _ in range(count)]
    workers_of = [worker for worker, _ in zip(cycle(workers or [None]), parts.pieces)]
    with watch.watching():
        held = [
            _submit(client, partial(_Held, number, piece, parts.layout.row_bytes), worker=worker)
            for number, (piece, worker) in enumerate(zip(parts.pieces, workers_of, strict=True))
        ]
    remote = ClusterParts(client, held, parts.layout, parts.budget, parts.n_threads, workers_of)
    remote.lengths, remote.scratch = parts.lengths, parts.scratch
    return remote


def dask_layout(X: Any) -> Layout:
    if not hasattr(X, "columns"):
        return layout_of(X)
    return layout_of(as_floats(X._meta, "X"))._replace(names=tuple(X.columns))


def from_dask(
    X: Any, sample_weight: Any = None, *, memory: Any = None, n_threads: int | None = None, allow_missing: bool = False
) -> Parts:
    """The blocks of a Dask array or data frame: held by the current client's workers, or spooled if there is none."""
    X = whole_rows(X)
    layout, pairs = dask_layout(X), blocks(X, sample_weight=sample_weight)
    if (client := current_client()) is None:
        return from_chunks(_computed(pairs), memory=memory, n_threads=n_threads, unit="partition")
    ClusterWatch(client).workers()
    hold = dask.delayed(_hold_block, pure=False)
    held = client.compute([hold(number, layout, allow_missing, *pair) for number, pair in enumerate(pairs)])
    return ClusterParts(client, held, layout, MemoryBudget.of(memory), thread_count(n_threads))


def _computed(pairs: list[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    for number, pair in enumerate(pairs):
        try:
            yield dask.compute(*pair)
        except Exception as error:
            raise _unreadable(number, error) from error


class DaskDataset(PartitionedDataset):
    """Its blocks become parts only for a fit or an inertia. Labels and distances are lazy Dask collections."""

    def __init__(self, X: Any, sample_weight: Any, resumable: bool, **limits: Any) -> None:
        self.source, self._resumable, self._limits, self._stack = (X, sample_weight), resumable, limits, ExitStack()

    @property
    def header(self) -> Any:
        X = self.source[0]
        return X._meta_nonempty if hasattr(X, "columns") else np.zeros((1, whole_rows(X).shape[1]))

    def scan(self, k: int, options: KMeansOptions) -> None:
        self._parts, self._metric = self._stack.enter_context(from_dask(*self.source, **self._limits)), options.metric
        super().scan(k, options)

    def labels(self, result: KMeansResult) -> Any:
        return self.query(result.centers, self._metric, "error").nearest()

    def query(self, centers: np.ndarray, metric: str, missing: str) -> Query:
        return _DaskQuery(*self.source, Model(centers.copy(), metric, missing), self._limits)

    def close(self) -> None:
        self._stack.close()


class _DaskQuery(NamedTuple):
    X: Any
    weights: Any
    model: Model
    limits: dict[str, Any]

    def nearest(self) -> Any:
        return self._lazily(_BlockAnswer(self.model.nearest, np.empty(0, np.int32)))

    def distances(self) -> Any:
        nothing = np.empty((0, len(self.model.centers)), dask_layout(self.X).dtype)
        return self._lazily(_BlockAnswer(self.model.distances, nothing))

    def search(self, n: int) -> tuple[Any, Any]:
        table = self._lazily(_BlockAnswer(partial(_side_by_side, self.model, n), np.empty((0, 2 * n))))
        if not hasattr(table, "columns"):
            return table[:, :n].astype(dask_layout(self.X).dtype), table[:, n:].astype(np.int32)
        labels = table.iloc[:, n:].rename(columns={n + place: place for place in range(n)})
        return table.iloc[:, :n].astype(dask_layout(self.X).dtype), labels.astype(np.int32)

    def inertia(self) -> float:
        with from_dask(self.X, self.weights, allow_missing=self.model.missing == "ignore", **self.limits) as parts:
            return PartsQuery(parts, self.model).inertia()

    def _lazily(self, answer: "_BlockAnswer") -> Any:
        """An array for an array, and for a data frame a series or frame with its index."""
        if client := current_client():
            ClusterWatch(client).workers()
        X, nothing = whole_rows(self.X), answer.nothing
        if hasattr(X, "columns"):
            return X.map_partitions(answer.of_frame, meta=answer.of_frame(X._meta))
        shape = {"chunks": (X.chunks[0], nothing.shape[1:])} if nothing.ndim == 2 else {"drop_axis": 1}
        return X.map_blocks(answer.of_array, dtype=nothing.dtype, meta=nothing, **shape)


def _side_by_side(model: Model, n: int, *block: Any) -> np.ndarray:
    records = model.search(n, *block)
    return np.hstack([records["distances"], records["labels"]], dtype=np.float64)


class _BlockAnswer:
    def __init__(self, question: Callable[..., np.ndarray], nothing: np.ndarray) -> None:
        self._question, self.nothing = question, nothing

    def of_array(self, block: np.ndarray, block_id: tuple[int, ...] = (0,)) -> np.ndarray:
        with located(f"partition {block_id[0]}"):
            return self._question(block, None, 1) if len(block) else self.nothing

    def of_frame(self, frame: Any, partition_info: Any = None) -> Any:
        import pandas as pd

        answer = self.of_array(frame, (partition_info["number"] if partition_info else 0,))
        return pd.Series(answer, frame.index, name="cluster") if answer.ndim == 1 else pd.DataFrame(answer, frame.index)
