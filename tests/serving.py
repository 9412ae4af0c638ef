"""A real service on a loopback port, in a thread of the test process."""

import asyncio
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx
import numpy as np
import uvicorn

import garbf
from garbf_jobs.job import load_job
from garbf_jobs.service.app import Api
from garbf_jobs.service.client import Client
from garbf_jobs.service.engine import Engine
from garbf_jobs.service.server import configure
from garbf_jobs.service.setup import open_engine

SMALL = {"kind": "nlms", "lags": 3}


@dataclass
class Service:
    engine: Engine
    loop: asyncio.AbstractEventLoop
    server: uvicorn.Server
    port: int

    def __post_init__(self):
        url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)
        self.client = Client(url)

    def post(self, **columns):
        return self.http.post("/observe", json=columns)

    def wait_for(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def save(self):
        self.wait_for(self.engine.save())


@contextmanager
def serving(state, model=SMALL, token=None, workers=2, **tables):
    """It stops as a killed server would, with no last checkpoint."""
    cluster = {"backend": "local", "workers": workers} | tables.pop("cluster", {})
    job = load_job({"models": [model], "cluster": cluster} | tables)
    started = Future()

    async def run(engine, about):
        with closing(engine), socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                await engine.start()
            except Exception as error:
                started.set_exception(error)
                return
            server = uvicorn.Server(configure(Api(engine, about, token).application()))
            started.set_result(Service(engine, asyncio.get_running_loop(), server, listener.getsockname()[1]))
            await server.serve([listener])

    with open_engine(job, state) as opened, ThreadPoolExecutor(1) as thread:
        running = thread.submit(asyncio.run, run(*opened))
        service = started.result()
        try:
            yield service
        finally:
            service.http.close()
            service.server.should_exit = service.server.force_exit = True
            running.result()


def create(model, **more):
    """The model of a `[[models]]` table."""
    params = model | more
    return garbf.create(params.pop("kind"), **params)


def signals(streams, length):
    """A noisy sine for each stream, as [stream, time]."""
    random = np.random.default_rng(streams)
    waves = np.sin(np.arange(length) * random.uniform(0.1, 1, (streams, 1)))
    return waves + random.normal(0, 0.05, waves.shape) + random.normal(0, 10, (streams, 1))


def feed(client, values, start, stop, batch=997):
    """Send `values[:, start:stop]` interleaved at random, and return the forecasts in the same shape."""
    streams = np.random.default_rng(start).permutation(np.arange(len(values)).repeat(stop - start))
    seqs = np.empty_like(streams)
    seqs[np.argsort(streams, kind="stable")] = np.tile(np.arange(start, stop), len(values))
    forecasts = np.empty(values.shape)
    for first in range(0, len(streams), batch):
        who, when = streams[first : first + batch], seqs[first : first + batch]
        answer = client.observe([f"s{stream}" for stream in who], values[who, when], when)
        forecasts[who, when] = answer["forecast"].to_numpy()
    return forecasts[:, start:stop]
