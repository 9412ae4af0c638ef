"""Chooses on the first part of each series, and reports on the rest."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from garbf.arrays import Floats, Integers
from garbf.metrics import HIGHER_IS_BETTER
from garbf_jobs.sweep.board import STOPPED, Board, slots_of
from garbf_jobs.sweep.trials import Trial

PERFECT_DB = 300.0
"""Stands in for the infinite SNR of a perfect forecast."""
LARGEST_RATIO = 100.0  # so that no one series decides the skill
_RESAMPLES, _BLOCKS = 1000, 1000


def case_scores(board: Board, slots: Integers, span: str = "") -> Floats:
    """[trial, horizon, series]: the job's metric over "selection_", "holdout_" or everything."""
    scores: Floats = board[span + board.metric][slots]
    if board.metric in HIGHER_IS_BETTER:
        contested = ~np.isnan(scores).all(axis=0)
        scores[contested & (board[span + "mae"][slots] == 0)] = PERFECT_DB
    return scores


def mean(scores: Floats, axis: int | tuple[int, ...] = (1, 2)) -> Floats:
    """Of the defined scores, or NaN. A metric is undefined by the data, and so for every trial alike."""
    defined = ~np.isnan(scores)
    with np.errstate(all="ignore"):
        means: Floats = scores.sum(axis, where=defined) / defined.sum(axis)
    return means


def as_loss(board: Board, scores: Floats) -> Floats:
    return np.where(np.isnan(scores), np.inf, -scores if board.metric in HIGHER_IS_BETTER else scores)


def losses(board: Board, trials: list[Trial]) -> Floats:
    """Lower is better. A failure on any series is worse than any score."""
    slots = slots_of(trials)
    loss = as_loss(board, mean(case_scores(board, slots, "selection_")))
    return np.where(board.failed(slots).any(axis=(1, 2)), np.inf, loss)


def order(board: Board, trials: list[Trial]) -> list[Trial]:
    """Best first: by failures, then by how far trials came, the metric, MAE and their place in the plan."""
    slots = slots_of(trials)
    keys = (
        board.failed(slots).any(axis=(1, 2)),
        -board["steps"][slots].sum(axis=(1, 2)),
        losses(board, trials),
        mean(board["selection_mae"][slots]),
        slots,
    )
    return [trials[place] for place in np.lexsort(keys[::-1])]


class Ranking:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.trials = order(board, board.plan.trials)
        self._slots = slots_of(self.trials)
        lacking = board.failed(self._slots) | board.unfinished(self._slots)
        scored = board["n_scored"][self._slots].any(axis=(1, 2))
        self._complete = np.asarray(scored & ~lacking.any(axis=(1, 2)))
        self.complete = [trial for trial, whole in zip(self.trials, self._complete, strict=True) if whole]
        self.winner = next((trial for trial in self.complete if trial.number >= 0), None)
        self._baselines = {trial.slot for trial in board.plan.baselines}
        self.reference = next((trial for trial in self.complete if trial.slot in self._baselines), None)
        """The best baseline, against which skill is measured."""

    def table(self) -> pa.Table:
        board, slots, trials = self._board, self._slots, self.trials
        numbers = np.array([trial.number for trial in trials])
        ranked = self._complete & (numbers >= 0)
        seconds, steps = (
            np.nansum(board["seconds"][slots], axis=(1, 2)),
            board["steps"][slots].sum(axis=(1, 2)),
        )
        spans = {"selection": "selection_", "holdout": "holdout_", "overall": ""}
        scores = {name: mean(case_scores(board, slots, span)) for name, span in spans.items()}
        scores |= dict(zip(("skill", "skill_low", "skill_high"), self._skill(), strict=True))
        if board.plan.scoring.coverage:
            scores["coverage"] = mean(board["coverage"][slots])
        return pa.table(
            {
                "rank": pa.array(ranked.cumsum(), mask=~ranked),
                "trial": numbers,
                "model": [trial.spec.kind for trial in trials],
                "label": [trial.label for trial in trials],
                "params": [trial.params for trial in trials],
                "baseline": [trial.slot in self._baselines for trial in trials],
                "status": list(self._statuses()),
                "n_failed": board.failed(slots).sum(axis=(1, 2)),
                # A mean over only the series that a trial got through would flatter it.
                **{name: pa.array(at, mask=np.isnan(at) | ~self._complete) for name, at in scores.items()},
                "steps": steps,
                "seconds": seconds,
                "us_per_step": pa.array(1e6 * seconds / np.maximum(steps, 1), mask=steps == 0),
            }
        )

    def _statuses(self) -> Iterator[str]:
        codes, texts = self._board.statuses(self.trials)
        failed, unfinished = self._board.failed(self._slots), self._board.unfinished(self._slots)
        for place, trial in enumerate(self.trials):
            if self._complete[place]:
                yield "ok"
            elif trial.stopped and not failed[place].any():
                yield STOPPED
            else:
                culprits = failed[place] if failed[place].any() else unfinished[place]
                yield texts[codes[place].flat[culprits.argmax()]]

    def _skill(self) -> Floats:
        """[3, trial]: 1 − the geometric mean of each error over the reference's, and its 95% interval."""
        board, skill = self._board, np.full((3, len(self.trials)), np.nan)
        if self.reference is None:
            return skill
        scores = case_scores(board, self._slots, "holdout_" if board.plan.scoring.holdout else "")
        reference = scores[self.trials.index(self.reference)]
        with np.errstate(all="ignore"):
            ratios = (
                10 ** ((reference - scores) / 20) if board.metric in HIGHER_IS_BETTER else scores / reference
            )
        ratios[scores == reference] = 1
        logs = mean(np.log(ratios.clip(1 / LARGEST_RATIO, LARGEST_RATIO)), axis=1)
        logs = logs[:, ~np.isnan(logs[self.trials.index(self.reference)])]
        skill[0] = mean(logs, axis=1)
        if logs.shape[1] > 1:
            skill[:0:-1, self._complete] = _bootstrap(np.nan_to_num(logs[self._complete]))
        return np.asarray(1 - np.exp(skill))


def _bootstrap(logs: Floats) -> Floats:
    """[2, trial]: 95% bounds of each row's mean. Very many series are drawn in blocks, to the same effect."""
    from scipy.special import ndtri, stdtrit

    random = np.random.default_rng(0)
    blocks = min(logs.shape[1], _BLOCKS)
    starts = np.arange(blocks) * logs.shape[1] // blocks
    sums = np.add.reduceat(logs[:, random.permutation(logs.shape[1])], starts, axis=1)
    draws = random.multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES).T
    weights = draws / (np.diff(starts, append=logs.shape[1]) @ draws)
    parts = np.array_split(sums, len(sums) // 1000 + 1)
    bounds = np.concatenate([np.percentile(part @ weights, [2.5, 97.5], axis=1) for part in parts], axis=1)
    # Few series understate their own spread. This makes up for it as Student's t does.
    widening = stdtrit(blocks - 1, 0.975) / ndtri(0.975) * np.sqrt(blocks / (blocks - 1))
    means = logs.mean(axis=1)
    return np.asarray(means + widening * (bounds - means))
