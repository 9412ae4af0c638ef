"""Two Ray nodes with MPI ranks on both give the single-machine table, even if one node is lost.

Run as root: python -m benchmarks.two_nodes
"""

import json
import os
import shlex
import sys

from benchmarks import testbed
from benchmarks.drills import (
    check,
    failures,
    garbf,
    launch,
    scores,
    single_machine_scores,
    summary,
    write_job,
)


def cpu_seconds(machine: testbed.SecondMachine, word: str) -> float:
    return sum(p.cpu_times().user for p in machine.processes() if word in " ".join(p.cmdline()[:4]))


def main() -> None:
    folder = testbed.enter()
    job = write_job(folder / "private", length=30_000)
    expected = single_machine_scores(job)
    second = testbed.SecondMachine(hidden=job.parent)
    testbed.start_ray(folder, cores=1, second=second)
    # Hydra calls this where it would call ssh.
    remote_shell = folder / "rsh"
    remote_shell.write_text(f'#!/bin/sh\nshift\nexec {shlex.join(second.prefix)} sh -c "$*"\n')
    remote_shell.chmod(0o755)
    launcher = ["mpiexec.hydra", "-launcher", "rsh", "-launcher-exec", str(remote_shell)]
    settings = [
        "--set=cluster.address=one:6379",
        '--set=cluster.mpi_hosts=["one", "two"]',
        f"--set=cluster.mpi_launcher={json.dumps(launcher)}",
    ]

    for name, token in {"missing": "", "wrong": "0" * 32}.items():
        environment = os.environ | {"RAY_AUTH_TOKEN": token}
        refusal = garbf("run", job, "--out", job.parent / name, *settings, code=1, env=environment)
        check(f"a {name} token is refused, with the remedy", "needs its token" in refusal)

    for name in ("whole", "broken"):
        run = launch("run", job, "--out", job.parent / name, *settings)
        testbed.wait_until(lambda run=run: cpu_seconds(second, "pool.rank") > 2 or run.poll() is not None)
        check(f"{name}: a worker and a rank run on the second node", cpu_seconds(second, "ray::Worker"))
        if name == "broken":
            second.power_off()
        output = run.communicate()[0]
        if run.returncode:
            sys.exit(output)
        check(
            f"{name}: the same {len(expected)} rows as on one machine", scores(job.parent / name) == expected
        )
    check("the pool went on without the lost node", "without two" in output)
    check("its worker's batch was run again", summary(job.parent / "broken")["cost"]["workers_lost"])
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
