"""The bank and the service against a loop over River models, and against their own kernel."""

import time
from collections import defaultdict
from functools import partial

import numpy as np
import orjson
from river.time_series import SNARIMAX

import garbf
from benchmarks.harness import report
from benchmarks.service.rig import LARGE, as_arrow, as_json, columns, create, send, serving, signals

STREAMS, WARM, TICKS, ROUNDS = 1000, 160, 200, 4
RIVER_TICKS = 20


def river(models, values):
    for samples in values.T.tolist():
        for model, value in zip(models, samples, strict=True):
            model.learn_one(value)
            model.forecast(1)


def bank_by_tick(bank, values):
    streams = np.arange(len(values))
    for samples in values.T:
        bank.advance(streams, samples)


def kernel(bank, values):
    """Stream after stream, which never waits for memory."""
    bank.advance(np.indices(values.shape)[0].ravel(), values.ravel())


def post(connection, bodies):
    for body in bodies:
        answer = connection.ask("/observe", body)
    return answer


def bare_json(body, answer):
    orjson.loads(body), orjson.dumps(answer)


def unnumbered(encode, values, ticks):
    """Bodies of `ticks` samples a stream. With no `seq`, they are learnt each time that they are sent."""
    batches = (columns(values, start, start + ticks) for start in range(0, values.shape[1], ticks))
    return [encode({"series": batch["series"], "value": batch["value"]}) for batch in batches]


def measure(server, calls):
    """For each call, its least µs a sample: on the clock, and of the server's and Ray's CPU time."""
    found = defaultdict(list)
    for _ in range(ROUNDS):
        for name, (call, samples) in calls.items():
            cpu, start = server.cpu_seconds(), time.perf_counter()
            call()
            found[name].append(np.array([time.perf_counter() - start, server.cpu_seconds() - cpu]) / samples)
    return ({name: 1e6 * np.min(rows, axis=0)[at] for name, rows in found.items()} for at in (0, 1))


if __name__ == "__main__":
    values = signals(STREAMS, WARM + TICKS)
    past, later = values[:, :WARM], values[:, WARM:]
    models, bank = [SNARIMAX(p=10, d=0, q=0) for _ in values], garbf.Bank(create(LARGE), STREAMS)
    river(models, past[:, :RIVER_TICKS])
    kernel(bank, past)
    calls = {
        "River": (partial(river, models, later[:, :RIVER_TICKS]), STREAMS * RIVER_TICKS),
        "bank": (partial(bank_by_tick, bank, later), later.size),
        "kernel": (partial(kernel, bank, later), later.size),
    }
    with serving(LARGE, cluster={"workers": 2}) as server:
        send(server, values, 0, WARM)
        for form, encode in [("Arrow", as_arrow), ("JSON", as_json)]:
            for ticks in (1, 10, TICKS):
                bodies = unnumbered(encode, later, ticks)
                calls[form, ticks * STREAMS] = partial(post, server.connect(), bodies), later.size
        answer = orjson.loads(post(server.connect(), bodies))
        calls["orjson"] = partial(bare_json, bodies[0], answer), later.size
        wall, cpu = measure(server, calls)

    print("µs a sample:", ", ".join(f"{name} {wall[name]:.2f}" for name in calls if isinstance(name, str)))
    report("bank, one sample of each stream a call, × River", wall["River"] / wall["bank"], at_least=4)
    for form, size in (case for case in calls if isinstance(case, tuple)):
        name = f"service, {form} batches of {size:,}"
        print(f"{name}: {wall[form, size]:.2f} µs a sample, {cpu[form, size]:.2f} µs of CPU")
        report(f"{name}, × River", wall["River"] / wall[form, size], at_least=2)
    arrow, json = cpu["Arrow", later.size], cpu["JSON", later.size]
    report("large Arrow batches: the kernel's share of all CPU time", wall["kernel"] / arrow, at_least=0.7)
    report("what JSON adds to that, × bare orjson", (json - arrow) / wall["orjson"], at_most=2)
