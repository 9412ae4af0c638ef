"""What `ran-qr` gains from the MPI pool, in one Ray actor with one rank.

python -m benchmarks.offload [throughput] [latency] [pinned]

With `pinned`, the actor keeps to one core and the pool to another. Otherwise the system places them.
"""

import os
import statistics
import sys
import time
from collections.abc import Sequence

import numpy as np
import ray

import garbf
from benchmarks.harness import report
from benchmarks.pool_costs import ENERGIES, rank_processes
from garbf.decomposition import Decomposer, Inline, Pending, Request
from garbf_cluster import pool, runtime
from garbf_cluster.spec import ClusterSpec

# A network that stays at its cap of 100 units, so that activation matrices are 400 × 100.
FULL = {"lags": 8, "rows": 400, "max_units": 100, "tolerance": 0.0, "min_distance": 0.02, "decay": 1.0}
WARMUP, ROUNDS = 2000, 7


class Stopwatch(Inline):
    def __init__(self) -> None:
        self.seconds, self.units = 0.0, []

    def submit(self, requests: Sequence[Request]) -> Sequence[Pending]:
        began = time.thread_time()
        answers = super().submit(requests)
        self.seconds += time.thread_time() - began
        self.units += [request.gaussians.shape[2] for request in requests]
        return answers


class Predictor:
    def __init__(self, address: pool.Address) -> None:
        self.client = pool.Client(address)
        self.values = np.random.default_rng(0).normal(size=400_000)  # noise keeps every unit in use

    def keep_to(self, core: int) -> None:
        os.sched_setaffinity(0, {core})

    def warm_bank(self, decomposer: Decomposer, streams: int, **params: object) -> garbf.Bank:
        bank = garbf.Bank(garbf.create("ran-qr", **FULL, **params), streams, decomposer=decomposer)
        bank.advance(np.repeat(np.arange(streams), WARMUP), self.values[: streams * WARMUP])
        return bank

    def seconds(self, bank: garbf.Bank, samples: int) -> float:
        streams = np.repeat(np.arange(len(bank)), samples // len(bank))
        began = time.perf_counter()
        bank.advance(streams, self.values[-len(streams) :])
        return time.perf_counter() - began

    def throughput(self, energy: float, streams: int) -> tuple[str, float]:
        proposal = 400
        for _ in range(4):  # towards the interval at which both kinds of work cost the same
            every, watch = proposal, Stopwatch()
            samples = min(160 * every, len(self.values))
            inline = self.warm_bank(watch, streams, energy=energy, every=every)
            watch.seconds, began = 0.0, time.thread_time()
            self.seconds(inline, samples)
            share = watch.seconds / (time.thread_time() - began)
            proposal = max(1, round(every * share / (1 - share)))
        pooled = self.warm_bank(self.client, streams, energy=energy, every=every)
        gains = [self.seconds(inline, samples) / self.seconds(pooled, samples) for _ in range(ROUNDS)]
        units = round(statistics.mean(watch.units[-160:]))
        return f"400 × {units} every {every} steps, {share:.0%} of inline time", statistics.median(gains)

    def slowest_steps(self, decomposer: Decomposer, energy: float, period: float = 2e-4) -> float:
        bank, spent = self.warm_bank(decomposer, 1, energy=energy), []
        due = time.perf_counter()
        for value in self.values[-10_000:].tolist():
            due += period
            while (began := time.perf_counter()) < due:
                pass
            bank.step(value)
            spent.append(time.perf_counter() - began)
        return float(np.quantile(spent, 0.999))

    def latency(self, energy: float) -> tuple[str, float]:
        pairs = [[self.slowest_steps(each, energy) for each in (Inline(), self.client)] for _ in range(3)]
        inline, pooled = np.median(pairs, axis=0)
        return f"{inline * 1e6:.0f} µs inline, {pooled * 1e6:.0f} µs with the pool", inline / pooled


def main() -> None:
    parts = set(sys.argv[1:]) - {"pinned"} or {"throughput", "latency"}
    spec = ClusterSpec(workers=1, mpi_ranks=1)
    with runtime.connect(spec), pool.start(spec) as address:
        actor = ray.remote(Predictor).remote(address)
        if "pinned" in sys.argv:
            first, *_, second = sorted(os.sched_getaffinity(0))
            ray.get(actor.keep_to.remote(first))
            for thread in (thread for rank in rank_processes() for thread in rank.threads()):
                os.sched_setaffinity(thread.id, {second})
        for name, energy in ENERGIES.items():
            for streams in (1, 32) if "throughput" in parts else ():
                facts, gain = ray.get(actor.throughput.remote(energy, streams))
                report(f"{name}, {streams} stream(s), {facts}: throughput / inline", gain, at_least=1.6)
            if "latency" in parts:
                facts, gain = ray.get(actor.latency.remote(energy))
                report(f"{name}, 5,000 samples a second, 99.9th percentile, {facts}: gain", gain, at_least=10)


if __name__ == "__main__":
    main()
