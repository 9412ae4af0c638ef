"""A job's trials and data, checked before any work starts."""

import hashlib
import json
import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

import garbf
from garbf.arrays import Integers
from garbf.errors import InputError
from garbf.model import Model
from garbf_cluster.sweep.pages import Samples
from garbf_cluster.sweep.task import Scoring
from garbf_jobs import data as datasets
from garbf_jobs.data.spill import CHUNK, release
from garbf_jobs.job import Job
from garbf_jobs.job.tables import ModelSpec, Params
from garbf_jobs.sweep.sampling import draw, extremes

MAX_PAIRS = 20_000_000
MAX_WINDOWS = 100_000


@dataclass(slots=True)
class Trial:
    slot: int
    """Its place in the plan."""
    number: int
    """Its name in the results: from 0 up, or below 0 for a baseline that the job does not list."""
    spec: ModelSpec
    given: Params
    params: str
    """Every parameter but the horizon, as JSON."""
    has_facts: bool
    stopped: bool = False
    """By halving."""

    def model(self, horizon: int) -> Model:
        return garbf.create(self.spec.kind, horizon=horizon, **self.given)

    @property
    def label(self) -> str:
        """The kind and the parameters that the job gave it."""
        given = self.given | ({} if self.spec.select_lags is None else {"select_lags": self.spec.select_lags})
        shown = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in given.items())
        return " ".join([self.spec.kind, *shown])


class Plan:
    def __init__(self, job: Job, data: object = None) -> None:
        self.job, self.horizons = job, job.evaluate.horizons
        self.scoring = Scoring(**job.evaluate.model_dump(include=set(Scoring.__annotations__)))
        self.code = job.user_code()
        self.trials: list[Trial] = []
        self._known: dict[tuple[str, str], Trial] = {}
        self._numbered = 0
        for place, spec in enumerate(job.models):
            try:
                self._list(spec)
            except InputError as error:
                raise InputError(f"models.{place}: {error}") from None
        self.baselines = [
            self._add_baseline(place, kind) for place, kind in enumerate(self._baseline_kinds())
        ]
        self.capacity = len(self.trials) + sum(spec.size for spec in job.models if spec.adaptive)

        self.data = _read(job, data)
        self.lengths: Integers = np.minimum(self.data.lengths, job.evaluate.end or self.data.lengths)
        self._check_size()

    def add(self, spec: ModelSpec, given: Params, number: int | None = None) -> Trial:
        """The trial with these parameters, which is new unless an earlier one comes to the same."""
        models = [garbf.create(spec.kind, horizon=horizon, **given) for horizon in self.horizons]
        params = models[0].params
        del params["horizon"]
        if spec.select_lags is not None:
            params |= {"lags": None, "select_lags": spec.select_lags}
        text = json.dumps(params)
        trial = self._known.get((spec.kind, text))
        if trial is None:
            trial = Trial(len(self.trials), number or -1, spec, given, text, models[0].has_facts)
            self._known[spec.kind, text] = trial
            self.trials.append(trial)
        if number is None and trial.number < 0:
            trial.number, self._numbered = self._numbered, self._numbered + 1
        return trial

    def identities(self, trial: Trial) -> list[int]:
        """For each horizon, a digest of all that a result depends on but the series."""
        kind = trial.spec.kind
        stem = f"{garbf.NUMERICS} {self.scoring} {kind} {self.code.digests.get(kind)} {trial.params}"
        return [_digest(f"{stem} {horizon}".encode()) for horizon in self.horizons]

    def fingerprints(self) -> Integers:
        """A digest of each series' samples. A copy of another series differs from it by its turn."""
        seen: Counter[bytes] = Counter()
        prints = []
        for start, length in zip(self.data.offsets.tolist(), self.lengths.tolist(), strict=False):
            hashed = hashlib.sha256(b"%d" % length)
            for at in range(start, start + length, CHUNK):
                stop = min(at + CHUNK, start + length)
                hashed.update(np.ascontiguousarray(self.data.values[at:stop]))
                if self.data.covariates:
                    hashed.update(np.ascontiguousarray(self.data.inputs[at:stop]))
                if at // CHUNK != stop // CHUNK:
                    release(self.data.values, self.data.inputs)
            content = hashed.digest()
            seen[content] += 1
            prints.append(_digest(content + b"%d" % seen[content]))
        return np.array(prints, np.int64)

    def source(self, start: int, stop: int) -> Samples:
        samples = Samples(np.array(self.data.values[start:stop]), np.array(self.data.inputs[start:stop]))
        release(self.data.values, self.data.inputs)
        return samples

    def _list(self, spec: ModelSpec) -> None:
        if spec.select_lags is not None:
            self._check_selection(spec)
        draws = draw(spec.search) if spec.search and not spec.adaptive else [{}]
        for fixed in spec.combinations():
            if spec.search and spec.adaptive:
                for extreme in extremes(spec.search):
                    garbf.create(spec.kind, **fixed | extreme)
            else:
                for drawn in draws:
                    self.add(spec, fixed | drawn)

    def _check_selection(self, spec: ModelSpec) -> None:
        samples = self.scoring.warmup - max(self.horizons) + 1
        noise = np.random.default_rng(0).normal(size=min(max(samples, 0), 10_000))
        try:
            lags = garbf.select_lags(noise, horizon=max(self.horizons), **spec.select_lags or {})
        except (TypeError, InputError) as error:
            raise InputError(f"select_lags, which chooses on the warm-up: {error}") from None
        garbf.create(spec.kind, **next(spec.combinations()), lags=list(lags))

    def _baseline_kinds(self) -> list[str]:
        default = ["last", "seasonal"] if self.scoring.season > 1 else ["last"]
        return list(
            dict.fromkeys(default if self.job.evaluate.baselines is None else self.job.evaluate.baselines)
        )

    def _add_baseline(self, place: int, kind: str) -> Trial:
        given = {"season": self.scoring.season} if kind == "seasonal" and self.scoring.season > 1 else {}
        try:
            return self.add(ModelSpec(kind=kind), given, number=-1 - place)
        except InputError as error:
            raise InputError(f"evaluate.baselines: {error}") from None

    def _check_size(self) -> None:
        longest, first = int(self.lengths.max(initial=0)), self.scoring.first_target(self.horizons[0])
        if longest <= first:
            raise InputError(
                f"nothing can be scored: `warmup` and `horizon` need {first + 1:,} samples, "
                f"and the longest series has {longest:,}"
            )
        if (pairs := self.capacity * len(self.horizons) * len(self.data)) > MAX_PAIRS:
            raise InputError(f"the job has {pairs:,} results, and the limit is {MAX_PAIRS:,}: split it up")
        if self.scoring.window and (longest - first) / self.scoring.window > MAX_WINDOWS:
            raise InputError(
                f"evaluate.window cuts a series into more than {MAX_WINDOWS:,} windows: raise it"
            )


def _read(job: Job, data: object) -> datasets.Dataset:
    if data is not None:
        dataset = datasets.from_object(data, job.data)
    elif job.data and (job.data.path or job.data.generator):
        dataset = datasets.load(job.data, job.folder)
    else:
        raise InputError(f"job {job.name!r} has no data: set `path` or `generator` under [data]")
    for note in dataset.notes:
        logging.getLogger("garbf").info("%s", note)
    return dataset


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)
