"""`ran` and `ran-qr` on one core, through each interface and beside the same rules in plain NumPy.

python -m benchmarks.ran_speed
"""

import numpy as np
from threadpoolctl import threadpool_limits

import garbf
from benchmarks.harness import fastest, report
from garbf.signals import mackey_glass
from tests.ran import twins

LAGS, HORIZON, STREAMS = (0, 6, 12, 18), 50, 100


def against_plain(kind, twin, series, **target):
    model = garbf.create(kind, lags=LAGS, horizon=HORIZON, scaling="none")
    seconds = fastest(lambda: twin(series, LAGS, HORIZON), lambda: model.fresh().run(series))
    theirs, ours = np.multiply(seconds, 1e6 / len(series))
    report(f"{kind}: {ours:.2f} µs a sample against {theirs:.1f} in plain NumPy, ×", theirs / ours, **target)


def interfaces(kind, name, series):
    model, values, streams = garbf.create(kind), series.tolist(), np.arange(STREAMS)
    model.run(series)
    bank, ticks = garbf.Bank(model, STREAMS), series[:2000, None].repeat(STREAMS, axis=1)
    run, step, banked, forecast = fastest(
        lambda: model.run(series),
        lambda: [model.step(value) for value in values],
        lambda: [bank.advance(streams, tick) for tick in ticks],
        lambda: model.forecast(48),
        rounds=3,
    )
    print(
        f"{kind} on {name}, {model.describe()['units']} units, {bank.nbytes / STREAMS / 1e3:.0f} kB each. "
        f"µs a sample: run {run / len(series) * 1e6:.2f}, step {step / len(series) * 1e6:.2f}, "
        f"bank of {STREAMS} {banked / ticks.size * 1e6:.2f}. forecast(48): {forecast * 1e6:.0f} µs"
    )


if __name__ == "__main__":
    chaos, noise = mackey_glass(6000), np.random.default_rng(0).standard_normal(6000)
    with threadpool_limits(1):
        against_plain("ran", twins.platt, chaos, at_least=20)
        against_plain("ran-qr", twins.pruned, chaos)
        for kind in ("ran", "ran-qr"):
            interfaces(kind, "Mackey-Glass", chaos)
            interfaces(kind, "noise", noise)
    for method in ("qr", "target"):
        (seconds,) = fastest(lambda method=method: garbf.select_lags(chaos, method=method), rounds=2)
        report(f"select_lags by {method}, ms", seconds * 1e3)
