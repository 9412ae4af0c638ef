import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import garbf_jobs


class Page(HTMLParser):
    """A report as a browser would take it: its elements, the text of each section, and its plots."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.path = folder, folder / "report.html"
        self.elements, self.scripts, self._texts, self._captions = [], [], {}, []
        self._tag = self._section = None
        self.feed(self.path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._tag = tag
        if tag == "section":
            self._section = self._texts[dict(attributes).get("id", len(self._texts))] = []
        if tag == "figure":
            self._captions.append((next(text for text in self._section if text.strip()), ""))
        if tag == "figcaption":
            self._captions[-1] = self._captions[-1][0], dict(attributes)["title"]

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, text):
        if self._tag == "script":
            self.scripts.append(text)
        elif self._section is not None:
            self._section.append(text)

    def text(self, section):
        return " ".join(" ".join(self._texts.get(section, [])).split())

    @property
    def plots(self):
        return json.loads(self.scripts[0])

    def figures(self, heading):
        """The traces of each figure under this heading, by its title."""
        found = zip(self._captions, self.plots, strict=True)
        return {title: plot["data"] for (section, title), plot in found if section == heading}


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """Runs a job beside a module of users' classes, and reads its report."""
    home = tmp_path_factory.mktemp("jobs")
    shutil.copy(Path(__file__).with_name("shifted.py"), home)

    def run(models, data=None, **tables):
        out = tmp_path_factory.mktemp("out")
        job = {"folder": str(home), "models": models, "cluster": {"backend": "local"}}
        garbf_jobs.run(job | tables, out, data)
        return Page(out)

    return run


@pytest.fixture(scope="session")
def waves():
    """Sines with more and more noise."""
    noise = np.random.default_rng(0).normal(size=(3, 600))
    sizes = {"clean": 0.001, "fair": 0.05, "noisy": 0.5}
    return {
        name: np.sin(np.arange(600) / 3) + sizes[name] * row for name, row in zip(sizes, noise, strict=True)
    }


@pytest.fixture(scope="session")
def grid(reported, waves):
    models = [{"kind": "nlms", "grid": {"lags": [1, 2, 8], "level": ["newest", "zero"]}}]
    return reported(models, waves, evaluate={"horizon": [1, 2, 4], "warmup": 100, "coverage": 0.9})
