"""`garbf inspect`: say how files are read."""

from typing import Annotated, Any

import typer

from garbf_jobs.data_flags import Files, read, spec_of, with_data_flags
from garbf_jobs.startup import importing

app = typer.Typer()


@app.command()
@with_data_flags
def inspect(
    files: Files,
    limit: Annotated[int, typer.Option(min=0, help="Series to list in the table.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Describe every series, as JSON.")] = False,
    **flags: Any,
) -> None:
    """Say what was understood of a data file: series, lengths, step, gaps, repeats and what was left out."""
    with importing():
        from garbf_jobs.data import summary

    notes: list[str] = []
    flags["missing"] = flags["missing"] or []  # show a likely code, where other commands stop at it
    dataset = read(spec_of(files, flags), notes.append)
    if as_json:
        print(summary.as_json(dataset))
    else:
        summary.show(dataset, limit)
        for note in notes:
            print(note)
