"""The quickstart on a machine that has compiled nothing, and then again."""

import os
import tempfile
from pathlib import Path

from benchmarks.drills import garbf
from benchmarks.harness import fastest, report


def main(folder: Path) -> None:
    def quickstart(out: str) -> float:
        options = {"env": os.environ | {"GARBF_CACHE": str(folder / "cache")}}
        command = ("run", "configs/quickstart.toml", "--out", folder / out)
        return fastest(lambda: said.extend(garbf(*command, **options).splitlines()), rounds=1)[0]

    said: list[str] = []
    report("the first quickstart, seconds", quickstart("first"), at_most=60)
    report("the second, seconds", quickstart("second"), at_most=20)
    report("garbf --help, seconds", fastest(lambda: garbf("--help"))[0], at_most=1)
    print(*(line for line in said if "Compiling" in line), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
