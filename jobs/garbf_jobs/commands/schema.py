"""`garbf schema`"""

import json

import typer

app = typer.Typer()


@app.command()
def schema() -> None:
    """Print the JSON Schema of job files, for editors."""
    from garbf_jobs.job import Job

    print(json.dumps(Job.model_json_schema(), indent=2))
