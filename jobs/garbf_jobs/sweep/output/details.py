"""The tables that follow results over time. Their rows come from the journal."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from garbf.arrays import Integers
from garbf_jobs.data.spill import release
from garbf_jobs.results.journal import Journal
from garbf_jobs.sweep.board import Board, Index, slots_of
from garbf_jobs.sweep.output.parquet import ROW_GROUP, nullable, texts_at, write_parts
from garbf_jobs.sweep.showcase import Showcase


def write_details(folder: Path, board: Board, shown: Showcase, journal: Journal) -> None:
    listed = slots_of([trial for trial in board.plan.trials if trial.number >= 0])
    for name in ("windows", "forecasts", "facts", "curves", "excerpts"):
        if journal.numbers(name):
            drawn = name in ("curves", "excerpts")
            chosen = (slots_of(shown.trials), shown.series) if drawn else (listed, np.arange(board.shape[2]))
            write_parts(folder / f"{name}.parquet", _Details(board, *chosen).parts(journal.read(name)))


class _Details:
    """Picks the rows that go with certain scores, and names their trial, series and horizon."""

    def __init__(self, board: Board, slots: Integers, series: Integers) -> None:
        self._board, self._plan = board, board.plan
        chosen = np.ix_(slots, np.arange(board.shape[1]), series)
        self._places = np.ravel_multi_index(chosen, board.shape).ravel()
        self._attempts = Index(board["attempt"][chosen].ravel())
        self._numbers = np.array([trial.number for trial in board.plan.trials])
        self._names = pa.array(board.plan.data.names, pa.string())

    def parts(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        held: list[pa.RecordBatch] = []
        count = 0
        for batch in batches:
            found = self._attempts.find(batch["attempt"])
            if (wanted := found >= 0).any():
                held.append(
                    batch.filter(wanted).set_column(0, "place", pa.array(self._places[found[wanted]]))
                )
                count += len(held[-1])
            if count >= ROW_GROUP:
                yield self._named(pa.Table.from_batches(held))
                held, count = [], 0
        if held:
            yield self._named(pa.Table.from_batches(held))

    def _named(self, table: pa.Table) -> pa.Table:
        plan, places = self._plan, table["place"].to_numpy()
        slots, which, series = np.unravel_index(places, self._board.shape)
        trials, horizons = self._numbers[slots], np.array(plan.horizons)[which]
        order = np.lexsort((horizons, series, trials))
        # Halving may have stopped a trial that an earlier run, among other trials, took further.
        order = order[(_last_seen(table, horizons) < self._board["steps"].take(places))[order]]
        table, series = table.drop_columns("place").take(order), series[order]
        columns = {
            "trial": trials[order],
            "series": texts_at(self._names, series),
            "horizon": horizons[order],
        }
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name == "forecast":
                columns["actual"] = self._actual(series, table["index"].to_numpy())
            if name != "n_diverged" and (name != "coverage" or plan.scoring.coverage):
                columns[name] = nullable(column.to_numpy()) if pa.types.is_floating(column.type) else column
        return pa.table(columns)

    def _actual(self, series: Integers, index: Integers) -> pa.Array:
        data = self._plan.data
        actual = data.values.take(data.offsets[series] + index, mode="clip")
        release(data.values)
        return pa.array(actual, mask=(index >= self._plan.lengths[series]) | ~np.isfinite(actual))


def _last_seen(table: pa.Table, horizons: Integers) -> Integers:
    """For each row, the position of the newest sample that it depends on."""
    if "stop" in table.column_names:
        return np.asarray(table["stop"], np.int64) - 1
    return np.asarray(table["index"], np.int64) - (horizons if "forecast" in table.column_names else 0)
