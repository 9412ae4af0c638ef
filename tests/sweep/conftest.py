import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from garbf_jobs.job import load_job
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.runner import execute
from ray_fixture import shared_ray  # noqa: F401


class Bench:
    """Runs jobs in one folder, beside a module of users' classes."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        shutil.copy(Path(__file__).with_name("own_models.py"), folder)

    def job(self, models, **tables):
        tables.setdefault("cluster", {"backend": "local"})
        tables.setdefault("data", {"layout": "columns"})
        models = [{"kind": model} if isinstance(model, str) else model for model in models]
        return copy.deepcopy({"folder": str(self.folder), "models": models} | tables)

    def run(self, models, data, out="out", **tables):
        """As `garbf_jobs.run`, without the report."""
        self.out = self.folder / out
        plan = Plan(load_job(self.job(models, **tables)), data)
        execute(plan, self.out, report=False)
        return self.read("metrics")

    def read(self, name):
        return self.untimed(pq.read_table(self.out / f"{name}.parquet"))

    @property
    def summary(self):
        return json.loads((self.out / "run.json").read_text())

    @staticmethod
    def untimed(table):
        return table.drop_columns({"seconds", "us_per_step"} & set(table.column_names)).to_pylist()


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def waves():
    def make(count=3, length=600):
        noise = np.random.default_rng(0).normal(size=(count, length))
        return {f"s{i}": np.sin(np.arange(length) / (3 + i % 7)) + 0.05 * noise[i] for i in range(count)}

    return make
