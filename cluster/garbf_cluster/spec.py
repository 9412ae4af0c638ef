"""The `[cluster]` table of a job file."""

import os
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class ClusterSpec(BaseModel):
    """Where predictors run, and where their decompositions do."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    backend: Literal["ray", "local"] = "ray"
    """`ray` runs workers as Ray actors; `local` runs in the calling process."""
    workers: int | None = Field(None, ge=1, le=100_000)
    """How many workers. The default is one for each core of the machine or cluster."""
    address: str | None = Field(None, pattern=r"^(auto|[^\s/]+:\d+)$")
    """`HOST:PORT` of a running Ray cluster's head, or `auto`. Without it Ray is embedded."""
    mpi_ranks: int = Field(0, ge=0, le=100_000)
    """How many MPI ranks decompose. With 0 each worker decomposes inline."""
    mpi_launcher: tuple[str, ...] = ()
    """The site's launcher with its options, such as `["srun", "--mpi=pmi2"]`. `-n COUNT` is appended."""
    mpi_hosts: tuple[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], ...] = ()
    """The hosts to spread the ranks over. The pool cannot survive the loss of the first."""
    mpi_timeout: float = Field(60.0, gt=0, le=1e6)
    """Seconds that a rank may take to answer before it counts as hung. A start gets at least a minute."""

    @model_validator(mode="after")
    def _address_needs_ray(self) -> Self:
        if self.address and self.backend != "ray":
            raise ValueError('`address` names a Ray cluster: remove it, or set backend = "ray"')
        return self


def usable_cores() -> int:
    """The cores of this machine that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
