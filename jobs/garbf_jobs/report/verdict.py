"""The answer in plain words. It claims no more than the holdout and its interval show."""

from typing import Literal, NamedTuple

from garbf_jobs.report.run import Run, Trial
from garbf_jobs.report.series import Duel
from garbf_jobs.report.words import clipped, counted, number, percent

_FEW_SERIES = 8  # a bootstrap over fewer gives intervals that are much too narrow


class Verdict(NamedTuple):
    tone: Literal["good", "unsure", "bad"]
    headline: str
    sentences: list[str]


def judge(run: Run, duel: Duel | None) -> Verdict:
    winner, reference = run.winner, run.reference
    if winner is None:
        return Verdict("bad", "No trial finished", ["There is nothing to rank. The causes are below."])
    kind, skill, told = clipped(winner.model, 60), winner.skill, [_score(run, winner)]
    if reference is None:
        told.append("Without a baseline's score, there is no telling whether that is good.")
        return Verdict("unsure", f"{kind} comes first, with no baseline to compare", told)
    baseline = f"the baseline “{clipped(reference.label, 60)}”"
    if winner == reference:
        if run.listed == 1:
            return Verdict("unsure", f"The only trial is {baseline}", told)
        return Verdict("bad", f"No trial ranks above {baseline}", told)
    if skill is None:
        return Verdict("unsure", f"{kind} cannot be compared with {baseline}", told)

    told.append(f"The best baseline scores {number(getattr(reference, run.judged))}.")
    told += _evidence(run, winner, duel)
    if skill <= 0:
        excess = f"{percent(-skill)} more error" if skill > -1 else f"{number(1 - skill, 3)} times its error"
        outcome = f"has {excess if skill else 'the same error'}"
        return Verdict("bad", f"The best trial does not beat {baseline}: it {outcome}", told)
    if winner.skill_low is not None and winner.skill_low <= 0:
        return Verdict("unsure", f"{kind} is not clearly better than {baseline}", told)
    return Verdict("good", f"{kind} beats {baseline}, with {percent(skill)} less error", told)


def _score(run: Run, winner: Trial) -> str:
    score, holdout = getattr(winner, run.judged), run.settings.holdout
    if winner.selection is None:
        return f"{run.metric} is undefined on this data, so MAE ranks the trials. Try another `metric`."
    if score is None:
        return f"{run.metric} is undefined on the holdout. Before it, the mean is {number(winner.selection)}."
    if holdout:
        return (
            f"Its mean {run.metric} is {number(score)} on the holdout: the last {100 * holdout:.3g}% of each "
            "series' targets, which took no part in choosing it."
        )
    flattered = " There is no holdout, so having been chosen on the same targets flatters it."
    return f"Its mean {run.metric} is {number(score)}.{flattered if run.listed > 1 else ''}"


def _evidence(run: Run, winner: Trial, duel: Duel | None) -> list[str]:
    if winner.skill_low is None or duel is None:
        return ["One series gives no interval, so the result may not hold for others."]
    interval = f"from {percent(winner.skill_low)} to {percent(winner.skill_high)}"
    told = [
        f"The 95% interval of the error saved, {percent(winner.skill)}, runs {interval}.",
        f"It is ahead on {duel.wins:,} of {counted(len(duel.places), 'series')}.",
    ]
    if len(duel.places) < _FEW_SERIES:
        told.append("With so few series, the interval is only a rough guide.")
    return told
