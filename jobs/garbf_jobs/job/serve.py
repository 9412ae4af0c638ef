"""The `[serve]` table of a job file."""

from pydantic import BaseModel, ConfigDict, Field


class ServeSpec(BaseModel):
    """Settings and limits of `garbf serve` and `garbf stream`."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    coverage: float = Field(default=0.9, gt=0, lt=1)
    """The share of values that each answer's interval should hold."""
    checkpoint_seconds: float = Field(default=30.0, gt=0)
    """The least pause between checkpoints. A restart replays the log since the last one."""
    max_body_bytes: int = Field(default=16 * 2**20, gt=0, le=2**30)
    """The largest request body."""
    max_batch: int = Field(default=250_000, gt=0, le=10**7)
    """The most samples in one request."""
    max_id_bytes: int = Field(default=256, gt=0)
    """The longest stream id, in bytes of UTF-8."""
    max_streams: int | None = Field(default=None, gt=0, lt=2**31)
    """The most streams. By default, as many as fit in half of this machine's memory, up to a million."""
    max_gap: int = Field(default=1_000_000, ge=0, le=10**8)
    """The most samples that the `seq` numbers of one request may skip, over all its streams."""
    max_steps: int = Field(default=10_000, gt=0)
    """The most future values that one request may ask for."""
    max_backlog: int = Field(default=1_000_000, gt=0)
    """The number of samples waiting for one worker at which further requests are refused."""
