"""The settings of `[data]` as flags, for the commands that take files."""

import inspect
import logging
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from garbf.errors import InputError

if TYPE_CHECKING:
    from garbf_jobs.data import Dataset, DataSpec

_FLAGS: dict[str, tuple[Any, str]] = {
    "columns": (list[str], "The columns to predict, by name or position; repeat it or use commas."),
    "covariates": (list[str], "Columns given to the model as inputs."),
    "time": (list[str], "The columns that make up the time; '' for none."),
    "id": (list[str], "The columns that name a row's series; '' for none."),
    "layout": (str, "Series run down 'columns', along 'rows', or over a grid of 'months'."),
    "missing": (list[str], "A number or word that means a missing value; repeat it for more."),
    "date_format": (str, "A strptime format, such as %d/%m/%Y."),
    "timezone": (str, "The zone of times with no offset, such as Europe/Rome."),
    "fill_gaps": (bool, "Whether rows absent from a regular series become gaps."),
    "decimal": (str, "The decimal mark."),
    "delimiter": (str, "The character between cells; \\t for a tab."),
    "encoding": (str, "The encoding of text files."),
    "header": (int, "The line that names the columns; 0 for none."),
    "sheet": (str, "The worksheet to read."),
}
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
            annotation=Annotated[kind | None, typer.Option(help=text, rich_help_panel="Reading")],
        )
        for name, (kind, text) in _FLAGS.items()
    ]
    command.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return command


def spec_of(files: list[str], flags: dict[str, Any]) -> "DataSpec":
    from pydantic import ValidationError

    from garbf_jobs.data import DataSpec

    given = {name: value for name, value in flags.items() if value is not None}
    for name in given.keys() & {"columns", "covariates", "time", "id"}:
        given[name] = [part for value in given[name] for part in value.split(",") if part]
    if given.get("delimiter") == "\\t":
        given["delimiter"] = "\t"
    try:
        return DataSpec(path=tuple("/dev/stdin" if file == "-" else file for file in files), **given)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {reason}") from None


def read(spec: "DataSpec", say: Callable[[str], None] = log.warning) -> "Dataset":
    """Loads the data, and gives its notes and errors in terms of flags."""
    from garbf_jobs.data import load

    try:
        dataset = load(spec, Path())
    except InputError as error:
        raise InputError(_as_flags(str(error))) from None
    for note in dataset.notes:
        say(f"note: {_as_flags(note)}")
    return dataset


def _as_flags(message: str) -> str:
    def flag(found: re.Match[str]) -> str:
        name, value = (found[1] or found[2]).replace("_", "-"), found[3] if found[4] is None else found[4]
        if value is None:
            return f"--{name}" if found[1] else f"--no-{name}"
        return f"--{name} {shlex.quote(value)}"

    return _SETTING.sub(flag, message)
