"""Watching the processes that a test started."""

import shutil
import subprocess
import time

import psutil
import pytest

_ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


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


def ranks(parent=None):
    """The newest pool's processes, by rank."""
    found = [p for p in psutil.Process(parent).children(recursive=True) if not is_gone(p)]
    launcher = max((p for p in found if p.name().startswith("mpiexec")), key=psutil.Process.create_time)
    return sorted(launcher.children(), key=lambda process: process.environ()["PMI_RANK"])


def traced_offline(trace):
    """A command prefix: no route out, and every address that is used is written to `trace`."""
    if not all(map(shutil.which, ["strace", "unshare", "ip"])) or subprocess.call([*_ISOLATED, "true"]):
        pytest.skip("needs strace and a network namespace")
    return [
        *_ISOLATED,
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=bind,connect,sendto,sendmsg",
        "-o",
        trace,
    ]
