"""Reads back what `garbf submit` recorded."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from garbf.errors import InputError
from garbf_jobs.submit.ray_jobs import RayJob
from garbf_jobs.submit.slurm import SlurmJob
from garbf_jobs.submit.submission import Submission

_RECEIPT: TypeAdapter[Submission] = TypeAdapter(
    Annotated[RayJob | SlurmJob, Field(discriminator="scheduler")]
)


def read_receipt(out: Path) -> Submission:
    path = out / Submission.RECEIPT
    try:
        return _RECEIPT.validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"No job was submitted with --out {out}.") from None
    except ValidationError:
        raise InputError(f"{path} is damaged, or from a later version of garbf.") from None


def finished_earlier(out: Path) -> Submission | None:
    """The folder's last submission, if any. One that is still active is refused."""
    if not (out / Submission.RECEIPT).exists():
        return None
    earlier = read_receipt(out)
    if (state := earlier.status(out).state).is_active:
        raise InputError(f"Job {earlier.id} is still {state} for {out}: wait, or run `garbf cancel {out}`.")
    return earlier
