"""The driver's side of the pool: starts the ranks, and starts them again when one dies or hangs."""

import ipaddress
import json
import logging
import secrets
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO

from garbf.errors import SetupError
from garbf_cluster.pool import launcher
from garbf_cluster.pool.link import dial
from garbf_cluster.pool.wire import ALIVE, READY, Address, Orders, as_endpoint, start_timeout
from garbf_cluster.processes import scratch
from garbf_cluster.spec import ClusterSpec

_log = logging.getLogger("garbf")
_RESTART_ATTEMPTS = 3

_REMEDY = (
    "Check `mpi_launcher` and `mpi_hosts` under [cluster]; without them, reinstall the `mpich` and "
    "`mpi4py` packages. With mpi_ranks = 0 workers decompose inline, with the same results."
)


@contextmanager
def start(spec: ClusterSpec) -> Iterator[Address | None]:
    """Run `spec.mpi_ranks` decomposing ranks for the length of the block.

    With Ray, enter it inside `runtime.connect`, which decides whether other machines must reach the pool.
    """
    if not spec.mpi_ranks:
        yield None
        return
    with scratch() as home:
        orders = Orders(
            key=secrets.token_hex(32),
            ranks=spec.mpi_ranks,
            timeout=spec.mpi_timeout,
            socket_path=str(home.folder / "pool"),
            driver_name=socket.gethostname(),
            driver_ip=_cluster_ip() if spec.backend == "ray" else None,
        )
        supervisor = _Supervisor(spec, orders)
        try:
            yield supervisor.address
        finally:
            supervisor.stop()


def _cluster_ip() -> str | None:
    """This machine's address in a Ray cluster that reaches beyond it."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return None
    ip: str = ray.util.get_node_ip_address()
    return None if ipaddress.ip_address(socket.getaddrinfo(ip, None)[0][4][0]).is_loopback else ip


class _Supervisor:
    def __init__(self, spec: ClusterSpec, orders: Orders) -> None:
        self._spec = spec
        self._stopping = threading.Event()
        self._launch = _Launch(spec, spec.mpi_hosts, orders)
        self.address = self._launch.await_ready()
        self._orders = orders._replace(endpoint=self.address.endpoint)
        self._thread = threading.Thread(target=self._keep_running, name="garbf-pool", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._launch.interrupt()
        self._thread.join()

    def _keep_running(self) -> None:
        while True:
            cause = self._launch.await_end()
            if self._stopping.is_set():
                return
            _log.warning("The MPI pool stopped, and is restarting. No result is affected. %s", cause)
            if not self._restart():
                return

    def _restart(self) -> bool:
        for attempts_left in reversed(range(_RESTART_ATTEMPTS)):
            hosts = launcher.living_hosts(self._spec)
            if lost := [host for host in self._spec.mpi_hosts if host not in hosts]:
                _log.warning("The MPI pool goes on without %s.", ", ".join(lost))
            try:
                self._launch = _Launch(self._spec, hosts or self._spec.mpi_hosts, self._orders)
                if self._stopping.is_set():
                    self._launch.interrupt()
                self._launch.await_ready()
                return True
            except SetupError as error:
                if self._stopping.is_set():
                    break
                if not attempts_left:
                    _log.error("%s", error)
        return False


class _Launch:
    """One run of the launcher."""

    def __init__(self, spec: ClusterSpec, hosts: Sequence[str], orders: Orders) -> None:
        self._command = launcher.command(spec, hosts)
        self._orders = orders
        self._timeout = spec.mpi_timeout
        self._is_local = launcher.is_local(spec)
        self._reports: SimpleQueue[str | None] = SimpleQueue()
        self._complaints: deque[str] = deque(maxlen=12)
        self._cleanup = ExitStack()
        home = self._cleanup.enter_context(scratch())
        try:
            self._process = subprocess.Popen(
                self._command,
                env=launcher.environment(spec),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=home.process_group,
                text=True,
                errors="replace",
            )
        except OSError as error:
            self._cleanup.close()
            raise SetupError(f"Cannot run the MPI launcher: {error}\n{_REMEDY}") from error
        with suppress(BrokenPipeError):  # the launcher's output will say why
            print(json.dumps(orders), file=self._process.stdin, flush=True)
        threading.Thread(target=self._read, args=(self._process.stdout,), daemon=True).start()

    def await_ready(self) -> Address:
        try:
            report = self._next_report(start_timeout(self._timeout))
        except BaseException:
            self._end()
            raise
        if report is None:
            raise SetupError(
                f"The MPI pool did not start: {shlex.join(self._command)}\n{self._end()}\n{_REMEDY}"
            )
        endpoint = as_endpoint(json.loads(report.removeprefix(READY)))
        address = Address(endpoint, self._orders.key, self._orders.ranks, self._timeout)
        threading.Thread(target=self._watch, args=(address,), daemon=True).start()
        return address

    def await_end(self) -> str:
        """Wait until the ranks stop or fall silent, and say why."""
        while self._next_report(self._timeout):
            pass
        return self._end()

    def interrupt(self) -> None:
        self._reports.put(None)

    def _next_report(self, timeout: float) -> str | None:
        try:
            return self._reports.get(timeout=timeout)
        except Empty:
            self._complaints.append(f"Rank 0 was silent for {timeout:g} s (`mpi_timeout`).")
            return None

    def _watch(self, address: Address) -> None:
        """Rank 0's socket closes as it dies, whereas a launcher may take seconds to exit."""
        with suppress(OSError), dial(address).socket as link:
            link.recv(1)
            time.sleep(0.1)  # for its last words to arrive
            self.interrupt()

    def _read(self, output: IO[str]) -> None:
        with output:
            for line in output:
                if line.startswith((READY, ALIVE)):
                    self._reports.put(line)
                elif line.strip():
                    self._complaints.append(line.rstrip())
        self._reports.put(None)

    def _end(self) -> str:
        if not self._is_local:  # asked first, a launcher also ends its ranks on other machines
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self._cleanup.close()
        self._process.wait()
        if self._process.stdin:
            with suppress(BrokenPipeError):
                self._process.stdin.close()
        return "\n".join(self._complaints.copy()) or "A rank or the launcher exited without a message."
