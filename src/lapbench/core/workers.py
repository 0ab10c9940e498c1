"""Shares independent tasks among this machine's cores, or among a Ray cluster's."""

import multiprocessing
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from lapbench.core.devices import resolve_device
from lapbench.core.errors import UserError
from lapbench.core.files import Cache
from lapbench.core.params import RunParams
from lapbench.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")

# How often a task is started again after its worker has died.
RETRIES = 3
PARENT_POLL_S = 0.2


def overlapped(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Results in order, from threads that work while the next few items are made."""
    pool = ThreadPoolExecutor(threads)
    try:
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 3 * threads:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def uses_gpu(run: RunParams) -> bool:
    """Whether networks run on a GPU on this machine."""
    return resolve_device(run.device) != "cpu"


@dataclass(frozen=True)
class _Task(Generic[T, R]):
    """Does one item in a worker, which may have started in another folder than the caller's."""

    work: Callable[[T, RunParams], R]
    share: RunParams
    folder: Path

    def __call__(self, item: T) -> R:
        with chdir(self.folder):
            return self.work(item, self.share)


def _end_with_parent(parent: int) -> None:
    """Runs in each new worker. A parent that is killed cannot stop its workers, so they look out for its end."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_POLL_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def stop_workers() -> None:
    """Ends this machine's worker processes, which otherwise wait some minutes for more tasks."""
    if multiprocessing.active_children():
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _on_ray(
    work: Callable[[T, RunParams], R], items: Sequence[T], run: RunParams, network: bool, ordered: bool
) -> Iterator[R]:
    try:
        import ray
    except ImportError:
        raise UserError("params.yaml: run.engine is ray, which needs `pip install 'lapbench[ray]'`") from None
    if not ray.is_initialized():
        try:  # Workers run the code that this process does.
            ray.init("auto", runtime_env={"env_vars": {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}})
        except ConnectionError:
            raise UserError("run.engine is ray, but no cluster was found; start one, or set RAY_ADDRESS") from None
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpu = network and run.device != "cpu" and any(node.get("GPU") for node in nodes)
    needs = {"CPU": run.cpus_per_task, "GPU": run.gpus_per_task if gpu else 0}
    if not any(all(node.get(kind, 0) >= count for kind, count in needs.items()) for node in nodes):
        raise UserError(f"params.yaml: run asks for {needs} for each task, and no node of the cluster has that")
    task = _Task(work, run.alone(run.cpus_per_task), Path.cwd())

    @ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], max_retries=RETRIES)
    def on_a_node(item: T) -> R:
        return task(item)

    waiting = [on_a_node.remote(item) for item in items]
    try:
        while waiting:
            done = waiting[0] if ordered else ray.wait(waiting)[0][0]
            waiting.remove(done)
            yield ray.get(done)
    except ray.exceptions.RayTaskError as error:
        raise (error.cause if isinstance(error.cause, UserError) else error) from None
    finally:
        for unfinished in waiting:
            ray.cancel(unfinished)


def _on_this_machine(
    work: Callable[[T, RunParams], R], items: Sequence[T], run: RunParams, network: bool, ordered: bool, training: bool
) -> Iterator[R]:
    on_gpu = network and uses_gpu(run)
    processes = max(1, min(len(items), run.cores // run.cpus_per_task))
    if on_gpu:
        processes = min(processes, int(1 / run.gpus_per_task))
    share = run.alone(min(run.cpus_per_task, run.cores) if training and not on_gpu else run.cores // processes)
    if processes == 1:
        yield from (work(item, share) for item in items)
        return
    from joblib import Parallel, delayed
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    parallel = Parallel(
        processes,
        return_as="generator" if ordered else "generator_unordered",
        max_nbytes=None,
        batch_size="auto" if ordered else 1,
        initializer=_end_with_parent,
        initargs=(os.getpid(),),
    )
    task = delayed(_Task(work, share, Path.cwd()))
    try:
        yield from parallel(task(item) for item in items)
    except TerminatedWorkerError:
        raise UserError(
            "a worker was killed, perhaps for lack of memory. Run the command again; if it recurs, lower run.workers"
        ) from None


def fan_out(
    work: Callable[[T, RunParams], R],
    items: Iterable[T],
    run: RunParams,
    label: str,
    *,
    network: bool = False,
    training: bool = False,
    ordered: bool = True,
) -> Iterator[R]:
    """Calls `work(item, run)` for each item, with the task's own share of `run`, and yields the results.

    They come in the items' order or, if not `ordered`, as they finish. A task that runs a `network` gets a GPU where
    there is one. One that is `training` never takes spare cores, since the number of threads changes its rounding.
    """
    tasks = list(items)
    if not tasks:
        return iter(())
    engine = _on_ray if run.engine == "ray" else partial(_on_this_machine, training=training)
    return progress(engine(work, tasks, run, network, ordered), label, len(tasks))


def fill_cache(
    cache: Cache,
    keys: Mapping[T, object],
    suffix: str,
    make: Callable[[T, Path, RunParams], object],
    run: RunParams,
    label: str,
    **needs: bool,
) -> dict[T, Path]:
    """Each item's file in the cache. The missing ones are written by `make(item, path, run)`, fanned out."""

    def get(item: T, share: RunParams) -> Path:
        return cache.get(keys[item], suffix, lambda path: make(item, path, share))

    missing = [item for item, key in keys.items() if not cache.path(key, suffix).exists()]
    for _ in fan_out(get, missing, run, label, **needs):
        pass
    return {item: get(item, run) for item in keys}
