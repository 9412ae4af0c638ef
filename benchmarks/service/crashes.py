"""Twenty SIGKILLs under load, half of them of the server. Some leave a torn record at the end of the log."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness import report
from benchmarks.service.rig import SMALL, backtest, forecasts, send, serving, signals

STREAMS, LONGEST, KILLS = 200, 40_000, 20


def load(server, values, enough):
    """The answers for each tick, with the client retrying until it has them."""
    answers = []
    while not enough.is_set() and len(answers) < LONGEST:
        answers.append(send(server, values, len(answers), len(answers) + 1))
    return answers


def kill_server(server, tear):
    server.process.kill()
    server.process.wait()
    if tear:
        with max(server.state.glob("log-*")).open("a+b") as log:
            log.seek(0)
            log.write(log.read(100) or b"\xf7GR")
    server.start("--set", f"cluster.workers={random.randint(1, 3)}")


if __name__ == "__main__":
    random.seed(0)
    values, enough = signals(STREAMS, LONGEST), threading.Event()
    with serving(SMALL, serve={"checkpoint_seconds": 0.3}) as server, ThreadPoolExecutor(1) as thread:
        loading = thread.submit(load, server, values, enough)
        try:
            for kill in range(KILLS):
                learnt = server.metric("garbf_samples_total", status="learnt")
                while server.metric("garbf_samples_total", status="learnt") < learnt + 20 * STREAMS:
                    assert not loading.done(), loading.result()
                    time.sleep(0.1)
                time.sleep(random.uniform(0, 0.5))
                if kill % 2:
                    random.choice(server.workers()).kill()
                else:
                    kill_server(server, tear=kill % 4 == 0)
        finally:
            enough.set()
        answers = loading.result()
        states = [server.client.stream(name) for name in server.client.streams()]
    served = np.hstack([forecasts(each, STREAMS) for each in answers])
    resent = sum("repeated" in each["status"].to_pylist() for each in answers)
    print(f"{served.size:,} samples; {resent} batches were sent again after they had been logged")
    miscounted = sum(abs(state["samples"] - len(answers)) + state["gaps"] for state in states)
    report(f"samples lost or learnt twice in {KILLS} kills", miscounted, at_most=0)
    report(
        "forecasts that differ from run",
        np.count_nonzero(served != backtest(SMALL, values[:, : len(answers)])),
        at_most=0,
    )
