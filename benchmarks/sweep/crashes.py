"""Twenty SIGKILLs of the driver, its actors and its ranks, and a full disk, under one sweep.

Run it as `unshare --map-root-user --mount python -m benchmarks.sweep.crashes`, for a small disk of its own.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from benchmarks.drills import check, failures, garbf, launch, summary

JOB = """
data = { generator = "mackey-glass", length = 20_000, count = 8 }
evaluate = { horizon = 6, warmup = 400, window = 2000 }
cluster = { workers = 2, mpi_ranks = 2 }

[[models]]
kind = "ran-qr"
grid = { every = [50, 100, 200], energy = [0.999, 0.9999], overlap = [0.4, 0.5, 0.6, 0.7] }
"""
TABLES = ("metrics", "baselines", "ranking", "windows", "facts", "curves", "excerpts")
VICTIMS = ["driver"] * 6 + ["actor"] * 7 + ["rank"] * 7
_TITLES = {"actor": "ray::Worker", "rank": "garbf_cluster.pool"}


def tables(out: Path) -> dict[str, list]:
    found = {name: pq.read_table(out / f"{name}.parquet") for name in TABLES}
    return {
        name: sorted(
            map(str, table.drop_columns({"seconds", "us_per_step"} & {*table.column_names}).to_pylist())
        )
        for name, table in found.items()
    }


def descendants(driver: subprocess.Popen, role: str) -> list[psutil.Process]:
    found = []
    for process in psutil.Process(driver.pid).children(recursive=True):
        with suppress(psutil.Error):
            if _TITLES[role] in " ".join(process.cmdline()) and "mpiexec" not in process.name():
                found.append(process)
    return found


def await_results(driver: subprocess.Popen, out: Path) -> None:
    """Until the run commits something, so that kills fall on work rather than on starting."""
    log = out / "journal.sqlite-wal"
    while not descendants(driver, "actor"):
        time.sleep(0.1)
    since = time.time()
    while driver.poll() is None and not (log.exists() and log.stat().st_mtime > since):
        time.sleep(0.02)


def kill_at_random(job: Path, out: Path, chance: random.Random) -> Counter:
    kills, driver = Counter(), launch("run", job, "--out", out)
    for role in chance.sample(VICTIMS, len(VICTIMS)):
        if role != "driver" or chance.random() < 0.7:
            await_results(driver, out)
        time.sleep(chance.uniform(0, 0.6))
        while driver.poll() is None and not (
            targets := [driver] if role == "driver" else descendants(driver, role)
        ):
            time.sleep(0.05)
        if driver.poll() is not None:
            sys.exit(f"the run ended after {dict(kills)}:\n{driver.stdout.read()}")
        chance.choice(targets).kill()
        kills[role] += 1
        if role == "driver":
            driver.wait()
            driver = launch("run", job, "--out", out)
    driver.communicate()
    check(f"the run ends well after {dict(kills)}", driver.returncode == 0)
    return kills


def fill_disk(job: Path, out: Path) -> None:
    ballast = out.with_name("ballast")
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while file.write(bytes(1 << 16)):
            pass
    with ballast.open("r+b") as file:
        file.truncate(ballast.stat().st_size - 300_000)  # room for a few results
    output = garbf("run", job, "--out", out, code=1)
    check(f"a full disk ends the run with: {output.splitlines()[-1]}", "Traceback" not in output)
    ballast.unlink()


def main(folder: Path, seed: int) -> None:
    job, disk = folder / "job.toml", folder / "disk"
    job.write_text(JOB)
    garbf("run", job, "--out", folder / "unbroken")
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "none", disk], check=True)
    try:
        fill_disk(job, disk / "out")
        kill_at_random(job, disk / "out", random.Random(seed))
        check("the last launch reused results", summary(disk / "out")["cost"]["reused_results"])
        broken, unbroken = tables(disk / "out"), tables(folder / "unbroken")
        for name in TABLES:
            check(f"{name}.parquet equals the unbroken run's", broken[name] == unbroken[name])
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), seed=int(sys.argv[1]) if sys.argv[1:] else 0)
    sys.exit(bool(failures))
