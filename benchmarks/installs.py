"""A plain install, outside the checkout, runs a job on Ray with the MPI pool from an unrelated folder.

python -m benchmarks.installs [PYTHON...]

Each Python gets two fresh environments: one from a built wheel and one from a git URL. The first Python
gets a third, with the lowest versions that pyproject.toml allows. Only committed work is installed.
It needs git, and uv for the lowest versions.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.drills import check, failures, scores, summary

ROOT = Path(__file__).resolve().parents[1]
MODELS = '[{ kind = "ran-qr", grid = { every = [100, 200] } }]'


def call(*command: object, **options) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def use(name: str, environment: Path) -> None:
    """As a new user would: the environment is not activated, and no kernel is cached."""
    home, garbf = environment.with_name("home"), environment / "bin/garbf"
    home.mkdir()
    bare = {"cwd": home, "env": {"HOME": str(home), "PATH": os.defpath}}
    call(garbf, "init", **bare)
    for out, setting in {"pool": "mpi_ranks=2", "inline": "backend=local"}.items():
        options = (f"--out={out}", f"--set=models={MODELS}", f"--set=cluster.{setting}")
        call(garbf, "run", "job.toml", *options, **bare)
    counts = summary(home / "pool")["pool"]["decompositions_per_rank"]
    check(f"{name}: on Ray, the ranks did {counts} decompositions", len(counts) == 2 and all(counts))
    check(f"{name}: the same table as inline", scores(home / "pool") == scores(home / "inline"))
    check(f"{name}: there is a report", (home / "pool/report.html").exists())


def install_and_use(python: str, name: str, source: str, lowest: bool = False) -> None:
    version = subprocess.check_output([python, "--version"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        environment = Path(folder, "venv")
        call(python, "-m", "venv", environment)
        inside = environment / "bin/python"
        if lowest:
            project = ("--resolution=lowest-direct", "--only-binary=:all:", "-r", ROOT / "pyproject.toml")
            call("uv", "pip", "install", "--python", inside, *project)
        call(inside, "-m", "pip", "install", "--no-compile", source, cwd=folder)
        use(f"{version}, {name}", environment)


def main() -> None:
    pythons = sys.argv[1:] or [sys.executable]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
    url = f"git+{ROOT.as_uri()}@{commit}"
    with tempfile.TemporaryDirectory() as folder:
        call(pythons[0], "-m", "venv", f"{folder}/builder")
        call(f"{folder}/builder/bin/pip", "wheel", "--no-deps", f"--wheel-dir={folder}", url)
        (wheel,) = map(str, Path(folder).glob("*.whl"))
        install_and_use(pythons[0], "lowest versions", wheel, lowest=True)
        for python in pythons:
            install_and_use(python, "wheel", wheel)
            install_and_use(python, "git URL", url)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
