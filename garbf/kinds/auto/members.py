"""Who is in the blend, and with what settings."""

from functools import partial

from garbf.kinds.auto.local import FEWEST_CENTRES, GUIDE_LAGS, Design
from garbf.kinds.auto.patterns import DRIVERS
from garbf.kinds.auto.regression import Terms

NAMES = (
    *("last", "smoothed"),
    *("linear", "quick", "exact", "seasonal", "inputs"),
    *("short", "smooth", "echo", "recent", "noisy", "driven"),
)
LAST, SMOOTHED, LINEAR, SEASONAL, SHORT, DRIVEN = (
    NAMES.index(name) for name in ("last", "smoothed", "linear", "seasonal", "short", "driven")
)
OWN_LAGS = 2  # of the driven network


def regressions(inputs: int) -> tuple[Terms, ...]:
    """The terms of the members from `LINEAR` on. The first is also the networks' guide."""
    input_lags = min(max(32 // max(inputs, 1), 1), 12)
    return (
        Terms(lags=GUIDE_LAGS, forgetting=0.995, ridge=1.0),
        Terms(lags=10, forgetting=0.98, ridge=1.0),
        Terms(lags=20, forgetting=0.998, ridge=1e-9),
        Terms(lags=8, windows=5, seasons=2, input_lags=2 * (0 < inputs <= 16), forgetting=0.999, ridge=30.0),
        Terms(lags=12 * bool(inputs), input_lags=input_lags * bool(inputs), forgetting=0.997, ridge=1.0),
    )


def networks(budget: int) -> tuple[Design, ...]:
    """The designs of the members from `SHORT` on. Each leaves two columns of its system to k and y."""
    half, whole, more, most = (max(budget * quarters // 4 - 2, FEWEST_CENTRES) for quarters in (2, 4, 5, 6))
    unit, driven = max(budget, 8) if budget else 0, OWN_LAGS + DRIVERS
    changing = partial(Design, caution=0.8, clock=0.0018, sharp=0.02)  # for dynamics that do not last
    return (
        Design(half, 64 * unit, lags=4, searched=4, decay=0.7, width=4.0, ridge=1e-6),
        Design(whole, 128 * unit, lags=12, searched=12, decay=0.95, width=3.0, ridge=1e-5),
        changing(
            most, 10 * unit, 40, 20, decay=0.93, width=1.6, ridge=0.004, ageing=0.45, carry=0.3, lean=0.3
        ),
        changing(more, 5 * unit, 12, 4, decay=0.9, width=3.0, ridge=0.009, ageing=1.5, carry=0.0),
        Design(whole, 64 * unit, lags=24, searched=24, decay=0.92, width=2.0, ridge=0.2, ageing=0.1),
        Design(whole, 64 * unit, lags=driven, searched=driven, decay=0.5, width=3.0, ridge=0.01, carry=0.0),
    )
