"""`garbf stream`: lines in, forecasts out, with no server."""

import logging
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa

from garbf.errors import InputError
from garbf_cluster.live.shard import ANSWERS, Layout, Shard
from garbf_jobs.job import Job
from garbf_jobs.service import answers, batch, setup
from garbf_jobs.service.directory import Directory
from garbf_jobs.service.pipe.formats import Format, recognise
from garbf_jobs.service.pipe.lines import blocks
from garbf_jobs.service.pipe.roles import Hints, Rows

_MOST_WARNINGS = 20

notices = logging.getLogger("garbf")


def stream(job: Job, source: BufferedIOBase, sink: IO[bytes], hints: Hints) -> int:
    """Answer lines as soon as they arrive, and return how many lines and cells could not be read."""
    inputs = setup.covariates(job)
    pipe = _Pipe(job, inputs)
    arriving = blocks(source, hints.data.encoding or "utf-8")
    if not (found := recognise(arriving, inputs, hints)):
        return 0
    form, line, rest = found
    try:
        pipe.check(form.read(rest.partition(b"\n")[0] + b"\n", lenient=False))
    except (InputError, pa.ArrowInvalid) as error:  # a fault in the first row is likely to be in all
        raise InputError(f"line {line}: {error}") from None
    for block in chain([rest], arriving):
        for table in pipe.answer(form, block, line):
            form.write(table, sink)
        sink.flush()
        line += block.count(b"\n")
    if pipe.faults:
        notices.warning("Lines and cells that could not be read: %d.", pipe.faults)
    return pipe.faults


class _Pipe:
    def __init__(self, job: Job, inputs: list[str]) -> None:
        model = job.single_model()
        most = job.serve.max_streams or setup.streams_that_fit(model, len(inputs))
        self._inputs, self._spec = inputs, job.serve.model_copy(update={"max_batch": 2**31})
        self._directory = Directory(len(inputs), most, job.serve.max_gap)
        self._shard = Shard(model, Layout(most, 1, len(inputs), job.serve.coverage))
        self.faults = 0

    def check(self, rows: Rows) -> batch.Batch:
        return batch.check(rows.columns, self._inputs, self._spec)

    def answer(self, form: Format, block: bytes, line: int, lenient: bool = False) -> Iterator[pa.Table]:
        """A block that fails is halved down to the line at fault, which becomes a gap if it can."""
        naming = self.faults < _MOST_WARNINGS
        try:
            rows = form.read(block, lenient or not naming)
            samples = self.check(rows)
            change = self._directory.plan(samples)
        except (InputError, pa.ArrowInvalid) as error:
            if cut := block.rfind(b"\n", 0, len(block) // 2) + 1 or block.find(b"\n", 0, -1) + 1:
                yield from self.answer(form, block[:cut], line)
                yield from self.answer(form, block[cut:], line + block.count(b"\n", 0, cut))
            elif lenient or not naming:
                self.faults += 1
            else:
                gap = list(self.answer(form, block, line, lenient=True))
                notices.warning("line %d %s: %.300s", line, "has a gap" if gap else "is skipped", error)
                yield from gap
            return
        self.faults += rows.unread
        self._directory.apply(change)
        results = np.frombuffer(self._shard.observe(change.rows.tobytes())).reshape(-1, len(ANSWERS))
        table = answers.as_table(samples.names, samples.codes, change.rows, results, encoded=True)
        table = table.add_column(1, "value", pa.array(samples.values, from_pandas=True))
        yield table if rows.time is None else table.add_column(1, "time", rows.time)
