"""`garbf stream`: live forecasts in a pipe."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from garbf.errors import InputError
from garbf_jobs import data_flags
from garbf_jobs.exits import Exit
from garbf_jobs.job_flags import Overrides
from garbf_jobs.startup import importing

app = typer.Typer()


@app.command()
def stream(
    job: Annotated[Path | None, typer.Argument(help="A job file with one model.")] = None,
    model: Annotated[
        str | None, typer.Option(help="A kind of model, in place of a job. Default: auto.")
    ] = None,
    columns: Annotated[
        list[str] | None, typer.Option(help="The columns to predict, by name or position.")
    ] = None,
    id: Annotated[list[str] | None, typer.Option(help="The columns that name a row's series.")] = None,
    missing: Annotated[list[str] | None, typer.Option(help="A number or word that means no value.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The encoding of the input. Default: UTF-8.")] = None,
    overrides: Overrides = None,
) -> None:
    """Read CSV or JSON lines from standard input, and write a forecast after each sample."""
    with importing():
        from garbf_jobs.job import load_job
        from garbf_jobs.service import pipe
        from garbf_jobs.service.pipe.roles import Hints

    if job and model:
        raise InputError("Give a job file or --model, not both.")
    loaded = load_job(job or {"models": [{"kind": model or "auto"}]}, overrides or ())
    flags = {"missing": missing, "decimal": decimal, "encoding": encoding}
    given = data_flags.spec_of([], flags)
    data = loaded.data.model_copy(update=given.model_dump(exclude_defaults=True)) if loaded.data else given
    hints = Hints(_listed(columns), _listed(id), data)
    with open(sys.stdin.fileno(), "rb", closefd=False) as source:
        faults = pipe.stream(loaded, source, sys.stdout.buffer, hints)
    raise typer.Exit(Exit.PARTIAL if faults else 0)


def _listed(options: list[str] | None) -> list[str]:
    return [name for option in options or () for name in option.split(",")]
