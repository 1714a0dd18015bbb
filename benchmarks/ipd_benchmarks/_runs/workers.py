"""Playing tasks here, in local processes or on a cluster. Only this process sees the store."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from typing import Any

from ipd_benchmarks._records.played import Played
from ipd_benchmarks._runs.tasks import Task
from ipd_env import InputError, IpdError
from ipd_env.support import brief, require_extra

# Enough to keep a large cluster busy, and few enough that waiting results don't fill the memory.
_TASKS_IN_FLIGHT = 256
_CONNECT_SECONDS = 10
# If the coordinator is killed, its idle workers leave after this long.
_IDLE_SECONDS = 20


@contextmanager
def open_executor(workers: int, executor: Any) -> Iterator[Executor | None]:
    """`executor` is a `concurrent.futures` executor, a Dask client, or a Dask scheduler's address."""
    if isinstance(executor, str):
        with _connect(executor) as client:
            yield client.get_executor(pure=False)
    elif hasattr(executor, "get_executor"):
        yield executor.get_executor(pure=False)
    elif executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be an Executor, a Dask client or an address, not {brief(executor)}")
    elif executor is not None or workers == 1:
        yield executor
    else:
        # Unlike the standard pool, loky doesn't run the user's script again in each worker.
        import loky

        pool = loky.ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _connect(address: str) -> Any:
    distributed = require_extra("distributed", "cluster")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"can't reach the Dask scheduler at {address}: {error}") from None


def play_tasks(
    tasks: Iterable[Task], executor: Executor | None, keep_moves: bool, keep: Callable[[Task, Played], None]
) -> None:
    """Play every task, and pass each result to `keep` as it arrives."""
    pending: dict[Future[Played], Task] = {}

    def collect() -> None:
        for future in wait(pending, return_when=FIRST_COMPLETED).done:
            keep(pending.pop(future), _result(future))

    try:
        for task in tasks:
            if executor is None or task.stays_here:
                keep(task, _play(task.play, keep_moves))
                continue
            pending[executor.submit(_play_pickled, _pickled(task), keep_moves)] = task
            if len(pending) >= _TASKS_IN_FLIGHT:
                collect()
        while pending:
            collect()
    except BrokenExecutor as error:
        raise IpdError("a worker process died, perhaps for lack of memory") from error
    finally:
        for future in pending:
            future.cancel()


def _result(future: Future[Played]) -> Played:
    try:
        return future.result()
    except (IpdError, BrokenExecutor):
        raise
    except Exception as error:
        raise IpdError(f"a worker failed with {type(error).__name__}: {error}") from error


def _pickled(task: Task) -> bytes:
    import cloudpickle  # it can send lambdas, and classes defined in a script or notebook

    try:
        return bytes(cloudpickle.dumps(task.play))
    except Exception as error:
        names = " or ".join(player.name for player in task.play.matchup.players)  # type: ignore[attr-defined]
        raise InputError(f"{names} can't be sent to a worker ({error}): use one worker") from error


def _play_pickled(payload: bytes, keep_moves: bool) -> Played:
    return _play(pickle.loads(payload), keep_moves)


def _play(play: Callable[[], Played], keep_moves: bool) -> Played:
    played = play()
    if not keep_moves:
        played.moves = None
    return played
