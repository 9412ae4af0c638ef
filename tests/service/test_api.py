import json

import jsonschema
import numpy as np
import pyarrow as pa
import pytest
from prometheus_client.parser import text_string_to_metric_families

from garbf_cluster.live.shard import grouping
from garbf_jobs.service.answers import to_json
from garbf_jobs.service.batch import ARROW, to_arrow
from garbf_jobs.service.refusal import RefusedError
from serving import SMALL, create, feed, serving, signals

AWKWARD_IDS = ["007", "7", "NA", "..", "../../x", "a/b?c#d&e", "<script>", "=1+1", "line\nbreak", "naïve ✓"]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("state")) as service:
        yield service


def test_json_and_arrow_give_the_forecasts_and_intervals_of_the_model(service):
    (values,) = signals(1, 80)
    model = create(SMALL)
    expected = model.run(values)
    as_json = service.post(series=["json"] * 80, value=values.tolist()).json()
    as_arrow = json.loads(to_json(service.client.observe("arrow", values).to_pydict()))
    assert as_json.pop("series") == ["json"] * 80
    assert as_arrow.pop("series") == ["arrow"] * 80
    assert as_json == as_arrow
    assert as_json["forecast"] == expected.tolist()
    assert (as_json["lower"][-1], as_json["upper"][-1]) == model.interval(0.9)
    assert as_json["seq"] == list(range(80))


def test_a_repeated_seq_gets_the_current_forecast_and_is_not_learnt(service):
    (values,) = signals(1, 30)
    expected = create(SMALL).run(values)
    service.client.observe("again", values[:20], range(20))
    seqs = [18, 19, 20, 20, 21]
    answer = service.client.observe("again", [9, 9, values[20], 9, values[21]], seqs)
    assert answer["forecast"].to_pylist() == expected[[19, 19, 20, 20, 21]].tolist()
    assert answer["status"].to_pylist() == ["repeated", "repeated", "learnt", "repeated", "learnt"]
    assert service.client.stream("again")["repeated"] == 3


def test_a_skipped_seq_is_a_gap_and_its_sample_is_late(service):
    (values,) = signals(1, 40)
    sent = [*range(20), *range(23, 30), 21, *range(30, 40)]
    answer = service.client.observe("skips", values[sent], np.add(sent, 1000))
    values[20:23] = np.nan
    expected = create(SMALL).run(values)
    assert answer["forecast"].to_pylist() == expected[np.maximum.accumulate(sent)].tolist()
    assert answer["status"][27].as_py() == "late"
    assert service.client.stream("skips")["late"] == 1


def test_null_and_nan_are_gaps(service):
    answer = service.http.post("/observe", content='{"series": "holes", "value": [1, null, NaN, 2]}').json()
    assert answer["forecast"] == create(SMALL).run([1, np.nan, np.nan, 2]).tolist()


def test_the_client_sends_masked_values_as_gaps(service):
    answer = service.client.observe("masked", np.ma.masked_equal([1, 99, 2], 99))
    assert answer["forecast"].to_pylist() == create(SMALL).run([1, np.nan, 2]).tolist()


def test_slots_past_sixteen_bits_are_grouped_in_order():
    keys = np.random.default_rng(0).choice([1, 2, 2**16 + 1, 2**17], 100).astype(np.int32)
    assert grouping(keys).tolist() == np.argsort(keys, stable=True).tolist()


def test_the_missing_codes_of_the_job_are_gaps_as_in_its_backtest(tmp_path):
    with serving(tmp_path, data={"missing": [-999]}) as service:
        forecasts = service.client.observe("a", [1, -999, 2])["forecast"].to_pylist()
    assert forecasts == create(SMALL).run([1, np.nan, 2]).tolist()


def test_an_outlier_is_surprising_and_heads_the_live_page(tmp_path):
    values = signals(5, 200)
    values[3, -1] += 50
    with serving(tmp_path) as service:
        feed(service.client, values, 0, 100)
        feed(service.client, values, 100, 200)
        activity = service.http.get("/activity").json()
        assert "page.js" in service.http.get("/").text
    assert activity["series"] == activity["surprising"][0]["series"] == "s3"
    assert activity["trace"]["value"] == values[3].tolist()


def test_warm_start_then_the_next_values(service):
    values = signals(2, 60)
    answer = service.client.warm(["w0", "w1"] * 60, values.T.ravel())
    model = create(SMALL)
    assert answer["series"].to_pylist() == ["w0", "w1"]
    assert answer["forecast"][1].as_py() == model.run(values[1])[-1]
    stream = service.client.stream("w1", steps=5)
    assert stream["next"]["forecast"] == model.forecast(5).tolist()
    assert stream["next_seq"] == 60


def test_ids_stay_text(service):
    assert service.client.observe(AWKWARD_IDS, range(10))["series"].to_pylist() == AWKWARD_IDS
    assert [service.client.stream(name)["forecast"] for name in AWKWARD_IDS] == list(range(10))
    assert set(AWKWARD_IDS) <= set(service.client.streams())


def test_a_deleted_stream_starts_afresh(service):
    (values,) = signals(1, 30)
    first = service.client.observe("gone", values, range(30))
    service.client.delete("gone")
    with pytest.raises(RefusedError, match="no stream 'gone'"):
        service.client.stream("gone")
    assert service.client.observe("gone", values, range(30)) == first


@pytest.mark.parametrize("kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())])
def test_arrow_ids_of_any_string_type_in_several_chunks(service, kind):
    ids = pa.chunked_array([pa.array([f"{kind}b", f"{kind}a"], kind), pa.array([f"{kind}b"], kind)])
    body = to_arrow(pa.table({"series": ids, "value": pa.array([1, 2, 3], pa.int16())}))
    answer = service.http.post("/observe", content=body, headers={"content-type": ARROW})
    table = pa.ipc.open_stream(answer.content).read_all()
    assert table["series"].to_pylist() == ids.to_pylist()
    assert table["seq"].to_pylist() == [0, 0, 1]


def test_covariates_and_a_horizon(tmp_path):
    values, heat = signals(2, 60)
    tables = {"data": {"covariates": ["heat"]}, "evaluate": {"horizon": 3}}
    with serving(tmp_path, **tables) as service:
        answer = service.client.observe("a", values, inputs={"heat": heat})
        assert "'heat' is missing" in service.post(series="a", value=1).json()["error"]
    expected = create(SMALL, horizon=3).run(values, inputs=heat[:, None])
    assert answer["forecast"].to_pylist() == expected.tolist()


def test_metrics_count_samples_by_status(tmp_path):
    with serving(tmp_path) as service:
        service.post(series="a", value=[1, 2, 2, 5, 4], seq=[0, 1, 1, 4, 3])
        service.post(series="a")
        text = service.http.get("/metrics").text
    families = text_string_to_metric_families(text)
    found = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert [found["garbf_samples_total", status] for status in ("learnt", "repeated", "late")] == [3, 1, 1]
    assert found["garbf_skipped_total",] == 2
    assert found["garbf_refusals_total", "400"] == found["garbf_streams",] == 1


def test_openapi_describes_the_routes_and_their_answers(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    body = {"series": ["described"], "value": [1.5], "seq": [0]}
    for path, operations in paths.items():
        for method, operation in operations.items():
            query = {"series": "described", "steps": 2}
            answer = service.http.request(method, path, params=query, content=json.dumps(body))
            assert answer.is_success
            promised = operation["responses"][str(answer.status_code)].get("content", {})
            if "application/json" in promised:
                jsonschema.validate(answer.json(), promised["application/json"]["schema"])
    jsonschema.validate(
        body, paths["/observe"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    )
