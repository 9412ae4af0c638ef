"""`garbf submit` against a real Ray head and a real Slurm, with status, logs, cancel and fetch.

Run as root, with Debian's slurm-wlm installed: python -m benchmarks.submission [ray] [slurm]
"""

import os
import sys
import time
from pathlib import Path

from benchmarks import testbed
from benchmarks.drills import (
    HELD,
    HOLD,
    check,
    failures,
    garbf,
    scores,
    single_machine_scores,
    summary,
    write_job,
)


def follow(name: str, job: Path, expected: list[dict], *target: str) -> None:
    """Submit, cancel, submit again and fetch."""
    out = job.parent / f"{name}, 100%j"
    submit = ("submit", job, "--out", out, *target)
    HOLD.touch()
    began = time.monotonic()
    garbf(*submit)
    print(f"{name}: submitting took {time.monotonic() - began:.1f} s")
    check(f"{name}: a second submission is refused", "is still" in garbf(*submit, code=2))
    testbed.wait_until(HELD.exists, seconds=300)
    check(f"{name}: it is running", "running" in garbf("status", out))
    check(f"{name}: cancel stops it", "cancelled" in garbf("cancel", out))
    HOLD.unlink()
    HELD.unlink()
    garbf(*submit)
    garbf("fetch", out, "--wait")
    if "succeeded" not in garbf("status", out, code=None):
        sys.exit(garbf("logs", out))
    check(f"{name}: the logs name the winner", "ran-qr" in garbf("logs", out))
    check(f"{name}: the same {len(expected)} rows as on one machine", scores(out) == expected)
    check(f"{name}: the cancelled job's trials were kept", summary(out)["cost"]["reused_results"])
    garbf("fetch", out)
    garbf("run", job, "--out", out, "--set=cluster.backend=local")
    check(f"{name}: fetching twice and resuming here change nothing", scores(out) == expected)
    garbf("run", out / "winner.toml", "--out", out / "again", "--set=cluster.backend=local")
    check(f"{name}: the winning job runs here", str(job.parent) in (out / "winner.toml").read_text())


def ray(folder: Path, job: Path, expected: list[dict]) -> None:
    testbed.start_ray(folder, cores=2)
    target = ("--ray", "http://one:8265")
    os.environ["RAY_ADDRESS"] = "http://one:1"  # as if set for another cluster
    follow("Ray", job, expected, *target)
    stranger = os.environ | {"RAY_AUTH_TOKEN": "0" * 32}
    refusal = garbf("submit", job, "--out", folder / "refused", *target, code=1, env=stranger)
    check("Ray: a wrong token is refused, with the remedy", "needs its token" in refusal)
    garbf("submit", job, "--out", folder / "failed", *target, "--remote-data")
    check("Ray: a failure is reported", "failed" in garbf("status", folder / "failed", "--wait", code=1))


def slurm(folder: Path, job: Path, expected: list[dict]) -> None:
    testbed.start_slurm(folder, cores=2, second=testbed.SecondMachine())
    follow("Slurm on one node", job, expected, "--slurm")
    follow("Slurm on two nodes", job, expected, "--slurm", "--nodes=2", "--cores=2")
    refusal = garbf(
        "submit", job, "--out", folder / "refused", "--slurm", "--sbatch=--partition=none", code=1
    )
    check("Slurm: its refusal is passed on", "invalid partition" in refusal)


def main() -> None:
    folder = testbed.enter()
    job = write_job(folder / "job", length=5000)
    expected = single_machine_scores(job)
    for name in sys.argv[1:] or ["slurm", "ray"]:
        {"ray": ray, "slurm": slurm}[name](folder, job, expected)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
