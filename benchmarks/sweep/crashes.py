"""Twenty SIGKILLs of the driver, its actors and its ranks, and a full disk, under one sweep.

Run it as `unshare --map-root-user --mount python -m benchmarks.sweep.crashes`, for a small disk of its own.
"""

import itertools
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
data = { generator = "mackey-glass", length = 6000, count = 8 }
evaluate = { horizon = 6, warmup = 400, window = 2000 }
cluster = { workers = 2, mpi_ranks = 2 }

[[models]]
kind = "ran-qr"
grid = { every = [100, 150, 200], energy = [0.999, 0.9999], overlap = [0.4, 0.5, 0.6, 0.7] }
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
    """Until the run commits something, so that most kills fall on work rather than on starting."""
    log, since = out / "journal.sqlite-wal", time.time()
    while driver.poll() is None:
        with suppress(FileNotFoundError):
            if log.stat().st_mtime > since and log.stat().st_size:
                return
        time.sleep(0.02)


def run_under_fire(job: Path, out: Path, victims: list[str], chance: random.Random) -> None:
    """Finish the job, killing `victims` from the end of the list for as long as it lasts."""
    kills, driver = Counter(), launch("run", job, "--out", out)
    while victims and driver.poll() is None:
        if chance.random() < 0.8:
            await_results(driver, out)
        time.sleep(chance.uniform(0, 0.5))
        with suppress(psutil.Error):
            targets = [driver] if victims[-1] == "driver" else descendants(driver, victims[-1])
            if targets and driver.poll() is None:
                chance.choice(targets).kill()
                kills[role := victims.pop()] += 1
                if role == "driver":
                    driver.wait()
                    driver = launch("run", job, "--out", out)
    output = driver.communicate()[0]
    check(f"the run ends well after kills of {dict(kills)}", driver.returncode == 0 or print(output))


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
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", disk], check=True)
    try:
        fill_disk(job, disk / "0")
        chance = random.Random(seed)
        victims, unbroken = chance.sample(VICTIMS, len(VICTIMS)), tables(folder / "unbroken")
        for turn in itertools.takewhile(lambda _: victims, itertools.count()):
            run_under_fire(job, out := disk / str(turn), victims, chance)
            reused = summary(out)["cost"]["reused_results"]
            check(
                f"all its tables equal the unbroken run's ({reused} results reused)", tables(out) == unbroken
            )
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), seed=int(sys.argv[1]) if sys.argv[1:] else 0)
    sys.exit(bool(failures))
