"""The bank and the service against a loop over River models, and against their own kernel."""

import time

import numpy as np
import orjson
from river.time_series import SNARIMAX

import garbf
from benchmarks.harness import report
from benchmarks.service.rig import LARGE, as_arrow, as_json, columns, create, send, serving, signals

STREAMS, WARM, TICKS = 1000, 160, 300


def river_seconds(values):
    models = [SNARIMAX(p=10, d=0, q=0) for _ in values]
    for tick, samples in enumerate(values[:, :60].T.tolist()):
        if tick == 20:
            start = time.perf_counter()
        for model, value in zip(models, samples, strict=True):
            model.learn_one(value)
            model.forecast(1)
    return (time.perf_counter() - start) / (40 * len(values))


def bank_seconds(values, order):
    """`order` is "F" for one sample of each stream in turn, and "C" for stream after stream."""
    bank, streams = garbf.Bank(create(LARGE), len(values)), np.indices(values.shape)[0]
    bank.advance(streams[:, :WARM].ravel(), values[:, :WARM].ravel())
    timed = streams[:, WARM : WARM + TICKS].ravel(order), values[:, WARM : WARM + TICKS].ravel(order)
    start = time.perf_counter()
    bank.advance(*timed)
    return (time.perf_counter() - start) / len(timed[0])


def service_seconds(server, bodies):
    """Time on the clock, and CPU time of the server and Ray, for each sample; and the last answer."""
    connection, cpu, start = server.connect(), server.cpu_seconds(), time.perf_counter()
    for body in bodies:
        answer = connection.ask("/observe", body)
    seconds = np.array([time.perf_counter() - start, server.cpu_seconds() - cpu])
    return *seconds / (STREAMS * TICKS), answer


def json_seconds(body, answer):
    """Bare orjson on the same request and answer."""
    parsed, start = orjson.loads(answer), time.perf_counter()
    orjson.loads(body), orjson.dumps(parsed)
    return (time.perf_counter() - start) / len(parsed["series"])


if __name__ == "__main__":
    values = signals(STREAMS, WARM + 5 * TICKS)
    river, bank, kernel = river_seconds(values), bank_seconds(values, "F"), bank_seconds(values, "C")
    print(f"µs a sample: River {river * 1e6:.1f}, bank {bank * 1e6:.2f}, kernel {kernel * 1e6:.2f}")
    report("bank, one sample of each stream in turn, × River", river / bank, at_least=4)
    with serving(LARGE, cluster={"workers": 2}) as server:
        send(server, values, 0, WARM)
        cases = [(as_arrow, 1), (as_json, 1), (as_arrow, 10), (as_arrow, 100), (as_json, 100)]
        cpus = {}
        for at, (encode, ticks) in enumerate(cases):
            starts = range(WARM + at * TICKS, WARM + (at + 1) * TICKS, ticks)
            bodies = [encode(columns(values, start, start + ticks)) for start in starts]
            wall, cpus[encode, ticks], answer = service_seconds(server, bodies)
            name = f"service, {encode.__name__[3:]} batches of {ticks * STREAMS:,}"
            print(f"{name}: {wall * 1e6:.2f} µs a sample, {cpus[encode, ticks] * 1e6:.2f} µs of CPU")
            if encode is as_arrow:
                report(f"{name}, × River", river / wall, at_least=2)
        assert server.metric("garbf_samples_total", status="learnt") == values.size
    report(
        "large Arrow batches: the kernel's share of all CPU time", kernel / cpus[as_arrow, 100], at_least=0.7
    )
    added = cpus[as_json, 100] - cpus[as_arrow, 100]
    report("what JSON adds to that, × bare orjson", added / json_seconds(bodies[-1], answer), at_most=2)
