"""A run from start to finish."""

import time
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from garbf_jobs.report import write_report
from garbf_jobs.results.folder import claim, publishing
from garbf_jobs.sweep import search, showcase
from garbf_jobs.sweep.evaluator import Evaluator, Progress
from garbf_jobs.sweep.output.details import write_details
from garbf_jobs.sweep.output.metrics import write_metrics
from garbf_jobs.sweep.output.parquet import write_parts
from garbf_jobs.sweep.output.summary import summarise, winner_job
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.ranking import Ranking


class Results(NamedTuple):
    ranking: pa.Table
    summary: dict[str, Any]


def execute(plan: Plan, out: Path, progress: Progress = lambda *_: None, report: bool = True) -> Results:
    began = time.monotonic()
    if any(spec.adaptive for spec in plan.job.models):
        search.import_optuna()
    with claim(out) as journal:
        with ExitStack() as workers:
            evaluator = Evaluator(plan, journal, workers, progress)
            search.run_trials(plan, evaluator)
            board, ranking = evaluator.board, Ranking(evaluator.board)
            shown = showcase.choose(board, ranking)
            evaluator.sketch(*shown)

        with publishing(out) as draft:
            listed = sorted((trial for trial in plan.trials if trial.number >= 0), key=attrgetter("number"))
            statuses = write_metrics(draft / "metrics.parquet", board, listed)
            write_metrics(draft / "baselines.parquet", board, plan.baselines)
            write_parts(draft / "ranking.parquet", [ranks := ranking.table()])
            write_details(draft, board, shown, journal)
            summary = summarise(draft, evaluator, ranking, shown, statuses, time.monotonic() - began)
            if ranking.winner:
                (draft / "winner.toml").write_text(winner_job(plan.job, ranking.winner), "utf-8")
            if report:
                write_report(draft)
    return Results(ranks, summary)
