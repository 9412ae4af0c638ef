"""Ten minutes of steady traffic, with streams coming and going, the live page polled, and checkpoints."""

import time

from benchmarks.harness import report
from benchmarks.service.rig import SMALL, send, serving, signals

STREAMS, MINUTES, TICKS_A_SECOND = 1000, 10, 10

if __name__ == "__main__":
    values, memory = signals(STREAMS, MINUTES * 60 * TICKS_A_SECOND), []
    with serving(SMALL, cluster={"workers": 2}) as server:
        start = time.monotonic()
        for tick in range(values.shape[1]):
            time.sleep(max(0, start + tick / TICKS_A_SECOND - time.monotonic()))
            send(server, values, tick, tick + 1)
            if tick % TICKS_A_SECOND == 0:
                server.client.observe(f"brief-{tick}", values[0, :50])
                server.client.stream(f"brief-{tick}", steps=10)
                server.client.delete(f"brief-{tick}")
                server.workers()
            if (tick + 1) % (60 * TICKS_A_SECOND) == 0:
                memory.append(server.memory() / 1e6)
    print("MB after each minute:", *(f"{size:.0f}" for size in memory))
    report("memory at the end, × that after two minutes", memory[-1] / memory[1], at_most=1.02)
