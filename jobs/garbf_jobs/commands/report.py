"""`garbf report`"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A folder that `garbf run` wrote to.")]) -> None:
    """Write a run's report.html again, from its tables. It needs neither the data nor the job file."""
    from garbf_jobs.report import write_report

    print(f"The report is {write_report(folder)}")
