"""`garbf stream` against its kernel, and against the bare libraries reading and writing the same text."""

import gc
import io
import logging
from functools import partial

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv

import garbf
from benchmarks.harness import fastest, report
from benchmarks.service.rig import LARGE, columns, create, signals
from garbf_jobs.job import load_job
from garbf_jobs.service import pipe
from garbf_jobs.service.pipe.roles import Hints

ROWS = 400_000


def write_csv(table):
    pyarrow.csv.write_csv(table, sink := io.BytesIO())
    return sink.getvalue()


def write_json(table):
    return b"\n".join(map(orjson.dumps, table.to_pylist())) + b"\n"


def stream(model, text):
    pipe.stream(load_job({"models": [model]}), io.BytesIO(text), sink := io.BytesIO(), Hints())
    return sink.getvalue()


def kernel(model, values):
    """Forecasts with their intervals, stream after stream."""
    garbf.Bank(create(model), len(values)).observe(np.indices(values.shape)[0].ravel(), values.ravel())


def bare_csv(text, answer):
    table, options = pyarrow.csv.read_csv(pa.py_buffer(answer)), pyarrow.csv.ReadOptions(use_threads=False)
    return lambda: (pyarrow.csv.read_csv(pa.py_buffer(text), options), write_csv(table))


def bare_json(text, answer):
    rows = list(map(orjson.loads, answer.splitlines()))
    return lambda: (
        list(map(orjson.loads, text.splitlines())),
        io.BytesIO().writelines(map(orjson.dumps, rows)),
    )


if __name__ == "__main__":
    logging.disable()
    gc.disable()  # or it would slow whichever side holds more objects
    for streams in (1, 1000):
        values = signals(streams, ROWS // streams)
        table = pa.table(columns(values, 0, ROWS // streams)).drop_columns("seq")
        for model in ({"kind": "last"}, LARGE):
            for name, write, libraries in [
                ("CSV", write_csv, bare_csv),
                ("JSON lines", write_json, bare_json),
            ]:
                text = write(table)
                calls = (
                    partial(stream, model, text),
                    partial(kernel, model, values),
                    libraries(text, stream(model, text)),
                )
                whole, own, bare = np.array(fastest(*calls, rounds=3)) / ROWS * 1e6
                case = f"{name}, {streams:,} streams, {model['kind']}"
                print(f"{case}: {whole:.2f} µs a row; kernel {own:.2f}, libraries {bare:.2f}")
                report(f"{case}: time beyond the kernel, × the libraries'", (whole - own) / bare, at_most=2)
