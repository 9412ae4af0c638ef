"""One sample's round trip, against a bare request to the same HTTP stack plus one Ray call."""

import multiprocessing
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import uvicorn
import uvloop
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from benchmarks.harness import report
from benchmarks.service.rig import LARGE, Connection, as_arrow, as_json, columns, send, serving, signals
from garbf_cluster import runtime
from garbf_cluster.spec import ClusterSpec
from garbf_jobs.service.server import configure

STREAMS, WARM, CALLS, CLIENTS = 1000, 160, 2000, 8
BODIES = [as_json({"series": [f"stream-{at % STREAMS}"], "value": [np.sin(at)]}) for at in range(CALLS)]


def times(call, items, pause=0.0):
    """Seconds for each call. With a `pause`, calls are due at that interval, and waiting to start counts."""
    seconds, first = [], time.perf_counter()
    for at, item in enumerate(items):
        due = first + at * pause if pause else time.perf_counter()
        if (early := due - time.perf_counter()) > 0:
            time.sleep(early)
            due = time.perf_counter()
        call(item)
        seconds.append(time.perf_counter() - due)
    return seconds


def round_trips(port, bodies, pause=0.0, delay=0.0):
    connection = Connection(port)
    time.sleep(delay)
    return times(lambda body: connection.ask("/observe", body), bodies, pause)


def serve_nothing(listener):
    async def echo(request):
        return Response(await request.body())

    application = Starlette(routes=[Route("/observe", echo, methods=["POST"])])
    uvloop.run(uvicorn.Server(configure(application)).serve([listener]))


@contextmanager
def bare_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=serve_nothing, args=[listener])
        process.start()
        try:
            yield listener.getsockname()[1]
        finally:
            process.terminate()


class Echo:
    def echo(self, item):
        return item


def one_at_a_time(server):
    """Seconds for bare requests, Ray calls, flushes and the service, which take turns."""
    with (
        bare_server() as port,
        runtime.connect(ClusterSpec(workers=1)),
        (server.job.parent / "flushed").open("ab", 0) as file,
    ):
        import ray

        actor = ray.remote(Echo).remote()
        calls = [
            partial(Connection(port).ask, "/observe"),
            lambda body: ray.get(actor.echo.remote(body)),
            lambda body: (file.write(body), os.fsync(file.fileno())),
            partial(server.connect().ask, "/observe"),
        ]
        return np.hstack([[times(call, BODIES[at::10]) for call in calls] for at in range(10)])


def crowd(port, pause):
    """The round trips of several clients at once, and their rate in all."""
    with ThreadPoolExecutor(CLIENTS) as threads:
        start = time.perf_counter()
        shares = threads.map(
            lambda at: round_trips(port, 2 * BODIES[at::CLIENTS], pause * CLIENTS, pause * at), range(CLIENTS)
        )
        seconds = np.concatenate(list(shares))
    return seconds, len(seconds) / (time.perf_counter() - start)


def show(name, seconds):
    median, tail = np.quantile(seconds, [0.5, 0.99]) * 1e3
    print(f"{name}: median {median:.2f} ms, 99th percentile {tail:.2f} ms")


if __name__ == "__main__":
    values = signals(STREAMS, WARM + 600)
    with serving(LARGE, cluster={"workers": 2}) as server:
        send(server, values, 0, WARM)
        ticks = [as_arrow(columns(values, tick, tick + 1)) for tick in range(WARM, WARM + 600)]
        period = np.mean(round_trips(server.port, ticks[:200]))
        show(
            f"batches of 1,000 at half of {1 / period:.0f} a second",
            round_trips(server.port, ticks[200:], 2 * period),
        )
        request, call, flush, alone = one_at_a_time(server)
        for name, seconds in [
            ("bare request", request),
            ("Ray call", call),
            ("flush", flush),
            ("one sample", alone),
        ]:
            show(name, seconds)
        _, full = crowd(server.port, 0)
        show(
            f"one sample, {CLIENTS} clients at half of {full:.0f} a second",
            half := crowd(server.port, 2 / full)[0],
        )
    bare = np.median(request) + np.median(call)
    report("median round trip, × (request + call)", np.median(alone) / bare, at_most=3)
    report("the same at half of full load", np.median(half) / bare, at_most=3)
