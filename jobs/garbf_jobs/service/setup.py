"""From a job to a service: its state folder, its workers, and the settings that the job leaves unsaid."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import garbf
from garbf.errors import InputError
from garbf_cluster import pool, runtime
from garbf_cluster.live.hosts import ActorHost, Recipe, ThreadHost
from garbf_cluster.live.shard import Layout, Shard
from garbf_cluster.spec import ClusterSpec
from garbf_jobs.data.spec import missing_codes
from garbf_jobs.job import Job
from garbf_jobs.service import folder
from garbf_jobs.service.directory import Directory
from garbf_jobs.service.engine import Engine
from garbf_jobs.service.store import Store

_MOST_STREAMS = 1_000_000


@contextmanager
def open_engine(job: Job, state: Path) -> Iterator[tuple[Engine, dict[str, Any]]]:
    """An engine that is yet to be started, and what it serves."""
    model, inputs, spec = job.single_model(), covariates(job), job.serve
    if any(array.dtype.hasobject for array in garbf.Bank(model, inputs=len(inputs)).export([0]).values()):
        raise InputError(
            f"The state of {model.kind} is Python objects, which cannot be kept on disk: "
            "derive it from garbf.Model, or use `garbf stream`."
        )
    identity = {"kind": model.kind, "params": model.params, "inputs": inputs}
    most = spec.max_streams or streams_that_fit(model, len(inputs))
    with ExitStack() as stack:
        stack.enter_context(folder.claim(state, identity))
        store = Store(state, Directory(len(inputs), most, spec.max_gap))
        stack.enter_context(closing(store.log))
        # Any compiling happens here, once, where its notice is seen.
        Shard(model, Layout(1, 1, len(inputs), spec.coverage)).rehearse()
        stack.enter_context(runtime.connect(job.cluster))
        address = stack.enter_context(pool.start(job.cluster))
        shards = _shard_count(job.cluster)
        layout = Layout(max(most, len(store.directory.names)), shards, len(inputs), spec.coverage)
        recipe = Recipe(model.kind, model.params, layout, job.user_code(), address)
        open_host = partial(ActorHost if job.cluster.backend == "ray" else ThreadHost, recipe)
        yield (
            Engine(store, spec, open_host, shards),
            {"name": job.name, "missing": missing_codes(job.data.missing if job.data else ())} | identity,
        )


def covariates(job: Job) -> list[str]:
    names = job.data.covariates if job.data else ()
    for name in names:
        if isinstance(name, int) or name in ("series", "value", "seq"):
            raise InputError(f"Live samples carry covariates by name, and {name!r} cannot be one: rename it.")
    return [str(name) for name in names]


def streams_that_fit(model: garbf.Model, inputs: int) -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):  # a container's limit, unless it reads "max"
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    each = garbf.Bank(model, streams=1, inputs=inputs).nbytes
    return max(1, min(_MOST_STREAMS, memory // 2 // max(each, 1)))


def _shard_count(cluster: ClusterSpec) -> int:
    if cluster.workers or cluster.backend == "local":
        return cluster.workers or 1
    import ray

    return max(1, int(ray.cluster_resources().get("CPU", 1)))
