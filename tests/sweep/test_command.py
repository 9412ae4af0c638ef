import sys

import pytest

from garbf_jobs import cli

JOB = """
name = "[bold]\\u001b[2J"
data = { generator = "mackey-glass", length = 1500 }
cluster = { backend = "local" }
[[models]]
kind = "nlms"
grid = { lags = [1, 8] }
"""


@pytest.fixture
def garbf_run(bench, monkeypatch, capsys):
    def run(text, *options):
        (bench.folder / "job.toml").write_text(text)
        monkeypatch.chdir(bench.folder)
        monkeypatch.setattr(sys, "argv", ["garbf", "run", "job.toml", *options])
        monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_success_prints_the_ranking_as_plain_text(garbf_run, bench):
    code, output = garbf_run(JOB)
    assert code == 0
    assert output.index("nlms lags=8") < output.index("nlms lags=1")
    assert "[bold]" in output
    assert "\x1b" not in output
    assert (bench.folder / "runs/job/metrics.parquet").exists()


def test_a_failed_trial_is_a_partial_failure(garbf_run):
    code, output = garbf_run(JOB + '[[models]]\nkind = "own_models:Follower"')
    assert code == 3
    assert "1 of 3 results: failed: TypeError" in output


def test_bad_input_has_its_own_code(garbf_run):
    code, output = garbf_run(JOB, "--set", "evaluate.horizn=2")
    assert code == 2
    assert "`horizon`" in output


def test_a_dry_run_lists_trials_and_writes_nothing(garbf_run, bench):
    code, output = garbf_run(JOB + '[[models]]\nkind = "own_models:Follower"', "--dry-run")
    assert code == 0
    assert all(words in output for words in ("0  nlms lags=1", "1  nlms lags=8", "Estimated time"))
    assert not (bench.folder / "runs").exists()
