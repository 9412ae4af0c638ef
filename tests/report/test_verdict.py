import numpy as np
import pytest

RAMP = np.arange(100.0)
RAMPS = {"a": RAMP, "b": RAMP + 5}


def shifted(*by, **others):
    return [{"kind": "shifted:Shifted", "grid": {"by": list(by)}, **others}]


@pytest.mark.parametrize(
    ("models", "data", "evaluate", "said"),
    [
        (shifted(0.75, 0.5), RAMPS, {}, ["beats the baseline “last”, with 75.0% less error", "on 2 of 2"]),
        (shifted(1.0), RAMPS, {"metric": "snr_db"}, ["at least 99% less error", "on 2 of 2"]),
        (shifted(0.5), {"a": RAMP}, {}, ["50.0% less error", "One series gives no interval"]),
        (shifted(-0.5), RAMPS, {}, ["does not beat", "50.0% more error", "on 0 of 2"]),
        (shifted(-3.0), RAMPS, {}, ["does not beat", "4.00 times the error"]),
        (
            shifted(0.75),
            {"up": RAMP, "down": -RAMP},
            {},
            # Ratios of 0.25 and 1.75: their geometric mean, times √7 to the power √2·t/z at one degree.
            ["not clearly better", "from 4,949 times the error to at least 99% less"],
        ),
        ([{"kind": "last"}, *shifted(-1.0)], RAMPS, {}, ["No trial ranks above the baseline “last”"]),
        (shifted(0.5), RAMPS, {"baselines": []}, ["no baseline", "MASE is 0.5000"]),
        (shifted(0.5, 0.6), RAMPS, {"holdout": 0}, ["flatters it"]),
        (shifted(0.5), {"flat": np.full(100, 7.0)}, {}, ["MASE is undefined"]),
        (shifted(200.0), RAMPS, {}, ["No trial finished", "1 of 1 trial failed"]),
    ],
)
def test_the_verdict_says_what_the_scores_show(reported, models, data, evaluate, said):
    verdict = reported(models, data, evaluate=evaluate).text("verdict")
    assert [words for words in said if words not in verdict] == []


def test_a_winner_that_loses_on_the_holdout_is_not_praised(reported):
    page = reported(shifted(1.0), {"turning": 75 - abs(np.arange(101.0) - 75)})
    assert "does not beat" in page.text("verdict")
    assert "1 #0 shifted:Shifted by=1 0.000 2.000 −100.0%" in page.text("ranking")


def test_failures_are_listed_by_cause_with_their_trials_and_series(reported):
    page = reported(shifted(0.5, 200.0, 300.0, -200.0), RAMPS | {"tiny": RAMP[:1]})
    assert "3 of 4 trials failed or did not finish. Some series could not be scored." in page.text("verdict")
    failures = page.text("failures")
    assert "ValueError: too far 4 #1 shifted:Shifted by=200 #2 shifted:Shifted by=300 a b" in failures
    assert "too large 2 #3 shifted:Shifted by=-200 a b" in failures
    assert "too short: needs 2 samples, found 1 4 all tiny" in failures
    assert "by=200" not in page.text("ranking")


def test_many_causes_are_cut_short_and_counted(reported):
    models = [{"kind": "shifted:Shifted", "by": 200, "grid": {"tag": list(range(30))}}]
    failures = reported(models, RAMPS | {"tiny": RAMP[:1]}).text("failures")
    assert failures.count("ValueError") == 8
    assert "22 more causes" in failures
    assert "too short" in failures


def test_the_ranking_keeps_the_best_of_each_kind_and_the_baselines(reported):
    ranking = reported([*shifted(*np.linspace(0.9, 0.99, 30)), {"kind": "seasonal"}], RAMPS).text("ranking")
    assert ranking.count("shifted:Shifted") == 10
    assert "31 #30 seasonal" in ranking
    assert "last (baseline)" in ranking
    assert "the other 20 finished trials" in ranking


def test_the_ranking_shows_where_skill_is_capped(reported):
    assert "over 99%" in reported(shifted(1.0), RAMPS).path.read_text("utf-8")
