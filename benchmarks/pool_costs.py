"""What the MPI pool costs: idle, under full load, to restart, and for each size of matrix.

python -m benchmarks.pool_costs
"""

import statistics
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

from benchmarks.harness import report
from garbf.decomposition import Request, decompose
from garbf_cluster import pool
from garbf_cluster.spec import ClusterSpec, usable_cores

SHAPE = (400, 100)
ROUNDS = 7
# With all of the energy, a request takes a whole SVD. With the default, the Gram matrix is enough.
ENERGIES = {"whole SVD": 1.0, "default energy": 0.9999}


def activations(shape: tuple[int, int], energy: float = 0.9999) -> Request:
    """As `ran-qr` asks: points, and the units whose activations on them are the matrix."""
    random, (rows, units) = np.random.default_rng(0), shape
    gaussians = np.stack([random.normal(size=(4, units)), np.full((4, units), 0.7)], axis=1)
    return Request(random.normal(size=(rows, 4)), energy, gaussians=gaussians)


def rate_alone(request: Request, seconds: float = 0.4) -> float:
    decompose(request)
    count, began = 0, time.perf_counter()
    while (spent := time.perf_counter() - began) < seconds:
        decompose(request)
        count += 1
    return count / spent


def rate_in_pool(client: pool.Client, request: Request, count: int) -> float:
    began, tickets = time.perf_counter(), deque()
    for _ in range(count // 8):
        tickets.extend(client.submit([request] * 8))
        while len(tickets) > 32:
            tickets.popleft().result()
    for ticket in tickets:
        ticket.result()
    return count // 8 * 8 / (time.perf_counter() - began)


def rank_processes() -> list[psutil.Process]:
    (launcher,) = (p for p in psutil.Process().children() if p.name().startswith("mpiexec"))
    return sorted(launcher.children(), key=lambda process: int(process.environ()["PMI_RANK"]))


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def carried_share(ranks: int) -> None:
    with (
        pool.start(ClusterSpec(mpi_ranks=ranks)) as address,
        ProcessPoolExecutor(ranks, get_context("spawn")) as cores,
    ):
        client = pool.Client(address)
        for name, energy in ENERGIES.items():
            request, shares = activations(SHAPE, energy), []
            list(cores.map(rate_alone, [request] * ranks))
            for _ in range(ROUNDS):
                alone = sum(cores.map(rate_alone, [request] * ranks))
                shares.append(rate_in_pool(client, request, int(alone / 2)) / alone)
            label = f"{name}, {ranks} rank(s): share carried of the {alone:.0f} a second of their cores alone"
            report(label, statistics.median(shares), at_least=0.85)


def cost_by_size(client: pool.Client) -> None:
    print("matrix       inline ms   round trip ms   worker's CPU ms   ranks' rate / inline")
    for shape in [(10, 5), (20, 10), (40, 20), (100, 30), (200, 50), (400, 100), (1000, 300)]:
        rate = rate_alone(request := activations(shape), 0.3)
        count, trips = max(8, int(rate / 4)), []
        for _ in range(min(count, 50)):
            began = time.perf_counter()
            client.submit([request])[0].result()
            trips.append(time.perf_counter() - began)
        began = time.process_time()
        pooled = rate_in_pool(client, request, count)
        cost = (time.process_time() - began) / count
        trip = statistics.median(trips)
        print(f"{shape!s:12} {1e3 / rate:9.3f} {trip * 1e3:15.2f} {cost * 1e3:17.3f} {pooled / rate:22.2f}")


def main() -> None:
    began = time.perf_counter()
    with pool.start(ClusterSpec(mpi_ranks=1)) as address:
        report("start, s", time.perf_counter() - began)
        ranks, client = rank_processes(), pool.Client(address)
        before = list(map(cpu_seconds, ranks))
        time.sleep(5)
        idle = max(cpu_seconds(rank) - spent for rank, spent in zip(ranks, before, strict=True)) / 5
        report("idle, % of a core in the busiest rank", 100 * idle, at_most=3)
        cost_by_size(client)
        began = time.perf_counter()
        ranks[1].kill()
        client.submit([activations(SHAPE)])[0].result()
        report("from a killed rank to the next answer, s", time.perf_counter() - began)
    for count in sorted({1, min(4, usable_cores())}):
        carried_share(count)


if __name__ == "__main__":
    main()
