"""1,000 interleaved streams through Ray actors, against `run` on each."""

import numpy as np

from benchmarks.harness import report
from benchmarks.service.rig import backtest, forecasts, send, serving, signals

STREAMS, LENGTH, STRIDE = 1000, 1200, 30

if __name__ == "__main__":
    values = signals(STREAMS, LENGTH)
    for kind, ranks in [("garbf", 0), ("ran-qr", 2), ("auto", 0)]:
        with serving({"kind": kind}, cluster={"workers": 2, "mpi_ranks": ranks}) as server:
            answers = [send(server, values, start, start + STRIDE) for start in range(0, LENGTH, STRIDE)]
        served = np.hstack([forecasts(each, STREAMS) for each in answers])
        differing = np.count_nonzero(served != backtest({"kind": kind}, values))
        report(f"{kind}: forecasts of {values.size:,} that differ from run", differing, at_most=0)
