import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from garbf.errors import InputError
from garbf_cluster.live.shard import Shard
from garbf_jobs.job import load_job
from garbf_jobs.service.batch import to_arrow
from garbf_jobs.service.client import Client
from garbf_jobs.service.server import serve
from processes import eventually
from serving import SMALL, serving

LIMITS = {"max_body_bytes": 10_000, "max_batch": 20, "max_id_bytes": 8, "max_streams": 4, "max_gap": 100}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("state"), serve=LIMITS) as service:
        service.post(series="a", value=1)
        yield service


def arrow(**columns):
    return to_arrow(pa.table(columns))


def compressed():
    table, sink = pa.table({"series": ["a"], "value": [1.0]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


BAD = [
    ("", 400, "not JSON"),
    ("[" * 5000, 400, "not JSON"),
    ("[1]", 400, "object of columns"),
    ('{"series": ["a"]}', 400, "'value' is missing"),
    ('{"series": ["a"], "value": [1], "sqe": [0]}', 400, "Unknown column 'sqe'"),
    ('{"series": ["a", "b"], "value": [1]}', 400, "has 2 entries"),
    ('{"series": ["a", "b"], "value": [1, "2"]}', 400, "numbers or nulls"),
    ('{"series": ["a", "b"], "value": [1, true]}', 400, "numbers or nulls"),
    ('{"series": ["a", 7], "value": [1, 2]}', 400, "list of strings"),
    ('{"series": ["a", ""], "value": [1, 2]}', 400, "empty"),
    ('{"series": ["a", "123456789"], "value": [1, 2]}', 400, "max_id_bytes"),
    ('{"series": "a", "value": [1, 2], "seq": [1, -1]}', 400, "whole numbers"),
    ('{"series": "a", "value": [1, 2], "seq": [1, 2.5]}', 400, "whole numbers"),
    ('{"series": "a", "value": [1], "seq": [99999999999999999999]}', 400, "whole numbers"),
    ('{"series": ["b", "a"], "value": [1, 2], "seq": [0, 102]}', 400, "max_gap"),
    ('{"series": ["a", "b", "c", "d", "e"], "value": [1, 2, 3, 4, 5]}', 413, "max_streams"),
    (f'{{"series": "a", "value": {[1] * 21}}}', 413, "max_batch"),
    (" " * 10_001, 413, "max_body_bytes"),
    (arrow(series=["a", None], value=[1, 2]), 400, "null"),
    (arrow(series=[1], value=[1]), 400, "strings"),
    (arrow(series=["a"], value=["1"]), 400, "numbers"),
    (arrow(series=["a"], value=[1])[:-20], 400, "not an Arrow stream"),
    (compressed(), 400, "uncompressed"),
]


@pytest.mark.parametrize(("body", "status", "cause"), BAD, ids=[cause for *_, cause in BAD])
def test_an_invalid_batch_is_refused_and_changes_nothing(service, body, status, cause):
    answer = service.http.post("/observe", content=body)
    assert answer.status_code == status
    assert cause in answer.json()["error"]
    assert service.client.streams() == ["a"]
    assert service.client.stream("a")["next_seq"] == service.engine.store.log.last == 1


def test_an_empty_batch_gets_an_empty_answer(service):
    assert service.post(series=[], value=[], seq=[]).json()["forecast"] == []
    assert len(service.client.observe([], [])) == 0


def test_a_body_of_unstated_length_is_cut_off(service):
    assert service.http.post("/observe", content=iter([b" " * 6000] * 2)).status_code == 413


def test_endless_headers_are_cut_off(service):
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nPadding: " + b"x" * 2**16)
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_unread_answers_shed_load_until_their_client_goes(tmp_path):
    body = json.dumps({"series": "x" * 250, "value": [1] * 120_000}).encode()
    with serving(tmp_path, serve={"max_body_bytes": 10**6}) as service:
        with socket.create_connection(("127.0.0.1", service.port)) as connection:
            head = b"POST /observe HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
            connection.sendall(head + body)
            assert connection.recv(12) == b"HTTP/1.1 200"
            assert service.post(series="a", value=1).status_code == 503
        eventually(lambda: service.post(series="a", value=1).is_success)


@pytest.mark.parametrize("steps", ["-1", "x", "10001"])
def test_steps_are_bounded(service, steps):
    assert service.http.get("/stream", params={"series": "a", "steps": steps}).status_code == 400


@pytest.mark.parametrize("headers", [{"origin": "http://site.example"}, {"host": "site.example"}])
def test_pages_of_other_sites_cannot_use_a_server_with_no_token(service, headers):
    assert service.http.delete("/stream?series=a", headers=headers).status_code == 403


def test_a_token_guards_all_but_health_and_the_empty_page(tmp_path):
    with serving(tmp_path, token="secret") as service:
        for path in ("/streams", "/stream?series=a", "/activity", "/metrics", "/openapi.json"):
            assert service.http.get(path, headers={"authorization": "Bearer wrong"}).status_code == 401
        assert service.post(series="a", value=1).status_code == 401
        assert service.http.get("/healthz").json() == {"status": "ok"}
        assert len(Client(str(service.http.base_url), "secret").observe("a", 1.0)) == 1


def test_any_address_but_loopback_needs_a_token(tmp_path):
    with pytest.raises(InputError, match="GARBF_TOKEN"):
        serve(load_job({"models": [SMALL]}), tmp_path, "0.0.0.0", 0, token=None)


def test_a_stalled_worker_sheds_load_while_the_other_serves(tmp_path, monkeypatch):
    go, observe = threading.Event(), Shard.observe
    with serving(tmp_path, serve={"max_backlog": 100}) as service, ThreadPoolExecutor(1) as thread:
        service.post(series=["a", "b"], value=[1, 2])
        monkeypatch.setattr(
            Shard, "observe", lambda self, rows: (len(rows) < 99 or go.wait(60)) and observe(self, rows)
        )
        stalled = thread.submit(service.client.observe, "a", range(100))
        eventually(lambda: service.engine.lanes[0].backlog >= 600)
        assert service.post(series="a", value=1).status_code == 429
        assert service.post(series="b", value=1).status_code == 200
        go.set()
        assert stalled.result()["seq"][-1].as_py() == 100


def test_a_worker_that_keeps_failing_is_reported_and_loses_nothing(tmp_path, monkeypatch):
    with serving(tmp_path, workers=1) as service, ThreadPoolExecutor(1) as thread:
        with monkeypatch.context() as patch:
            patch.setattr(Shard, "run", lambda self, calls: 1 / 0)
            waiting = thread.submit(service.client.observe, "a", [1, 2])
            eventually(lambda: service.engine.store.log.last and service.engine.lanes[0].stuck)
            assert service.http.get("/healthz").status_code == 503
            assert service.post(series="a", value=1).status_code == 503
        assert waiting.result()["seq"].to_pylist() == [0, 1]
