import errno
import json
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

from garbf.errors import InputError, SetupError
from garbf_jobs import data
from garbf_jobs.service import checkpoint, engine, warm
from serving import SMALL, create, feed, serving, signals

VALUES = signals(9, 90)
SAMPLE = Path(__file__).with_name("state-format-1")


@pytest.fixture(scope="module")
def expected():
    return np.array([create(SMALL).run(row) for row in VALUES])


def log_file(state):
    return max(state.glob("log-*"))


def test_restarts_with_other_worker_counts_lose_nothing(tmp_path, expected):
    forecasts = []
    for start, workers in [(0, 2), (30, 3), (60, 1)]:
        with serving(tmp_path, workers=workers) as service:
            forecasts.append(feed(service.client, VALUES, start, start + 20, batch=25))
            service.save()
            assert [path.stat().st_size for path in tmp_path.glob("log-*")] == [0]
            forecasts.append(feed(service.client, VALUES, start + 20, start + 30, batch=25))
    np.testing.assert_array_equal(np.hstack(forecasts), expected)


def test_a_checkpoint_taken_amid_batches_and_deletions_is_consistent(tmp_path, expected, monkeypatch):
    monkeypatch.setattr(engine, "_PART_BYTES", 1)
    add, times = checkpoint.Writer.add, iter(range(30, 90))

    def add_after_traffic(*arguments):
        time = next(times)
        feed(service.client, VALUES, time, time + 1)
        service.client.delete("brief")
        service.client.observe("brief", VALUES[0, :time])
        add(*arguments)

    with serving(tmp_path) as service:
        service.client.observe("brief", 1.0)
        feed(service.client, VALUES, 0, 30)
        monkeypatch.setattr(checkpoint.Writer, "add", add_after_traffic)
        service.save()
    assert next(times) == 40
    with serving(tmp_path, workers=3) as service:
        np.testing.assert_array_equal(feed(service.client, VALUES, 40, 90), expected[:, 40:])
        assert service.client.observe("brief", VALUES[0, 39:])["forecast"][-1].as_py() == expected[0, -1]


@pytest.mark.parametrize(
    "tear", [lambda last: last[:7], lambda last: last[:-1], lambda last: bytes(len(last))]
)
def test_a_torn_last_record_is_dropped_and_can_be_sent_again(tmp_path, expected, tear):
    with serving(tmp_path) as service:
        feed(service.client, VALUES, 0, 30)
        sound = log_file(tmp_path).read_bytes()
        feed(service.client, VALUES, 30, 40)
    log_file(tmp_path).write_bytes(sound + tear(log_file(tmp_path).read_bytes()[len(sound) :]))
    for start, stop in [(30, 60), (60, 90)]:
        with serving(tmp_path) as service:
            np.testing.assert_array_equal(feed(service.client, VALUES, start, stop), expected[:, start:stop])


@pytest.mark.parametrize("name", ["log-*", "checkpoint.npz"])
def test_damage_is_reported_and_never_skipped(tmp_path, name):
    with serving(tmp_path) as service:
        feed(service.client, VALUES, 0, 30)
        service.save()
        feed(service.client, VALUES, 30, 60, batch=20)
    (path,) = tmp_path.glob(name)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(SetupError, match="damaged"), serving(tmp_path):
        pass
    assert path.read_bytes() == content


def test_a_disk_with_no_room_refuses_batches_and_keeps_the_log(tmp_path, expected):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with serving(tmp_path) as service:
        feed(service.client, VALUES, 0, 10)
        resource.setrlimit(resource.RLIMIT_FSIZE, (log_file(tmp_path).stat().st_size + 30, limits[1]))
        try:
            refused = service.post(series=["s0", "new"], value=[5, 5])
            service.save()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert refused.status_code == 503
        assert not list(tmp_path.glob("checkpoint*"))
        feed(service.client, VALUES, 10, 30)
    with serving(tmp_path) as service:
        assert "new" not in service.client.streams()
        np.testing.assert_array_equal(feed(service.client, VALUES, 30, 90), expected[:, 30:])


def test_nothing_is_acknowledged_after_a_failed_flush(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    with serving(tmp_path) as service:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fail)
            assert service.post(series="a", value=1, seq=0).status_code == 500
        assert service.post(series="a", value=1, seq=0).status_code == 503
        assert service.http.get("/healthz").status_code == 503


def test_a_warm_start_is_all_or_nothing_and_spares_live_streams(tmp_path, expected, monkeypatch):
    np.savetxt(tmp_path / "past.csv", VALUES[:2, :60].T, delimiter=",", header="s0,s1", comments="")
    history = data.load(data.DataSpec(path="past.csv"), tmp_path)
    monkeypatch.setattr(warm, "_CHUNK", 40)
    with serving(tmp_path / "state") as service:
        feed(service.client, VALUES[:1], 0, 5)
        observe = service.engine.observe

        async def cut_short(batch):
            await observe(batch)
            if batch.names:
                raise InterruptedError

        monkeypatch.setattr(service.engine, "observe", cut_short)
        with pytest.raises(InterruptedError):
            service.wait_for(warm.warm_start(service.engine, history))
        assert service.client.stream("s1")["next_seq"] == 20
    with serving(tmp_path / "state") as service:
        service.wait_for(warm.warm_start(service.engine, history))
        for stream, seq in [(0, 5), (1, 60)]:
            answer = service.client.observe(f"s{stream}", VALUES[stream, seq], seq)
            assert answer["forecast"].to_pylist() == [expected[stream, seq]]


def test_state_is_refused_to_another_server_model_or_format(tmp_path):
    with serving(tmp_path), pytest.raises(InputError, match="in use by process"), serving(tmp_path):
        pass
    for model, cause in [
        (SMALL | {"lags": 4}, "lags is 3 there and 4"),
        ({"kind": "last"}, "'nlms'.*'last'"),
    ]:
        with pytest.raises(InputError, match=cause), serving(tmp_path, model):
            pass
    path = tmp_path / "service.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="format 2"), serving(tmp_path):
        pass


def test_the_committed_sample_of_the_format_opens(tmp_path):
    """It holds streams 0 and 1 of `VALUES`: 20 samples in the checkpoint, 10 in the log, and a deletion."""
    model = {"kind": "nlms", "lags": 3}
    with serving(shutil.copytree(SAMPLE, tmp_path / "state"), model) as service:
        assert service.client.streams() == ["s0", "s1"]
        forecasts = feed(service.client, VALUES[:2], 30, 40)
    np.testing.assert_allclose(forecasts, [create(model).run(row)[30:40] for row in VALUES[:2]])
