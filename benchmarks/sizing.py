"""What the driver and the pool's rank 0 spend on each piece of work, from which large clusters are sized.

python -m benchmarks.sizing

The figures are CPU time, so the number of cores here matters little.
"""

import time
from unittest.mock import patch

import numpy as np

import garbf
import garbf_jobs
from benchmarks.harness import report
from benchmarks.pool_costs import cpu_seconds, rank_processes
from garbf.signals import GENERATORS
from garbf_cluster import pool, runtime
from garbf_cluster.spec import ClusterSpec
from garbf_cluster.sweep import scheduler
from garbf_cluster.sweep.actors import Actors


def driver_cost(trials: int, series: int, length: int = 20) -> tuple[float, int]:
    """The driver's CPU seconds on a whole job, its tables and report included, and the batches it sent."""
    job = {
        "data": {"generator": "nlar", "length": length, "count": series},
        "models": [{"kind": "nlms", "grid": {"lags": [2], "rate": np.linspace(0.1, 1, trials)}}],
    }
    with patch.object(Actors, "submit", autospec=True, side_effect=Actors.submit) as submit:
        began = time.process_time()
        garbf_jobs.run(job)
        return time.process_time() - began, submit.call_count


def driver_costs() -> None:
    with runtime.connect(ClusterSpec(workers=2)):
        driver_cost(10, 10)
        (least, _), (wide, _), (long, few) = (driver_cost(*job) for job in [(100, 1), (100, 2001), (2100, 1)])
        # A series this long is a task by itself.
        (small, sent), (large, more) = (driver_cost(trials, 20, 10_000) for trials in (150, 650))
        with patch.object(scheduler, "_MOST_TASKS", 1):
            unbatched, many = driver_cost(2100, 1)
    report("driver, µs a result", (wide - least) / 200_000 * 1e6)
    report("driver, µs a trial", (long - least) / 2000 * 1e6)
    batch = (unbatched - long) / (many - few)
    report("driver, µs a task", (large - small - batch * (more - sent)) / 10_000 * 1e6)
    report("driver, µs a batch", batch * 1e6)


def pool_costs(streams: int = 64, length: int = 10_000) -> None:
    values = GENERATORS["mackey-glass"](streams * length)
    with pool.start(ClusterSpec(mpi_ranks=1)) as address:
        client, ranks = pool.Client(address), rank_processes()
        bank = garbf.Bank(garbf.create("ran-qr"), streams, decomposer=client)
        bank.step(values[0])
        before, began = list(map(cpu_seconds, ranks)), time.process_time()
        bank.advance(np.arange(streams).repeat(length), values)
        worker, requests = time.process_time() - began, sum(client.take_usage().per_rank)
        dealing, decomposing = np.subtract(list(map(cpu_seconds, ranks)), before)
    for name, seconds in {"its worker": worker, "rank 0": dealing, "its rank": decomposing}.items():
        report(f"default ran-qr, µs a request in {name}", seconds / requests * 1e6)


if __name__ == "__main__":
    driver_costs()
    pool_costs()
