"""python -m benchmarks.table [WORD ...] prints the rows whose model, input or interface has every word.

A row gives the whole time for a small input, which for a command is its start-up, and what each further
sample of a large input costs. Its baseline is the bare kernel, plus the libraries' parse and write for text.
"""

import sys
from itertools import chain

from threadpoolctl import threadpool_limits

from benchmarks.service.rig import signals
from benchmarks.table import cases
from benchmarks.table.interfaces import INTERFACES

ROW = "{:<22} {:<32} {:<17} {:>9} {:>12} {:>12} {:>10}"


def main(words: list[str]) -> None:
    print(ROW.format("model", "input", "interface", "small, ms", "µs a sample", "baseline, µs", "of kernel"))
    for model, shape, values, interfaces in chain(cases.kinds(), cases.shapes()):
        names = cases.label(model), f"{shape}, {len(values):,} × {values.shape[1]:,}"
        for name in interfaces or INTERFACES:
            if not all(word in " ".join([*names, name]) for word in words):
                continue
            # Gaps and silence are held against the kernel's speed on an ordinary signal.
            kernel = cases.kernel_seconds(
                model, signals(min(len(values), 100), min(values.shape[1], 100_000))
            )
            small = min(INTERFACES[name](model, signals(1, 200)) for _ in range(2))
            large = INTERFACES[name](model, values)
            seconds = (large.seconds - (small.seconds if name.startswith("garbf") else 0)) / large.samples
            baseline = kernel + large.libraries / large.samples
            figures = (f"{figure:,.2f}" for figure in (1e3 * small.seconds, 1e6 * seconds, 1e6 * baseline))
            print(ROW.format(*names, name, *figures, f"{kernel / seconds:.0%}"), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
