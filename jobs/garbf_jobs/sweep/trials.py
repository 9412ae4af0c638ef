"""A job's trials: every setting that it lists, checked against its kind."""

import hashlib
import json
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

import garbf
from garbf.errors import InputError
from garbf.model import Model
from garbf_cluster.sweep.task import Scoring
from garbf_jobs.job import Job
from garbf_jobs.job.tables import ModelSpec, Params
from garbf_jobs.sweep.sampling import draw, extremes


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
    decomposes: bool
    stopped: bool = False
    """By halving."""

    @property
    def label(self) -> str:
        """The kind and the parameters that the job gave it."""
        given = self.given | ({} if self.spec.select_lags is None else {"select_lags": self.spec.select_lags})
        shown = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in given.items())
        return " ".join([self.spec.kind, *shown])


class Trials:
    def __init__(self, job: Job) -> None:
        self.job, self.horizons = job, job.evaluate.horizons
        self.scoring = Scoring(**job.evaluate.model_dump(include=set(Scoring.__annotations__)))
        self._conditions = f"{garbf.NUMERICS} {self.scoring}"
        self.code = job.user_code()
        self.trials: list[Trial] = []
        self._known: dict[tuple[str, str], Trial] = {}
        self._numbered = 0
        for place, spec in enumerate(job.models):
            try:
                self._list(spec)
            except InputError as error:
                raise InputError(f"models.{place}: {_explain(spec, error)}") from None
        self.baselines = [
            self._add_baseline(place, kind) for place, kind in enumerate(self._baseline_kinds())
        ]
        self.capacity = len(self.trials) + sum(spec.size for spec in job.models if spec.adaptive)

    def add(self, spec: ModelSpec, given: Params, number: int | None = None) -> Trial:
        """The trial with these parameters, which is new unless an earlier one comes to the same."""
        given = self.job.implied(spec.kind) | given
        model, *_ = [garbf.create(spec.kind, horizon=horizon, **given) for horizon in self.horizons]
        params = model.params
        del params["horizon"]
        if spec.select_lags is not None:
            params |= {"lags": None, "select_lags": spec.select_lags}
        text = json.dumps(params)
        trial = self._known.get((spec.kind, text))
        if trial is None:
            decomposes = type(model).attend is not Model.attend
            trial = Trial(len(self.trials), number or -1, spec, given, text, model.has_facts, decomposes)
            self._known[spec.kind, text] = trial
            self.trials.append(trial)
        if number is None and trial.number < 0:
            trial.number, self._numbered = self._numbered, self._numbered + 1
        return trial

    def identities(self, trial: Trial) -> list[int]:
        """For each horizon, a digest of all that a result depends on but the series."""
        kind = trial.spec.kind
        stem = f"{self._conditions} {kind} {self.code.digests.get(kind)} {trial.params}"
        return [digest(f"{stem} {horizon}".encode()) for horizon in self.horizons]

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
        try:
            return self.add(ModelSpec(kind=kind), {}, number=-1 - place)
        except InputError as error:
            raise InputError(f"evaluate.baselines: {error}") from None


def digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


def _explain(spec: ModelSpec, error: InputError) -> str:
    """Any unknown key passes for a fixed parameter, so the kind's complaint may miss the real mistake."""
    for key, value in (spec.model_extra or {}).items():
        if isinstance(value, dict) and (near := get_close_matches(key, ModelSpec.model_fields, n=1)):
            return f"unknown key `{key}`. Did you mean `{near[0]}`?"
        if isinstance(value, list) and f" {key} = " in str(error):
            return f"{error}. To try each value, write grid = {{ {key} = [...] }}"
    return str(error)
