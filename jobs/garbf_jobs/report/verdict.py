"""The answer in plain words. It claims no more than the holdout and its interval show."""

from typing import Literal, NamedTuple

from garbf_jobs.report.run import Run, Trial
from garbf_jobs.report.series import Duel
from garbf_jobs.report.words import MOST_SKILL, clipped, counted, number, percent


class Verdict(NamedTuple):
    tone: Literal["good", "unsure", "bad"]
    headline: str
    score: str
    evidence: str = ""


def judge(run: Run, duel: Duel | None) -> Verdict:
    winner, reference = run.winner, run.reference
    if winner is None:
        return Verdict("bad", "No trial finished", "There is nothing to rank.")
    kind, skill, score = clipped(winner.model, 60), winner.skill, _score(run, winner)
    if reference is None:
        return Verdict("unsure", f"{kind} comes first, with no baseline to compare it with", score)
    baseline = f"the baseline “{clipped(reference.label, 60)}”"
    if winner == reference and run.listed == 1:
        return Verdict("unsure", f"The only trial is {baseline}", score)
    if winner == reference:
        return Verdict("bad", f"No trial ranks above {baseline}", score)
    if skill is None:
        return Verdict("unsure", f"{kind} cannot be compared with {baseline}", score)

    told = score, _evidence(winner, duel)
    if skill <= 0:
        return Verdict("bad", f"The best trial does not beat {baseline}", *told)
    if winner.skill_low is not None and winner.skill_low <= 0:
        return Verdict("unsure", f"{kind} is not clearly better than {baseline}", *told)
    return Verdict("good", f"{kind} beats {baseline}, with {_error(skill)}", *told)


def _score(run: Run, winner: Trial) -> str:
    score, holdout = getattr(winner, run.judged), run.settings.holdout
    if winner.selection is None:
        return f"On this data {run.metric} is undefined, so MAE ranks the trials. Try another metric."
    if score is None:
        return f"Its mean {run.metric} is {number(winner.selection)} before the holdout, and undefined on it."
    told = f"Its mean {run.metric} is {number(score)}"
    if run.reference and run.reference != winner:
        told += f", against the best baseline's {number(getattr(run.reference, run.judged))}"
    if holdout:
        share = f"the last {100 * holdout:.3g}% of the targets"
        return f"{told}. That is on the holdout, {share}, which took no part in choosing it."
    flattered = " With no holdout, it was chosen on the same targets, which flatters it."
    return f"{told}.{flattered if run.listed > 1 else ''}"


def _evidence(winner: Trial, duel: Duel | None) -> str:
    assert winner.skill is not None
    if winner.skill_low is None or winner.skill_high is None or duel is None:
        return (
            f"It has {_error(winner.skill)}. One series gives no interval, so that may not hold for others."
        )
    ahead = f"{duel.wins:,} of {counted(len(duel.places), 'series')}"
    told = f"It is ahead on {ahead}, and has {_error(winner.skill)} on average."
    low, high = _error(winner.skill_low), _error(winner.skill_high)
    if low == high:
        return told
    low, high = (bound.replace("less error", "less").replace("more error", "more") for bound in (low, high))
    return f"{told} The 95% interval runs from {low} to {high}."


def _error(skill: float) -> str:
    if skill >= MOST_SKILL:
        return f"at least {MOST_SKILL:.0%} less error"
    if skill <= -1:
        return f"{number(1 - skill, 3)} times the error"
    return f"{percent(abs(skill))} {'less' if skill > 0 else 'more'} error" if skill else "the same error"
