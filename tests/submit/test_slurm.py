"""Slurm's commands are stand-ins here. `benchmarks/submission.py` runs against the real ones."""

import json
import os
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from garbf.errors import InputError
from garbf_jobs import cli
from garbf_jobs.submit.receipts import read_receipt

JOB = """
[data]
path = "series.csv"
[[models]]
kind = "last"
[cluster]
backend = "local"
"""
STAND_INS = {
    "sbatch": 'printf "%s\\n" "$@" > options; cat > script; echo "41;north"',
    "squeue": '[ "$SQUEUE_PARTITION" ] || cat queue',
    "scancel": 'echo "$@" > cancelled; echo "41 CANCELLED None" > queue',
}


@pytest.fixture
def garbf(tmp_path, monkeypatch, capsys):
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "queue").write_text("4 RUNNING None\n41 PENDING Resources\n")
    (tmp_path / "it's $(a job).toml").write_text(JOB)
    (tmp_path / "series.csv").write_text("\n".join(map(str, range(100))))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["garbf", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


def submit(garbf, *options):
    return garbf("submit", "it's $(a job).toml", "--out", "50%j; out", "--slurm", *options)


def test_the_batch_script_runs_the_job_as_it_was_when_submitted(garbf):
    assert submit(garbf, "--cores=2", "--sbatch=--time=5", "--set=evaluate.horizon=3")[0] == 0
    options = Path("options").read_text().splitlines()
    assert options[-3:] == ["--nodes=1", "--ntasks-per-node=2", "--time=5"]
    assert f"--output={Path.cwd()}/50%%j; out/submission/slurm.log" in options
    assert garbf("status", "50%j; out") == (0, "queued (Resources)\n")

    Path("it's $(a job).toml").write_text("edited")
    assert (
        os.system("cd / && SLURM_JOB_ID=41 SLURM_JOB_NUM_NODES=1 SLURM_CPUS_ON_NODE=2 sh $OLDPWD/script") == 0
    )
    Path("queue").write_text("")
    assert garbf("status", "50%j; out") == (0, "succeeded\n")
    assert garbf("fetch", "50%j; out")[0] == 0
    assert pq.read_table("50%j; out/metrics.parquet")["mae"].to_pylist() == [3.0]


@pytest.mark.parametrize(
    ("listed", "exit_code", "expected"),
    [
        ("COMPLETING", None, (0, "running")),
        ("FAILED", 3, (3, "finished with failed trials")),
        ("FAILED", 2, (1, "failed")),
        ("TIMEOUT", 143, (1, "failed (TIMEOUT)")),
        (None, None, (1, "failed (it was cancelled or killed")),
    ],
)
def test_status_comes_from_slurm_and_then_from_the_exit_code(garbf, listed, exit_code, expected):
    submit(garbf)
    Path("queue").write_text(f"41 {listed} None\n" if listed else "")
    if exit_code:
        Path("50%j; out/submission/exit-41").write_text(f"{exit_code}\n")
    code, text = garbf("status", "50%j; out")
    assert (code, text[: len(expected[1])]) == expected


def test_an_active_job_is_neither_submitted_again_nor_fetched_until_cancelled(garbf):
    submit(garbf)
    assert submit(garbf)[0] == garbf("fetch", "50%j; out")[0] == 2
    assert garbf("cancel", "50%j; out") == (0, "cancelled\n")
    assert Path("cancelled").read_text() == "--clusters=north 41\n"
    assert submit(garbf)[0] == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--ray=http://head", "either --ray URL or --slurm"),
        ("--remote-data", "goes with --ray"),
        ("--set=data.path=absent.csv", "no file matches"),
        ("--set=models.0.kind=lats", "lats"),
        ("--set=evaluate.warmup=500", "nothing can be scored"),
    ],
)
def test_a_bad_job_is_refused_before_it_is_queued(garbf, option, message):
    code, text = submit(garbf, option)
    assert code == 2
    assert message in text
    assert not Path("script").exists()


def test_a_stored_receipt_opens_and_a_later_format_is_refused(tmp_path):
    sample = Path(__file__).with_name("sample")
    assert read_receipt(sample).url == "http://head:8265"
    with pytest.raises(InputError, match="No job was submitted"):
        read_receipt(tmp_path)
    later = json.loads((sample / "submission/receipt.json").read_text()) | {"format": 2}
    (tmp_path / "submission").mkdir()
    (tmp_path / "submission/receipt.json").write_text(json.dumps(later))
    with pytest.raises(InputError, match="later version"):
        read_receipt(tmp_path)
