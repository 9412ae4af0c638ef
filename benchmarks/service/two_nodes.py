"""A service on two Ray nodes that share no disk goes on when one of them is switched off. Needs root."""

import time

import numpy as np

from benchmarks import testbed
from benchmarks.harness import report
from benchmarks.service.rig import SMALL, Server, backtest, forecasts, send, signals

STREAMS = 100

if __name__ == "__main__":
    folder, values = testbed.enter(), signals(STREAMS, 600)
    (private := folder / "private").mkdir()
    second = testbed.SecondMachine(hidden=private)
    testbed.start_ray(folder, cores=1, second=second)
    server = Server(private, SMALL, cluster={"address": "one:6379"}, serve={"checkpoint_seconds": 1.0})
    server.start()
    answers = [send(server, values, 0, 200)]
    testbed.wait_until(lambda: server.metric("garbf_checkpoints_total", outcome="written"))
    answers.append(send(server, values, 200, 400))
    remote = sum("ray::LiveShard" in "".join(process.cmdline()) for process in second.processes())
    report("workers on the second node", remote, at_least=1)
    second.power_off()
    start = time.perf_counter()
    answers.append(send(server, values, 400, 600))
    report("seconds until its streams were served again", time.perf_counter() - start)
    served = np.hstack([forecasts(each, STREAMS) for each in answers])
    report("forecasts that differ from run", np.count_nonzero(served != backtest(SMALL, values)), at_most=0)
    server.stop()
