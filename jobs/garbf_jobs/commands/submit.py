"""`garbf submit`, and the commands that follow a submitted job by its output folder."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from garbf.errors import InputError
from garbf_jobs.exits import Exit
from garbf_jobs.job_flags import Overrides

if TYPE_CHECKING:
    from garbf_jobs.job import Job
    from garbf_jobs.submit.submission import Submission

app = typer.Typer()

_QUICK_TO_READ = 64 << 20  # bytes

Out = Annotated[Path, typer.Argument(metavar="DIR", help="The folder given to `garbf submit --out`.")]
Wait = Annotated[bool, typer.Option("--wait", help="First wait for the job to end.")]


@app.command()
def submit(
    job_file: Annotated[Path, typer.Argument(metavar="JOB", help="The job file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results.", show_default="runs/NAME")
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="URL", help="Send it to this Ray dashboard.")] = None,
    remote_data: Annotated[
        bool, typer.Option("--remote-data", help="Ray: read `data.path` on the head, and upload no data.")
    ] = False,
    slurm: Annotated[bool, typer.Option("--slurm", help="Queue it with sbatch.")] = False,
    nodes: Annotated[int, typer.Option(min=1, help="Slurm: how many nodes.")] = 1,
    cores: Annotated[
        int | None, typer.Option(min=1, help="Slurm: cores on each node.", show_default="all")
    ] = None,
    sbatch: Annotated[
        list[str] | None, typer.Option(metavar="OPTION", help="Slurm: as in --sbatch=--time=2:00:00.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Send a job to a Ray cluster or to Slurm, and return at once."""
    from garbf_jobs.job import load_job
    from garbf_jobs.submit.ray_jobs import RayJob
    from garbf_jobs.submit.receipts import finished_earlier
    from garbf_jobs.submit.slurm import SlurmJob
    from garbf_jobs.submit.submission import FOLDER

    if bool(ray) == slurm:
        raise InputError("Say where the job should run: either --ray URL or --slurm.")
    if (nodes > 1 or cores or sbatch) if ray else remote_data:
        raise InputError("--nodes, --cores and --sbatch go with --slurm, and --remote-data goes with --ray.")
    overrides = overrides or []
    job = load_job(job_file, overrides)
    _check(job, remote_data)
    out = out or Path("runs", job_file.stem)
    earlier = finished_earlier(out)
    (out / FOLDER).mkdir(parents=True, exist_ok=True)
    sent: Submission
    if ray:
        sent = RayJob.send(job, job_file, overrides, ray, not remote_data, earlier)
    else:
        size = [f"--nodes={nodes}", f"--ntasks-per-node={cores}" if cores else "--exclusive"]
        sent = SlurmJob.send(job, job_file, overrides, out, [*size, *(sbatch or [])])
    sent.record(out)
    print(f"Submitted job {sent.id}. Follow it with: garbf status|logs|cancel|fetch {out}")


@app.command()
def status(out: Out, wait: Wait = False) -> None:
    """Say how a submitted job is doing. Once it has ended, exit as `garbf run` would have."""
    from garbf_jobs.submit.submission import State

    found = _submission(out, wait).status(out)
    print(found)
    codes = {State.PARTIAL: Exit.PARTIAL, State.FAILED: Exit.FAILED, State.CANCELLED: Exit.FAILED}
    raise typer.Exit(codes.get(found.state, 0))


@app.command()
def logs(out: Out) -> None:
    """Print what a submitted job has written so far."""
    print(_submission(out).logs(out), end="")


@app.command()
def cancel(out: Out) -> None:
    """Stop a submitted job. Its finished trials are kept, and submitting it again resumes."""
    submission = _submission(out)
    if submission.status(out).state.is_active:
        submission.cancel()
    print(_submission(out, wait=True).status(out))


@app.command()
def fetch(out: Out, wait: Wait = False) -> None:
    """Bring the results of a submitted job into its folder."""
    submission = _submission(out, wait)
    if (found := submission.status(out)).state.is_active:
        raise InputError(f"Job {submission.id} is still {found}: add --wait, or cancel it first.")
    submission.fetch(out)
    print(f"Job {submission.id}: {found}. Its results are in {out}.")


def _check(job: "Job", remote_data: bool) -> None:
    """Find now the mistakes that would otherwise show after a wait in the queue."""
    from garbf_jobs.data.files import find_files
    from garbf_jobs.sweep.plan import Plan
    from garbf_jobs.sweep.trials import Trials

    if job.data and (
        remote_data
        or not job.data.path
        or sum(file.stat().st_size for file in find_files(job.data, job.folder)) > _QUICK_TO_READ
    ):
        Trials(job)
    else:
        Plan(job)


def _submission(out: Path, wait: bool = False) -> "Submission":
    from garbf_jobs.submit.receipts import read_receipt

    submission, pause = read_receipt(out), 0.5
    while wait and submission.status(out).state.is_active:
        time.sleep(pause)
        pause = min(1.2 * pause, 30)  # a scheduler has many users
    return submission
