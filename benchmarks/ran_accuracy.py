"""The claims of Salmerón et al. on Mackey-Glass, then both kinds' defaults on recorded data.

python -m benchmarks.ran_accuracy
"""

import numpy as np

import garbf
from benchmarks.harness import data, report
from garbf.signals import mackey_glass
from garbf_jobs.data import DataSpec, load

LAGS, WARMUP = (0, 6, 12, 18), 400
RECORDINGS = {
    "speech": ["speech/*.wav"],
    "telemetry": ["telemetry/*.csv"],
    "Santa Fe laser": ["chaos/santafe.dat"],
    "Mackey-Glass 30": ["chaos/mg30.dat"],
    "Lorenz": ["chaos/lorenz.dat"],
    "weather and air": ["awkward/beijing_*.csv"],
    "household power": ["awkward/household_*.txt"],
    "prices": ["awkward/fred_*.csv", "awkward/ecb_*.csv"],
    "sunspots, CO2": ["awkward/silso_*.csv", "awkward/co2_*.txt"],
}
MODELS = [("rls", {}), ("ran", {}), ("ran-qr", {"training": "gradient"}), ("ran-qr", {})]


def rmse(model, series, start):
    forecasts = model.run(series)[start - model.horizon : -model.horizon]
    return np.sqrt(np.nanmean((series[start:] - forecasts) ** 2))


def paper(start, horizon):
    series = mackey_glass(6000, start=start)
    models = (
        garbf.create("ran", lags=LAGS, horizon=horizon, scaling="none", tolerance=0.02),
        garbf.create("ran-qr", lags=LAGS, horizon=horizon),
    )
    errors = [rmse(model, series, 5000) / series[5000:].std() for model in models]
    units, case = [model.describe()["units"] for model in models], f"x(0) = {start}, horizon {horizon}"
    report(f"{case}: {units[1]} units against {units[0]}, share", units[1] / units[0], at_most=0.5)
    report(
        f"{case}: NRMSE {errors[1]:.3f} against {errors[0]:.3f}, share", errors[1] / errors[0], at_most=0.5
    )


def change_of_dynamics():
    series = np.concatenate([mackey_glass(5000), 2.3 - mackey_glass(5000, seed=1)])
    model, units, errors = garbf.create("ran-qr", lags=LAGS, horizon=6), [], []
    for part in np.split(series, 50):
        errors.append(rmse(model, part, 6) / series[:5000].std())
        units.append(model.describe()["units"])
    print(
        f"before, at most after, and long after a change: {units[24]}, {max(units[25:])}, {units[-1]} units"
    )
    print(f"  NRMSE {np.mean(errors[20:25]):.4f}, {max(errors[25:]):.4f}, {np.mean(errors[45:]):.4f}")


def gain_db(kind, params, series):
    return 20 * np.log10(
        rmse(garbf.create("last"), series, WARMUP) / rmse(garbf.create(kind, **params), series, WARMUP)
    )


def recordings(folder):
    print("dB better than the last value, one step ahead:", *MODELS)
    for name, patterns in RECORDINGS.items():
        sets = [load(DataSpec(path=pattern), folder) for pattern in patterns]
        series = [one for found in sets for one in np.split(found.values, found.offsets[1:-1])]
        series = [one for one in series if np.count_nonzero(np.diff(one[WARMUP:]) > 0) > 10]
        gains = [np.mean([gain_db(*model, one) for one in series]) for model in MODELS]
        print(f"| {name} | {len(series)} |", " | ".join(f"{gain:.1f}" for gain in gains), "|")


if __name__ == "__main__":
    for horizon in (50, 85):
        for start in (1.2, 0.6, 0.9, 1.5):
            paper(start, horizon)
    change_of_dynamics()
    recordings(data())
