"""What `garbf run` prints. Users' text is never taken for markup or for a terminal's codes."""

import logging
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from unittest.mock import patch

from rich import box, progress
from rich.console import Console
from rich.table import Table

from garbf_cluster.spec import usable_cores
from garbf_jobs.sweep.estimate import estimate_seconds
from garbf_jobs.sweep.evaluator import Progress
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.ranking import LARGEST_RATIO
from garbf_jobs.sweep.runner import Results

_LEADERS, _CAUSES = 10, 8
_SECONDS_A_LINE = 5


@contextmanager
def show_progress() -> Iterator[Progress]:
    """A bar on a terminal, and otherwise a line now and then."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    with progress.Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("starting")
        # Notices must go through the bar's stand-in for the terminal, which prints them above it.
        notices = [logging.StreamHandler()]
        with patch.object(logging.getLogger("garbf"), "handlers", notices):
            yield lambda stage, done, due: bar.update(task, description=stage, completed=done, total=due)


class _Lines:
    def __init__(self) -> None:
        self._stage, self._line, self._next = "", "", 0.0

    def __call__(self, stage: str, done: int, due: int) -> None:
        line = f"{stage}: {100 * done // due}%"
        if stage != self._stage or (line != self._line and time.monotonic() >= self._next):
            print(line, file=sys.stderr)
            self._stage, self._line, self._next = stage, line, time.monotonic() + _SECONDS_A_LINE


def show_plan(plan: Plan) -> None:
    for trial in plan.trials:
        print(f"{trial.number if trial.number >= 0 else 'baseline':>8}  {_printable(trial.label)}")
    if later := plan.capacity - len(plan.trials):
        print(f"and up to {later:,} that TPE will choose")
    print(f"{len(plan.data):,} series, {plan.lengths.sum():,} samples, horizons {plan.horizons}")
    workers = plan.workers or usable_cores()
    estimate = timedelta(seconds=round(estimate_seconds(plan) / workers) or 1)
    bound = "at most about" if plan.job.halving else "about"
    print(f"Estimated time from scratch on {workers} worker{'s' * (workers > 1)}: {bound} {estimate}")


def show_results(results: Results) -> None:
    summary, ranking = results.summary, results.ranking
    rows = ranking.slice(0, _LEADERS).to_pylist()
    rows += [row for row in ranking.filter(ranking["baseline"]).to_pylist() if row not in rows]
    holdout, coverage = (summary["job"]["evaluate"][key] for key in ("holdout", "coverage"))
    scores = ["selection", "holdout", "overall"] if holdout else ["overall"]
    scores += ["coverage"] * bool(coverage)

    print(
        _printable(f"{summary['name']}: mean {summary['metric']} over {summary['data']['series']:,} series")
    )
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("rank", "trial", "model", *scores, "skill (95%)", "us/step"):
        table.add_column(
            heading, justify="left" if heading == "model" else "right", no_wrap=heading != "model"
        )
    for row in rows:
        place = row["rank"] or ("base" if row["status"] == "ok" else row["status"].partition(":")[0])
        names = [str(place), str(row["trial"]) if row["trial"] >= 0 else "", _printable(row["label"])]
        table.add_row(
            *names, *(_number(row[name]) for name in scores), _skill(row), _number(row["us_per_step"], 3)
        )
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)

    if len(ranking) > len(rows):
        print(f"All {len(ranking):,} rows are in ranking.parquet.")
    for status, count in [item for item in summary["statuses"].items() if item[0] != "ok"][:_CAUSES]:
        print(f"{count:,} of {sum(summary['statuses'].values()):,} results: {_printable(status)}")
    pool = summary["pool"]
    if any(pool["decompositions_per_rank"]):
        counts = ", ".join(f"{count:,}" for count in pool["decompositions_per_rank"])
        print(
            f"Decompositions by MPI rank: {counts}. Workers waited {pool['waited_seconds']:.2f} s for them."
        )


def _number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None else f"{value:#.{digits}g}".removesuffix(".")


def _skill(row: dict[str, Any]) -> str:
    if row["skill"] is None:
        return "-"
    if math.isclose(1 - row["skill"], 1 / LARGEST_RATIO):
        return f"over {row['skill']:.0%}"
    if math.isclose(1 - row["skill"], LARGEST_RATIO):
        return f"under {row['skill']:.0%}"
    bounds = "" if row["skill_low"] is None else f" ({row['skill_low']:.0%} to {row['skill_high']:.0%})"
    return f"{row['skill']:.1%}{bounds}"


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
