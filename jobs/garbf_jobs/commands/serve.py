"""`garbf serve`: live forecasts over HTTP."""

from pathlib import Path
from typing import Annotated

import typer

from garbf_jobs.job_flags import Overrides
from garbf_jobs.startup import importing

app = typer.Typer()


@app.command()
def serve(
    job: Annotated[Path, typer.Argument(help="A job file with one model, such as a sweep's winner.toml.")],
    state: Annotated[Path, typer.Option(help="The folder for the log and the checkpoint.")] = Path(
        "garbf-state"
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="GARBF_TOKEN", help="The secret that clients send.")
    ] = None,
    warm: Annotated[bool, typer.Option("--warm", help="First learn the job's data.")] = False,
    overrides: Overrides = None,
) -> None:
    """Learn and forecast many live streams over HTTP, durably."""
    with importing():
        from garbf_jobs.job import load_job
        from garbf_jobs.service import server

    server.serve(load_job(job, overrides or ()), state, host, port, token, warm)
