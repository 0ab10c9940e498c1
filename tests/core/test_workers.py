import os
import sys
import time
from subprocess import DEVNULL, PIPE

import psutil
import pytest

from lapbench import UserError
from lapbench.core.files import Cache
from lapbench.core.workers import fan_out, fill_cache, overlapped, stop_workers


@pytest.fixture
def two(run):
    return run.model_copy(update={"workers": 2, "device": "cpu"})


def test_tasks_run_in_other_processes_and_come_back_in_order(two):
    results = list(fan_out(lambda item, own: (item, own.cores, os.getpid()), range(5), two, ""))
    assert [each[:2] for each in results] == [(item, 1) for item in range(5)]
    assert os.getpid() not in {each[2] for each in results}


def test_a_lone_task_takes_the_spare_cores_unless_it_trains(two):
    assert [next(fan_out(lambda _, own: own.cores, [0], two, "", training=each)) for each in (False, True)] == [2, 1]


def test_a_users_mistake_comes_back_as_it_was_raised(two):
    def refuse(item, _):
        raise UserError(f"case {item} is wrong")

    with pytest.raises(UserError, match=r"^case \d is wrong$"):
        list(fan_out(refuse, range(2), two, ""))


def test_only_what_the_cache_lacks_is_made(two, tmp_path):
    for text, keys in (("old", {"a": 1}), ("new", {"a": 1, "b": 2, "c": 3})):
        paths = fill_cache(Cache(tmp_path, ""), keys, ".txt", lambda _, path, __, t=text: path.write_text(t), two, "")
    assert {item: path.read_text() for item, path in paths.items()} == {"a": "old", "b": "new", "c": "new"}


def test_overlapped_work_keeps_its_order_and_reads_only_a_little_ahead():
    items = iter(range(100))
    results = overlapped(lambda item: time.sleep(0.01 * (item % 2 == 0)) or item, items, 2)
    assert [next(results) for _ in range(5)] == [0, 1, 2, 3, 4] and next(items) < 20


def test_a_killed_worker_gets_a_plain_message_and_stopped_workers_are_gone(two):
    with pytest.raises(UserError, match="a worker was killed"):
        list(fan_out(lambda *_: os._exit(1), range(2), two, ""))
    workers = set(fan_out(lambda *_: os.getpid(), range(4), two, "", ordered=False))
    stop_workers()
    assert workers and not any(map(psutil.pid_exists, workers))


BUSY_PARENT = """
import time
from lapbench.core.params import RunParams
from lapbench.core.workers import fan_out

def work(item, run):
    print("working", flush=True)
    time.sleep(120)

list(fan_out(work, range(2), RunParams.model_validate_json(input()), ""))
"""


def test_workers_end_when_their_parent_is_killed(two):
    with psutil.Popen([sys.executable, "-c", BUSY_PARENT], stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as parent:
        parent.stdin.write(two.model_dump_json().encode())
        parent.stdin.close()
        assert parent.stdout.readline().startswith(b"working")
        children = parent.children(recursive=True)
        parent.kill()
        started = time.monotonic()
        parent.stdout.read()  # The pipe ends when the last process that shares it does.
    assert len(children) >= 2 and time.monotonic() - started < 60
