"""`report.html`: one page, made from an output folder, that needs no network."""

import base64
import hashlib
import os
from importlib.util import find_spec
from pathlib import Path

import jinja2
import orjson
from markupsafe import Markup

from garbf.files import replacing
from garbf_jobs.report import failures, over_time, ranking, series, structure, trials, verdict, words
from garbf_jobs.report.run import Run

__all__ = ["write_report"]

_HERE = Path(__file__).parent


def write_report(folder: str | os.PathLike[str]) -> Path:
    """Write the report of the results in `folder` beside them, and return its path."""
    run = Run(Path(folder))
    with replacing(page := run.folder / "report.html") as draft:
        draft.write_text(_render(run), "utf-8", errors="replace")
    return page


def _render(run: Run) -> str:
    duel = series.duel(run)
    sections = [
        over_time.forecasts(run),
        over_time.errors(run),
        structure.units_and_lags(run),
        trials.parameters(run),
        trials.cost(run),
        series.by_series(run, duel),
        series.by_horizon(run),
    ]
    sections = [section for section in sections if section.figures]
    plots = [figure.plot for section in sections for figure in section.figures]
    scripts = [path.read_text("utf-8") for path in (_plotly_js(), _HERE / "page.js")] if plots else []

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number=words.number,
        percent=words.percent,
        skill=words.skill,
        counted=words.counted,
        clipped=words.clipped,
    )
    return templates.get_template("page.html").render(
        run=run,
        verdict=verdict.judge(run, duel),
        ranking=ranking.standings(run),
        failures=failures.gather(run),
        sections=sections,
        # With no "<" in it, no name in the data can close its script element.
        plots=Markup(orjson.dumps(plots, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", r"\u003c")),
        style=Markup((_HERE / "page.css").read_text("utf-8")),
        scripts=[Markup(script) for script in scripts],
        digests=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _plotly_js() -> Path:
    """Figures are plain dicts, so plotly's Python side, which is slow to load, is never imported."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
