"""The command line and environment that start the ranks."""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from garbf_cluster.pool.wire import start_timeout
from garbf_cluster.processes import ONE_THREAD, scratch
from garbf_cluster.spec import ClusterSpec


def is_local(spec: ClusterSpec) -> bool:
    return not (spec.mpi_launcher or spec.mpi_hosts)


def command(spec: ClusterSpec, hosts: Sequence[str]) -> list[str]:
    # -P keeps the working folder's files from shadowing modules.
    return [*_launch(spec, hosts, spec.mpi_ranks + 1), sys.executable, "-P", "-m", "garbf_cluster.pool.rank"]


def environment(spec: ClusterSpec) -> dict[str, str]:
    defaults = {"MPI4PY_RC_THREAD_LEVEL": "funneled"}
    if is_local(spec):
        # Shared memory only: the network transports listen on every interface.
        defaults |= {"UCX_TLS": "self,sm", "MPIR_CVAR_CH4_NETMOD": "ucx"}
    return os.environ | defaults | ONE_THREAD


def living_hosts(spec: ClusterSpec) -> list[str]:
    """The hosts on which the launcher can still start a process."""

    def answers(host: str) -> bool:
        with scratch() as home:
            try:
                return not subprocess.call(
                    [*_launch(spec, [host], 1), "true"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    process_group=home.process_group,
                    timeout=start_timeout(spec.mpi_timeout) / 4,
                )
            except subprocess.TimeoutExpired:
                return False

    with ThreadPoolExecutor(64) as threads:
        alive = threads.map(answers, spec.mpi_hosts)
    return [host for host, answered in zip(spec.mpi_hosts, alive, strict=True) if answered]


def _launch(spec: ClusterSpec, hosts: Sequence[str], count: int) -> list[str]:
    # Unlike Hydra, gforker opens no port, but it cannot leave this machine.
    words = list(spec.mpi_launcher) or [_bundled("mpiexec.hydra" if spec.mpi_hosts else "mpiexec.gforker")]
    if Path(words[0]).name == "srun":
        # Unlike mpiexec, srun by default lets the other ranks run on when one dies.
        words += ["--kill-on-bad-exit=1", *(["--nodelist", ",".join(hosts)] if hosts else [])]
    elif hosts:
        words += ["-host", ",".join(hosts)]
    return [*words, "-n", str(count)]


def _bundled(program: str) -> str:
    """Where the `mpich` wheel put a program. An MPICH that came another way has it on the PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("mpich") or ():
            if file.name == program:
                return os.path.normpath(file.locate())
    return program
