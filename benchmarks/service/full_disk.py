"""Fills a small disk under the service, kills it, and starts it again.

Run it as `unshare --map-root-user --mount python -m benchmarks.service.full_disk`.
"""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.harness import report
from benchmarks.service.rig import (
    SMALL,
    Refused,
    Server,
    as_arrow,
    backtest,
    columns,
    forecasts,
    send,
    signals,
)

STREAMS, LENGTH = 100, 3000


def send_until_refused(server, values, tick):
    connection = server.connect()
    try:
        while True:
            connection.ask("/observe", as_arrow(columns(values, tick, tick + 1)))
            tick += 1
    except Refused as refusal:
        print(f"after {tick * STREAMS:,} samples: {refusal}")
    return tick


def drill(server, ballast):
    values = signals(STREAMS, LENGTH)
    server.start()
    send(server, values, 0, 100)
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass
    with ballast.open("r+b") as file:
        file.truncate(ballast.stat().st_size - 300_000)  # room for some of the log, and for no checkpoint
    tick = send_until_refused(server, values, 100)
    server.process.kill()
    server.process.wait()
    server.start()
    lost = sum(abs(server.client.stream(name)["samples"] - tick) for name in server.client.streams())
    report("samples lost or added, restarted on the full disk", lost, at_most=0)
    tick = send_until_refused(server, values, tick)
    ballast.unlink()
    served = forecasts(send(server, values, tick, tick + 100), STREAMS)
    expected = backtest(SMALL, values[:, : tick + 100])[:, tick:]
    report(
        "forecasts that differ from run, once there is room", np.count_nonzero(served != expected), at_most=0
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        disk = Path(folder, "disk")
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", disk], check=True)
        server = Server(Path(folder), SMALL, disk / "state", serve={"checkpoint_seconds": 0.1})
        try:
            drill(server, disk / "ballast")
        finally:
            server.stop()
            subprocess.run(["umount", "--lazy", disk], check=True)
