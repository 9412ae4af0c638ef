"""A run from start to finish."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from garbf_jobs.report import write_report
from garbf_jobs.results import tables
from garbf_jobs.results.folder import claim, publishing
from garbf_jobs.results.summary import summarise, winner_job
from garbf_jobs.sweep import search, showcase
from garbf_jobs.sweep.evaluator import Evaluator, Progress
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.ranking import Ranking


class Results(NamedTuple):
    metrics: pa.Table
    ranking: pa.Table
    summary: dict[str, Any]


def execute(plan: Plan, out: Path, progress: Progress = lambda *_: None, report: bool = True) -> Results:
    job, began = plan.job, time.monotonic()
    adaptive = [(spec, spec.search) for spec in job.models if spec.search and spec.adaptive]
    if adaptive:
        search.import_optuna()
    with claim(out) as journal:
        with ExitStack() as workers:
            evaluator = Evaluator(plan, journal, workers, progress)
            listed = [trial for trial in plan.trials if trial.number >= 0]
            if job.halving and listed:
                listed = search.halve(evaluator, listed, job.halving)
            if plan.baselines or listed:
                evaluator.evaluate(plan.baselines + listed, "trials")
            for spec, space in adaptive:
                search.run_tpe(plan, evaluator, spec, space)
            ranking = Ranking(evaluator.board)
            shown = showcase.choose(evaluator.board, ranking)
            evaluator.sketch(*shown)

        with publishing(out) as draft:
            metrics, ranks = tables.write(draft, evaluator.board, ranking, shown, journal)
            summary = summarise(draft, evaluator, ranking, shown, metrics, time.monotonic() - began)
            if ranking.winner:
                (draft / "winner.toml").write_text(winner_job(job, ranking.winner), "utf-8")
            if report:
                write_report(draft)
    return Results(metrics, ranks, summary)
