"""What runs inside a Slurm allocation: Ray on every node, and the job with its MPI pool on top.

`python -m garbf_jobs.submit.allocation JOB OUT [KEY=VALUE...]` is the batch script. With no arguments
it is a further node, which reads its invitation from standard input and stays until that closes.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from garbf_cluster import runtime
from garbf_cluster.processes import ip_towards
from garbf_cluster.spec import usable_cores
from garbf_jobs import cli
from garbf_jobs.job import load_job
from garbf_jobs.submit.submission import set_options

# Ray's nodes and the ranks are steps that share the allocation's cores, and place their own processes.
_SRUN = ["srun", "--overlap", "--overcommit", "--cpu-bind=none"]
_JOIN_SECONDS = 300


def run(path: str, out: str, *overrides: str) -> None:
    spec = load_job(path, overrides).cluster
    nodes = int(os.environ["SLURM_JOB_NUM_NODES"])
    # These describe the request, and srun would take them as the shape of each step.
    for name in ("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE"):
        os.environ.pop(name, None)
    ranks_per_node = math.ceil(spec.mpi_ranks / nodes)
    settings = list(overrides)
    with ExitStack() as stack:
        if nodes > 1:
            stack.enter_context(_ray_on_every_node(nodes, ranks_per_node))
            settings.append("cluster.backend=ray")
            if not spec.mpi_launcher:
                settings.append(
                    f"cluster.mpi_launcher={json.dumps([*_SRUN, '--mpi=pmi2', '--distribution=cyclic'])}"
                )
        elif not spec.workers:
            settings.append(f"cluster.workers={_cores_for_ray(ranks_per_node)}")
        sys.argv[1:] = ["run", path, "--out", out, *set_options(settings)]
        cli.main()


@contextmanager
def _ray_on_every_node(nodes: int, ranks_per_node: int) -> Iterator[None]:
    here = os.environ["SLURMD_NODENAME"]
    hosts = subprocess.check_output(["scontrol", "show", "hostnames"], text=True).split()
    other = next(host for host in hosts if host != here)
    facts = subprocess.check_output(["scontrol", "show", "node", other], text=True)
    # This node's own name often resolves to loopback.
    ip = ip_towards(facts.partition("NodeAddr=")[2].split()[0])
    shape = [f"--nodes={nodes - 1}", f"--ntasks={nodes - 1}", f"--exclude={here}"]
    survive = ["--mpi=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
    with (
        runtime.head(ip, _cores_for_ray(ranks_per_node)) as invitation,
        subprocess.Popen(
            [*_SRUN, *shape, *survive, sys.executable, "-P", "-m", __spec__.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
        ) as step,
    ):
        try:
            print(json.dumps([*invitation, ranks_per_node]), file=step.stdin, flush=True)
            deadline = time.monotonic() + _JOIN_SECONDS
            while _nodes_up() < nodes and step.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
            print(f"Ray is running on {_nodes_up()} of {nodes} nodes.", flush=True)
            yield
        finally:
            try:
                step.communicate(timeout=10)
            except subprocess.TimeoutExpired:  # a lost node never reports back
                step.kill()


def _nodes_up() -> int:
    import ray

    return sum(node["Alive"] for node in ray.nodes())  # type: ignore[no-untyped-call]


def _cores_for_ray(ranks_per_node: int) -> int:
    # A site that does not confine its jobs lets them see cores that they were not given.
    return max(1, min(usable_cores(), int(os.environ["SLURM_CPUS_ON_NODE"])) - ranks_per_node)


if __name__ == "__main__":
    if sys.argv[1:]:
        run(*sys.argv[1:])
    else:
        address, token, ranks_per_node = json.loads(input())
        with runtime.node(runtime.Invitation(address, token), _cores_for_ray(ranks_per_node)):
            sys.stdin.read()
