"""The worker: a plain class that runs batches of tasks, in this process or as a Ray actor."""

import json
import logging
import pickle
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

import garbf
from garbf.arrays import Integers
from garbf.bank import Bank
from garbf.errors import SetupError
from garbf.model import Model
from garbf_cluster import pool
from garbf_cluster.sweep.desk import Desk
from garbf_cluster.sweep.feed import Facts, Feed, forecast, forecast_and_describe
from garbf_cluster.sweep.interrupts import Interrupted, alarm
from garbf_cluster.sweep.pages import Pages, Samples
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.tally import Tally
from garbf_cluster.sweep.task import Harvest, Outcome, Scoring, Setup, Task

_FACTS_IN_A_SKETCH, _CLOSEST_FACTS = 100, 50
_LARGEST_SHELVED = 64 << 20  # bytes of state, beyond which a survivor of halving replays its samples


class Worker:
    def start(self, setup: Setup, turn: int = 0) -> None:
        """Workers with different `turn`s compile the kinds in different orders, and so share the work."""
        self._setup = setup
        self._client = pool.Client(setup.pool) if setup.pool else None
        for kind, params in setup.examples[:: -1 if turn % 2 else 1]:
            with suppress(Exception):  # its trials will say why
                Bank(garbf.create(kind, **params), 0, setup.inputs).compile()

    def start_as_actor(self, setup: Setup, turn: int, log_level: int) -> None:
        setup.code.install()
        notices = logging.getLogger("garbf")
        notices.addHandler(logging.StreamHandler())  # Ray passes it on to the driver
        notices.setLevel(log_level)
        self.start(setup, turn)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def run(self, batch: Sequence[Task], seconds: float, numbers: list[int], *pages: Samples) -> Harvest:
        """A batch is sized by guesswork, so tasks that are not begun within `seconds` are handed back.

        `pages` are separate arguments, because those are what Ray fetches before a call.
        """
        desk = Desk(Pages(dict(zip(numbers, pages, strict=True))), self._setup.scoring)
        outcomes: list[Outcome] = []
        end_of_turn = time.perf_counter() + seconds
        for task in batch:
            outcomes.append(self._attempt(task, desk))
            if time.perf_counter() > end_of_turn:
                break
        return Harvest(
            outcomes, desk.clear().to_arrow(), *(self._client.take_usage() if self._client else ())
        )

    def _attempt(self, task: Task, desk: Desk) -> Outcome:
        began = time.perf_counter()
        try:
            return self._run(task, desk)
        except Interrupted:
            if self._client and self._setup.pool:  # it may have been in the middle of a message
                self._client.close()
                self._client = pool.Client(self._setup.pool)
            return Outcome(task.seconds, late=True)
        except SetupError:
            raise
        except (Exception, SystemExit) as error:  # a user's class may raise anything
            return Outcome(time.perf_counter() - began, error=f"{type(error).__name__}: {error}"[:300])

    def _run(self, task: Task, desk: Desk) -> Outcome:
        scoring, feed, every = self._setup.scoring, desk.feed(task), np.arange(len(task.series))
        tally, model, state = pickle.loads(task.carry) if task.carry else (None, None, None)
        model = model or self._model(task, feed, desk.rows)
        bank = Bank(model, len(every), self._setup.inputs, self._client)
        bank.compile()  # which is no part of a trial's time
        if state:
            bank.restore(every, state)

        with alarm(task.seconds):
            began, cpu_began = time.perf_counter(), time.thread_time()
            if (spacing := _facts_every(task, model, scoring)) is None:
                made = forecast(bank, feed, scoring.coverage)
            else:
                made, facts = forecast_and_describe(bank, feed, scoring.coverage, spacing, task.lengths)
                _add_facts(desk.rows, task, facts)
            seconds, cpu_seconds = time.perf_counter() - began, time.thread_time() - cpu_began

        if task.part:
            return Outcome(seconds, forecasts=made[:, task.lead_in :], cpu_seconds=cpu_seconds)
        if desk.put_off(task, made, cpu_seconds):
            return Outcome(seconds)
        at_goal = task.stop[0] == task.goal[0]
        shelved = task.keep and (task.goal < task.lengths).any() and bank.nbytes <= _LARGEST_SHELVED
        state = bank.export(every) if shelved or not at_goal else None
        tally = tally or Tally([task], scoring)
        tally.update(feed, [made], [cpu_seconds], desk.rows)
        if at_goal:
            tally.report([task], desk.rows)
        return Outcome(seconds, _pack((tally, model, state)) if state else None)

    def _model(self, task: Task, feed: Feed, rows: Rows) -> Model:
        if task.select_lags is None:
            return task.model()
        # The first scored forecast is made at this sample, and may depend on no later one.
        last = self._setup.scoring.first_target(task.horizon) - task.horizon
        lags = _select_lags(feed.values[: last + 1].tobytes(), task.horizon, **task.select_lags)
        _add_facts(rows, task, Facts(np.array([0]), np.array([last]), [json.dumps({"lags": lags})]))
        return task.model(lags=lags)


@lru_cache(256)  # every trial of a grid asks the same
def _select_lags(values: bytes, horizon: int, **options: Any) -> tuple[int, ...]:
    return garbf.select_lags(np.frombuffer(values), horizon=horizon, **options)


def _facts_every(task: Task, model: Model, scoring: Scoring) -> Integers | None:
    if scoring.facts_every:
        return np.full(len(task.series), scoring.facts_every)
    if task.sketch and model.has_facts:
        return np.maximum(-(-task.lengths // _FACTS_IN_A_SKETCH), _CLOSEST_FACTS)
    return None


def _add_facts(rows: Rows, task: Task, facts: Facts) -> None:
    if facts.texts:
        place = {"attempt": task.attempt + facts.streams, "index": facts.positions}
        rows.add("facts", place | {"facts": np.array(facts.texts, object)})


def _pack(carry: object) -> bytes:
    try:
        return pickle.dumps(carry)
    except (pickle.PicklingError, AttributeError):  # a user's object that holds a lambda, say
        from ray.cloudpickle import dumps

        return bytes(dumps(carry))  # type: ignore[no-untyped-call]
