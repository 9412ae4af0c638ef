"""Each way to reach a model, timed on a table of values with one worker."""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv

import garbf
from benchmarks.harness import fastest
from benchmarks.service.rig import as_arrow, as_json, columns, create, serving
from benchmarks.sweep import rig
from garbf.arrays import Floats

_BATCH = 50_000


class Cost(NamedTuple):
    seconds: float
    samples: int
    libraries: float = 0.0
    """What the bare libraries take to parse and write the same text."""


def _once(call: Callable[[], object]) -> float:
    return fastest(call, rounds=1)[0]


def step(model: dict, values: Floats) -> Cost:
    own, samples = create(model), values[0, :50_000].tolist()
    own.own_bank(0).compile()
    return Cost(_once(lambda: [own.step(value) for value in samples]), len(samples))


def run(model: dict, values: Floats) -> Cost:
    own = create(model)
    return Cost(_once(lambda: [own.fresh().run(series) for series in values]), values.size)


def forecast(model: dict, values: Floats) -> Cost:
    """A sample here is a step of the path."""
    own = create(model)
    own.run(values[0])
    return Cost(*fastest(lambda: own.forecast(168), rounds=3), 168)


def bank(model: dict, values: Floats) -> Cost:
    """One sample of each stream in turn."""
    own, streams = garbf.Bank(create(model), len(values)), np.indices(values.shape)[0]
    return Cost(_once(partial(own.advance, streams.ravel("F"), values.ravel("F"))), values.size)


def sweep(backend: str, model: dict, values: Floats) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "series.npy"), values)
        data, cluster = {"path": "series.npy", "layout": "rows"}, {"backend": backend, "workers": 1}
        return Cost(
            rig.run({"data": data, "models": [model], "cluster": cluster}, Path(folder)).seconds, values.size
        )


def _command(*arguments: object, **options: object) -> bytes:
    command = [sys.executable, "-m", "garbf_jobs", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def forecast_file(model: dict, values: Floats) -> Cost:
    params = [f"--param={name}={value}" for name, value in model.items() if name != "kind"]
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "series.npy"), values)
        flags = [
            "--layout=rows",
            "--steps=1",
            "--workers=1",
            "--out=next.parquet",
            f"--model={model['kind']}",
        ]
        return Cost(
            _once(lambda: _command("forecast", "series.npy", *flags, *params, cwd=folder)), values.size
        )


def stream(model: dict, values: Floats) -> Cost:
    rows, answers = pa.table(columns(values, 0, values.shape[1])).drop_columns("seq"), []
    pyarrow.csv.write_csv(rows, text := io.BytesIO())
    settings = [f"--set=models.0.{name}={value}" for name, value in model.items()]
    seconds = _once(lambda: answers.append(_command("stream", *settings, input=text.getvalue())))
    serial = pyarrow.csv.ReadOptions(use_threads=False)
    answered = pyarrow.csv.read_csv(pa.py_buffer(answers[0]))
    parse = _once(lambda: pyarrow.csv.read_csv(pa.py_buffer(text.getvalue()), serial))
    return Cost(seconds, values.size, parse + _once(lambda: pyarrow.csv.write_csv(answered, io.BytesIO())))


def service(encode: Callable[[dict], bytes], model: dict, values: Floats) -> Cost:
    """With its log on. The first batch, which makes the streams, is not timed."""
    ticks, length = max(1, _BATCH // len(values)), values.shape[1]
    first, *bodies = (
        encode(columns(values, start, min(start + ticks, length)) if start else columns(values, 0, 1))
        for start in (0, *range(1, length, ticks))
    )
    with serving(model, cluster={"workers": 1}) as server:
        connection = server.connect()
        connection.ask("/observe", first)
        start = time.perf_counter()
        answers = [connection.ask("/observe", body) for body in bodies]
        cost = Cost(time.perf_counter() - start, values.size - len(values))
    if encode is not as_json:
        return cost
    pairs = [(body, orjson.loads(answer)) for body, answer in zip(bodies, answers, strict=True)]
    return cost._replace(libraries=_once(lambda: [(orjson.loads(a), orjson.dumps(b)) for a, b in pairs]))


INTERFACES = {
    "step": step,
    "run": run,
    "forecast": forecast,
    "bank": bank,
    "garbf run, local": partial(sweep, "local"),
    "garbf run, ray": partial(sweep, "ray"),
    "garbf forecast": forecast_file,
    "garbf stream": stream,
    "service, Arrow": partial(service, as_arrow),
    "service, JSON": partial(service, as_json),
}
