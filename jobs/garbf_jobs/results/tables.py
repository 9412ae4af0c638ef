"""Writes the Parquet files of an output folder."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from garbf.arrays import Integers
from garbf.metrics import METRICS
from garbf_jobs.data.spill import release
from garbf_jobs.results.journal import FORMAT, Journal
from garbf_jobs.sweep.board import Board, Index, slots_of
from garbf_jobs.sweep.ranking import Ranking
from garbf_jobs.sweep.showcase import Showcase
from garbf_jobs.sweep.trials import Trial

_METADATA = {"garbf_format": str(FORMAT)}
_ROW_GROUP = 1 << 18


def write(
    folder: Path, board: Board, ranking: Ranking, shown: Showcase, journal: Journal
) -> tuple[pa.Table, pa.Table]:
    """Return the metrics and the ranking."""
    trials = sorted(board.plan.trials, key=lambda trial: abs(trial.number))
    whole = {
        "metrics": _metrics(board, [trial for trial in trials if trial.number >= 0]),
        "baselines": _metrics(board, board.plan.baselines),
        "ranking": ranking.table().replace_schema_metadata(_METADATA),
    }
    for name, table in whole.items():
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=_ROW_GROUP)

    listed = board["attempt"] * (np.isin(np.arange(board.shape[0]), _listed_slots(trials)))[:, None, None]
    drawn = np.zeros_like(listed)
    chosen = np.ix_(slots_of(shown.trials), np.arange(board.shape[1]), shown.series)
    drawn[chosen] = board["attempt"][chosen]
    for attempts, names in ((listed, ("windows", "forecasts", "facts")), (drawn, ("curves", "excerpts"))):
        details = _Details(board, attempts)
        for name in names:
            _write_parts(folder / f"{name}.parquet", details.parts(journal.read(name)))
    return whole["metrics"], whole["ranking"]


def _listed_slots(trials: list[Trial]) -> Integers:
    return slots_of([trial for trial in trials if trial.number >= 0])


def _metrics(board: Board, trials: list[Trial]) -> pa.Table:
    plan, slots = board.plan, slots_of(trials)

    def rows(cube: NDArray[Any]) -> NDArray[Any]:
        return cube.transpose(0, 2, 1).ravel()  # by trial, then series, then horizon

    trial, series, horizon = np.indices((len(trials), board.shape[2], board.shape[1]), np.int32).reshape(
        3, -1
    )
    codes, texts = board.statuses(trials)
    scores = [*METRICS, *(["coverage"] if plan.scoring.coverage else [])]
    columns = {
        "trial": np.array([each.number for each in trials], np.int64)[trial],
        "model": _texts([each.spec.kind for each in trials], trial),
        "params": _texts([each.params for each in trials], trial),
        "series": _texts(plan.data.names, series),
        "horizon": np.array(plan.horizons)[horizon],
        "status": _texts(texts, rows(codes)),
        **{name: _nullable(rows(board[name][slots])) for name in ("n_scored", "n_gaps", *scores)},
        **{
            span: _nullable(rows(board[f"{span}_{board.metric}"][slots])) for span in ("selection", "holdout")
        },
        "seconds": _nullable(rows(board["seconds"][slots])),
        "us_per_step": _nullable(rows(1e6 * board["seconds"][slots] / board["steps"][slots])),
    }
    return pa.table(columns, metadata=_METADATA)


def _texts(texts: list[str], places: NDArray[Any]) -> pa.ChunkedArray:
    """In chunks, as one Arrow array holds at most 2 GB of text."""
    distinct = pa.array(texts, pa.string())
    parts = np.array_split(places, len(places) // _ROW_GROUP + 1)
    return pa.chunked_array([distinct.take(part) for part in parts])


def _nullable(values: NDArray[Any]) -> pa.Array:
    return pa.array(values, from_pandas=True)


class _Details:
    """Picks from the journal the rows of certain attempts, and names their trial, series and horizon."""

    def __init__(self, board: Board, attempts: Integers) -> None:
        self._plan, self._shape = board.plan, board.shape
        self._attempts, self._steps = Index(attempts.ravel()), board["steps"]
        self._numbers = np.array([trial.number for trial in board.plan.trials])

    def parts(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        held: list[pa.RecordBatch] = []
        count = 0
        for batch in batches:
            places = self._attempts.find(batch["attempt"])
            if (found := places >= 0).any():
                held.append(batch.set_column(0, "place", pa.array(places)).filter(found))
                count += len(held[-1])
            if count >= _ROW_GROUP:
                yield self._named(pa.Table.from_batches(held))
                held, count = [], 0
        if held:
            yield self._named(pa.Table.from_batches(held))

    def _named(self, table: pa.Table) -> pa.Table:
        plan = self._plan
        slot, horizon, series = np.unravel_index(table["place"].to_numpy(), self._shape)
        order = np.lexsort((horizon, series, self._numbers[slot]))
        # Halving may have stopped a trial that an earlier run, of other trials, took further.
        ahead = np.array(plan.horizons)[horizon] * ("forecast" in table.column_names)
        last = (
            table["index"].to_numpy() - ahead
            if "index" in table.column_names
            else table["stop"].to_numpy() - 1
        )
        order = order[(last < self._steps[slot, horizon, series])[order]]
        table, series = table.drop_columns("place").take(order), series[order]
        columns = {
            "trial": self._numbers[slot[order]],
            "series": _texts(plan.data.names, series),
            "horizon": np.array(plan.horizons)[horizon[order]],
        }
        for name in table.column_names:
            if name == "forecast":
                index = table["index"].to_numpy()
                actual = plan.data.values.take(plan.data.offsets[series] + index, mode="clip")
                columns["actual"] = pa.array(
                    actual, mask=(index >= plan.lengths[series]) | ~np.isfinite(actual)
                )
                release(plan.data.values)
            if name != "n_diverged" and (name != "coverage" or plan.scoring.coverage):
                column = table[name]
                columns[name] = _nullable(column.to_numpy()) if pa.types.is_floating(column.type) else column
        return pa.table(columns, metadata=_METADATA)


def _write_parts(path: Path, parts: Iterator[pa.Table]) -> None:
    """With no parts there is no file."""
    with ExitStack() as stack:
        writer = None
        for part in parts:
            writer = writer or stack.enter_context(pq.ParquetWriter(path, part.schema))
            writer.write_table(part)
