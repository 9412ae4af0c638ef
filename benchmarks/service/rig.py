"""A `garbf serve` process to measure, and traffic for it."""

import http.client
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import orjson
import psutil
import pyarrow as pa
import tomli_w
from prometheus_client.parser import text_string_to_metric_families

from garbf_jobs.job import load_job
from garbf_jobs.service.batch import to_arrow
from garbf_jobs.service.client import Client

LARGE = {"kind": "garbf", "centres": 100, "lags": 50}
SMALL = {"kind": "garbf", "centres": 20, "lags": 10}


class Server:
    def __init__(self, folder, model, state=None, **tables):
        self.job, self.state, self.port = folder / "job.toml", state or folder / "state", 0
        self.job.write_text(tomli_w.dumps({"models": [model]} | tables))

    def start(self, *options):
        """After the first start, the port stays the same, so that clients can retry."""
        command = ["serve", self.job, "--state", self.state, "--port", str(self.port), *options]
        notices = self.job.with_suffix(".log")
        with notices.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "garbf_jobs", *command], stdout=file, stderr=file
            )
        while not (found := re.search(r"Serving on (http://\S+:(\d+))", notices.read_text())):
            if self.process.poll() is not None:
                raise RuntimeError(notices.read_text())
            time.sleep(0.05)
        self.url, self.port = found[1], int(found[2])
        self.client = Client(self.url, retries=200)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def connect(self):
        return Connection(self.port)

    def workers(self):
        return [
            psutil.Process(each["pid"]) for each in orjson.loads(self.connect().ask("/activity"))["workers"]
        ]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.connect().ask("/metrics").decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(sample.value for sample in samples if sample.name == name and sample.labels == labels)

    def total(self, measure):
        """The sum of `measure` over the server and all that it started, Ray included."""
        server, total = psutil.Process(self.process.pid), 0
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.Error, OSError):
                total += measure(process)
        return total

    def memory(self):
        return self.total(own_memory)

    def cpu_seconds(self):
        return self.total(lambda process: sum(process.cpu_times()[:2]))


def own_memory(process):
    """Bytes of heap and shared memory. Mapped libraries are left out, as other programs share them."""
    rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    return 1024 * sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", rollup)))


class Connection(http.client.HTTPConnection):
    """The plainest client, for bodies that were made beforehand."""

    def __init__(self, port):
        super().__init__("127.0.0.1", port)

    def ask(self, path, body=None):
        self.request("POST" if body else "GET", path, body)
        response = self.getresponse()
        content = response.read()
        if response.status != 200:
            raise Refused(response.status, content)
        return content


class Refused(Exception):  # noqa: N818
    pass


@contextmanager
def serving(model, **tables):
    with tempfile.TemporaryDirectory(dir=".") as folder:  # /tmp may be memory, where a flush is free
        server = Server(Path(folder), model, **tables)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def signals(streams, length):
    """[stream, time]: two sines and noise, different for each stream."""
    random = np.random.default_rng(streams)
    waves = np.sin(np.arange(length) * random.uniform(0.05, 1, (2, streams, 1))).sum(axis=0)
    return waves + random.normal(0, 0.1, waves.shape)


def columns(values, start, stop):
    """Samples `start` to `stop` of every stream, in order of time."""
    names = [f"stream-{stream}" for stream in range(len(values))]
    seqs = np.arange(start, stop).repeat(len(values))
    return {"series": names * (stop - start), "value": values[:, start:stop].T.ravel(), "seq": seqs}


def as_arrow(batch):
    return to_arrow(pa.table(batch))


def as_json(batch):
    return orjson.dumps(batch, option=orjson.OPT_SERIALIZE_NUMPY)


def send(server, values, start, stop):
    """Send `columns`, and return the answers."""
    return server.client.observe(*columns(values, start, stop).values())


def forecasts(answers, streams):
    return answers["forecast"].to_numpy().reshape(-1, streams).T


def create(model):
    return load_job({"models": [model]}).single_model()


def backtest(model, values):
    return np.array([create(model).run(row) for row in values])
