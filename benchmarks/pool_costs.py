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

from garbf.decomposition import Request, decompose
from garbf_cluster import pool
from garbf_cluster.spec import ClusterSpec, usable_cores

SHAPE = (400, 100)
ROUNDS = 7


def activations(shape: tuple[int, int]) -> Request:
    random = np.random.default_rng(0)
    states, centres = (random.normal(size=(count, 4)) for count in shape)
    return Request(np.exp(-((states[:, None] - centres) ** 2).sum(axis=2) / 2), energy=0.9999)


def rate_alone(shape: tuple[int, int], seconds: float = 0.6) -> float:
    request = activations(shape)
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
        while len(tickets) > 16:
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
    request, shares = activations(SHAPE), []
    with (
        pool.start(ClusterSpec(mpi_ranks=ranks)) as address,
        ProcessPoolExecutor(ranks, get_context("spawn")) as cores,
    ):
        client, broker = pool.Client(address), rank_processes()[0]
        list(cores.map(rate_alone, [SHAPE] * ranks))
        before, count = cpu_seconds(broker), 240 * ranks
        for _ in range(ROUNDS):
            alone = sum(cores.map(rate_alone, [SHAPE] * ranks))
            shares.append(rate_in_pool(client, request, count) / alone)
        dealing = (cpu_seconds(broker) - before) / (ROUNDS * count)
    print(f"{ranks} rank(s) carry {statistics.median(shares):.0%} of their cores' {alone:.0f}/s (target 85%)")
    print(f"  rank 0 spends {dealing * 1e6:.0f} us on each")


def cost_by_size(client: pool.Client) -> None:
    print("matrix       inline ms   round trip ms   worker's CPU ms   ranks' rate / inline")
    for shape in [(10, 5), (20, 10), (40, 20), (100, 30), (200, 50), (400, 100), (1000, 300)]:
        request, rate = activations(shape), rate_alone(shape, 0.3)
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
        print(f"start: {time.perf_counter() - began:.2f} s")
        ranks, client = rank_processes(), pool.Client(address)
        before = list(map(cpu_seconds, ranks))
        time.sleep(5)
        idle = max(cpu_seconds(rank) - spent for rank, spent in zip(ranks, before, strict=True)) / 5
        print(f"idle: {idle:.1%} of a core for the busiest rank (target under 3%)")
        cost_by_size(client)
        began = time.perf_counter()
        ranks[1].kill()
        client.submit([activations(SHAPE)])[0].result()
        print(f"from a killed rank to the next answer: {time.perf_counter() - began:.2f} s")
    for count in sorted({1, min(4, usable_cores())}):
        carried_share(count)


if __name__ == "__main__":
    main()
