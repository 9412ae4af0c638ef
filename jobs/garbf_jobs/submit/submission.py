"""A submitted job, as recorded in its output folder."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from pydantic import BaseModel

from garbf.files import replacing
from garbf_jobs.exits import Exit

FOLDER = "submission"
"""Where an output folder keeps what concerns the submission rather than the results."""


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    PARTIAL = "finished with failed trials"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @classmethod
    def after(cls, exit_code: int | None) -> "State":
        return {0: cls.SUCCEEDED, Exit.PARTIAL: cls.PARTIAL}.get(
            -1 if exit_code is None else exit_code, cls.FAILED
        )

    @property
    def is_active(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


class Status(NamedTuple):
    state: State
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.state} ({self.detail})" if self.detail else self.state


class Submission(BaseModel, ABC):
    """Each method takes the output folder, which may have moved since the job was sent."""

    RECEIPT: ClassVar[str] = f"{FOLDER}/receipt.json"

    format: Literal[1] = 1
    id: str

    def record(self, out: Path) -> None:
        with replacing(out / self.RECEIPT) as draft:
            draft.write_text(self.model_dump_json(indent=2))

    @abstractmethod
    def status(self, out: Path) -> Status: ...

    @abstractmethod
    def logs(self, out: Path) -> str: ...

    @abstractmethod
    def cancel(self) -> None: ...

    @abstractmethod
    def fetch(self, out: Path) -> None:
        """Bring the results of a job that has ended into `out`."""


def set_options(overrides: Iterable[str]) -> list[str]:
    return [f"--set={override}" for override in overrides]
