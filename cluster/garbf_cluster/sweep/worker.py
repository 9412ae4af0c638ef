"""The worker: a plain class that runs batches of tasks, in this process or as a Ray actor."""

import json
import logging
import math
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import garbf
from garbf.arrays import Floats, Integers
from garbf.bank import Bank
from garbf.errors import SetupError
from garbf.model import Model
from garbf_cluster import pool
from garbf_cluster.sweep.pages import Pages, Samples
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.tally import Tally
from garbf_cluster.sweep.task import Harvest, Outcome, Setup, Task

TURN_SECONDS = 0.5
"""A batch is sized by guesswork, so a worker hands back what it has not begun after this long."""
_FACTS_IN_A_SKETCH, _CLOSEST_FACTS = 100, 50
_INTERLEAVE = 4


class Worker:
    def start(self, setup: Setup, remote: bool = False) -> None:
        self._setup = setup
        self._client = pool.Client(setup.pool) if setup.pool else None
        if remote:
            setup.code.install()
            logging.getLogger("garbf").addHandler(logging.StreamHandler())
            logging.getLogger("garbf").setLevel(logging.INFO)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def run(self, batch: list[Task], numbers: list[int], *pages: Samples) -> Harvest:
        """`pages` are separate arguments, because those are what Ray fetches before a call."""
        data, rows = Pages(dict(zip(numbers, pages, strict=True))), Rows()
        outcomes: list[Outcome] = []
        end_of_turn = time.perf_counter() + TURN_SECONDS
        for task in batch:
            outcomes.append(self._attempt(task, data, rows))
            if time.perf_counter() > end_of_turn:
                break
        return Harvest(outcomes, rows.to_arrow(), *(self._client.take_usage() if self._client else ()))

    def _attempt(self, task: Task, data: Pages, rows: Rows) -> Outcome:
        began = time.perf_counter()
        try:
            return self._run(task, data, rows) if task.lead_in is None else self._run_part(task, data)
        except _OutOfTimeError:
            self.close()  # the pool's client may have been in the middle of a message
            self.start(self._setup)
            return Outcome(task.seconds, late=True)
        except SetupError:
            raise
        except (Exception, SystemExit) as error:  # a user's class may raise anything
            return Outcome(time.perf_counter() - began, error=f"{type(error).__name__}: {error}"[:300])

    def _run(self, task: Task, data: Pages, rows: Rows) -> Outcome:
        streams, origins = _feeding_order(
            task, interleave=self._client is not None and decomposes(task.model)
        )
        values, inputs = data.read(*task.reach)
        if len(task.series) > 1:
            places = task.offsets[streams] + origins - task.reach[0]
            values, inputs = values[places], inputs[places]

        every = np.arange(len(task.series))
        tally, model, state = pickle.loads(task.carry) if task.carry else self._begin(task, values, rows)
        bank = self._bank(model, len(every), inputs.shape[1])
        if state:
            bank.restore(every, state)

        began, parts, facts, fed = time.perf_counter(), [], [], 0
        marks = self._marks(task, streams, origins)
        with _alarm(task.seconds):
            for stop in [*(marks + 1).tolist(), len(values)]:
                parts.append(self._feed(bank, streams[fed:stop], values[fed:stop], inputs[fed:stop]))
                if len(facts) < len(marks):
                    facts.append(json.dumps(bank.describe(int(streams[stop - 1]))))
                fed = stop
        seconds = time.perf_counter() - began

        goes_on = task.keep and (task.stop < task.lengths).any()
        state = bank.export(every) if goes_on else None
        made = parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
        tally.seconds += seconds
        tally.update(streams, origins, values, made, rows)
        if facts:
            _add_facts(rows, tally.attempts[streams[marks]], origins[marks], facts)
        if task.stop[0] == task.goal[0]:
            tally.report(task, rows)
        return Outcome(seconds, _pack((tally, model, state)) if goes_on else None)

    def _run_part(self, task: Task, data: Pages) -> Outcome:
        values, _ = data.read(*task.reach)
        bank = self._bank(task.model, 1, 0)
        began = time.perf_counter()
        with _alarm(task.seconds):
            forecasts = bank.advance(np.zeros(len(values), np.int64), values)
        return Outcome(time.perf_counter() - began, forecasts=forecasts[task.lead_in :])

    def _begin(self, task: Task, values: Floats, rows: Rows) -> tuple[Tally, Model, None]:
        tally, model = Tally(task, self._setup.scoring), task.model
        if task.select_lags is not None:
            # The first scored forecast is made at this sample, and may depend on no later one.
            last = self._setup.scoring.first_target(model.horizon) - model.horizon
            lags = garbf.select_lags(values[: last + 1], horizon=model.horizon, **task.select_lags)
            model = garbf.create(model.kind, **model.params | {"lags": list(lags)})
            _add_facts(rows, tally.attempts, np.array([last]), [json.dumps({"lags": list(lags)})])
        return tally, model, None

    def _bank(self, model: Model, streams: int, inputs: int) -> Bank:
        bank = Bank(model, streams, inputs, self._client)
        bank._kernel  # noqa: B018  # compiling is no part of a trial's time
        return bank

    def _feed(self, bank: Bank, streams: Integers, values: Floats, inputs: Floats) -> tuple[Floats, ...]:
        if coverage := self._setup.scoring.coverage:
            return bank.observe(streams, values, inputs, coverage)[:3]
        return (bank.advance(streams, values, inputs),)

    def _marks(self, task: Task, streams: Integers, origins: Integers) -> Integers:
        """The samples after which a stream's facts are recorded."""
        asked = self._setup.scoring.facts_every
        if not asked and not (task.sketch and task.model.has_facts):
            return origins[:0]
        lengths = task.lengths[streams]
        every = asked or np.maximum(-(-lengths // _FACTS_IN_A_SKETCH), _CLOSEST_FACTS)
        return np.flatnonzero(((origins + 1) % every == 0) | (origins + 1 == lengths))


def decomposes(model: Model) -> bool:
    return type(model).attend is not Model.attend


def _feeding_order(task: Task, interleave: bool) -> tuple[Integers, Integers]:
    """The stream and position of each sample. Interleaved streams go on while one waits for the pool."""
    counts = task.stop - task.start
    streams = np.arange(len(counts)).repeat(counts)
    origins = np.arange(len(streams)) - (counts.cumsum() - task.stop).repeat(counts)
    order = np.argsort(origins // _INTERLEAVE, kind="stable") if interleave else slice(None)
    return streams[order], origins[order]


def _add_facts(rows: Rows, attempts: Integers, positions: Integers, facts: list[str]) -> None:
    rows.add("facts", {"attempt": attempts, "index": positions, "facts": np.array(facts, object)})


def _pack(carry: object) -> bytes:
    try:
        return pickle.dumps(carry)
    except (pickle.PicklingError, AttributeError):  # a user's object that holds a lambda, say
        from ray import cloudpickle

        return cloudpickle.dumps(carry)


class _OutOfTimeError(BaseException):
    """Not an `Exception`, which a user's class might catch."""


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Interrupt the block after `seconds`. Off the main thread, limits are checked only between tasks."""
    if seconds == math.inf or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*_: object) -> None:
        raise _OutOfTimeError

    previous = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
