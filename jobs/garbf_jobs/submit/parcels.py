"""Files on their way to and from a Ray cluster that shares no disk with this machine.

Outward, they go in a zip file that mirrors their paths here. Ray's Jobs API has no download, so
homeward, `python -m garbf_jobs.submit.parcels FOLDER` prints them into the log of a job.
"""

import base64
import json
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from garbf.errors import InputError, SetupError

if TYPE_CHECKING:
    from garbf_jobs.job import Job

MAX_UPLOAD = 100 << 20  # the most that Ray's job server accepts
_MIRROR = "garbf-mirror"
_MARK = "garbf-parcel "


def pack_job(job: "Job", path: Path, parcel: Path, with_data: bool) -> tuple[str, list[str]]:
    """Zip the job with its classes and data. Returns its file's name and the settings it needs there."""
    from garbf_jobs.data.files import find_files

    home = _mirrored(job.folder)
    settings: dict[str, object] = {"name": job.name, "folder": str(home), "cluster.backend": "ray"}
    with zipfile.ZipFile(
        parcel, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.write(path, job_file := f"job{path.suffix}")
        archive.mkdir(str(home))
        for name, source in job.user_code().files.items():
            archive.writestr(str(home / name), source)
        if with_data and job.data and job.data.path:
            files = find_files(job.data, job.folder)
            # Numbers seldom shrink tenfold, so larger data is refused without the wait.
            _check_size(sum(file.stat().st_size for file in files) // 10)
            for file in files:
                archive.write(file, _mirrored(file))
            patterns = [job.data.path] if isinstance(job.data.path, str) else job.data.path
            expanded = (Path(os.path.expandvars(pattern)).expanduser() for pattern in patterns)
            settings["data.path"] = [os.path.relpath(job.folder / each, job.folder) for each in expanded]
    _check_size(parcel.stat().st_size)
    return job_file, [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]


def _mirrored(path: Path) -> Path:
    return Path(_MIRROR, os.path.normpath(path).lstrip("/"))


def _check_size(size: int) -> None:
    if size >= MAX_UPLOAD:
        raise InputError(
            f"The job's data is over the {MAX_UPLOAD >> 20} MiB that Ray accepts, even compressed. "
            "Copy it to the cluster's head, set `data.path` to where it is there, and add --remote-data."
        )


def print_results(folder: Path) -> None:
    with tempfile.TemporaryFile() as parcel:
        with zipfile.ZipFile(parcel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in folder.glob("[!.]*"):
                archive.write(file, file.name)
        parcel.seek(0)
        while block := parcel.read(1 << 18):
            print(_MARK + base64.b64encode(block).decode())


def receive_results(log: Iterable[str], out: Path) -> None:
    """Add what `print_results` printed to `out`, which does not change unless it all arrived whole."""
    from garbf_jobs.results.folder import JOURNAL, claim, publishing

    with claim(out) as journal, tempfile.TemporaryDirectory(prefix=".fetch-", dir=out) as folder:
        arrived = Path(folder)
        _extract(log, arrived)
        if not (arrived / JOURNAL).exists():
            raise SetupError(f"The job left no results. `garbf logs {out}` may say why.")
        journal.absorb(arrived / JOURNAL)
        if (arrived / "run.json").exists():
            with publishing(out) as draft:
                arrived.replace(draft)


def _extract(log: Iterable[str], folder: Path) -> None:
    try:
        with tempfile.TemporaryFile() as parcel:
            parcel.writelines(base64.b64decode(line[len(_MARK) :]) for line in log if line.startswith(_MARK))
            with zipfile.ZipFile(parcel) as archive:
                archive.extractall(folder)
    except (ValueError, zipfile.BadZipFile) as error:
        raise SetupError(f"The results arrived damaged ({error}): fetch them again.") from error
    # The winning job must name the files here, not their copies on the cluster.
    for job_file in folder.glob("*.toml"):
        job_file.write_bytes(re.sub(rb'"[^"\n]*/%b(?=/)' % _MIRROR.encode(), b'"', job_file.read_bytes()))


if __name__ == "__main__":
    print_results(Path(sys.argv[1]))
