import re
import subprocess
import sys
from contextlib import contextmanager

import tomli_w

from garbf_jobs.service.client import Client
from serving import SMALL, create, signals


@contextmanager
def command(folder):
    arguments = ["serve", "job.toml", "--port", "0", "--warm"]
    with subprocess.Popen(
        [sys.executable, "-m", "garbf_jobs", *arguments], cwd=folder, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
            yield process, Client(url)
        finally:
            process.kill()


def test_it_starts_warm_survives_a_kill_and_stops_in_good_order(tmp_path):
    (values,) = signals(1, 60)
    (tmp_path / "past.csv").write_text("\n".join(["load", *map(str, values[:40])]))
    job = {"data": {"path": "past.csv"}, "models": [SMALL], "cluster": {"backend": "local"}}
    (tmp_path / "job.toml").write_text(tomli_w.dumps(job))
    with command(tmp_path) as (process, client):
        (name,) = client.streams()
        client.observe(name, values[40:50])
    with command(tmp_path) as (process, client):
        forecasts = client.observe(name, values[50:])["forecast"].to_pylist()
        process.terminate()
        assert process.wait() == 0
    assert forecasts == create(SMALL).run(values)[50:].tolist()
    assert [path.stat().st_size for path in tmp_path.glob("garbf-state/log-*")] == [0]
