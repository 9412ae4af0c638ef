"""`garbf init`: write a job file to start from."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from garbf.errors import InputError
from garbf_jobs.data_flags import read, spec_of, with_data_flags

app = typer.Typer()

_JOB = """\
# Run this with `garbf run`. `garbf schema` lists every setting.

[data]
{data}
[[models]]
kind = "auto"

[[models]]
kind = "garbf"
grid = {{ centres = [25, 100], lags = {lags} }}

[[models]]
kind = "rls"

[evaluate]
horizon = 1
warmup = {warmup}  # samples that are learnt, but not scored
{season}"""


@app.command()
@with_data_flags
def init(
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help="The job's data.")] = None,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The job file to write.")] = Path("job.toml"),
    **flags: Any,
) -> None:
    """Write a job file for your data, or with no FILE an example that needs none."""
    import numpy as np
    import tomli_w

    if out.exists():
        raise InputError(f"{out} exists. Name another file with --out")
    if out.suffix != ".toml":
        raise InputError(f"the job is written as TOML: end the name {out} in .toml")
    if files:
        spec = spec_of(files, flags)
        dataset = read(spec)
        paths = [_seen_from(out.parent, file) for file in files]
        settings = spec.model_dump(exclude_unset=True) | {"path": paths if paths[1:] else paths[0]}
        data = tomli_w.dumps(settings) + "".join(f"# {' '.join(note.split())}\n" for note in dataset.notes)
        length, season = int(np.median(dataset.lengths)), dataset.season()
    elif any(value is not None for value in flags.values()):
        raise InputError("the flags say how to read a FILE, but none is given")
    else:
        length, season = 3000, 0
        data = f'generator = "nlar"  # for your own data: path = "sales.csv"\nlength = {length}\ncount = 8\n'
    lags = [8, 32] if length >= 300 else [2, 6]
    seasonal = (
        f"season = {season}  # samples in a cycle of the calendar\n" if 1 < season <= length // 5 else ""
    )
    warmup = max(min(length // 5, 1000), season if seasonal else 0)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(_JOB.format(data=data, lags=lags, warmup=warmup, season=seasonal), encoding="utf-8")
    print(f"Wrote {out}. Next: garbf run {shlex.quote(str(out))} --out runs/first")


def _seen_from(folder: Path, file: str) -> str:
    """Paths in a job start from its folder."""
    return file if Path(file).is_absolute() or file[0] in "~$" else os.path.relpath(file, folder.resolve())
