"""The settings of `[data]` as flags, for the commands that take files."""

import inspect
import logging
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from garbf.errors import InputError
from garbf_jobs.data import Dataset, DataSpec, load

_COLUMNS = ("columns", "covariates", "time", "id")
_FLAGS: dict[str, Any] = dict.fromkeys((*_COLUMNS, "missing"), list[str]) | {"fill_gaps": bool, "header": int}
_FLAGS |= dict.fromkeys(
    ("layout", "date_format", "timezone", "decimal", "delimiter", "encoding", "sheet"), str
)
_NAMES = "|".join(_FLAGS)
_SETTING = re.compile(rf"`({_NAMES})`|\b({_NAMES}) = (?:\[['\"]?(.*?)['\"]?\]|\"(.*?)\"|false)")

log = logging.getLogger("garbf")

Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Files, folders or globs; - reads a pipe.")
]


def with_data_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer a flag for each setting in place of the command's `**flags`."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=_help(name), rich_help_panel="Reading")],
        )
        for name, kind in _FLAGS.items()
    ]
    command.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return command


def spec_of(files: list[str], flags: dict[str, Any]) -> DataSpec:
    given = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & _COLUMNS:
        given[name] = [part for value in given[name] for part in value.split(",") if part]
    if "missing" in given:
        given["missing"] = list(filter(None, given["missing"]))
    if given.get("delimiter") == "\\t":
        given["delimiter"] = "\t"
    try:
        return DataSpec(path=tuple("/dev/stdin" if file == "-" else file for file in files), **given)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {reason}") from None


def read(spec: DataSpec, say: Callable[[str], None] = log.warning) -> Dataset:
    """Loads the data, and gives its notes and errors in terms of flags."""
    try:
        dataset = load(spec, Path())
    except InputError as error:
        raise InputError(_as_flags(str(error))) from None
    for note in dataset.notes:
        say(f"note: {_as_flags(note)}")
    return dataset


def _help(name: str) -> str:
    return str(DataSpec.model_fields[name].description).replace("[]", "''")


def _as_flags(message: str) -> str:
    def flag(found: re.Match[str]) -> str:
        name, value = (found[1] or found[2]).replace("_", "-"), found[3] if found[4] is None else found[4]
        if value is None:
            return f"--{name}" if found[1] else f"--no-{name}"
        return f"--{name} {shlex.quote(value)}"

    return _SETTING.sub(flag, message)
