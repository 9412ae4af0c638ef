"""The `garbf` command: gathers the subcommands and turns failures into messages and exit codes."""

import importlib
import io
import logging
import pkgutil
import sys
from typing import Annotated

import typer

import garbf
from garbf.errors import InputError, SetupError
from garbf_jobs import commands
from garbf_jobs.exits import Exit


def _show_version(asked: bool) -> None:
    if asked:
        print(garbf.__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Evaluate, forecast with and serve streaming time-series predictors."""


def main() -> None:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        app.add_typer(importlib.import_module(module.name).app)
    notices = logging.getLogger("garbf")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    try:
        app()
    except (InputError, SetupError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.FAILED)
