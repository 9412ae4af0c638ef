"""100,000 streams: the memory that they take, and how long a checkpoint of them holds up answers."""

import time

import numpy as np

import garbf
from benchmarks.harness import report
from benchmarks.service.rig import SMALL, as_json, create, send, serving, signals

STREAMS, LENGTH, PAUSE = 100_000, 40, 15

if __name__ == "__main__":
    values = signals(STREAMS, LENGTH)
    arrays = garbf.Bank(create(SMALL), STREAMS).nbytes
    with serving(SMALL, cluster={"workers": 2}, serve={"checkpoint_seconds": PAUSE}) as server:
        base = server.memory()
        for tick in range(LENGTH):
            send(server, values, tick, tick + 1)
        connection, seconds = server.connect(), []
        body = as_json({"series": ["stream-0", "stream-1"], "value": [0.5, 0.5]})
        wanted = server.metric("garbf_checkpoints_total", outcome="written") + 2
        while server.metric("garbf_checkpoints_total", outcome="written") < wanted:
            for _ in range(100):
                start = time.perf_counter()
                connection.ask("/observe", body)
                seconds.append(time.perf_counter() - start)
                time.sleep(0.002)
        held = server.memory()
    print(f"MB: arrays {arrays / 1e6:.0f}, empty service {base / 1e6:.0f}, full {held / 1e6:.0f}")
    report("memory above the empty service, × the arrays", (held - base) / arrays, at_most=1.5)
    print(f"{len(seconds):,} answers across two checkpoints, median {np.median(seconds) * 1e3:.1f} ms")
    report("the slowest of them, ms", max(seconds) * 1e3, at_most=100)
