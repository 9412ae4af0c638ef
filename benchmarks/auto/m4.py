"""M4 Hourly, 48 steps, through `garbf forecast`. About 10 s.

Every third series was held out from tuning, which used only the training values of the others.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks.auto.one_step import report_parts
from benchmarks.harness import data, report

STEPS, SEASON = 48, 24


def rows(path):
    with path.open(newline="") as file:
        return [np.array([cell for cell in row[1:] if cell], float) for row in list(csv.reader(file))[1:]]


def forecast(path, *flags):
    """[series, step]: the forecasts, and the lower and the upper bounds."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "next.csv")
        command = ["forecast", path, "--steps", str(STEPS), "--out", out, *flags]
        subprocess.run([sys.executable, "-m", "garbf_jobs", *command], check=True)
        table = pyarrow.csv.read_csv(out)
    return [table[name].to_numpy().reshape(-1, STEPS) for name in ("forecast", "lower", "upper")]


def main():
    train, truth = data() / "m4" / "Hourly-train.csv", np.array(rows(data() / "m4" / "Hourly-test.csv"))
    scales = np.array([np.abs(series[SEASON:] - series[:-SEASON]).mean() for series in rows(train)])
    path, lower, upper = forecast(train)
    report_parts("MASE", np.abs(path - truth).mean(axis=1) / scales, at_most=0.893)
    inside = 100 * ((lower <= truth) & (truth <= upper))
    report_parts("% in 90% intervals", inside.mean(axis=1))
    for first, last in ((1, 1), (2, 12), (13, 24), (25, 48)):
        report(f"% in 90% intervals, steps {first} to {last}", inside[:, first - 1 : last].mean())
    path = forecast(train, "--model", "seasonal", "--param", f"season={SEASON}")[0]
    report("MASE of `seasonal`, published as 1.193", np.mean(np.abs(path - truth).mean(axis=1) / scales))


if __name__ == "__main__":
    main()
