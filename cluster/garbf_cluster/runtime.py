"""The one way in to Ray: an embedded instance, an existing cluster, or the caller's own."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from garbf.errors import SetupError
from garbf_cluster.processes import ONE_THREAD, Scratch, scratch
from garbf_cluster.spec import ClusterSpec, usable_cores

_HEAD_TIMEOUT = 10.0


@contextmanager
def connect(spec: ClusterSpec) -> Iterator[None]:
    """Have Ray ready for the length of the block. Does nothing for the `local` back end.

    A Ray that the caller has already started is used as it is, and left running.
    """
    if spec.backend == "local":
        yield
        return

    import ray
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    if ray.is_initialized():
        yield
        return

    with ExitStack() as stack:
        # Ray caches the first token that it reads for the life of the process.
        forget_token = AuthenticationTokenLoader.instance().reset_cache
        forget_token()
        stack.callback(forget_token)
        home = None if spec.address else stack.enter_context(scratch())
        stack.callback(ray.shutdown, wait_for_processes=True)
        if spec.address:
            _join(spec.address)
        elif home:
            _embed(spec.workers or usable_cores(), home)
        yield


def _embed(workers: int, home: Scratch) -> None:
    """Start a private Ray that listens on loopback, asks for a token and contacts no other machine."""
    environment = ONE_THREAD | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this is what stops Ray from probing a public address to learn its own.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    # Left alone, Ray's agents outlive a killed driver by a minute, trying to report it to the dead head.
    spawn = partial(subprocess.Popen, process_group=home.process_group)
    with (
        patch.dict(os.environ, environment),
        patch("ray._private.services.ConsolePopen", spawn),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # The API server asks cloud-metadata addresses where it is, even with the dashboard off.
        patch("ray._private.node.Node.start_api_server"),
        # Nothing here needs the autoscaler or the dashboard's metrics, which take seconds to load.
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError()),
    ):
        try:
            _init(
                address="local",
                num_cpus=workers,
                num_gpus=0,
                include_dashboard=False,
                _node_ip_address="127.0.0.1",
                _temp_dir=str(home.folder),
            )
        except Exception as error:  # Ray raises the bare class when a node does not come up
            raise SetupError(
                f'Ray did not start: {error}\nSet backend = "local" under [cluster] to run without it.'
            ) from error


def _join(address: str) -> None:
    from ray.exceptions import AuthenticationError

    try:
        if address != "auto":
            # Ray itself retries a dead address for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), _HEAD_TIMEOUT).close()
        _init(address=address, runtime_env={"env_vars": ONE_THREAD})
    except AuthenticationError as error:
        raise SetupError(
            f"The Ray cluster at {address} needs its token: "
            "put it in RAY_AUTH_TOKEN, or name its file in RAY_AUTH_TOKEN_PATH."
        ) from error
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise SetupError(
            f"Cannot join the Ray cluster at {address}: {error}\n"
            "Check `address` and run on one of the cluster's nodes, or use `garbf submit`."
        ) from error


def _init(**options: Any) -> None:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    # Under `uv run`, Ray would copy the working folder and build a new environment for each worker.
    with patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        ray.init(logging_level=logging.ERROR, **options)
    # Ray's handler exits in an orderly way, which is better than none but must not displace the caller's.
    if callable(on_terminate) and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_terminate)
