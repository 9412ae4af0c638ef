"""`garbf stream` against its kernel, and against the bare libraries reading and writing the same text."""

import io
import time

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.json

import garbf
from benchmarks.harness import report
from benchmarks.service.rig import LARGE, columns, create, signals
from garbf_jobs.job import load_job
from garbf_jobs.service import pipe
from garbf_jobs.service.pipe.roles import Hints

ROWS = 500_000


def cpu_seconds(call, *arguments):
    """The least of three runs, for each row."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        call(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds) / ROWS


def write_csv(table):
    pyarrow.csv.write_csv(table, sink := io.BytesIO())
    return sink.getvalue()


def write_json(table):
    return b"\n".join(map(orjson.dumps, table.to_pylist())) + b"\n"


def stream(model, text):
    pipe.stream(load_job({"models": [model]}), io.BytesIO(text), sink := io.BytesIO(), Hints())
    return sink.getvalue()


def kernel(model, values):
    garbf.Bank(create(model), len(values)).advance(np.indices(values.shape)[0].ravel(), values.ravel())


if __name__ == "__main__":
    formats = [("CSV", pyarrow.csv.read_csv, write_csv), ("JSON lines", pyarrow.json.read_json, write_json)]
    for streams in (1, 1000):
        values = signals(streams, ROWS // streams)
        table = pa.table(columns(values, 0, ROWS // streams)).drop_columns("seq")
        for model in ({"kind": "last"}, LARGE):
            own = cpu_seconds(kernel, model, values)
            for name, read, write in formats:
                text = write(table)
                bare = cpu_seconds(read, pa.py_buffer(text))
                bare += cpu_seconds(write, read(pa.py_buffer(stream(model, text))))
                whole = cpu_seconds(stream, model, text)
                case = f"{name}, {streams:,} streams, {model['kind']}"
                print(
                    f"{case}: {whole * 1e6:.2f} µs a row; kernel {own * 1e6:.2f}, libraries {bare * 1e6:.2f}"
                )
                report(f"{case}: time beyond the kernel, × the libraries'", (whole - own) / bare, at_most=2)
