"""The one way in to Ray: an embedded instance, an existing cluster, or the caller's own."""

import logging
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from garbf.errors import SetupError
from garbf_cluster.private_ray import LOOPBACK, own_address, private_start
from garbf_cluster.processes import ONE_THREAD, ip_towards, scratch
from garbf_cluster.spec import ClusterSpec, usable_cores

_HEAD_TIMEOUT = 10.0


class Invitation(NamedTuple):
    """What another machine needs to join a private Ray."""

    address: str
    token: str


@contextmanager
def connect(spec: ClusterSpec) -> Iterator[None]:
    """Have Ray ready for the length of the block. Does nothing for the `local` back end.

    A Ray that the caller has already started is used as it is, and left running.
    """
    if spec.backend == "local":
        yield
        return

    import ray

    if ray.is_initialized():
        yield
    elif spec.address:
        with _session():
            _join(spec.address)
            yield
    else:
        with head(LOOPBACK, spec.workers or usable_cores()):
            yield


@contextmanager
def head(ip: str, cores: int) -> Iterator[Invitation]:
    """Start a private Ray at `ip` that asks for a new token and contacts nothing outside itself."""
    import ray

    token = secrets.token_hex(32)
    with scratch() as home, _session():
        with private_start(ip, token, home):
            try:
                _init(
                    address="local",
                    num_cpus=cores,
                    num_gpus=0,
                    include_dashboard=False,
                    _node_ip_address=ip,
                    _temp_dir=str(home.folder),
                )
            except Exception as error:  # Ray raises the bare class when a node does not come up
                raise SetupError(
                    f'Ray did not start: {error}\nSet backend = "local" under [cluster] to run without it.'
                ) from error
        yield Invitation(ray.get_runtime_context().gcs_address, token)


@contextmanager
def node(invitation: Invitation, cores: int) -> Iterator[None]:
    """Lend this machine's cores to the Ray that `head` started elsewhere, for the length of the block."""
    from ray.scripts.scripts import start

    ip = ip_towards(invitation.address.rpartition(":")[0].strip("[]"))
    with scratch() as home, private_start(ip, invitation.token, home):
        options = {
            "address": invitation.address,
            "node-ip-address": ip,
            "num-cpus": cores,
            "num-gpus": 0,
            "temp-dir": home.folder,
            # Any free ports, as other jobs may share the machine.
            "min-worker-port": 0,
            "max-worker-port": 0,
            "dashboard-agent-listen-port": 0,
        }
        start([f"--{name}={value}" for name, value in options.items()], standalone_mode=False)
        yield


def token_error(address: str) -> SetupError:
    return SetupError(
        f"The Ray cluster at {address} needs its token: "
        "put it in RAY_AUTH_TOKEN, or name its file in RAY_AUTH_TOKEN_PATH."
    )


@contextmanager
def _session() -> Iterator[None]:
    import ray
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    # Ray caches the first token that it reads for the life of the process.
    tokens = AuthenticationTokenLoader.instance()
    tokens.reset_cache()
    try:
        yield
    finally:
        ray.shutdown(wait_for_processes=True)
        tokens.reset_cache()


def _join(address: str) -> None:
    from ray._private.services import get_ray_address_from_environment
    from ray.exceptions import AuthenticationError

    try:
        found = get_ray_address_from_environment(address, None) if address == "auto" else address
        host, _, port = found.rpartition(":")
        # Ray itself would retry a dead address for ten minutes.
        with socket.create_connection((host.strip("[]"), int(port)), _HEAD_TIMEOUT) as link:
            ip = link.getsockname()[0]
        with own_address(ip), patch("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 1):
            _init(address=found, runtime_env={"env_vars": ONE_THREAD})
    except AuthenticationError as error:
        raise token_error(address) from error
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise SetupError(
            f"Cannot join the Ray cluster at {address}: {error}\n"
            "Give the head's own port (usually 6379) and run on one of its nodes, or use `garbf submit`."
        ) from error


def _init(**options: Any) -> None:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    with (
        # Under `uv run`, Ray would copy the working folder and build a new environment for each worker.
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # Ray's handlers can hang a start, or wait on a head that a scheduler has ended too.
        patch("ray._private.utils.set_sigterm_handler"),
    ):
        ray.init(logging_level=logging.ERROR, **options)
    # Ray's native code has set one more, which prints a stack dump.
    if on_terminate is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)
