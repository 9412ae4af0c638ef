"""One-step accuracy and coverage of `auto` and `krls` on the public sets. About 30 s.

Every third series of a set, in order, was held out from tuning.
"""

import numpy as np
import pyarrow.csv

import garbf
from benchmarks.harness import data, plain, report, speech

WARMUP = 400
KAFBOX = {  # the best tuned method's error, KRLS-T's error, and its settings
    "santafe": (14.15, 15.73, {"lags": 10, "centres": 100, "width": 50.0, "ridge": 1e-5}),
    "mg30": (-45.61, -41.55, {"lags": 11, "centres": 200, "width": 0.6, "ridge": 1e-5}),
    "lorenz": (-56.91, -56.91, {"lags": 6, "centres": 100, "width": 32.0, "ridge": 1e-6}),
}
reference = plain()


def observed(series):
    """The forecasts of `auto`, and the coverage of its 90% intervals."""
    seen = garbf.Bank(garbf.create("auto")).observe(np.zeros(len(series), int), series, coverage=0.9)
    inside = (seen.lower[:-1] <= series[1:]) & (series[1:] <= seen.upper[:-1])
    return seen.forecast, inside[WARMUP - 1 :].mean()


def report_parts(name, figures, **target):
    held = np.arange(len(figures)) % 3 == 2
    report(f"{name}, tuning part", np.mean(figures, where=~held))
    report(f"{name}, held out", np.mean(figures, where=held))
    report(f"{name}, all", np.mean(figures), **target)


def report_coverage(name, shares):
    report_parts(f"{name}, % in 90% intervals", 100 * np.array(shares), at_least=88, at_most=92)
    print(f"  by series: {100 * min(shares):.1f} to {100 * max(shares):.1f}")


def on_speech():
    clips = speech()
    forecasts, shares = zip(*map(observed, clips), strict=True)
    powers = [10 * np.log10(np.mean(clip[WARMUP:] ** 2)) for clip in clips]
    errors = list(map(reference.error_db, clips, forecasts))
    report_parts("speech, SNR in dB", np.subtract(powers, errors), at_least=15.0)
    report_coverage("speech", shares)
    for budget in (0, 16, 64):
        errors = [reference.error_db(clip, garbf.create("auto", budget=budget).run(clip)) for clip in clips]
        report(f"speech, SNR in dB at budget {budget}", np.mean(powers) - np.mean(errors))


def on_chaos():
    shares = []
    for name, (best, tracker, settings) in KAFBOX.items():
        series = np.loadtxt(data() / "chaos" / f"{name}.dat")
        forecasts, share = observed(series)
        shares.append(share)
        report(f"{name}, auto, MSE in dB", reference.error_db(series, forecasts, 1001), at_most=best)
        forecasts = garbf.create("krls", forgetting=1.0, level="zero", **settings).run(series)
        report(f"{name}, krls, MSE in dB", reference.error_db(series, forecasts, 1001), at_most=tracker + 1)
    report_coverage("chaos", shares)


def on_telemetry():
    tables = map(pyarrow.csv.read_csv, sorted(data().glob("telemetry/*.csv")))
    streams = [column.to_numpy().astype(float) for table in tables for column in table.columns[1:]]
    over_linear, over_last, shares = [], [], []
    for series in streams:
        forecasts, share = observed(series)
        linear = (reference.linear(series, *settings) for settings in ((10, 0.995), (32, 0.998)))
        error = reference.error_db(series, forecasts)
        over_linear.append(min(reference.error_db(series, other) for other in linear) - error)
        over_last.append(reference.error_db(series, series) - error)
        shares.append(share)
    report_parts("telemetry, dB better than linear", over_linear, at_least=0.8)
    report("telemetry, worst series, dB better than the last value", min(over_last), at_least=-0.2)
    report_coverage("telemetry", shares)


def on_generated():
    noises = np.random.default_rng(2027).standard_normal((20, 3000))
    for name, streams in (("white noise", noises), ("random walk", noises.cumsum(axis=1))):
        gains = [reference.error_db(x, x) - reference.error_db(x, observed(x)[0]) for x in streams]
        report(f"{name}, worst of 20, dB better than the last value", min(gains), at_least=-0.2)
    driver = noises[0]
    series = np.sin(2 * np.roll(driver, 3)) + 0.1 * noises[1]
    alone, helped = (garbf.create("auto").run(series, inputs) for inputs in (None, driver[:, None]))
    ratio = 10 ** ((reference.error_db(series, helped) - reference.error_db(series, alone)) / 20)
    report("driven series, RMSE with the covariate over RMSE without", ratio, at_most=0.5)


if __name__ == "__main__":
    on_speech()
    on_chaos()
    on_telemetry()
    on_generated()
