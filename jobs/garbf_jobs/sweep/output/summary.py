"""`run.json`, which says what was run and what it cost, and the winner's job file."""

import hashlib
import json
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

import garbf
from garbf.metrics import HIGHER_IS_BETTER
from garbf_jobs.job import Job
from garbf_jobs.results.journal import FORMAT
from garbf_jobs.sweep.evaluator import Evaluator
from garbf_jobs.sweep.ranking import Ranking
from garbf_jobs.sweep.showcase import Showcase
from garbf_jobs.sweep.trials import Trial


def summarise(
    folder: Path,
    evaluator: Evaluator,
    ranking: Ranking,
    shown: Showcase,
    statuses: dict[str, int],
    seconds: float,
) -> dict[str, Any]:
    plan, scheduler = evaluator.board.plan, evaluator.scheduler
    summary = {
        "format": FORMAT,
        "version": version("garbf"),
        "numerics": garbf.NUMERICS,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "name": plan.job.name,
        "metric": evaluator.board.metric,
        "higher_is_better": evaluator.board.metric in HIGHER_IS_BETTER,
        "winner": ranking.winner and ranking.winner.number,
        "reference": ranking.reference and ranking.reference.number,
        "statuses": statuses,
        "shown": {
            "trials": [trial.number for trial in shown.trials],
            "series": [plan.data.names[series] for series in shown.series],
        },
        "data": {
            "series": len(plan.data),
            "samples": int(plan.lengths.sum()),
            "covariates": plan.data.covariates,
            "notes": plan.data.notes,
            "fingerprint": hashlib.sha256(evaluator.archive.fingerprints.tobytes()).hexdigest(),
        },
        "cost": {
            "wall_seconds": seconds,
            "model_seconds": scheduler.seconds if scheduler else 0.0,
            "steps": evaluator.samples,
            "reused_results": evaluator.reused,
            "workers": scheduler.workers if scheduler else 0,
            "workers_lost": scheduler.workers_lost if scheduler else 0,
        },
        "pool": {
            "decompositions_per_rank": [
                scheduler.decompositions[rank] if scheduler else 0
                for rank in range(plan.job.cluster.mpi_ranks)
            ],
            "waited_seconds": scheduler.waited if scheduler else 0.0,
        },
        "job": plan.job.model_dump(mode="json"),
    }
    (folder / "run.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def winner_job(job: Job, winner: Trial) -> str:
    """The job with the winner as its only model. It finds the data and the user's classes from anywhere."""
    sweep = dict.fromkeys(("models", "halving", "limits"), True)
    site = {"cluster": {"address", "workers", "mpi_launcher", "mpi_hosts"}}
    tables = job.model_dump(mode="json", exclude_unset=True, exclude={**sweep, **site})
    model = {"kind": winner.spec.kind, **winner.given, "select_lags": winner.spec.select_lags}
    return tomli_w.dumps(_without_nulls(tables | {"models": [_without_nulls(model)]}))


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    return {k: _without_nulls(v) if isinstance(v, dict) else v for k, v in table.items() if v is not None}
