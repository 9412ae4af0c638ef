"""Writes the sample of a new state format: `PYTHONPATH=tests python tests/service/write_sample.py`."""

from pathlib import Path

from garbf_jobs.service.folder import FORMAT
from serving import feed, serving, signals

if __name__ == "__main__":
    state, values = Path(__file__).with_name(f"state-format-{FORMAT}"), signals(9, 90)[:2]
    state.mkdir()
    with serving(state, {"kind": "nlms", "lags": 3}) as service:
        service.client.observe(["s0", "s1"], values[:, 0])
        service.client.observe("deleted", 1.0)
        feed(service.client, values, 1, 20)
        service.save()
        service.client.delete("deleted")
        feed(service.client, values, 20, 30)
    (state / ".lock").unlink()
