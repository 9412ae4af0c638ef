"""Reads from an output folder only the rows that the report needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from garbf.arrays import Floats
from garbf.errors import InputError
from garbf_jobs.job.tables import EvaluateSpec
from garbf_jobs.report.words import METRIC_NAMES
from garbf_jobs.results.journal import FORMAT

_REDO = "The same `garbf run` command writes it again."


class _Stamp(BaseModel):
    format: int


class _Shown(BaseModel):
    trials: list[int]
    series: list[str]


class _Data(BaseModel):
    series: int
    samples: int
    covariates: list[str]
    notes: list[str]
    fingerprint: str


class _Job(BaseModel):
    evaluate: EvaluateSpec


class _Cost(BaseModel):
    wall_seconds: float
    model_seconds: float
    reused_results: int
    workers: int
    workers_lost: int


class _Pool(BaseModel):
    decompositions_per_rank: list[int]
    waited_seconds: float


class Summary(BaseModel):
    """What the report uses of `run.json`. The rest of the job, with its paths and addresses, stays out."""

    version: str
    finished: datetime
    name: str
    higher_is_better: bool
    winner: int | None
    reference: int | None
    statuses: dict[str, int]
    shown: _Shown
    data: _Data
    cost: _Cost
    pool: _Pool
    job: _Job


class Trial(NamedTuple):
    """A row of the ranking."""

    rank: int | None
    trial: int
    model: str
    label: str
    params: str
    baseline: bool
    status: str
    selection: float | None
    holdout: float | None
    skill: float | None
    skill_low: float | None
    skill_high: float | None
    us_per_step: float | None
    coverage: float | None = None


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.summary = folder, _read_summary(folder)
        self.settings = self.summary.job.evaluate
        self.metric = METRIC_NAMES[self.settings.metric]
        self.judged = "holdout" if self.settings.holdout else "selection"
        """The column on which trials are compared with the baseline."""
        with self._open("ranking", ["model", "status"]) as file:
            names = [name for name in Trial._fields if name != "coverage" or self.settings.coverage]
            self.ranking = file.read(names, use_threads=False).select(names).unify_dictionaries()
        self.numbers = self.column("trial")
        self.listed = int((self.numbers >= 0).sum())
        """The number of the job's own trials."""
        self.winner, self.reference = (
            None if number is None else self.numbered([number])[0]
            for number in (self.summary.winner, self.summary.reference)
        )

    def column(self, name: str) -> NDArray[Any]:
        """Of the ranking, with NaN for null."""
        values: NDArray[Any] = self.ranking[name].to_numpy()
        return values

    def codes(self, name: str) -> tuple[NDArray[np.int32], list[str]]:
        """The ranking's `model` or `status`, as places in a list of texts."""
        column = self.ranking[name].combine_chunks()
        return column.indices.to_numpy(), column.dictionary.to_pylist()

    def having(self, status: str) -> NDArray[np.bool_]:
        """Where the ranking's status begins so."""
        codes, texts = self.codes("status")
        return np.array([text.startswith(status) for text in texts])[codes]

    def at(self, places: Sequence[int] | NDArray[Any]) -> list[Trial]:
        return [Trial(**row) for row in self.ranking.take(np.asarray(places, np.int64)).to_pylist()]

    def numbered(self, numbers: Sequence[int]) -> list[Trial]:
        """These trials, best first."""
        found = self.at(np.flatnonzero(np.isin(self.numbers, numbers)))
        if len(found) < len(set(numbers)):
            raise InputError(f"The files in {self.folder} are from different runs. {_REDO}")
        return found

    @cached_property
    def shown(self) -> list[Trial]:
        """The trials that have curves and excerpts: the winner first, and the baselines last."""
        trials = self.numbered(self.summary.shown.trials)
        return sorted(trials, key=lambda trial: (trial != self.winner, trial.baseline))

    @property
    def extremes(self) -> dict[str, str]:
        """The winner's best and worst series, each with what to call it."""
        names = self.summary.shown.series
        if len(names) < 2:
            return dict.fromkeys(names, "Series")
        return {names[0]: "Best series", names[-1]: "Worst series"}

    def losses(self, scores: Floats) -> Floats:
        return -scores if self.summary.higher_is_better else scores

    def has(self, table: str) -> bool:
        return (self.folder / f"{table}.parquet").exists()

    def rows(self, table: str, columns: Sequence[str], **among: Sequence[Any]) -> pa.Table:
        """The rows whose keys are among these values. Other rows cost little, and no memory."""
        with self._open(table) as file:
            parts = [file.schema_arrow.empty_table().select(columns)]
            for group in range(file.num_row_groups):
                if _may_hold(file.metadata.row_group(group), among["trial"]):
                    keys = file.read_row_group(group, list(among), use_threads=False)
                    wanted = np.logical_and.reduce(
                        [pc.is_in(keys[key], pa.array(values)).to_numpy() for key, values in among.items()]
                    )
                    if wanted.any():
                        rows = file.read_row_group(group, columns, use_threads=False)
                        parts.append(rows.select(columns).filter(wanted))
            return pa.concat_tables(parts)

    def scan(self, table: str, columns: list[str]) -> Iterator[pa.RecordBatch]:
        """Every result, a part at a time, with the series and status as dictionaries."""
        with self._open(table, ["series", "status"]) as file:
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group, columns, use_threads=False).to_batches()

    @contextmanager
    def _open(self, table: str, dictionaries: list[str] | None = None) -> Iterator[pq.ParquetFile]:
        """Reads are small, and on a busy machine threads cost more than they save."""
        path = self.folder / f"{table}.parquet"
        try:
            with path.open("rb") as source:
                yield pq.ParquetFile(source, read_dictionary=dictionaries, pre_buffer=False)
        except FileNotFoundError:
            raise InputError(f"{path} is missing. {_REDO}") from None
        except (pa.ArrowInvalid, KeyError, OSError) as error:
            raise InputError(f"{path} cannot be read ({error}). {_REDO}") from None


def floats(table: pa.Table, name: str) -> Floats:
    """A column in one piece, with NaN for null."""
    return np.ascontiguousarray(table[name].to_numpy(), np.float64)


def _may_hold(group: pq.RowGroupMetaData, trials: Sequence[int]) -> bool:
    first = group.column(0)
    if first.path_in_schema != "trial" or not first.is_stats_set:
        return True
    return any(first.statistics.min <= trial <= first.statistics.max for trial in trials)


def _read_summary(folder: Path) -> Summary:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{folder} holds no finished run: give the folder that `garbf run` wrote to")
    content = path.read_bytes()
    try:
        if (found := _Stamp.model_validate_json(content).format) != FORMAT:
            raise InputError(f"{folder} has format {found}, and this garbf reads {FORMAT}")
        return Summary.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(f"{path} cannot be read ({cause}). {_REDO}") from None
