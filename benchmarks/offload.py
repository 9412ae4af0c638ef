"""What `ran-qr` gains from the MPI pool, in one Ray actor with one rank.

python -m benchmarks.offload
"""

import statistics
import time
from collections.abc import Sequence

import numpy as np
import ray

import garbf
from garbf.decomposition import Decomposer, Inline, Pending, Request
from garbf.signals import GENERATORS
from garbf_cluster import pool, runtime
from garbf_cluster.spec import ClusterSpec

# A network that stays at its cap of 100 units, so that activation matrices are 400 × 100.
FULL = {"lags": 8, "rows": 400, "max_units": 100, "energy": 1.0, "tolerance": 0.0}
FULL |= {"min_distance": 0.02, "max_distance": 0.02}
WARMUP, ROUNDS = 2000, 5


class Stopwatch(Inline):
    seconds, count, shape = 0.0, 0, ()

    def submit(self, requests: Sequence[Request]) -> Sequence[Pending]:
        began = time.perf_counter()
        answers = super().submit(requests)
        self.seconds += time.perf_counter() - began
        self.count += len(requests)
        self.shape = requests[0].matrix.shape
        return answers


class Predictor:
    def __init__(self, address: pool.Address) -> None:
        self.client = pool.Client(address)
        self.values = GENERATORS["nlar"](200_000)

    def warm_bank(self, decomposer: Decomposer, streams: int, **params: object) -> garbf.Bank:
        bank = garbf.Bank(garbf.create("ran-qr", **FULL, **params), streams, decomposer=decomposer)
        bank.advance(np.repeat(np.arange(streams), WARMUP), self.values[: streams * WARMUP])
        return bank

    def seconds(self, bank: garbf.Bank, samples: int) -> float:
        streams = np.repeat(np.arange(len(bank)), samples // len(bank))
        began = time.perf_counter()
        bank.advance(streams, self.values[-len(streams) :])
        return time.perf_counter() - began

    def throughput(self, training: str, streams: int) -> str:
        every = 200
        for _ in range(4):  # towards the interval at which both kinds of work cost the same
            watch, samples = Stopwatch(), min(100 * every, len(self.values))
            inline = self.warm_bank(watch, streams, training=training, every=every)
            watch.seconds = 0.0
            total = self.seconds(inline, samples)
            share, chosen = watch.seconds / total, every
            every = max(1, round(every * share / (1 - share)))
        pooled = self.warm_bank(self.client, streams, training=training, every=chosen)
        gain = statistics.median(
            self.seconds(inline, samples) / self.seconds(pooled, samples) for _ in range(ROUNDS)
        )
        return (
            f"{training}, {streams} stream(s), {watch.shape} every {chosen}, {share:.0%} decomposing: "
            f"{gain:.2f}x the inline throughput (target 1.6x)"
        )

    def slowest_steps(self, decomposer: Decomposer, training: str, period: float = 2e-4) -> float:
        bank, spent = self.warm_bank(decomposer, 1, training=training, every=200), []
        due = time.perf_counter()
        for value in self.values[-10_000:].tolist():
            due += period
            while (began := time.perf_counter()) < due:
                pass
            bank.step(value)
            spent.append(time.perf_counter() - began)
        return float(np.quantile(spent, 0.999))

    def latency(self, training: str) -> str:
        pairs = [[self.slowest_steps(d, training) for d in (Inline(), self.client)] for _ in range(3)]
        inline, pooled = np.median(pairs, axis=0)
        return (
            f"{training}, 5,000 samples a second, 99.9th percentile: {inline * 1e6:.0f} us inline, "
            f"{pooled * 1e6:.0f} us with the pool, {inline / pooled:.1f}x (target 10x)"
        )


def main() -> None:
    spec = ClusterSpec(workers=1, mpi_ranks=1)
    with runtime.connect(spec), pool.start(spec) as address:
        actor = ray.remote(Predictor).remote(address)
        for training in ("kalman", "gradient"):
            for streams in (1, 8):
                print(ray.get(actor.throughput.remote(training, streams)), flush=True)
            print(ray.get(actor.latency.remote(training)), flush=True)


if __name__ == "__main__":
    main()
