"""The manual's examples, the docstrings' examples and the shipped job files all run."""

import doctest
import importlib
import os
import pkgutil
import re
import signal
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

import garbf
import garbf_jobs
from garbf_jobs.job import load_job
from ray_fixture import shared_ray  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def name(path):
    return path.name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_python_examples_run(page, tmp_path):
    (tmp_path / "examples.py").write_text("\n".join(blocks(page, "python")))
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_job_examples_are_valid_and_links_lead_somewhere(page):
    for block in blocks(page, "toml"):
        if "models" in (tables := tomllib.loads(block)):
            load_job(tables)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_tutorial(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    subprocess.run([sys.executable, "-c", *blocks(TUTORIAL, "python")], cwd=tmp_path, check=True)
    shell = subprocess.Popen(
        ["bash", "-ec", "".join(blocks(TUTORIAL, "sh")).replace("8000", port)],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        stdout=(tmp_path / "output").open("w"),
        start_new_session=True,
    )
    try:
        assert shell.wait(240) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
    assert '"status":["learnt"]' in (tmp_path / "output").read_text()


@pytest.mark.usefixtures("shared_ray")
@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*")), ids=name)
def test_shipped_jobs_run(path, request):
    if "GARBF_DATA" in path.read_text():
        request.getfixturevalue("data")
    samples = None if "[data]" in path.read_text() else garbf.signals.lorenz(500)
    assert set(garbf_jobs.run(path, data=samples)["status"].to_pylist()) == {"ok"}


def test_docstring_examples():
    modules = pkgutil.walk_packages(garbf.__path__, "garbf.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)
