"""Results that are not `ok`, by cause, each with some of its trials and series."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from garbf_jobs.report.run import Run, Trial

_CAUSES, _EXAMPLES = 8, 5  # of each sort, such as "failed" or "too short"; and of each cause
_OF_THE_DATA = ("too short", "unscored")  # these count against no trial
_NO_FAULT = ("ok", "stopped")


@dataclass
class Cause:
    text: str
    results: int = 0
    numbers: set[int] = field(default_factory=set)
    trials: list[Trial] = field(default_factory=list)
    series: list[str] = field(default_factory=list)
    more_series: bool = False

    @property
    def of_the_data(self) -> bool:
        return _sort(self.text) in _OF_THE_DATA

    def add(self, results: pa.RecordBatch) -> None:
        self.results += len(results)
        self.numbers.update(results["trial"].unique().to_pylist())
        names = results["series"].unique()[: _EXAMPLES + 1].to_pylist()
        names = list(dict.fromkeys(self.series + names))
        self.series, self.more_series = names[:_EXAMPLES], self.more_series or len(names) > _EXAMPLES


class Failures(NamedTuple):
    causes: list[Cause]
    causes_left_out: int
    failed: int
    """Trials that have no rank for a fault or for lack of time."""
    failed_baselines: int
    stopped: int
    """Trials that halving dropped."""
    unscorable: bool
    """Whether some series could not be scored."""


def gather(run: Run) -> Failures:
    _, texts = run.codes("status")
    finished, stopped = (int(run.having(status)[run.numbers >= 0].sum()) for status in _NO_FAULT)

    # The summary counts the job's own trials; the ranking adds why a baseline failed.
    known = Counter(run.summary.statuses) + Counter(texts)
    faults = [text for text, _ in known.most_common() if _sort(text) not in _NO_FAULT]
    causes, taken = {}, Counter[str]()
    for text in sorted(faults, key=lambda text: _sort(text) in _OF_THE_DATA):
        taken[_sort(text)] += 1
        if taken[_sort(text)] <= _CAUSES:
            causes[text] = Cause(text)
    if causes:
        _find_examples(run, causes)
    return Failures(
        causes=list(causes.values()),
        causes_left_out=len(faults) - len(causes),
        failed=run.listed - finished - stopped,
        failed_baselines=int((~run.having("ok"))[run.numbers < 0].sum()),
        stopped=stopped,
        unscorable=any(cause.of_the_data for cause in causes.values()),
    )


def _find_examples(run: Run, causes: dict[str, Cause]) -> None:
    texts = pa.array(list(causes))
    for table in ("metrics", "baselines"):
        for results in run.scan(table, ["trial", "series", "status"]):
            status = results["status"]
            own = table == "metrics" or results["trial"].to_numpy() < 0  # a listed baseline is in both
            codes = status.indices.to_numpy()
            for code in np.flatnonzero(pc.is_in(status.dictionary, texts)):
                cause = causes[status.dictionary[code].as_py()]
                if table == "metrics" or not cause.of_the_data:
                    cause.add(results.filter((codes == code) & own))
    examples = {text: heapq.nsmallest(_EXAMPLES, cause.numbers) for text, cause in causes.items()}
    found = {trial.trial: trial for trial in run.numbered([n for some in examples.values() for n in some])}
    for text, cause in causes.items():
        cause.trials = [found[number] for number in examples[text]]


def _sort(status: str) -> str:
    return status.partition(":")[0]
