"""The table with a row for each trial, series and horizon."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from garbf.metrics import METRICS
from garbf_jobs.sweep.board import Board, slots_of
from garbf_jobs.sweep.output.parquet import ROW_GROUP, nullable, texts_at, write_parts
from garbf_jobs.sweep.trials import Trial


def write_metrics(path: Path, board: Board, trials: list[Trial]) -> Counter[str]:
    """Return how many rows have each status."""
    statuses: Counter[str] = Counter()
    names = pa.array(board.plan.data.names, pa.string())
    together = max(1, ROW_GROUP // (board.shape[1] * board.shape[2]))

    def parts() -> Iterator[pa.Table]:
        for first in range(0, max(len(trials), 1), together):
            part = _metrics(board, trials[first : first + together], names)
            statuses.update(
                {row["values"]: row["counts"] for row in part["status"].value_counts().to_pylist()}
            )
            yield part

    write_parts(path, parts())
    return statuses


def _metrics(board: Board, trials: list[Trial], names: pa.Array) -> pa.Table:
    plan, slots = board.plan, slots_of(trials)

    def rows(cube: NDArray[Any]) -> NDArray[Any]:
        return cube.transpose(0, 2, 1).ravel()  # by trial, then series, then horizon

    def column(name: str) -> NDArray[Any]:
        return rows(board[name][slots])

    trial, series, horizon = np.indices((len(trials), board.shape[2], board.shape[1])).reshape(3, -1)
    codes, statuses = board.statuses(trials)
    scores = [*METRICS, *(["coverage"] if plan.scoring.coverage else [])]
    return pa.table(
        {
            "trial": np.array([each.number for each in trials], np.int64)[trial],
            "model": texts_at(pa.array([each.spec.kind for each in trials], pa.string()), trial),
            "params": texts_at(pa.array([each.params for each in trials], pa.string()), trial),
            "series": texts_at(names, series),
            "horizon": np.array(plan.horizons)[horizon],
            "status": texts_at(pa.array(statuses), rows(codes)),
            **{name: nullable(column(name)) for name in ("n_scored", "n_gaps", *scores)},
            **{span: nullable(column(f"{span}_{board.metric}")) for span in ("selection", "holdout")},
            "seconds": nullable(column("seconds")),
            "us_per_step": nullable(1e6 * column("seconds") / column("steps")),
        }
    )
