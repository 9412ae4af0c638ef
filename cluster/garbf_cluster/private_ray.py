"""Overrides of Ray's internals that keep a node to itself. They are why pyproject.toml bounds its version."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from garbf_cluster.processes import ONE_THREAD, Scratch

LOOPBACK = "127.0.0.1"
# Settings meant for a site's cluster, which would give a private Ray its runtime environment or its store.
_OF_ANOTHER_RAY = ("RAY_JOB_CONFIG_JSON_ENV_VAR", "RAY_RUNTIME_ENV_HOOK", "RAY_REDIS_ADDRESS")
# The agents serve the dashboard and runtime environments, and garbf uses neither. They take most of Ray's
# start, and if that is over 15 s, as on a busy machine or a shared disk, the node aborts.
_NO_AGENTS = (
    "--dashboard_agent_command=sleep 2147483647",  # a node lives only as long as its agents
    "--runtime_env_agent_command=sleep 2147483647",
    "--dashboard_agent_listen_port=-1",
    "--runtime_env_agent_port=-1",
    "--metrics_agent_port=-1",
    "--metrics_export_port=-1",
)


@contextmanager
def private_start(ip: str, token: str, home: Scratch) -> Iterator[None]:
    """A node that is started in this block asks for `token`, and contacts nothing beyond its cluster."""
    environment = ONE_THREAD | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # at Ray's 15, workers starve on a busy machine
        # Despite its name, this stops Ray's processes from probing a public address to learn their own.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with (
        patch.dict(os.environ, environment),
        patch("ray._private.services.ConsolePopen", partial(_spawn, home)),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", ip != LOOPBACK),
        own_address(ip),
        # The API server asks cloud-metadata addresses where it is, even with the dashboard off.
        patch("ray._private.node.Node.start_api_server"),
        # Nothing here needs the autoscaler or the dashboard's imports, which take seconds to load.
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.utils.get_dashboard_dependency_error", return_value=ImportError()),
    ):
        for name in _OF_ANOTHER_RAY:
            os.environ.pop(name, None)
        yield


def _spawn(home: Scratch, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start one of Ray's processes, in the group that ends with this one."""
    if Path(command[0]).name == "raylet":
        command = [*command, *_NO_AGENTS]
    return subprocess.Popen(command, process_group=home.process_group, **options)


def own_address(ip: str) -> AbstractContextManager[object]:
    """Ray would otherwise probe a public address to learn this machine's."""
    return patch("ray._private.services.node_ip_address_from_perspective", return_value=ip)
