"""Fills the board: from the journal where a result is known, and from the workers where it is not."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from garbf.arrays import Integers
from garbf_cluster.spec import usable_cores
from garbf_cluster.sweep.crew import KEPT_PAGES, hire
from garbf_cluster.sweep.pages import PAGE
from garbf_cluster.sweep.scheduler import FIRST_PIECE, Delivery, Scheduler
from garbf_cluster.sweep.task import Task
from garbf_cluster.sweep.worker import decomposes
from garbf_jobs.results.journal import Journal
from garbf_jobs.sweep.board import Board, Index, slots_of
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.trials import Trial

Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, and its samples done and due."""

_MOST_SERIES = 512  # in a task
# Sketches are cheaper to keep than to make again for the winner, in a small job and on a long series.
_SMALL_JOB, _LONG_SERIES = 2000, 1 << 15


class Evaluator:
    def __init__(self, plan: Plan, journal: Journal, stack: ExitStack, progress: Progress) -> None:
        """Workers start when they are first needed, and last as long as `stack`."""
        self._plan, self._journal, self._stack, self._progress = plan, journal, stack, progress
        self.board = Board(plan)
        self.fingerprints = plan.fingerprints()
        self.scheduler: Scheduler | None = None
        self.reused = self.samples = 0
        self._identities = np.zeros(self.board.shape[:2], np.int64)
        self._deadline = time.monotonic() + (plan.job.limits.job_seconds or math.inf)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def evaluate(self, trials: list[Trial], stage: str, share: float | None = None) -> None:
        """Score `trials` to the end of every series, or on a `share` of the targets that select."""
        plan, board = self._plan, self.board
        trials = list({trial.slot: trial for trial in trials}.values())
        slots = slots_of(trials)
        goals = np.array(
            [plan.scoring.reach(plan.lengths, h, share) if share else plan.lengths for h in plan.horizons]
        )
        self._identities[slots] = [plan.identities(trial) for trial in trials]
        self._recall(slots, goals)
        due = board.scorable & (board["steps"][slots] != goals) & (board.cause[slots] == 0)
        self._run(trials, due, goals, stage, sketch=board.cause.size <= _SMALL_JOB)

    def sketch(self, trials: list[Trial], series: Integers) -> None:
        """Make the sketches that these trials lack on these series."""
        slots, goals = slots_of(trials), np.broadcast_to(self._plan.lengths, self.board.shape[1:])
        due = (self.board["steps"][slots] == goals) & self.board.scorable & ~self.board["sketched"][slots]
        due &= np.isin(np.arange(self.board.shape[2]), series)
        self._run(trials, due, goals, "sketches for the report", sketch=True, limited=False)

    def _recall(self, slots: Integers, goals: Integers) -> None:
        horizons = self.board.shape[1]
        settings, prints = Index(self._identities[slots].ravel()), Index(self.fingerprints)
        known = self.board["steps"][slots] == goals
        for scores in self._journal.read("scores", earlier=True):
            place, series = settings.find(scores["identity"]), prints.find(scores["fingerprint"])
            fits = (
                (place >= 0) & (series >= 0) & (goals[place % horizons, series] == scores["steps"].to_numpy())
            )
            if fits.any():
                setting = slots[place // horizons] * horizons + place % horizons
                self.board.record(setting[fits], series[fits], scores.filter(fits))
        self.reused += int(((self.board["steps"][slots] == goals) & ~known & self.board.scorable).sum())

    def _run(
        self,
        trials: list[Trial],
        due: NDArray[np.bool_],
        goals: Integers,
        stage: str,
        sketch: bool,
        limited: bool = True,
    ) -> None:
        if not due.any() or self.out_of_time:
            return
        self._progress(stage, 0, 1)
        scheduler = self.scheduler = self.scheduler or self._start()
        horizons = self.board.shape[1]
        scheduler.shelf.keep_only({trial.slot * horizons + h for trial in trials for h in range(horizons)})
        reached = self.board["steps"][slots_of(trials)]
        done, total = 0, int(np.where(reached < goals, goals - reached, goals).sum(where=due))
        for delivery in scheduler.run(self._tasks(trials, due, goals, sketch, limited), total):
            self._commit(delivery)
            done += delivery.samples
            self._progress(stage, min(done, total), total)
        self.samples += done

    def _start(self) -> Scheduler:
        plan = self._plan
        crew = self._stack.enter_context(hire(plan.job.cluster, plan.scoring, plan.code, plan.source))
        if self.reused:
            logging.getLogger("garbf").info("Reusing %s results from an earlier run.", f"{self.reused:,}")
        return Scheduler(
            crew, plan.source, plan.scoring, plan.job.limits.trial_seconds or math.inf, self._deadline
        )

    def _commit(self, delivery: Delivery) -> None:
        batches = [(name, batch) for tables in delivery.tables for name, batch in tables.items()]
        for place, (name, batch) in enumerate(batches):
            if name == "scores":
                settings, series = batch["setting"].to_numpy(), batch["series"].to_numpy()
                self.board.record(settings, series, batch)
                # Places in the plan and the data mean nothing to a later run.
                named = batch.drop_columns(["setting", "series"])
                named = named.append_column("identity", pa.array(self._identities.reshape(-1)[settings]))
                batches[place] = name, named.append_column("fingerprint", pa.array(self.fingerprints[series]))
        self._journal.append(batches)
        for task, cause in delivery.failures:
            self.board.fail(task.setting, task.series, cause)

    def _tasks(
        self, trials: list[Trial], due: NDArray[np.bool_], goals: Integers, sketch: bool, limited: bool
    ) -> Iterator[Task]:
        """All trials take a stretch of the data while the nodes hold it, and then the next."""
        plan, offsets = self._plan, self._plan.data.offsets
        stretches = _cuts(offsets[:-1] // (KEPT_PAGES * PAGE * 3 // 4))
        for first, last in pairwise(stretches):
            groups: dict[Any, list[Integers]] = {}
            for place, horizon in np.argwhere(due[:, :, first:last].any(axis=2)).tolist():
                trial, wanted = trials[place], due[place, horizon, first:last]
                model = trial.model(plan.horizons[horizon])
                size = 0 if trial.spec.select_lags is not None else self._group_samples(decomposes(model))
                if (key := (size, wanted.tobytes())) not in groups:
                    groups = {key: _group(first + np.flatnonzero(wanted), offsets, size)}
                for series in groups[key]:
                    lengths, goal = plan.lengths[series], goals[horizon, series]
                    yield Task(
                        setting=trial.slot * len(plan.horizons) + horizon,
                        trial=trial.slot,
                        limited=limited and trial.number >= 0,
                        model=model,
                        select_lags=trial.spec.select_lags,
                        series=series,
                        offsets=offsets[series],
                        lengths=lengths,
                        goal=goal,
                        sketch=sketch or bool(lengths[0] > _LONG_SERIES),
                        start=np.zeros_like(goal),
                        stop=goal,
                    )

    def _group_samples(self, decomposing: bool) -> int:
        """Samples in a task of short series: enough to hide its overhead, few enough to share out."""
        cluster = self._plan.job.cluster
        share = len(self._plan.data.values) * self._plan.capacity // (cluster.workers or usable_cores())
        if decomposing and cluster.mpi_ranks:  # other streams give a worker something to do while one waits
            return min(share // 2, PAGE)
        return min(max(share // 64, 1024), 2 * FIRST_PIECE)


def _group(series: Integers, offsets: Integers, size: int) -> list[Integers]:
    """Neighbours that start within `size` samples of each other. A series longer than that is alone."""
    starts = offsets[series]
    alone = offsets[series + 1] - starts > size
    keys = starts // max(size, 1), np.arange(len(series)) // _MOST_SERIES, alone * (series + 1)
    return [series[first:last] for first, last in pairwise(_cuts(*keys))]


def _cuts(*keys: Integers) -> list[int]:
    """The places at which any key changes, and both ends."""
    return [0, *(np.flatnonzero(np.diff(keys).any(axis=0)) + 1).tolist(), len(keys[0])]
