"""Scores on their way between the board and the journal, where they are known by what they depend on."""

import numpy as np
import pyarrow as pa

from garbf.arrays import Integers
from garbf_jobs.results.journal import Journal
from garbf_jobs.sweep.board import Board, Index, slots_of
from garbf_jobs.sweep.trials import Trial


class Archive:
    def __init__(self, board: Board, journal: Journal) -> None:
        self._board, self._journal = board, journal
        self.fingerprints = board.plan.fingerprints()
        self._series = Index(self.fingerprints)
        self._identities = np.zeros(board.shape[:2], np.int64)

        # Which of the earlier batches hold which settings, so that a round reads only those that it needs.
        numbers = journal.numbers("scores")
        held = [np.unique(journal.batch(number)["identity"]) for number in numbers]
        self._held = np.concatenate([np.zeros(0, np.int64), *held])
        self._holders = np.repeat(np.array(numbers, np.int64), list(map(len, held)))

    def recall(self, trials: list[Trial], goals: Integers) -> int:
        """Put the scores that earlier runs took at `goals` on the board, and count those that it lacked."""
        board, slots, horizons = self._board, slots_of(trials), self._board.shape[1]
        self._identities[slots] = [board.plan.identities(trial) for trial in trials]
        settings, lacking = Index(self._identities[slots].ravel()), board["steps"][slots] != goals
        for number in np.unique(self._holders[settings.find(self._held) >= 0]).tolist():
            scores = self._journal.batch(number)
            place, series = settings.find(scores["identity"]), self._series.find(scores["fingerprint"])
            trial, horizon = np.divmod(place, horizons)
            fits = (place >= 0) & (series >= 0) & (goals[horizon, series] == scores["steps"].to_numpy())
            board.record((slots[trial] * horizons + horizon)[fits], series[fits], scores.filter(fits))
        return int((lacking & (board["steps"][slots] == goals) & board.scorable).sum())

    def commit(self, batches: list[tuple[str, pa.RecordBatch]]) -> None:
        """Store the rows of trials that have been through `recall`."""
        self._journal.append(
            [(name, self._enter(rows) if name == "scores" else rows) for name, rows in batches]
        )

    def _enter(self, scores: pa.RecordBatch) -> pa.RecordBatch:
        settings, series = scores["setting"].to_numpy(), scores["series"].to_numpy()
        self._board.record(settings, series, scores)
        # Places in the plan and the data mean nothing to a later run.
        return (
            scores.drop_columns(["setting", "series"])
            .append_column("identity", pa.array(self._identities.reshape(-1)[settings]))
            .append_column("fingerprint", pa.array(self.fingerprints[series]))
        )
