"""The GaRBF kernels on one core, beside the same predictors in plain NumPy and beside LAPACK.

python -m benchmarks.kernels
"""

from threadpoolctl import threadpool_limits

import garbf
from benchmarks.harness import fastest, plain, report, speech

# centres, lags, samples for the reference, and the least speed-ups of the partial and the full update
SIZES = [(20, 10, 2000, 8, 5), (100, 50, 1000, 22, 15), (400, 50, 100, 8, 5)]


def compare(signal, centres, lags, samples, update, at_least):
    """Both sides are timed over steps with a full window."""
    reference, start = plain(), centres + lags - 1
    model = garbf.create("garbf", centres=centres, lags=lags, update=update)
    model.run(signal[-2 * start :])
    short, long = signal[: start + samples], signal[: 5 * samples]
    theirs, ours = fastest(
        (lambda: reference.full(short, centres, lags, 0.01))
        if update == "full"
        else (lambda: reference.inverse_update(short, centres, lags, 0.01, 1.0)),
        lambda: model.run(long),
    )
    theirs, ours = theirs / samples * 1e6, ours / len(long) * 1e6
    report(f"{update} {centres}/{lags}: {ours:.2f} µs against {theirs:.1f}, ×", theirs / ours, at_least)


def step_overhead(signal):
    model, values = garbf.create("garbf"), signal.tolist()
    stepped, run = fastest(lambda: [model.step(value) for value in values], lambda: model.run(signal))
    report("step beyond a step inside run, µs", (stepped - run) / len(values) * 1e6, at_most=2)


if __name__ == "__main__":
    clip = speech()[0][1000:]
    with threadpool_limits(1):
        for centres, lags, samples, partial, full in SIZES:
            compare(clip, centres, lags, samples, "partial", partial)
            compare(clip, centres, lags, samples, "full", full)
        step_overhead(clip)
