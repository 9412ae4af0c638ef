"""Starts and stops the service: its socket, uvicorn, and the signals that end it."""

import asyncio
import gc
import logging
import signal
import socket
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
import uvloop
from starlette.types import ASGIApp

from garbf.errors import InputError, SetupError
from garbf_jobs import data
from garbf_jobs.job import Job
from garbf_jobs.service import setup
from garbf_jobs.service.app import Api
from garbf_jobs.service.engine import Engine
from garbf_jobs.service.guard import MAX_CONNECTIONS, BoundedHttp, is_loopback
from garbf_jobs.service.warm import warm_start

_PARTING_SECONDS = 10

notices = logging.getLogger("garbf")


def serve(job: Job, state: Path, host: str, port: int, token: str | None, warm: bool = False) -> None:
    """Serve the job's model until SIGINT or SIGTERM."""
    if not token and not is_loopback(host):
        raise InputError(
            f"Other machines could reach {host!r}: set a secret in GARBF_TOKEN, or leave out --host."
        )
    if warm and not job.data:
        raise InputError("--warm learns the job's [data], and this job has none.")
    notices.info("Starting %r.", job.name)
    history = data.load(job.data, job.folder) if warm and job.data else None
    with _bind(host, port) as listener, setup.open_engine(job, state) as (engine, about):
        uvloop.run(_run(engine, Api(engine, about, token), listener, history))


def configure(application: ASGIApp) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        http=BoundedHttp,
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_PARTING_SECONDS,
    )


async def _run(engine: Engine, api: Api, listener: socket.socket, history: data.Dataset | None) -> None:
    with closing(engine):
        await engine.start()
        await warm_start(engine, history)
        gc.freeze()  # a full collection of all that Ray and Numba have loaded would stall answers
        server = uvicorn.Server(configure(api.application()))
        # uvicorn raises a signal again once it has stopped, which by default would skip the clean-up.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        listener.listen()
        host, port = listener.getsockname()[:2]
        notices.info(
            "Serving on http://%s:%d with %d workers and %d streams; state in %s",
            *(f"[{host}]" if ":" in host else host, port),
            *(len(engine.lanes), len(engine.directory.slots), engine.store.folder),
        )
        saving = asyncio.create_task(engine.keep_saving())
        await server.serve([listener])
        with suppress(TimeoutError):  # this checkpoint only saves the next start from replaying the log
            await asyncio.wait_for(engine.save(), _PARTING_SECONDS)
        saving.cancel()


def _bind(host: str, port: int) -> socket.socket:
    """Take the port at once, to fail early, but refuse connections until the workers are ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change --port or --host."
        ) from None
    return listener
