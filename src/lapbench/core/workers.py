"""Shares independent tasks among this machine's cores, or among a Ray cluster's."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import TypeVar

from lapbench.core.errors import UserError
from lapbench.core.files import Cache
from lapbench.core.params import RunParams
from lapbench.core.progress import progress

T = TypeVar("T")
R = TypeVar("R")

# How often a task is started again after its worker has died.
RETRIES = 3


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
    """Without a driver the answer needs no torch, which takes seconds to import."""
    if run.device != "auto":
        return run.device != "cpu"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _on_ray(work: Callable[[T, RunParams], R], items: Sequence[T], run: RunParams, network: bool) -> Iterator[R]:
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
    needs = {"CPU": run.cpus_per_task, "GPU": run.gpus_per_task * gpu}
    if not any(all(node.get(kind, 0) >= count for kind, count in needs.items()) for node in nodes):
        raise UserError(f"params.yaml: run asks for {needs} for each task, and no node of the cluster has that")
    own, folder = run.alone(run.cpus_per_task), Path.cwd()

    @ray.remote(num_cpus=needs["CPU"], num_gpus=needs["GPU"], max_retries=RETRIES)
    def task(item: T) -> R:
        with chdir(folder):
            return work(item, own)

    try:
        yield from map(ray.get, [task.remote(item) for item in items])
    except ray.exceptions.RayTaskError as error:
        raise (error.cause if isinstance(error.cause, UserError) else error) from None


def _on_this_machine(
    work: Callable[[T, RunParams], R], items: Sequence[T], run: RunParams, network: bool, training: bool
) -> Iterator[R]:
    processes, on_gpu = min(len(items), run.cores // run.cpus_per_task), network and uses_gpu(run)
    processes = max(1, min(processes, int(1 / run.gpus_per_task)) if on_gpu else processes)
    own = run.alone(min(run.cpus_per_task, run.cores) if training and not on_gpu else run.cores // processes)
    if processes == 1:
        return (work(item, own) for item in items)
    from joblib import Parallel, delayed

    def task(item: T, folder: Path = Path.cwd()) -> R:  # noqa: B008 Workers outlive a change of folder.
        with chdir(folder):
            return work(item, own)

    return Parallel(processes, return_as="generator", max_nbytes=None)(map(delayed(task), items))


def fan_out(
    work: Callable[[T, RunParams], R],
    items: Iterable[T],
    run: RunParams,
    label: str,
    *,
    network: bool = False,
    training: bool = False,
) -> Iterator[R]:
    """Calls `work(item, run)` for each item, with the task's own share of `run`, and yields the results in order.

    A task that runs a `network` gets a GPU where there is one. One that is `training` never takes spare cores, since
    the number of threads changes its rounding.
    """
    if not (items := list(items)):
        return iter(())
    engine = _on_ray if run.engine == "ray" else partial(_on_this_machine, training=training)
    return progress(engine(work, items, run, network), label, len(items))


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

    def get(task: tuple[T, object], own: RunParams) -> Path:
        return cache.get(task[1], suffix, lambda path: make(task[0], path, own))

    missing = [task for task in keys.items() if not cache.path(task[1], suffix).exists()]
    deque(fan_out(get, missing, run, label, **needs), 0)
    return {task[0]: get(task, run) for task in keys.items()}
