import dataclasses
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

from garbf.decomposition import Request, decompose
from garbf.errors import SetupError
from garbf_cluster import pool
from garbf_cluster.pool.intake import Intake
from garbf_cluster.pool.link import dial
from garbf_cluster.spec import ClusterSpec
from processes import eventually, is_gone, ranks, traced_offline

DRIVER = """
import os, sys
from garbf_cluster import pool
from garbf_cluster.spec import ClusterSpec

with pool.start(ClusterSpec(mpi_ranks=1)) as address:
    print(os.getpid(), address.endpoint, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def address():
    with pool.start(ClusterSpec(mpi_ranks=2)) as address:
        yield address


def requests(count, shape=(60, 20)):
    random = np.random.default_rng(count)
    return [Request(random.normal(size=shape), energy=0.9, limit=15) for _ in range(count)]


def one_by_one(client, asked):
    return [client.submit([request])[0] for request in asked]


def assert_as_inline(asked, tickets):
    for request, ticket in zip(asked, tickets, strict=True):
        np.testing.assert_equal(tuple(ticket.result()), tuple(decompose(request)))


def test_answers_equal_inline_ones_bit_for_bit_and_are_counted_by_rank(address):
    client = pool.Client(address)
    asked = [*requests(40), *requests(3, (900, 120)), Request(np.zeros((5, 3))), Request(np.eye(7)[::2].T)]
    assert_as_inline(asked[::-1], client.submit(asked)[::-1])
    usage = client.take_usage()
    assert sum(usage.per_rank) == len(asked)
    assert min(usage.per_rank) > 0
    assert usage.waited > 0
    assert client.take_usage() == ((0, 0), 0)


def test_thousands_of_small_requests_and_empty_ones_go_in_one_call(address):
    points = np.ones((3, 2))
    asked = [*requests(2000, (3, 2)), Request(points[:0]), Request(points, gaussians=np.ones((2, 2, 0)))]
    assert_as_inline(asked, pool.Client(address).submit(asked))


def test_ray_workers_share_the_pool_without_importing_mpi(address, shared_ray):
    import ray

    @ray.remote
    def ask(asked):
        return [ticket.result() for ticket in pool.Client(address).submit(asked)], "mpi4py" in sys.modules

    batches = [requests(5), requests(6)]
    for asked, (answers, has_mpi) in zip(batches, ray.get(list(map(ask.remote, batches))), strict=True):
        np.testing.assert_equal(answers, list(map(decompose, asked)))
        assert not has_mpi


def test_a_bad_matrix_fails_alone(address):
    bad, good = pool.Client(address).submit([Request(np.full((3, 3), np.nan)), *requests(1)])
    with pytest.raises(ValueError, match="NaN"):
        bad.result()
    assert_as_inline(requests(1), [good])


def test_a_worker_that_leaves_or_never_reads_delays_nobody(address):
    leaver, hoarder = pool.Client(address), pool.Client(address)
    one_by_one(leaver, requests(20))
    leaver.close()
    one_by_one(hoarder, requests(300, (4, 3)))
    assert_as_inline(requests(3), pool.Client(address).submit(requests(3)))


def test_a_wrong_key_is_refused(address):
    with pytest.raises(SetupError, match="another job"):
        pool.Client(dataclasses.replace(address, key="wrong")).submit(requests(1))
    assert address.key not in repr(address)
    assert_as_inline(requests(1), pool.Client(address).submit(requests(1)))


def test_a_full_queue_holds_the_sender_back():
    listener = socket.create_server(("127.0.0.1", 0))
    intake = Intake(listener, "key", capacity=1 << 20)
    link = dial(pool.Address(listener.getsockname(), "key", ranks=1, timeout=30))
    sender = threading.Thread(target=lambda: [link.send_bytes(bytes([n]) * (1 << 20)) for n in range(64)])
    sender.start()
    sender.join(0.5)
    assert sender.is_alive()
    assert [intake.take(30).message[0] for _ in range(64)] == list(range(64))


@pytest.mark.parametrize("rank", [0, 2])
def test_a_killed_rank_changes_no_answer(address, rank):
    client = pool.Client(address)
    client.submit(requests(1))[0].result()
    victim = ranks()[rank]
    victim.suspend()
    tickets = one_by_one(client, requests(12))
    victim.kill()
    assert_as_inline(requests(12), tickets)
    assert sum(client.take_usage().per_rank) == 13


def test_a_hung_rank_is_replaced(caplog):
    with pool.start(ClusterSpec(mpi_ranks=1, mpi_timeout=1)) as address:
        hung = ranks()[1]
        hung.suspend()
        assert_as_inline(requests(3), pool.Client(address).submit(requests(3)))
        assert is_gone(hung)
    assert "restarting" in caplog.text


def test_a_local_pool_opens_no_port_and_dies_with_its_driver(tmp_path):
    trace = tmp_path / "trace"
    command = [*traced_offline(trace), sys.executable, "-c", DRIVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tracer:
        pid, endpoint = tracer.stdout.readline().split()
        driver = psutil.Process(int(pid))
        started = driver.children(recursive=True)
        server, worker = ranks(driver.pid)
        shared = [mapping.path for mapping in server.memory_maps() if mapping.path.startswith("/dev/shm")]
        worker.suspend()
        driver.kill()
        eventually(lambda: all(map(is_gone, started)))
    assert not any(Path(path).exists() for path in [endpoint, *shared])
    assert "AF_UNIX" in trace.read_text()
    assert "AF_INET" not in trace.read_text()


@pytest.mark.parametrize(
    ("launcher", "cause"),
    [
        (["/nowhere/mpiexec"], "No such file"),
        (["sh", "-c", "echo no slots >&2; exit 1"], "no slots"),
        # Like a launcher of another MPI, this leaves each process thinking that it is alone.
        (["sh", "-c", 'shift; UCX_TLS=self,sm exec "$@"'], "MPI4PY_LIBMPI"),
    ],
)
def test_a_pool_that_cannot_start_gives_the_cause_and_the_remedy(launcher, cause):
    spec = ClusterSpec(mpi_ranks=1, mpi_launcher=launcher)
    with pytest.raises(SetupError, match="mpi_ranks = 0") as caught, pool.start(spec):
        pass
    assert cause in str(caught.value)


def test_no_ranks_means_no_pool():
    with pool.start(ClusterSpec()) as address:
        assert address is None
