import json

import numpy as np
import pytest

from garbf.errors import InputError
from garbf_jobs.job import Job, load_job
from garbf_jobs.sweep.plan import Plan

HEAD = '[data]\ngenerator = "lorenz"\nlength = 200\n[[models]]\nkind = "garbf"\n'


@pytest.fixture
def plan(tmp_path):
    def make(text, name="job.toml", overrides=()):
        (tmp_path / name).write_text(text)
        return Plan(load_job(tmp_path / name, overrides))

    return make


def given(plan):
    return [trial.given for trial in plan.trials if trial.number >= 0]


def test_yaml_reads_an_exponent_as_a_number(plan):
    text = "data: {generator: lorenz}\nmodels:\n- kind: garbf\n  ridge: 1e-3\n"
    assert given(plan(text, "job.yaml")) == [{"ridge": 0.001}]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("job.toml", HEAD + "ridge = 1.0\nridge = 2.0\n", ["ridge"]),
        ("job.yaml", "models:\n- kind: garbf\n  ridge: 1\n  ridge: 2\n", ["line 4", "ridge"]),
        ("job.toml", HEAD + "centers = 5\n", ["models.0", "centers", "centres"]),
        ("job.toml", HEAD + "grid = { lag = [1] }\n", ["'lag'", "'lags'"]),
        ("job.toml", HEAD + "grid = { centres = [5, -1] }\n", ["centres", "-1"]),
        ("job.toml", HEAD + "gird = { centres = [5] }\n", ["gird", "grid"]),
        ("job.toml", HEAD + "centres = [10, 20]\n", ["grid = { centres"]),
        ("job.toml", HEAD + "grid = { lags = [] }\n", ["grid.lags: this cannot be empty"]),
        ("job.toml", HEAD.replace("[[models]]", "[models]"), ["[[models]]"]),
        ("job.toml", HEAD + r'path = "C:\Users\a.csv"', ["single quotes"]),
        ("job.toml", HEAD + "[evaluate]\nwarmpu = 5\n", ["evaluate.warmpu", "warmup"]),
        ("job.toml", HEAD + '[evaluate]\nhorizon = "3"\n', ["evaluate.horizon"]),
        ("job.toml", HEAD + "[evaluate]\nwarmup = 200\n", ["201", "200"]),
        ("job.toml", HEAD + "[cluster]\nworker = 5\n", ["cluster.worker", "workers"]),
        ("job.toml", HEAD + "lags = 2\ngrid = { lags = [1] }\n", ["lags", "more than one"]),
        ("job.toml", HEAD + "paired = { lags = [1], centres = [1, 2] }\n", ["one length"]),
        ("job.toml", HEAD.replace("garbf", "grabf"), ["grabf", "'garbf'"]),
        ("job.toml", HEAD.replace("garbf", "absent:Model"), ["absent"]),
        ("job.toml", '[[models]]\nkind = "last"\n', ["no data"]),
    ],
)
def test_a_mistake_is_named_with_its_fix(plan, name, text, words):
    with pytest.raises(InputError) as error:
        plan(text, name)
    assert all(word in str(error.value) for word in words), error.value


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
HUGE_GRID = HEAD + "[models.grid]\n" + "".join(f"p{i} = [1, 2, 3, 4]\n" for i in range(30))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("job.yaml", LAUGHS, "aliases"),
        ("job.yaml", "a: &a [*a]", "aliases"),
        ("job.yaml", "a: " + "[" * 5000 + "]" * 5000, "nested"),
        ("job.toml", "a = " + "[" * 5000 + "]" * 5000, "nested"),
        ("job.toml", "a" + ".a" * 20_000 + " = 1", "nested"),
        ("job.toml", "#" * 200_000, "larger"),
        ("job.toml", HUGE_GRID, "limit is 1,000,000"),
    ],
    ids=["laughs", "cycle", "deep-yaml", "deep-toml", "dotted", "large", "grid"],
)
def test_runaway_files_are_refused(plan, name, text, cause):
    with pytest.raises(InputError, match=cause):
        plan(text, name)


def test_grids_and_pairs_multiply_and_repeats_are_dropped(plan):
    text = (
        HEAD
        + "grid = [{ ridge = [0.1] }, { ridge = [0.1, 0.2] }]\npaired = { centres = [5, 9], lags = [2, 3] }"
    )
    assert [tuple(trial.values()) for trial in given(plan(text))] == [
        (0.1, 5, 2),
        (0.1, 9, 3),
        (0.2, 5, 2),
        (0.2, 9, 3),
    ]


@pytest.mark.parametrize("method", ["sobol", "random"])
def test_draws_are_seeded_in_range_and_can_be_extended(plan, method):
    text = HEAD + (
        f'[models.search]\nmethod = "{method}"\ntrials = 60\n'
        "space = { ridge = { low = 1e-6, high = 1.0, log = true }, lags = { low = 2, high = 4 } }"
    )
    draws = given(plan(text))
    assert {draw["lags"] for draw in draws} == {2, 3, 4}
    assert all(1e-6 <= draw["ridge"] <= 1 for draw in draws)
    assert 20 <= sum(draw["ridge"] < 1e-3 for draw in draws) <= 40
    assert given(plan(text, overrides=["models.0.search.trials=90"]))[:60] == draws
    assert given(plan(text, overrides=["models.0.search.seed=1"])) != draws


def test_overrides_take_toml_values_or_plain_text(plan):
    made = plan(HEAD, overrides=["models.0.lags=[0, 3]", "evaluate.metric=mae"])
    assert (given(made), made.job.evaluate.metric) == ([{"lags": [0, 3]}], "mae")
    with pytest.raises(InputError, match="no such place"):
        plan(HEAD, overrides=["models.4.lags=1"])


def test_a_seasonal_model_takes_the_jobs_season_unless_it_has_its_own(plan):
    text = HEAD.replace("garbf", "seasonal") + "[evaluate]\nseason = 12"
    assert (given(plan(text)), plan(text).job.single_model().season) == ([{"season": 12}], 12)
    assert given(plan(text, overrides=["models.0.season=7"])) == [{"season": 7}]


def test_a_dict_may_hold_ranges_and_arrays():
    job = load_job(
        {"models": [{"kind": "rls", "grid": {"lags": range(2, 4), "input_lags": np.arange(1, 2)}}]}
    )
    assert job.models[0].grid == {"lags": [2, 3], "input_lags": [1]}


def test_the_schema_describes_the_tables():
    schema = json.loads(json.dumps(Job.model_json_schema()))
    assert schema["required"] == ["models"]
    assert "not scored" in schema["$defs"]["EvaluateSpec"]["properties"]["warmup"]["description"]
