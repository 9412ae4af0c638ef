"""The state vector of an autoregressive model: chosen lags of the target and of its covariates."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field

from garbf.arrays import Floats, Integers
from garbf.compiled import inlined
from garbf.history import Recent

MOST_LAGS = 4096
LONGEST_LAG = 1_000_000


def _checked(lags: int | tuple[int, ...]) -> int | tuple[int, ...]:
    if not 1 <= (lags if isinstance(lags, int) else len(lags)) <= MOST_LAGS:
        raise ValueError(f"give between 1 and {MOST_LAGS} lags")
    if isinstance(lags, tuple) and (len(set(lags)) < len(lags) or min(lags) < 0 or max(lags) > LONGEST_LAG):
        raise ValueError(f"listed lags must differ, and lie between 0 (the newest sample) and {LONGEST_LAG}")
    return lags


Lags = Annotated[
    int | tuple[int, ...],
    AfterValidator(_checked),
    Field(description="How many of the newest samples, or a list of lags in which 0 is the newest."),
]
Level = Annotated[
    Literal["newest", "zero"],
    Field(description="What states and targets are measured from: the state's newest value, or zero."),
]


def listed(lags: Lags) -> Integers:
    return np.arange(lags) if isinstance(lags, int) else np.array(lags, np.int64)


class Embedding(NamedTuple):
    lags: Integers
    input_lags: Integers
    relative: bool
    """Whether values are measured from the state's newest one."""
    span: int
    """The longest lag."""
    size: int
    """The length of a state vector."""
    horizon: int


def embedding(lags: Lags, input_lags: Lags, inputs: int, level: Level, horizon: int) -> Embedding:
    own, others = listed(lags), listed(input_lags)
    span = int(max(own.max(), others.max() if inputs else 0))
    return Embedding(own, others, level == "newest", span, len(own) + inputs * len(others), horizon)


def reach_of(lags: Lags, input_lags: Lags, horizon: int) -> int:
    """How many samples hold a state and its target."""
    return int(max(listed(lags).max(), listed(input_lags).max())) + horizon + 1


@inlined
def embed(embedding: Embedding, recent: Recent, back: int, out: Floats) -> float:
    """Write the state of `back` samples ago to `out`, and return the level that it is measured from."""
    level: float = recent.values[back] if embedding.relative else 0.0
    at = 0
    for lag in embedding.lags:
        out[at] = recent.values[back + lag] - level
        at += 1
    for covariate in range(len(recent.inputs)):
        for lag in embedding.input_lags:
            out[at] = recent.inputs[covariate, back + lag]
            at += 1
    return level


@inlined
def has_lesson(embedding: Embedding, recent: Recent) -> bool:
    """Whether the newest sample is a true target, for a state that lies wholly within the stream."""
    return bool(recent.known[0]) and recent.age >= embedding.span + embedding.horizon


@inlined
def has_calm_lesson(embedding: Embedding, recent: Recent) -> bool:
    """`has_lesson`, with no shock in the state or its target: for models that are slow to forget one."""
    return bool(recent.known[0]) and recent.calm >= embedding.span + embedding.horizon
