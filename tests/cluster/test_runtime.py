import ipaddress
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from garbf_cluster.runtime import connect
from garbf_cluster.spec import ClusterSpec
from processes import eventually, is_gone, traced_offline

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
INSIDE_A_RAY_JOB = {
    "RAY_ADDRESS": "127.0.0.1:1",
    "RAY_JOB_CONFIG_JSON_ENV_VAR": '{"runtime_env": {"env_vars": {"SITE": "1"}}}',
}


def test_embedded_ray_stays_on_loopback_and_dies_with_its_driver(tmp_path):
    trace = tmp_path / "trace"
    command = [*traced_offline(trace), sys.executable, "-c", DRIVER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | INSIDE_A_RAY_JOB, **pipes) as tracer:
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
    assert getattr(signal.getsignal(signal.SIGTERM), "__module__", "") != "ray._private.worker"


def test_an_address_needs_the_ray_back_end():
    with pytest.raises(ValueError, match="names a Ray cluster"):
        ClusterSpec(backend="local", address="head:6379")
