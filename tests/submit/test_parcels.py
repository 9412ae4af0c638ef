import shutil
import zipfile

import numpy as np
import pyarrow.parquet as pq
import pytest

import garbf_jobs
from garbf.errors import InputError, SetupError
from garbf_jobs.job import load_job
from garbf_jobs.submit import parcels

JOB = """
[data]
path = ["../data/a*.npy", "$ELSEWHERE"]
[[models]]
kind = "echo:Echo"
"""
CLASS = """
class Echo:
    def step(self, value):
        return value
"""
LOCAL = "cluster.backend=local"


@pytest.fixture
def job_file(tmp_path, monkeypatch):
    for index, name in enumerate(["data/a1", "data/a2", "data/unused", "more/deep/b"]):
        (tmp_path / "here" / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "here" / name, np.arange(100.0) * (index + 1))
    monkeypatch.setenv("ELSEWHERE", str(tmp_path / "here/more"))
    folder = tmp_path / "here/jobs [1]"
    folder.mkdir()
    (folder / "echo.py").write_text(CLASS)
    (folder / "sweep.toml").write_text(JOB)
    return folder / "sweep.toml"


@pytest.fixture
def log(job_file, tmp_path, capsys):
    """What the cluster prints of a run that could see none of the original files."""
    name, settings = parcels.pack_job(load_job(job_file), job_file, tmp_path / "job.zip", with_data=True)
    with zipfile.ZipFile(tmp_path / "job.zip") as archive:
        assert not any("unused" in member for member in archive.namelist())
        archive.extractall(tmp_path / "there")
    (tmp_path / "here").rename(tmp_path / "hidden")
    garbf_jobs.run(tmp_path / "there" / name, tmp_path / "there/out", overrides=[*settings, LOCAL])
    (tmp_path / "hidden").rename(tmp_path / "here")
    capsys.readouterr()
    parcels.print_results(tmp_path / "there/out")
    shutil.rmtree(tmp_path / "there")
    return ["Ray's own line\n", *capsys.readouterr().out.splitlines(keepends=True)]


def scores(table):
    return table.select(["model", "series", "mae"]).to_pylist()


def test_fetched_results_are_those_of_a_local_run_and_their_winner_runs_here(job_file, log, tmp_path):
    expected = scores(garbf_jobs.run(job_file, tmp_path / "out", overrides=[LOCAL]))
    assert len(expected) == 3
    for out in (tmp_path / "new", tmp_path / "out", tmp_path / "out"):
        parcels.receive_results(log, out)
        assert scores(pq.read_table(out / "metrics.parquet")) == expected
        assert scores(garbf_jobs.run(job_file, out, overrides=[LOCAL])) == expected
    parcels.receive_results(log, out)
    assert scores(garbf_jobs.run(out / "winner.toml", tmp_path / "winner", overrides=[LOCAL])) == expected


def test_damaged_results_change_nothing(log, tmp_path):
    parcels.receive_results(log, tmp_path / "out")
    before = (tmp_path / "out/metrics.parquet").read_bytes()
    with pytest.raises(SetupError, match="fetch them again"):
        parcels.receive_results([*log[:-1], log[-1][:-401]], tmp_path / "out")
    assert (tmp_path / "out/metrics.parquet").read_bytes() == before


def test_data_that_ray_would_refuse_is_refused_with_the_remedy(job_file, tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "MAX_UPLOAD", 1000)
    with pytest.raises(InputError, match="--remote-data"):
        parcels.pack_job(load_job(job_file), job_file, tmp_path / "job.zip", with_data=True)
