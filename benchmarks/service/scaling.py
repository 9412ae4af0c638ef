"""Ten times the input, through `garbf stream` in a real pipe and through the service: time and memory."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pyarrow as pa

from benchmarks.harness import report
from benchmarks.service.pipe import write_csv, write_json
from benchmarks.service.rig import SMALL, as_arrow, as_json, columns, serving, signals

STREAMS, TICKS = 1000, 200


def piped(text, repeats):
    """CPU seconds and peak bytes of the command, fed `text` that many times."""
    settings = [f"--set=models.0.{name}={SMALL[name]}" for name in ("centres", "lags")]
    command = [sys.executable, "-m", "garbf_jobs", "stream", "--model=garbf", *settings]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with process.stdin:
        process.stdin.writelines([text] * repeats)
        # The `ru_maxrss` of a child starts from its parent's.
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, int(peak) * 1024


def served(server, body, repeats):
    connection, start = server.connect(), time.perf_counter()
    for _ in range(repeats):
        connection.ask("/observe", body)
    return time.perf_counter() - start, server.memory()


def compare(name, small, large):
    print(f"{name}:", ", then ".join(f"{run[0]:.2f} s and {run[1] / 1e6:.0f} MB" for run in (small, large)))
    report(f"{name}: time for ten times the input, ×", large[0] / small[0], at_most=12)
    report(f"{name}: memory for ten times the input, ×", large[1] / small[1], at_most=1.1)


if __name__ == "__main__":
    batch = columns(signals(STREAMS, TICKS), 0, TICKS)
    del batch["seq"]
    for name, write in [("CSV", write_csv), ("JSON lines", write_json)]:
        text = write(pa.table(batch))
        compare(f"garbf stream, {name}", piped(text, 2), piped(text, 20))
    with serving(SMALL, cluster={"workers": 2}) as server:
        for name, encode in [("Arrow", as_arrow), ("JSON", as_json)]:
            body = encode(batch)
            served(server, body, 3)
            compare(f"service, {name}", served(server, body, 3), served(server, body, 30))
