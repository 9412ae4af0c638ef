"""`garbf run`"""

from pathlib import Path
from typing import Annotated

import typer

from garbf_jobs.exits import Exit
from garbf_jobs.job_flags import Overrides
from garbf_jobs.startup import importing

app = typer.Typer()


@app.command()
def run(
    job: Annotated[Path, typer.Argument(help="A job file, in TOML or YAML.")],
    out: Annotated[Path | None, typer.Option(help="The folder for results.", show_default="runs/JOB")] = None,
    overrides: Overrides = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the trials and estimate the time.")
    ] = False,
) -> None:
    """Evaluate a job's models on its data, and rank them. The same command resumes."""
    from garbf_jobs.job import load_job

    loaded = load_job(job, overrides or ())  # first, so that a mistake is reported at once

    with importing():
        from garbf_jobs.sweep import display
        from garbf_jobs.sweep.board import STOPPED
        from garbf_jobs.sweep.plan import Plan
        from garbf_jobs.sweep.runner import execute

    plan = Plan(loaded)
    if dry_run:
        display.show_plan(plan)
        return
    out = out or Path("runs", job.stem)
    try:
        with display.show_progress() as progress:
            results = execute(plan, out, progress)
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished results are kept, and the same command goes on from there.", err=True)
        raise
    display.show_results(results)
    print(f"Results are in {out}, and the report is {out / 'report.html'}")
    if results.summary["winner"] is None or results.summary["statuses"].keys() - {"ok", STOPPED}:
        raise typer.Exit(Exit.PARTIAL)
