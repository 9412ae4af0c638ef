"""Job files: which models to run, on what data, scored how, and where."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, ValidationError, model_validator

import garbf
from garbf.errors import InputError
from garbf_cluster.spec import ClusterSpec
from garbf_cluster.user_code import UserCode
from garbf_jobs.data import DataSpec
from garbf_jobs.job.document import apply_override, read_document
from garbf_jobs.job.messages import explain
from garbf_jobs.job.serve import ServeSpec
from garbf_jobs.job.tables import EvaluateSpec, HalvingSpec, LimitsSpec, ModelSpec, Params, Table

if TYPE_CHECKING:
    from garbf.model import Model

MAX_TRIALS = 1_000_000


class Job(Table):
    """A garbf job."""

    name: str = "job"
    """The title of the results. By default, the file's name."""
    folder: Path = Path()
    """Where relative paths start and your own classes are found. By default, the job file's folder."""
    data: DataSpec | None = None
    models: list[ModelSpec] = Field(min_length=1)
    evaluate: EvaluateSpec = EvaluateSpec()
    halving: HalvingSpec | None = None
    limits: LimitsSpec = LimitsSpec()
    cluster: ClusterSpec = Field(default_factory=lambda: ClusterSpec.model_validate({}))
    serve: ServeSpec = ServeSpec()

    def user_code(self) -> UserCode:
        """Import the user's own classes, and gather their source for other processes."""
        kinds = [spec.kind for spec in self.models] + (self.evaluate.baselines or [])
        return UserCode.gather(kinds, self.folder)

    def implied(self, kind: str) -> Params:
        """The parameters that `kind` takes from `[evaluate]` unless it is given its own."""
        return {"season": self.evaluate.season} if kind == "seasonal" and self.evaluate.season > 1 else {}

    def single_model(self) -> "Model":
        """The model of a job that has one trial and one horizon, built as a sweep builds it."""
        spec, horizons = self.models[0], self.evaluate.horizons
        if len(self.models) > 1 or spec.size > 1 or spec.search:
            raise InputError(
                f"Job {self.name!r} must have one model and one setting here. "
                "`garbf run` writes its best setting to winner.toml."
            )
        if len(horizons) > 1:
            raise InputError(
                f"Job {self.name!r} must have one horizon here: add --set evaluate.horizon={horizons[0]}"
            )
        if spec.select_lags is not None:
            raise InputError("`select_lags` needs a whole warm-up in advance: set `lags` in its place.")
        self.user_code()
        return garbf.create(
            spec.kind, horizon=horizons[0], **self.implied(spec.kind) | next(spec.combinations())
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (trials := sum(spec.size for spec in self.models)) > MAX_TRIALS:
            raise ValueError(f"the job has {trials:,} trials, and the limit is {MAX_TRIALS:,}")
        if not self.evaluate.warmup and any(spec.select_lags is not None for spec in self.models):
            raise ValueError("`select_lags` chooses on the warm-up: set `warmup` under [evaluate]")
        return self


def load_job(source: str | os.PathLike[str] | Mapping[str, Any], overrides: Iterable[str] = ()) -> Job:
    """Read and check a job file, or the same tables as a dict. `overrides` are `key=value` strings."""
    if isinstance(source, Mapping):
        label, home, document = "job", Path.cwd(), json.loads(json.dumps(dict(source), default=_plain))
    else:
        path = Path(source)
        label, home, document = str(path), path.absolute().parent, {"name": path.stem} | read_document(path)
    for override in overrides:
        apply_override(document, override)
    try:
        # As JSON, strict mode takes a list for a tuple and text for a path, but never "3" for 3.
        job = Job.model_validate_json(json.dumps(document, default=_plain), strict=True)
    except ValidationError as error:
        raise InputError(f"{label}: {explain(error, Job, document)}") from None
    except (TypeError, RecursionError) as error:
        raise InputError(f"{label}: {error}") from None
    return job.model_copy(update={"folder": (home / job.folder).resolve()})


def _plain(value: Any) -> Any:
    """NumPy values and ranges as Python's own lists and numbers; dates and paths as text."""
    if isinstance(value, range):
        return list(value[: MAX_TRIALS + 1])
    return value.tolist() if hasattr(value, "tolist") else str(value)
