"""Submission through Ray's Jobs API. The job runs on the head, and its results stay there until fetched."""

import io
import logging
import os
import secrets
import shlex
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self
from unittest.mock import patch

from garbf.errors import InputError, SetupError
from garbf_cluster.runtime import token_error
from garbf_jobs.job import Job
from garbf_jobs.submit import parcels
from garbf_jobs.submit.submission import State, Status, Submission, set_options

if TYPE_CHECKING:
    from ray.job_submission import JobSubmissionClient

_STATES = {"PENDING": State.QUEUED, "RUNNING": State.RUNNING, "STOPPED": State.CANCELLED}


class RayJob(Submission):
    scheduler: Literal["ray"] = "ray"
    url: str
    results: str
    """The folder under ~/garbf-results on the head. Submitting again reuses it, and so resumes."""

    @classmethod
    def send(
        cls,
        job: Job,
        path: Path,
        overrides: Sequence[str],
        url: str,
        with_data: bool,
        earlier: Submission | None,
    ) -> Self:
        name = f"garbf-{secrets.token_hex(8)}"
        sent = cls(id=name, url=url, results=earlier.results if isinstance(earlier, RayJob) else name)
        with tempfile.TemporaryDirectory() as folder:
            parcel = Path(folder, "job.zip")
            job_file, settings = parcels.pack_job(job, path, parcel, with_data)
            options = shlex.join(set_options([*overrides, *settings, "cluster.address=auto"]))
            with sent._client() as client:
                client.submit_job(
                    submission_id=name,
                    entrypoint=f"python -m garbf_jobs run {job_file} --out {sent._out()} {options}",
                    runtime_env={"working_dir": str(parcel)},
                )
        return sent

    def status(self, out: Path) -> Status:
        with self._client() as client:
            try:
                job = client.get_job_info(self.id)
            except RuntimeError as error:
                if "status code 404" not in str(error):
                    raise
                return Status(State.FAILED, "the cluster no longer knows it, as after a restart")
        state = _STATES.get(job.status) or State.after(job.driver_exit_code)
        return Status(state, (job.message or "").partition("\n")[0] if state is State.FAILED else "")

    def logs(self, out: Path) -> str:
        with self._client() as client:
            return str(client.get_job_logs(self.id))

    def cancel(self) -> None:
        with self._client() as client:
            client.stop_job(self.id)

    def fetch(self, out: Path) -> None:
        with self._client() as client:
            courier = client.submit_job(entrypoint=f"python -m {parcels.__name__} {self._out()}")
            while not (status := client.get_job_status(courier)).is_terminal():
                time.sleep(0.2)
            log = client.get_job_logs(courier)
            client.delete_job(courier)
        if status != "SUCCEEDED":
            raise SetupError(f"The cluster could not send the results:\n{log[-1000:]}")
        parcels.receive_results(io.StringIO(log), out)

    def _out(self) -> str:
        return f'"$HOME"/garbf-results/{shlex.quote(self.results)}'

    @contextmanager
    def _client(self) -> Iterator["JobSubmissionClient"]:
        from ray.exceptions import AuthenticationError
        from ray.job_submission import JobSubmissionClient

        if not self.url.startswith(("http://", "https://")):
            raise InputError(
                f"--ray takes the URL of the head's dashboard, such as http://head:8265, not {self.url}"
            )
        logging.getLogger("ray.dashboard").setLevel(logging.ERROR)
        try:
            # Ray prefers this variable, and then RAY_ADDRESS, to the address that it is given.
            with patch.dict(os.environ, RAY_API_SERVER_ADDRESS=self.url):
                client = JobSubmissionClient(self.url)
            yield client
        except AuthenticationError as error:
            raise token_error(self.url) from error
        except (OSError, RuntimeError, ValueError) as error:
            raise SetupError(f"Ray's job server at {self.url}: {error}") from error
