"""Two Ray nodes with MPI ranks on both give the single-machine table, when one joins late or is lost.

Run as root: python -m benchmarks.two_nodes
"""

import json
import os
import shlex
import subprocess
import sys

from benchmarks import testbed
from benchmarks.drills import (
    HOLD,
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
    testbed.start_ray(folder, cores=1)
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

    def begin(name: str) -> subprocess.Popen:
        run = launch("run", job, "--out", job.parent / name, *settings)
        testbed.wait_until(lambda: cpu_seconds(second, "pool.rank") > 1 or run.poll() is not None)
        return run

    def finish(name: str, run: subprocess.Popen) -> str:
        output = run.communicate()[0]
        if run.returncode:
            sys.exit(output)
        same = scores(job.parent / name) == expected
        check(f"{name}: the same {len(expected)} rows as on one machine", same)
        return output

    HOLD.touch()
    run = begin("a node joins")
    testbed.join_ray(folder, cores=1, second=second)
    testbed.wait_until(lambda: cpu_seconds(second, "ray::Worker"))
    HOLD.unlink()
    finish("a node joins", run)

    run = begin("a node is lost")
    testbed.wait_until(lambda: cpu_seconds(second, "ray::Worker") > 1.5)
    check("a worker and a rank are at work on the second node", cpu_seconds(second, "pool.rank"))
    second.power_off()
    output = finish("a node is lost", run)
    check("the pool went on without the lost node", "without two" in output)
    check("its worker's batch was run again", summary(job.parent / "a node is lost")["cost"]["workers_lost"])
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
