"""Submission through Slurm, whose nodes share the output folder and this Python."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from garbf.errors import SetupError
from garbf_jobs.job import Job
from garbf_jobs.submit.submission import FOLDER, State, Status, Submission

_LOG = f"{FOLDER}/slurm.log"
_QUEUED = {
    "PENDING",
    "CONFIGURING",
    "REQUEUED",
    "REQUEUE_FED",
    "REQUEUE_HOLD",
    "RESV_DEL_HOLD",
    "SPECIAL_EXIT",
}
_ENDED = {
    *("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "DEADLINE"),
    *("NODE_FAIL", "BOOT_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED"),
}


class SlurmJob(Submission):
    scheduler: Literal["slurm"] = "slurm"
    cluster: str = ""
    """Set where a site has several."""

    @classmethod
    def send(cls, job: Job, path: Path, overrides: Sequence[str], out: Path, options: Sequence[str]) -> Self:
        """Queue one allocation. `options` are for `sbatch`, and win over those given here."""
        out = out.absolute()
        # A copy, so that editing the file does not change a job that waits in the queue.
        copy = shutil.copyfile(path, out / FOLDER / f"job{path.suffix}")
        settings = [
            *overrides,
            *(
                f"{key}={json.dumps(str(getattr(job, key)), ensure_ascii=False)}"
                for key in ("name", "folder")
            ),
        ]
        command = [sys.executable, "-P", "-m", "garbf_jobs.submit.allocation", str(copy), str(out), *settings]
        # The trap makes the shell outlast a cancelled run, so the job is listed until the folder is free.
        script = (
            f"#!/bin/sh\ntrap : TERM\n{shlex.join(command)}\ncode=$?\n"
            f'echo $code > {shlex.quote(str(out / FOLDER))}/"exit-$SLURM_JOB_ID"\nexit $code\n'
        )
        answer = _slurm(
            "sbatch",
            "--parsable",
            f"--job-name=garbf-{job.name}",
            f"--output={str(out / _LOG).replace('%', '%%')}",
            "--open-mode=append",
            "--no-kill",  # the work of a lost node moves to the others
            *options,
            script=script,
        )
        number, _, cluster = answer.strip().partition(";")
        return cls(id=number, cluster=cluster)

    def status(self, out: Path) -> Status:
        # Asked for by number, a job that Slurm has forgotten is an error like any other.
        listing = _slurm(
            "squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i %T %r", *self._where()
        )
        rows = (line.split(maxsplit=2) for line in listing.splitlines())
        state, *reason = next((row[1:] for row in rows if row[:1] == [self.id]), [""])
        if state in _QUEUED:
            return Status(State.QUEUED, "".join(reason).removeprefix("None"))
        if state and state not in _ENDED:
            return Status(State.RUNNING)
        if state == "CANCELLED":
            return Status(State.CANCELLED)
        if state not in ("", "COMPLETED", "FAILED"):
            return Status(State.FAILED, state)
        exit_file = out / FOLDER / f"exit-{self.id}"
        if exit_file.exists():
            return Status(State.after(int(exit_file.read_text() or -1)))
        return Status(State.FAILED, "it was cancelled or killed")

    def logs(self, out: Path) -> str:
        return (out / _LOG).read_text(errors="replace") if (out / _LOG).exists() else ""

    def cancel(self) -> None:
        _slurm("scancel", *self._where(), self.id)

    def fetch(self, out: Path) -> None:
        """The job wrote straight into `out`."""

    def _where(self) -> list[str]:
        return [f"--clusters={self.cluster}"] if self.cluster else []


def _slurm(*command: str, script: str = "") -> str:
    # A user's standing filters, such as SQUEUE_PARTITION, would hide the job.
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("SQUEUE_", "SCANCEL_"))
    }
    try:
        done = subprocess.run(command, input=script, capture_output=True, text=True, env=environment)
    except FileNotFoundError:
        raise SetupError(
            f"`{command[0]}` is not on the PATH: run this on a login node of the cluster."
        ) from None
    if done.returncode:
        raise SetupError(f"Slurm refused the request.\n{done.stderr.strip()}")
    return done.stdout
