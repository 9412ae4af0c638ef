"""`garbf forecast`: the next values of every series in a file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

import garbf
from garbf.errors import InputError
from garbf_jobs.data_flags import Files, read, spec_of, with_data_flags
from garbf_jobs.startup import importing

app = typer.Typer()


@app.command()
@with_data_flags
def forecast(
    files: Files,
    steps: Annotated[int, typer.Option(min=1, max=100_000, help="How many values to forecast.")],
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="A CSV or Parquet file to write.")] = None,
    model: Annotated[str, typer.Option(help="The kind of model.")] = "auto",
    param: Annotated[list[str] | None, typer.Option(help="A parameter of the model, as name=value.")] = None,
    coverage: Annotated[float, typer.Option(help="The share of outcomes that intervals should hold.")] = 0.9,
    workers: Annotated[int | None, typer.Option(min=1, help="Threads; one a core by default.")] = None,
    **flags: Any,
) -> None:
    """Forecast the next values of every series in a file, with times and intervals."""
    if not 0 < coverage < 1:
        raise InputError(f"--coverage is {coverage:g}; give a share between 0 and 1, such as 0.9")
    out = None if out == Path("-") else out
    if out and out.suffix.lower() in (".xlsx", ".json", ".npy", ".arrow", ".feather", ".gz"):
        raise InputError(f"--out writes CSV or Parquet, not {out.suffix}")
    with importing():
        from garbf_cluster.spec import usable_cores
        from garbf_jobs import forecast
        from garbf_jobs.data.files import find_files

        params = dict(map(_parameter, param or ()))
        chosen = garbf.create(model, **params)
    spec = spec_of(files, flags)
    if out and out.is_file() and any(map(out.samefile, find_files(spec, Path()))):
        raise InputError(f"--out would overwrite {out}, which is among the files to read")
    dataset = read(spec)
    if model == "seasonal" and "season" not in params and (season := dataset.season()):
        chosen = garbf.create(model, season=season, **params)
    forecast.write(forecast.forecast(dataset, chosen, steps, coverage, workers or usable_cores()), out)


def _parameter(setting: str) -> tuple[str, Any]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--param {setting} has no value; write it as name=value")
    try:
        return name.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.strip(), value
