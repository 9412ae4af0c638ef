import ipaddress
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from garbf_cluster.runtime import connect
from garbf_cluster.spec import ClusterSpec

DRIVER = """
import ray  # imported first, as a caller may have done
import sys
from garbf_cluster.runtime import connect
from garbf_cluster.spec import ClusterSpec

with connect(ClusterSpec(workers=1)):
    import os, time
    @ray.remote
    class Busy:
        def ready(self): pass
        def work(self): time.sleep(600)
    actor = Busy.remote()
    ray.get(actor.ready.remote())
    actor.work.remote()
    print(os.getpid(), ray._private.worker._global_node.get_temp_dir_path(), flush=True)
    sys.stdin.read()
"""
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_embedded_ray_stays_on_loopback_and_dies_with_its_driver(tmp_path):
    if not all(map(shutil.which, ["strace", "unshare", "ip"])) or subprocess.call([*ISOLATED, "true"]):
        pytest.skip("needs strace and a network namespace")
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmsg", "-o", trace]
    command = [*ISOLATED, *strace, sys.executable, "-c", DRIVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tracer:
        pid, folder = tracer.stdout.readline().split()
        driver = psutil.Process(int(pid))
        started = driver.children(recursive=True)
        assert any("raylet" in process.name() for process in started)
        driver.kill()
        eventually(lambda: all(map(is_gone, started)))
    assert not Path(folder).exists()

    found = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"(?:::ffff:)?([^"]+)"', trace.read_text()))
    assert "127.0.0.1" in found
    assert all(ipaddress.ip_address(address).is_loopback for address in found), found


def test_workers_get_one_blas_thread_and_the_callers_ray_is_left_running(shared_ray):
    import ray

    with connect(ClusterSpec()):
        threads = ray.remote(lambda: os.environ["OPENBLAS_NUM_THREADS"]).remote()
    assert ray.get(threads) == "1"
    assert "RAY_AUTH_TOKEN" not in os.environ


def test_an_address_needs_the_ray_back_end():
    with pytest.raises(ValueError, match="names a Ray cluster"):
        ClusterSpec(backend="local", address="head:6379")
