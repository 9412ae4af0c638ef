"""Fills the board: from the journal where a result is known, and from the workers where it is not."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Integers
from garbf_cluster.sweep.crew import hire
from garbf_cluster.sweep.scheduler import Scheduler
from garbf_cluster.sweep.task import Setup
from garbf_jobs.results.journal import Journal
from garbf_jobs.sweep.archive import Archive
from garbf_jobs.sweep.board import Board, slots_of
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.tasks import cut_tasks
from garbf_jobs.sweep.trials import Trial

Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, and its samples done and due."""

_LEAST_SHARE = 1024  # samples of a trial that are worth a worker
_SMALL_JOB = 2000  # results, for all of which sketches are cheaper to keep than to make again for the leaders


class Evaluator:
    def __init__(self, plan: Plan, journal: Journal, stack: ExitStack, progress: Progress) -> None:
        """Workers start when they are first needed, and last as long as `stack`."""
        self._plan, self._stack, self._progress = plan, stack, progress
        self.board = Board(plan)
        self.archive = Archive(self.board, journal)
        self.scheduler: Scheduler | None = None
        self.reused = self.samples = 0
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
        self.reused += self.archive.recall(trials, goals)
        due = board.scorable & (board["steps"][slots] != goals) & (board.cause[slots] == 0)
        self._run(trials, due, goals, stage, sketch=board.cause.size <= _SMALL_JOB)

    def sketch(self, trials: list[Trial], series: Integers) -> None:
        """Make the sketches that these trials lack on these series."""
        slots, goals = slots_of(trials), np.broadcast_to(self._plan.lengths, self.board.shape[1:])
        due = (self.board["steps"][slots] == goals) & self.board.scorable & ~self.board["sketched"][slots]
        due &= np.isin(np.arange(self.board.shape[2]), series)
        self._run(trials, due, goals, "sketches for the report", sketch=True, limited=False)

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
        for delivery in scheduler.run(cut_tasks(self._plan, trials, due, goals, sketch, limited), total):
            self.archive.commit(delivery.batches)
            for task, cause in delivery.failures:
                self.board.fail(task.setting, task.series, cause)
            done += delivery.samples
            self._progress(stage, min(done, total), total)
        self.samples += done

    def _start(self) -> Scheduler:
        plan = self._plan
        examples = {trial.spec.kind: trial.given for trial in reversed(plan.trials)}
        setup = Setup(plan.scoring, plan.code, len(plan.data.covariates), list(examples.items()))
        cluster = plan.job.cluster.model_copy(update={"workers": plan.workers})
        shares = plan.capacity * len(plan.horizons) * -(-int(plan.lengths.sum()) // _LEAST_SHARE)
        crew = self._stack.enter_context(hire(cluster, setup, plan.source, most=shares))
        if self.reused:
            logging.getLogger("garbf").info("Reusing %s results from an earlier run.", f"{self.reused:,}")
        return Scheduler(
            crew, plan.source, plan.scoring, plan.job.limits.trial_seconds or math.inf, self._deadline
        )
