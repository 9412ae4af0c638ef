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
from garbf_jobs.service.pipe.roles import Hints

_MOST_WARNINGS = 20

notices = logging.getLogger("garbf")


def stream(job: Job, source: BufferedIOBase, sink: IO[bytes], hints: Hints) -> int:
    """Answer lines as soon as they arrive, and return how many could not be read."""
    inputs = setup.covariates(job)
    pipe = _Pipe(job, inputs)
    arriving = blocks(source, hints.encoding)
    if not (found := recognise(arriving, inputs, hints)):
        return 0
    form, line, rest = found
    try:
        pipe.read(form, rest.partition(b"\n")[0] + b"\n")
    except (InputError, pa.ArrowInvalid) as error:  # a fault in the first row is likely to be in all
        raise InputError(f"line {line}: {error}") from None
    for block in chain([rest], arriving):
        for table in pipe.answer(form, block, line):
            form.write(table, sink)
        sink.flush()
        line += block.count(b"\n")
    if pipe.faults:
        notices.warning("Lines that could not be read: %d.", pipe.faults)
    return pipe.faults


class _Pipe:
    def __init__(self, job: Job, inputs: list[str]) -> None:
        model = job.single_model()
        most = job.serve.max_streams or setup.streams_that_fit(model, len(inputs))
        self._inputs, self._spec = inputs, job.serve.model_copy(update={"max_batch": 2**31})
        self._directory = Directory(len(inputs), most, job.serve.max_gap)
        self._shard = Shard(model, Layout(most, 1, len(inputs), job.serve.coverage))
        self.faults = 0

    def read(self, form: Format, block: bytes, lenient: bool = False) -> tuple[batch.Batch, pa.Array | None]:
        columns = form.read(block, lenient)
        time = columns.pop("time", None) if "time" not in self._inputs else None
        return batch.check(columns, self._inputs, self._spec), time

    def answer(self, form: Format, block: bytes, line: int, lenient: bool = False) -> Iterator[pa.Table]:
        """A block that fails is halved down to the line at fault, which becomes a gap if it can."""
        try:
            samples, time = self.read(form, block, lenient)
            change = self._directory.plan(samples)
        except (InputError, pa.ArrowInvalid) as error:
            if cut := block.rfind(b"\n", 0, len(block) // 2) + 1 or block.find(b"\n", 0, -1) + 1:
                yield from self.answer(form, block[:cut], line)
                yield from self.answer(form, block[cut:], line + block.count(b"\n", 0, cut))
            elif not lenient:
                gap = list(self.answer(form, block, line, lenient=True))
                self.faults += 1
                if self.faults <= _MOST_WARNINGS:
                    notices.warning("line %d %s: %.300s", line, "has a gap" if gap else "is skipped", error)
                yield from gap
            return
        self._directory.apply(change)
        results = np.frombuffer(self._shard.observe(change.rows.tobytes())).reshape(-1, len(ANSWERS))
        table = answers.as_table(samples.names, samples.codes, change.rows, results)
        table = table.add_column(1, "value", pa.array(samples.values, from_pandas=True))
        yield table if time is None else table.add_column(1, "time", time)
