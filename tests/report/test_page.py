import html
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from garbf.errors import InputError
from garbf_jobs.report import write_report

NAMES = ["<script>alert(1)</script>", "<!--<img src=x>", '"%{y}$x$&lt;<br>']
NO_NETWORK = ["unshare", "--map-root-user", "--net"]
CHROMIUM = (
    "chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run "
    "--disable-background-networking --disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def marked_up(reported, waves):
    """Its scores also differ only by rounding, which plotly cannot scale an axis to."""
    models = [{"kind": "shifted:Shifted", "grid": {"tag": NAMES, "by": [0, 200]}}]
    return reported(models, dict(zip(NAMES, waves.values(), strict=True)), name=NAMES[0])


@pytest.fixture
def folder(grid, tmp_path):
    return shutil.copytree(grid.folder, tmp_path / "copy")


def test_names_stay_text_in_the_page_and_in_plots(marked_up):
    tags = [tag for tag, _ in marked_up.elements]
    assert (tags.count("script"), tags.count("img"), tags.count("br")) == (3, 0, 0)
    for name in NAMES:
        assert f"tag={name}" in marked_up.text("ranking")
        assert f"too far {name}" in marked_up.text("failures")

    _, dots = marked_up.figures("Series by series")[""]
    assert {html.unescape(text) for text in dots["text"]} == {*NAMES}
    assert not re.search(r"<(?!br>|/?extra>)|\$|%\{y\}|&lt;", json.dumps(marked_up.plots))


def test_the_page_names_nothing_outside_itself(grid):
    links = [given[key] for _, given in grid.elements for key in ("src", "href") if key in given]
    assert links == ["data:,"]
    assert str(grid.folder.parent) not in grid.path.read_text("utf-8")


def test_a_browser_with_no_network_draws_every_figure_in_silence(marked_up, tmp_path):
    if not (shutil.which("chromium") and shutil.which("unshare")):
        pytest.skip("needs chromium and unshare")
    if subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode:
        pytest.skip("cannot make a network namespace")
    options = [f"--user-data-dir={tmp_path}", "--enable-logging=stderr", "--virtual-time-budget=60000"]
    command = [*NO_NETWORK, *CHROMIUM.split(), *options, "--dump-dom", marked_up.path.as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=200)

    console = [line for line in shown.stderr.splitlines() if ":CONSOLE" in line]
    assert [line for line in console if "source: chrome://" not in line] == []  # the browser's own pages
    page = shown.stdout.partition("<body")[2].partition('<script type="application/json"')[0]
    assert page.startswith(f' data-drawn="{len(marked_up.plots)}"')
    assert set(re.findall(r'class="modebar-btn[^>]*data-title="(\w+)', page)) == {
        "Zoom",
        "Pan",
        "Reset",
        "Download",
    }
    legends = {html.unescape(text) for text in re.findall(r'class="legendtext"[^>]*>([^<]*)</text>', page)}
    assert f"#4 shifted:Shifted tag={NAMES[2]} by=0" in legends


def test_the_command_writes_the_same_page_from_the_tables_alone(grid, folder):
    for name in ("report.html", "journal.sqlite", "winner.toml"):
        (folder / name).unlink()
    command = [sys.executable, "-m", "garbf_jobs", "report", folder.name]
    assert "copy/report.html" in subprocess.check_output(command, cwd=folder.parent, text=True)
    assert (folder / "report.html").read_bytes() == grid.path.read_bytes()


def test_a_stored_folder_still_gets_a_report(tmp_path):
    sample = shutil.copytree(Path(__file__).parents[1] / "sweep" / "sample", tmp_path / "sample")
    assert "Forecast against actual" in write_report(sample).read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run.json", None, "holds no finished run"),
        ("run.json", lambda content: content[:100], r"run.json cannot be read \(Invalid JSON"),
        ("run.json", lambda _: b'{"format": 99}', "has format 99"),
        ("run.json", lambda content: content.replace(b'"shown"', b'"other"'), "shown: Field required"),
        ("run.json", lambda content: content.replace(b'"winner": ', b'"winner": 99'), "different runs"),
        ("ranking.parquet", None, "ranking.parquet is missing"),
        ("metrics.parquet", lambda content: content[:-50], "metrics.parquet cannot be read"),
        ("curves.parquet", lambda _: b"", "curves.parquet cannot be read"),
    ],
)
def test_a_damaged_folder_is_refused_and_keeps_its_report(grid, folder, name, change, message):
    path = folder / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(InputError, match=message):
        write_report(folder)
    assert (folder / "report.html").read_bytes() == grid.path.read_bytes()
