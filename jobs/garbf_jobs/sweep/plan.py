"""A job's trials and data, checked before any work starts."""

import hashlib
import logging
from collections import Counter

import numpy as np

from garbf.arrays import Integers
from garbf.errors import InputError
from garbf_cluster.sweep.pages import Samples
from garbf_jobs import data as datasets
from garbf_jobs.data.spill import CHUNK, release
from garbf_jobs.job import Job
from garbf_jobs.sweep.trials import Trials, digest

MAX_PAIRS = 20_000_000
MAX_WINDOWS = 100_000


class Plan(Trials):
    def __init__(self, job: Job, data: object = None) -> None:
        super().__init__(job)
        self.data = _read(job, data)
        self.lengths: Integers = np.minimum(self.data.lengths, job.evaluate.end or self.data.lengths)
        self._check_size()

    @property
    def workers(self) -> int | None:
        """None for one a core. Threads would gain a user's class nothing, and cannot be timed out."""
        cluster, limits = self.job.cluster, self.job.limits
        unfit = self.code.digests or limits.trial_seconds or limits.job_seconds
        return 1 if cluster.backend == "local" and unfit else cluster.workers

    def fingerprints(self) -> Integers:
        """A digest of each series' samples. A copy of another series differs from it by its turn."""
        seen: Counter[bytes] = Counter()
        prints = []
        for start, length in zip(self.data.offsets.tolist(), self.lengths.tolist(), strict=False):
            hashed = hashlib.sha256(b"%d" % length)
            for at in range(start, start + length, CHUNK):
                stop = min(at + CHUNK, start + length)
                hashed.update(np.ascontiguousarray(self.data.values[at:stop]).data)
                if self.data.covariates:
                    hashed.update(np.ascontiguousarray(self.data.inputs[at:stop]).data)
                if at // CHUNK != stop // CHUNK:
                    release(self.data.values, self.data.inputs)
            content = hashed.digest()
            seen[content] += 1
            prints.append(digest(content + b"%d" % seen[content]))
        return np.array(prints, np.int64)

    def source(self, start: int, stop: int) -> Samples:
        samples = Samples(np.array(self.data.values[start:stop]), np.array(self.data.inputs[start:stop]))
        release(self.data.values, self.data.inputs)
        return samples

    def _check_size(self) -> None:
        longest, first = int(self.lengths.max(initial=0)), self.scoring.first_target(self.horizons[0])
        if longest <= first:
            raise InputError(
                f"nothing can be scored: `warmup` and `horizon` need {first + 1:,} samples, "
                f"and the longest series has {longest:,}"
            )
        if (pairs := self.capacity * len(self.horizons) * len(self.data)) > MAX_PAIRS:
            raise InputError(f"the job has {pairs:,} results, and the limit is {MAX_PAIRS:,}: split it up")
        if self.scoring.window and (longest - first) / self.scoring.window > MAX_WINDOWS:
            raise InputError(
                f"evaluate.window cuts a series into more than {MAX_WINDOWS:,} windows: raise it"
            )


def _read(job: Job, data: object) -> datasets.Dataset:
    if data is not None:
        dataset = datasets.from_object(data, job.data)
    elif job.data and (job.data.path or job.data.generator):
        dataset = datasets.load(job.data, job.folder)
    else:
        raise InputError(f"job {job.name!r} has no data: set `path` or `generator` under [data]")
    for note in dataset.notes:
        logging.getLogger("garbf").warning("note: %s", note)
    return dataset
