import subprocess
import sys

import pytest

from garbf_jobs.data import DataSpec, load


@pytest.fixture
def read(tmp_path):
    """Writes text or bytes to a file, and loads it."""

    def read(content, name="table.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load(DataSpec(path=name, **settings), tmp_path)

    return read


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs `garbf` in this process, in an empty folder, and gives its exit code, output and errors."""
    import logging

    from garbf_jobs.cli import main

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["garbf", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("garbf"), "handlers", [])
        with pytest.raises(SystemExit) as end:
            main()
        return subprocess.CompletedProcess(arguments, end.value.code, *capfd.readouterr())

    monkeypatch.chdir(tmp_path)
    return command
